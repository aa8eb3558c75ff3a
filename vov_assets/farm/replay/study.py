"""Replays a history as it is and under what-ifs, and says how far each result can be trusted."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pyarrow as pa

from vov_assets.farm.history.history import History
from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.chance import typical_case
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.fitting import with_fitted_reservations
from vov_assets.farm.replay.guesses import LIKELY, Guesses
from vov_assets.farm.replay.outcome import Outcome, as_it_was
from vov_assets.farm.replay.outside import corrected
from vov_assets.farm.replay.replay import Replay
from vov_assets.farm.replay.runner import Runner
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.farm.waits.like_jobs import HostKind
from vov_assets.utils.arrays import Array
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import SettingsError

WaitFigure = Callable[[Outcome], Array | float]
"""Reads a length of waiting, in seconds, from an outcome: one for all jobs, or one for each label."""

Keeper = Callable[[Replay, Iterator[pa.Table]], object]
"""Consumes the attempts of a replay."""

AS_IT_IS = Scenario()


def replayable(history: History) -> tuple[History, list[str]]:
    """Leaves out the days that lack jobs, as they would flatter the farm. Also returns the notes on that."""
    if not (history.inventory.hosts or history.inventory.licenses):
        raise SettingsError(
            "a replay needs to know the farm: set host_list, license_list or both. `vov-assets draft` makes a start"
        )
    coverage = history.coverage
    last = min(history.last, coverage.provisional_from - timedelta(1))
    if last < coverage.covered_from:
        note = "All days are still provisional, and are replayed so. They lack jobs, and waits come out too short."
        return history.within(DayRange(coverage.covered_from, history.last)), [note]
    notes = [f"The provisional days after {last} are left out."] if last < history.last else []
    return history.within(DayRange(coverage.covered_from, last)), notes


def mean_wait(outcome: Outcome) -> float:
    return outcome.mean_wait


@dataclass(frozen=True)
class Estimate:
    """A what-if, replayed with the likely guesses and with those that bound it."""

    likely: Outcome
    bounds: Sequence[Outcome]
    baseline: Outcome
    """The same demand, with nothing else changed."""


class Study:
    """Makes each replay of a demand once, when it is first asked for."""

    def __init__(self, demand: Demand, on_replay: Callable[[float], object] = lambda _: None) -> None:
        self.demand, self._on_replay = demand, on_replay
        self._done: dict[tuple[str, Guesses], Outcome] = {}
        self.guessed_speeds: set[HostKind] = set()
        """The kinds of host for whose speed some estimate's range allows."""

    @cached_property
    def runner(self) -> Runner:
        return Runner(with_fitted_reservations(self.demand), self._on_replay)

    @cached_property
    def history(self) -> Outcome:
        outcome = Outcome("history", AS_IT_IS)
        deque(outcome.watch(self.demand, as_it_was(self.demand)), maxlen=0)
        return outcome

    @property
    def as_it_is(self) -> Outcome:
        return self.replay([AS_IT_IS])[0]

    def replay(self, scenarios: Sequence[Scenario], keep: Keeper | None = None) -> list[Outcome]:
        """Returns the likely outcome of each."""
        return self._outcomes([(scenario, LIKELY) for scenario in scenarios], keep)

    def estimate(self, scenarios: Sequence[Scenario]) -> list[Estimate]:
        baselines = [Scenario(demand=scenario.demand) for scenario in scenarios]
        self.replay([AS_IT_IS, *scenarios, *baselines])
        likely = self.replay(scenarios)
        cases = [[(outcome.scenario, guesses) for guesses in self._bounding_guesses(outcome)] for outcome in likely]
        self._outcomes([case for own in cases for case in own])  # All at once, so that they share the cores.
        rows = zip(likely, cases, self.replay(baselines), strict=True)
        return [Estimate(outcome, self._outcomes(own), baseline) for outcome, own, baseline in rows]

    def range_of(self, estimate: Estimate, figure: WaitFigure = mean_wait) -> tuple[Array, Array]:
        """Returns the least and the most that the figure could be. docs/what-if.md has the method."""
        likely, real, replayed = (np.asarray(figure(o), float) for o in (estimate.likely, self.history, self.as_it_is))
        rescaled = likely * (real + thresholds.TOLERATED_SECONDS) / (replayed + thresholds.TOLERATED_SECONDS)
        values = np.array([likely, rescaled, *map(figure, estimate.bounds)])
        doublings = np.abs(np.log2((likely + thresholds.TOLERATED_SECONDS) / (replayed + thresholds.TOLERATED_SECONDS)))
        margin = np.minimum(thresholds.MARGIN + thresholds.MARGIN_PER_DOUBLING * doublings, thresholds.WIDEST_MARGIN)
        return np.fmin.reduce(values) * (1 - margin), np.fmax.reduce(values) * (1 + margin)

    def is_reliable(self, estimate: Estimate) -> bool:
        """Says whether the replay agrees with history, and the what-if's range is narrower than its wait."""
        return self.agrees and bool(is_narrow(estimate.likely.mean_wait, *self.range_of(estimate)))

    def saved_hours(self, baseline: Outcome, outcome: Outcome) -> float:
        """Is NaN if other jobs than in the baseline could never run.

        Waiting that only the replay has cannot be saved. What a change adds to the waiting counts in full.
        """
        if outcome.stuck != baseline.stuck or not outcome.total("started_jobs"):
            return np.nan
        hours = (baseline.total("wait_seconds") - outcome.total("wait_seconds")) / 3600
        return min(hours, hours * self.real_share)

    def refusals(self, outcome: Outcome) -> int | None:
        """Returns the requests from outside the farm that find no token free, or None if no log shows any request."""
        if not (real := self.demand.outside.refused):
            return None
        return round(sum(corrected(outcome.refusals[x], self.as_it_is.refusals[x], real[x]) for x in real))

    @property
    def real_share(self) -> float:
        """The part of the replay's waiting that history had too."""
        real, replayed = (outcome.total("wait_seconds") for outcome in (self.history, self.as_it_is))
        return real / replayed if replayed > real else 1

    @property
    def noise_hours(self) -> float:
        """A saving that is smaller than this may be none."""
        return thresholds.NOISE * self.as_it_is.total("wait_seconds") / 3600

    @property
    def hold_share(self) -> float:
        return self.history.hold_seconds / (self.history.total("wait_seconds") or 1)

    @property
    def comes_close(self) -> bool:
        """Whether the replay of the farm as it is comes close to history."""
        return not self.leaves_out_many and not far_apart(self.history.mean_wait, self.as_it_is.mean_wait)

    @property
    def agrees(self) -> bool:
        return self.comes_close and self.can_agree

    @property
    def can_agree(self) -> bool:
        """Whether coming close would mean anything. With mostly holds, a replay merely repeats history."""
        return not self.leaves_out_many and self.hold_share <= thresholds.MOSTLY_HOLDS

    @property
    def leaves_out_many(self) -> bool:
        return self.as_it_is.stuck > thresholds.TOLERATED_STUCK_SHARE * self.history.total("started_jobs")

    def _bounding_guesses(self, likely: Outcome) -> list[Guesses]:
        """Returns the guesses for the least waiting and for the most.

        Chains soften any change. Holds may be a shortage that history hides, the more so the more there are.
        """
        before, doubt = self.as_it_is.mean_wait, self.hold_share
        improves, worsens = (
            likely.mean_wait <= before * (1 + thresholds.NOISE),
            likely.mean_wait >= before * (1 - thresholds.NOISE),
        )
        speeds = self.demand.speeds.in_doubt(likely.moved_work, self.as_it_is.moved_work)
        self.guessed_speeds.update(*speeds)
        least = Guesses("least" if improves else "most", "least", 1 - doubt if improves else 1, kept_hosts=0.5)
        most = Guesses("most" if improves else "least", "most", 1 + doubt if worsens else 1, kept_hosts=1.5)
        return speeds.applied(least, most)

    def _outcomes(self, cases: Sequence[tuple[Scenario, Guesses]], keep: Keeper | None = None) -> list[Outcome]:
        by_name = {(scenario.name, guesses): (scenario, guesses) for scenario, guesses in cases}
        new = [name for name in by_name if name not in self._done]

        def outcome_of(replay: Replay) -> Outcome:
            attempts = (outcome := Outcome(replay.scenario.name, replay.scenario)).watch(self.demand, replay)
            if keep:
                keep(replay, attempts)
            deque(attempts, maxlen=0)
            outcome.moved_work = replay.dispatcher.moved_work
            return outcome

        if new:
            typical = [typical_case(self.runner.demand, *by_name[name]) for name in new]
            outcomes = self.runner.run(typical, outcome_of, in_turn=keep is not None)
            self._done.update(zip(new, outcomes, strict=True))
        return [self._done[scenario.name, guesses] for scenario, guesses in cases]


def is_narrow(wait: Array | float, low: Array | float, high: Array | float) -> Array:
    narrow: Array = high - low <= np.maximum(wait, thresholds.NARROW_SECONDS)
    return narrow


def far_apart(real: Array | float, replayed: Array | float) -> Array:
    apart: Array = np.abs(replayed - real) > np.maximum(thresholds.TOLERATED_ERROR * real, thresholds.TOLERATED_SECONDS)
    return apart
