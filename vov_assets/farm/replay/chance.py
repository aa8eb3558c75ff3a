"""Keeps chance out of a result. Where hosts are emptied, a few seconds decide which, and so a whole day's waits."""

from collections import deque
from dataclasses import replace

import numpy as np

from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.guesses import LIKELY, Guesses
from vov_assets.farm.replay.outcome import Outcome
from vov_assets.farm.replay.replay import Replay
from vov_assets.farm.replay.runner import Runner
from vov_assets.farm.replay.scenario import Scenario


def typical_case(demand: Demand, scenario: Scenario, guesses: Guesses) -> tuple[Scenario, Guesses]:
    """Takes the draw of the likely guesses whose mean wait is nearest to that of all draws.

    One replay, and not their average, so that all figures and the run folder are of the same schedule.
    """
    if guesses != LIKELY or len(cases := draws(demand, scenario)) == 1:
        return scenario, guesses
    waits = np.array(Runner(demand).run(cases, _mean_wait))
    return cases[np.argmin(np.abs(waits - waits.mean()))]


def draws(demand: Demand, scenario: Scenario) -> list[tuple[Scenario, Guesses]]:
    """Returns cases that differ only by chance. Among many jobs it evens out and replays cost more, so one will do."""
    if not demand.reservations:
        return [(scenario, LIKELY)]
    jobs = 0
    for part in demand.arrivals:
        jobs += len(part.jobs())
        if jobs * thresholds.FEWEST_DRAWS > thresholds.MOST_JOBS_DRAWN:
            return [(scenario, LIKELY)]
    count = min(thresholds.MOST_DRAWS, thresholds.MOST_JOBS_DRAWN // max(jobs, 1))
    return [(scenario, replace(LIKELY, draw=draw)) for draw in range(count)]


def _mean_wait(replay: Replay) -> float:
    outcome = Outcome(replay.scenario.name, replay.scenario)
    deque(outcome.watch(replay.demand, replay), maxlen=0)
    return outcome.mean_wait
