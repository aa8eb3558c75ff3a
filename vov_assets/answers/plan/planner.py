"""Makes a plan: what waits can be reached, the cheapest farm that reaches them, and whether one peak sets its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.gauge import Gauge, GroupWaits, Loads
from vov_assets.answers.plan.items import Counts, Item, scenario_of
from vov_assets.answers.plan.search import Search
from vov_assets.answers.plan.target import Target
from vov_assets.farm.replay.guesses import LIKELY
from vov_assets.farm.replay.outcome import as_it_was
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.farm.replay.study import Study
from vov_assets.farm.replay.what_ifs import MOST_ADDED_HOSTS
from vov_assets.utils.arrays import Array


@dataclass(frozen=True)
class Peak:
    periods: list[str]
    otherwise: dict[int, int]
    """By item, for those of which the other periods need clearly fewer: how many."""


@dataclass(frozen=True)
class FarmPlan:
    items: Sequence[Item]
    counts: Counts
    scenario: Scenario
    waits: GroupWaits
    ample: GroupWaits
    """On a farm with so much of everything that more would not help."""
    allowed: Array
    """The seconds for each group."""
    peak: Peak | None


class Planner:
    def __init__(self, study: Study, items: Sequence[Item], target: Target, growth: float) -> None:
        self.study, self.items, self.target, self.growth = study, items, target, growth
        self.gauge = Gauge(study.demand, target)
        self._loads: dict[Counts, Loads] = {}

    def plan(self) -> FarmPlan:
        every_period = np.ones(len(self.gauge.periods), bool)
        counts = self._search(every_period).cheapest(self._ample[0])
        scenario, (waits,) = self.scenario(counts), self.waits([counts])
        return FarmPlan(self.items, counts, scenario, waits, self._ample[1], self._allowed, self._peak(counts))

    def scenario(self, counts: Counts) -> Scenario:
        return scenario_of(self.items, counts, self.study.demand, self.growth)

    def waits(self, farms: Sequence[Counts]) -> list[GroupWaits]:
        return self.study.runner.run([(self.scenario(counts), LIKELY) for counts in farms], self.gauge.waits)

    @cached_property
    def today(self) -> GroupWaits:
        return self.gauge.waits(as_it_was(self.study.demand))

    @cached_property
    def _wanted(self) -> Array:
        """The longest wait for each group, were everything possible."""
        wanted = thresholds.CLASS_WAIT_FACTOR * np.maximum(self.today.seconds, self.target.seconds)
        wanted[self.today.jobs < thresholds.FEWEST_JOBS_OF_A_CLASS] = np.inf
        wanted[: self.gauge.labels] = self.target.seconds
        return wanted

    @cached_property
    def _allowed(self) -> Array:
        least = self._ample[1].seconds
        return np.where(least > self._wanted, thresholds.OUT_OF_REACH_FACTOR * least, self._wanted)

    @cached_property
    def _ample(self) -> tuple[Counts, GroupWaits]:
        """Doubles everything until all groups are well within their waits, or it no longer helps."""
        hosts = sum(item.owned for item in self.items if item.kind == "host_type")
        found: list[tuple[Counts, GroupWaits]] = []
        for doublings in range(1, thresholds.MOST_AMPLE_FACTOR.bit_length()):
            factor = 2**doublings * max(self.growth, 1)
            most = {"license": factor, "host_type": min(factor, 1 + MOST_ADDED_HOSTS / max(hosts, 1))}
            counts = tuple(math.ceil(item.owned * most[item.kind]) for item in self.items)
            found.append((counts, waits := self.waits([counts])[0]))
            is_tight = waits.seconds > thresholds.AMPLE_WAIT_SHARE * self._wanted
            if len(found) > 1:
                before = found[-2][1]
                if (
                    waits.stuck >= before.stuck
                    and not (is_tight & (waits.seconds < thresholds.NO_GAIN_SHARE * before.seconds)).any()
                ):
                    break
            elif not waits.stuck and not is_tight.any():
                break
        return found[-1]

    def _search(self, periods: Array) -> Search:
        (ample,) = self._measure([self._ample[0]])
        # What no purchase removes is no part of the slack, which the search shares out among the items.
        floor = ample.by_group(periods)
        slack = np.maximum(1 - floor, thresholds.LEAST_SLACK)

        def load_of(farms: list[Counts]) -> list[float]:
            return [
                math.inf
                if loads.stuck > ample.stuck
                else float(((loads.by_group(periods) - floor) / slack).max(initial=0))
                for loads in self._measure(farms)
            ]

        tries = np.clip(
            thresholds.JOBS_TO_REPLAY // max(self.today.jobs.sum() // 2, 1),
            thresholds.FEWEST_TRIES,
            thresholds.MOST_TRIES,
        )
        return Search(load_of, *_prices_and_least(self.items), budget=int(tries))

    def _measure(self, farms: list[Counts]) -> list[Loads]:
        allowed, new = self._allowed, [counts for counts in farms if counts not in self._loads]
        cases = [(self.scenario(counts), LIKELY) for counts in new]
        found = self.study.runner.run(cases, lambda replay: self.gauge.loads(replay, allowed))
        self._loads.update(zip(new, found, strict=True))
        return [self._loads[counts] for counts in farms]

    def _peak(self, counts: Counts) -> Peak | None:
        """Finds the few periods that wait far longer than is allowed, and plans once more without them."""
        (loads,), periods = self._measure([counts]), np.arange(len(self.gauge.periods))
        binding = int(loads.by_group(periods).argmax())
        load = loads.used[:, binding] / np.maximum(loads.jobs[:, binding], 1)
        worst = np.argsort(-loads.used[:, binding], kind="stable")[: int(len(periods) * thresholds.MOST_PEAK_SHARE)]
        is_peak = np.isin(periods, worst) & (
            load > max(thresholds.PEAK_LOAD_FACTOR * np.median(load), loads.by_group(periods)[binding])
        )
        if not is_peak.any():
            return None
        fewer = self._search(~is_peak).trimmed(counts, first_step=thresholds.OFF_PEAK_FIRST_CUT)
        pairs = enumerate(zip(fewer, counts, strict=True))
        otherwise = {
            item: few for item, (few, many) in pairs if few <= thresholds.WORTH_LEASING_SHARE * many and few < many
        }
        return Peak([self.gauge.periods[index] for index in periods[is_peak]], otherwise) if otherwise else None


def _prices_and_least(items: Sequence[Item]) -> tuple[list[float], list[int]]:
    """An item with no price saves no known money, so it is kept, and added to only where that is needed.

    With no prices at all, each item weighs the same in all.
    """
    costs = [item.yearly_price * item.owned for item in items if item.yearly_price]
    usual = float(np.mean(costs)) if costs else 1
    prices = [item.yearly_price or usual / item.owned for item in items]
    return prices, [item.least if item.yearly_price or not costs else item.owned for item in items]
