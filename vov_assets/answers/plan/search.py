"""Searches for the cheapest counts whose load is at most 1. It knows nothing of farms: `load_of` replays them.

From counts that are ample, each round tries less of each item by itself, and takes the cuts that save most money for
the load that they add. Steps shrink as the load nears 1. As no cut is ever undone, the search then tries more of each
item in turn, to see whether that pays for itself in the others.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.items import Counts


class _Cut(NamedTuple):
    load_per_money: float
    item: int
    fewer: int
    added_load: float


class Search:
    """
    >>> def load_of(farms):
    ...     return [10 / (1 + a) + 10 / (1 + b) for a, b in farms]
    >>> Search(load_of, prices=[4, 1], least=[0, 0], budget=500).cheapest(ample=(200, 200))
    (14, 29)
    """

    def __init__(
        self, load_of: Callable[[list[Counts]], list[float]], prices: Sequence[float], least: Sequence[int], budget: int
    ) -> None:
        """Trying more of an item ends once `budget` farms have been tried."""
        self._load_of, self._prices, self._least, self._budget = load_of, prices, least, budget
        self._loads: dict[Counts, float] = {}

    def cheapest(self, ample: Counts) -> Counts:
        best, has_improved = self.trimmed(ample, thresholds.LARGEST_CUT), True
        while has_improved:
            has_improved = False
            for share in thresholds.RAISES:
                for item in range(len(best)):
                    if len(self._loads) >= self._budget:
                        return best
                    raised = _with(best, item, best[item] + max(round(best[item] * share), 1))
                    if self._load([raised])[0] <= 1:
                        rival = self.trimmed(self.trimmed(raised, share, spared=item), thresholds.SMALLEST_CUT)
                        if self._cost(rival) < self._cost(best):
                            best, has_improved = rival, True
        return best

    def trimmed(self, counts: Counts, first_step: float, spared: int | None = None) -> Counts:
        """Cuts counts whose load is at most 1 for as long as it stays so. A step is a share of an item's count."""
        steps = {item: first_step for item in range(len(counts)) if item != spared}
        while tries := {
            item: fewer for item in steps if (fewer := self._fewer(counts, item, steps[item])) < counts[item]
        }:
            load, *loads = self._load([counts, *(_with(counts, item, fewer) for item, fewer in tries.items())])
            cuts = [
                _Cut((after - load) / (self._prices[item] * (counts[item] - fewer)), item, fewer, after - load)
                for (item, fewer), after in zip(tries.items(), loads, strict=True)
            ]
            is_smallest = {
                item: fewer >= self._fewer(counts, item, thresholds.SMALLEST_CUT) for item, fewer in tries.items()
            }
            counts, taken = self._with_best(counts, sorted(cuts), 1 - load, is_smallest)
            for cut in cuts:
                if cut in taken:
                    is_nearly_free = cut.added_load < (1 - load) / (8 * len(cuts))
                    steps[cut.item] = min(steps[cut.item] * (2 if is_nearly_free else 1), thresholds.LARGEST_CUT)
                elif not is_smallest[cut.item]:
                    steps[cut.item] /= 2 if load + cut.added_load <= 2 else 3
                elif load + cut.added_load > 1:
                    del steps[cut.item]
        return counts

    def _with_best(
        self, counts: Counts, cuts: list[_Cut], slack: float, is_smallest: dict[int, bool]
    ) -> tuple[Counts, list[_Cut]]:
        """Takes the best cuts that use half of the slack together, and leaves the rest for finer steps."""
        taken: list[_Cut] = []
        for cut in (cut for cut in cuts if cut.added_load <= slack):
            if sum(max(one.added_load, 0) for one in (*taken, cut)) > slack / 2:
                if not taken and all(is_smallest.values()):
                    taken.append(cut)
                break
            taken.append(cut)
        while True:  # Cuts that are each harmless may not be so together.
            fewer = counts
            for cut in taken:
                fewer = _with(fewer, cut.item, cut.fewer)
            if len(taken) < 2 or self._load([fewer])[0] <= 1 - slack / 4:
                return fewer, taken
            taken = taken[: len(taken) // 2]

    def _fewer(self, counts: Counts, item: int, step: float) -> int:
        worthwhile = thresholds.COST_SHARE_WORTH_A_REPLAY * self._cost(counts) / self._prices[item]
        by = max(
            counts[item] * max(step, thresholds.SMALLEST_CUT),
            min(worthwhile, counts[item] * thresholds.LARGEST_CUT / 8),
            1,
        )
        return max(counts[item] - int(by), min(self._least[item], counts[item]))

    def _cost(self, counts: Counts) -> float:
        return sum(price * count for price, count in zip(self._prices, counts, strict=True))

    def _load(self, farms: list[Counts]) -> list[float]:
        if new := [counts for counts in dict.fromkeys(farms) if counts not in self._loads]:
            self._loads.update(zip(new, self._load_of(new), strict=True))
        return [self._loads[counts] for counts in farms]


def _with(counts: Counts, item: int, count: int) -> Counts:
    return (*counts[:item], count, *counts[item + 1 :])
