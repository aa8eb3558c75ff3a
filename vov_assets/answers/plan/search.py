"""Searches for the cheapest counts whose load is at most 1. It knows nothing of farms: `load_of` replays them.

From counts that are ample, each round tries less of each item, and takes the cuts that save most money for the load
that they add. Items that share no job are tried in one replay, each judged by its own jobs. Steps shrink as the load
nears 1. As no cut is ever undone, the search then tries more of each item in turn, to see whether that pays for itself
in the others. The result is the cheapest of all that were tried and held.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.items import Counts
from vov_assets.utils.arrays import Array


class Load(NamedTuple):
    by_limit: Array
    """The share of each limit that is used."""
    by_item: Array
    """By item and limit: the part of that which comes from the jobs that depend on the item."""

    @property
    def highest(self) -> float:
        return float(self.by_limit.max())


class Offer(NamedTuple):
    """What can be had of one item."""

    counts: Sequence[int]
    """In ascending order. The last is ample."""
    cost: Callable[[int], float]


class _Cut(NamedTuple):
    load_per_money: float
    item: int
    fewer: int
    added_load: float


class Search:
    """
    >>> import numpy as np
    >>> def load_of(farms):
    ...     return [Load(np.array([sum(own)]), own) for own in 10 / (1 + np.array(farms)[:, :, None])]
    >>> offers = [Offer(range(201), lambda count: 4 * count), Offer(range(201), float)]
    >>> Search(load_of, offers, shared=np.eye(2), budget=500).cheapest()
    (14, 29)
    """

    def __init__(
        self, load_of: Callable[[list[Counts]], list[Load]], offers: Sequence[Offer], shared: Array, budget: int
    ) -> None:
        """`shared` tells which pairs of items share a job. After `budget` farms, only large cuts are tried."""
        self._load_of, self._offers, self._shared, self._budget = load_of, offers, shared, budget
        self._loads: dict[Counts, Load] = {}

    def cheapest(self) -> Counts:
        ample = tuple(offer.counts[-1] for offer in self._offers)
        self._load([ample])
        self.trimmed(ample, thresholds.LARGEST_CUT)
        before = None
        while (best := self._cheapest_seen()) != before and len(self._loads) < self._budget:
            before = best
            self.trimmed(best, thresholds.SMALLEST_CUT)  # A cut that failed on a larger farm may hold on this one.
            for share, item in product(thresholds.RAISES, range(len(best))):
                if len(self._loads) < self._budget:
                    self._try_more(self._cheapest_seen(), item, share)
            self._mend_nearest_miss()
        return best

    def _cheapest_seen(self) -> Counts:
        allowed = [counts for counts, load in self._loads.items() if load.highest <= 1]
        return min(allowed, key=lambda counts: (round(self._cost(counts), 6), sum(counts)))

    def _mend_nearest_miss(self) -> None:
        """Of the cheaper counts that failed, tries those that came nearest with a little more of each item."""
        cost = self._cost(self._cheapest_seen())
        if missed := {counts: load.highest for counts, load in self._loads.items() if self._cost(counts) < cost}:
            nearest = min(missed, key=missed.__getitem__)
            mended = (_with(nearest, {item: self._more(nearest, item, 0)}) for item in range(len(nearest)))
            room = max(self._budget - len(self._loads), 0)
            self._load([counts for counts in mended if self._cost(counts) < cost][:room])

    def _try_more(self, counts: Counts, item: int, share: float) -> None:
        raised = _with(counts, {item: self._more(counts, item, share)})
        if raised != counts and self._load([raised])[0].highest <= 1:
            self.trimmed(self.trimmed(raised, share, spared=item), thresholds.SMALLEST_CUT)

    def trimmed(self, counts: Counts, first_step: float, spared: int | None = None) -> Counts:
        """Cuts counts whose load is at most 1 for as long as it stays so. A step is a share of an item's count."""
        steps = {item: first_step for item in range(len(counts)) if item != spared}
        while tries := {
            item: fewer for item in steps if (fewer := self._fewer(counts, item, steps[item])) < counts[item]
        }:
            is_little = self._cost(_with(counts, tries)) > (1 - thresholds.LAST_CUTS_SHARE) * self._cost(counts)
            if is_little and len(self._loads) >= self._budget:
                break
            load, cuts = self._judged(counts, tries)
            is_smallest = {
                item: fewer >= self._fewer(counts, item, thresholds.SMALLEST_CUT) for item, fewer in tries.items()
            }
            taken, refuted = self._best(counts, sorted(cuts), 1 - load, is_smallest)
            counts = _with(counts, {cut.item: cut.fewer for cut in taken})
            for cut in cuts:
                if cut in taken:
                    is_nearly_free = cut.added_load < (1 - load) / (8 * len(cuts))
                    steps[cut.item] = min(steps[cut.item] * (2 if is_nearly_free else 1), thresholds.LARGEST_CUT)
                elif not is_smallest[cut.item]:
                    steps[cut.item] /= 2 if load + cut.added_load <= 2 else 3
                elif load + cut.added_load > 1 or cut is refuted:
                    del steps[cut.item]
        return counts

    def _judged(self, counts: Counts, tries: Mapping[int, int]) -> tuple[float, list[_Cut]]:
        """Returns the load with no cut, and what each of these would do by itself."""
        trials = self._trials(tries)
        farms = [_with(counts, {item: tries[item] for item in trial}) for trial in trials]
        (before, *loads), cuts = self._load([counts, *farms]), []
        for trial, after in zip(trials, loads, strict=True):
            for item in trial:
                alone = before.by_limit + after.by_item[item] - before.by_item[item]
                added = (after.highest if len(trial) == 1 else float(alone.max())) - before.highest
                cuts.append(_Cut(added / self._saving(counts, item, tries[item]), item, tries[item], added))
        return before.highest, cuts

    def _trials(self, items: Iterable[int]) -> list[list[int]]:
        """Puts the items into few sets, in none of which two share a job."""
        trials: list[list[int]] = []
        for item in items:
            if apart := [trial for trial in trials if not self._shared[item, trial].any()]:
                apart[0].append(item)
            else:
                trials.append([item])
        return trials

    def _best(
        self, counts: Counts, cuts: list[_Cut], slack: float, is_smallest: Mapping[int, bool]
    ) -> tuple[list[_Cut], _Cut | None]:
        """Takes the best cuts that use half of the slack together, and leaves the rest for finer steps.

        It also returns the best cut if that proves too much by itself.
        """
        taken: list[_Cut] = []
        for cut in (cut for cut in cuts if cut.added_load <= slack):
            if sum(max(one.added_load, 0) for one in (*taken, cut)) > slack / 2:
                if not taken and all(is_smallest.values()):
                    taken.append(cut)
                break
            taken.append(cut)
        while taken:  # Cuts that are each harmless may not be so together.
            (load,) = self._load([_with(counts, {cut.item: cut.fewer for cut in taken})])
            if load.highest <= (1 if len(taken) == 1 else 1 - slack / 4):
                break
            if len(taken) == 1:
                return [], taken[0]
            taken = taken[: len(taken) // 2]
        return taken, None

    def _fewer(self, counts: Counts, item: int, step: float) -> int:
        offer, count = self._offers[item], counts[item]
        worthwhile = thresholds.COST_SHARE_WORTH_A_REPLAY * self._cost(counts) * count / (offer.cost(count) or 1)
        by = max(count * max(step, thresholds.SMALLEST_CUT), min(worthwhile, count * thresholds.LARGEST_CUT / 8), 1)
        return offer.counts[max(bisect_right(offer.counts, count - int(by)) - 1, 0)]

    def _more(self, counts: Counts, item: int, share: float) -> int:
        choices = self._offers[item].counts
        return choices[min(bisect_left(choices, counts[item] + max(round(counts[item] * share), 1)), len(choices) - 1)]

    def _saving(self, counts: Counts, item: int, fewer: int) -> float:
        cost = self._offers[item].cost
        return max(cost(counts[item]) - cost(fewer), thresholds.LEAST_SAVING)

    def _cost(self, counts: Counts) -> float:
        return sum(offer.cost(count) for offer, count in zip(self._offers, counts, strict=True))

    def _load(self, farms: list[Counts]) -> list[Load]:
        if new := [counts for counts in dict.fromkeys(farms) if counts not in self._loads]:
            self._loads.update(zip(new, self._load_of(new), strict=True))
        return [self._loads[counts] for counts in farms]


def _with(counts: Counts, changes: Mapping[int, int]) -> Counts:
    return tuple(changes.get(item, count) for item, count in enumerate(counts))
