"""Runs replays side by side, one for each core, and stops them all at an interrupt."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.engine.entry import compiled_loop
from vov_assets.farm.replay.guesses import Guesses
from vov_assets.farm.replay.replay import Replay
from vov_assets.farm.replay.scenario import Scenario

Result = TypeVar("Result")

_MOST_THREADS = 8


class Runner:
    def __init__(self, demand: Demand, on_replay: Callable[[float], object] = lambda _: None) -> None:
        self.demand, self._on_replay = demand, on_replay

    def run(
        self, cases: Sequence[tuple[Scenario, Guesses]], consume: Callable[[Replay], Result], in_turn: bool = False
    ) -> list[Result]:
        """Returns what `consume` makes of the replay of each case."""
        compiled_loop()  # In this thread, an interrupt can stop the compiler.
        stop, results = np.zeros(1, np.int64), list[Result]()
        with ThreadPoolExecutor(1 if in_turn else min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            try:
                for result in pool.map(lambda case: consume(Replay(self.demand, case[0], case[1], stop)), cases):
                    results.append(result)
                    self._on_replay(1)
            finally:
                stop[0] = 1
                pool.shutdown(cancel_futures=True)
        return results
