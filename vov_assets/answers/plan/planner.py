"""Makes a plan: what waits can be reached, the cheapest farm that reaches them, and whether one peak sets its size."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.gauge import Allowed, Gauge, Reading
from vov_assets.answers.plan.goals import Goals
from vov_assets.answers.plan.items import Counts, Item, Stock
from vov_assets.answers.plan.search import Load, Offer, Search
from vov_assets.answers.plan.uses import Uses
from vov_assets.farm.replay.guesses import LIKELY
from vov_assets.farm.replay.outside import corrected
from vov_assets.farm.replay.scenario import Count, Scenario
from vov_assets.farm.replay.study import Study
from vov_assets.farm.replay.what_ifs import MOST_ADDED_HOSTS
from vov_assets.utils.arrays import Array
from vov_assets.utils.days import HOURS_PER_YEAR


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
    waits: Reading
    ample: Reading
    """On a farm with so much of everything that more would not help, or is not allowed."""
    capped: list[Item]
    """Those of which the plan has the most that is allowed."""
    allowed: Allowed
    peak: Peak | None


class Planner:
    def __init__(self, study: Study, stock: Stock, goals: Goals, key: str | None) -> None:
        self.study, self.stock, self.target, self.growth = study, stock, goals.target, goals.given.demand
        self.items, self.project_growth = stock.items(study.demand), goals.growth_of_projects(study.demand)
        self._uses = Uses(study.demand, self.items, stock.farm)
        self.gauge = Gauge(study.demand, self.items, self._uses, goals, key)
        self._readings: dict[Counts, Reading] = {}

    def plan(self) -> FarmPlan:
        counts = self._search(np.ones(len(self.gauge.periods), bool)).cheapest()
        waits, ample = self.read([counts, self._ample])
        capped = [item for item, count in zip(self.items, counts, strict=True) if item.choices(count + 1)[-1] == count]
        return FarmPlan(
            self.items, counts, self.scenario(counts), waits, ample, capped, self._allowed, self._peak(counts)
        )

    def scenario(self, counts: Counts) -> Scenario:
        owned = list(zip(self.items, map(Count, counts), strict=True))
        return Scenario(
            tokens={item.name: count for item, count in owned if item.kind == "license"},
            hosts={item.name: count for item, count in owned if item.kind == "host_type"},
            demand=self.growth,
            project_demand=self.project_growth,
            base=self.stock.farm,
        )

    def read(self, farms: Sequence[Counts]) -> list[Reading]:
        new = [counts for counts in dict.fromkeys(farms) if counts not in self._readings]
        found = self.study.runner.run([(self.scenario(counts), LIKELY) for counts in new], self.gauge.read)
        self._readings.update(zip(new, found, strict=True))
        return [self._readings[counts] for counts in farms]

    @cached_property
    def today(self) -> Reading:
        """History's jobs on what is owned on the last day, which may be more or less than they had."""
        return self.study.runner.run([(Scenario(base=self.stock.today), LIKELY)], self.gauge.read)[0]

    @cached_property
    def tries(self) -> int:
        """How many farms are worth a replay."""
        affordable = thresholds.JOBS_TO_REPLAY // max(self.today.jobs.sum() // 2, 1)
        return int(np.clip(affordable, thresholds.FEWEST_TRIES, thresholds.MOST_TRIES))

    def yearly_refusals(self, item: Item, replayed: float) -> float | None:
        """Returns None unless a log shows requests for the item from outside the farm."""
        outside = self.study.demand.outside
        if item.kind != "license" or item.name not in outside.by_license:
            return None
        in_these_days = corrected(replayed, self.study.as_it_is.refusals[item.name], outside.refused[item.name])
        return in_these_days * HOURS_PER_YEAR * 3600 / self.study.demand.unseen.sightings[item.name].logged_seconds

    @cached_property
    def wanted(self) -> Allowed:
        """The limits, were everything possible."""
        targets = np.array([target.seconds for target in self.gauge.targets])
        seconds = thresholds.CLASS_WAIT_FACTOR * np.maximum(self.today.seconds, targets)
        seconds[self.today.jobs < thresholds.FEWEST_JOBS_OF_A_CLASS] = np.inf
        refusals = [
            self._most_refusals(item, today) for item, today in zip(self.items, self.today.refusals, strict=True)
        ]
        return Allowed(np.where(self.gauge.has_target, targets, seconds), np.array(refusals), stuck=0)

    def _most_refusals(self, item: Item, today: int) -> int:
        """Returns the most that a replay may count."""
        most = item.rules.refusals
        if most is None or self.yearly_refusals(item, 0) is None:
            return today
        possible = range(len(self.study.demand.outside.by_license[item.name].time) + 1)
        return max(bisect_right(possible, most, key=lambda count: self.yearly_refusals(item, count) or 0) - 1, 0)

    @cached_property
    def _allowed(self) -> Allowed:
        (ample,), wanted, factor = self.read([self._ample]), self.wanted, thresholds.OUT_OF_REACH_FACTOR
        return Allowed(
            np.where(ample.seconds > wanted.seconds, factor * ample.seconds, wanted.seconds),
            np.where(ample.refusals > wanted.refusals, np.floor(factor * ample.refusals), wanted.refusals),
            ample.stuck,
        )

    @cached_property
    def _ample(self) -> Counts:
        """Doubles everything until all is well within its limits, or it no longer helps."""
        hosts = sum(item.owned for item in self.items if item.kind == "host_type")
        limits, before = np.append(self.wanted.seconds, self.wanted.refusals), None
        for doublings in range(1, thresholds.MOST_AMPLE_FACTOR.bit_length()):
            factor = 2**doublings * max(self.growth, 1, *self.project_growth.values())
            most = {"license": factor, "host_type": min(factor, 1 + MOST_ADDED_HOSTS / max(hosts, 1))}
            counts = tuple(
                item.choices(math.ceil(max(item.owned, item.least, 1) * most[item.kind]))[-1] for item in self.items
            )
            (found,) = self.read([counts])
            figures = np.append(found.seconds, found.refusals)
            is_tight = figures > thresholds.AMPLE_WAIT_SHARE * limits
            if before is None:
                if not found.stuck and not is_tight.any():
                    break
            elif (
                found.stuck >= before.stuck
                and not (
                    is_tight & (figures < thresholds.NO_GAIN_SHARE * np.append(before.seconds, before.refusals))
                ).any()
            ):
                break
            before = found
        return counts

    def _search(self, periods: Array) -> Search:
        allowed, all_jobs = self._allowed, self.read([self._ample])[0].jobs

        def measure(farms: list[Counts]) -> list[Load]:
            cases = [(self.scenario(counts), LIKELY) for counts in farms]
            return self.study.runner.run(cases, lambda replay: self.gauge.load(replay, allowed, periods, all_jobs))

        # What no purchase removes is no part of the slack, which the search shares out among the items.
        (ample,) = measure([self._ample])
        slack = np.maximum(1 - ample.by_limit, thresholds.LEAST_SLACK)

        def load_of(farms: list[Counts]) -> list[Load]:
            found = iter(measure([counts for counts in farms if counts != self._ample]))
            loads = (ample if counts == self._ample else next(found) for counts in farms)
            return [Load((load.by_limit - ample.by_limit) / slack, load.by_item / slack) for load in loads]

        pairs = zip(self.items, self._ample, strict=True)
        offers = [Offer(item.choices(most), self._cost_of(item)) for item, most in pairs]
        return Search(load_of, offers, self._uses.shared, self.tries)

    def _cost_of(self, item: Item) -> Callable[[int], float]:
        """An item with no price weighs as much in all as the others do on average."""
        if item.contracts.yearly_price:
            return cache(lambda count: item.contracts.cost(count) or 0)
        costs = [cost for other in self.items if (cost := other.contracts.cost_as_today)]
        price = float(np.mean(costs or [1])) / max(item.owned, 1)
        return lambda count: price * count

    def _peak(self, counts: Counts) -> Peak | None:
        """Finds the few periods that wait far longer than is allowed, and plans once more without them."""
        periods, allowed = np.arange(len(self.gauge.periods)), self._allowed
        if not (most := int(len(periods) * thresholds.MOST_PEAK_SHARE)):
            return None
        case = self.scenario(counts), LIKELY
        ((jobs, used),) = self.study.runner.run([case], lambda replay: self.gauge.by_period(replay, allowed))
        overall = used.sum(axis=0) / np.maximum(jobs.sum(axis=0), 1)
        binding = int(overall.argmax())
        load = used[:, binding] / np.maximum(jobs[:, binding], 1)
        is_peak = np.isin(periods, np.argsort(-used[:, binding], kind="stable")[:most]) & (
            load > max(thresholds.PEAK_LOAD_FACTOR * np.median(load), overall[binding])
        )
        if not is_peak.any():
            return None
        fewer = self._search(~is_peak).trimmed(counts, first_step=thresholds.OFF_PEAK_FIRST_CUT)
        pairs = enumerate(zip(fewer, counts, strict=True))
        otherwise = {
            item: few for item, (few, many) in pairs if few <= thresholds.WORTH_LEASING_SHARE * many and few < many
        }
        return Peak([self.gauge.periods[index] for index in periods[is_peak]], otherwise) if otherwise else None
