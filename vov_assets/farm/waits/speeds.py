"""Puts the speeds of all kinds of host on one scale: as they are listed, and else as like jobs show them.

The comparisons are fitted together by least squares, so two kinds that never shared a job are still compared through a
third. A difference that chance could have made counts as none.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.like_jobs import HostKind, LikeJobs, kinds_of
from vov_assets.sources.lists.farm import Inventory
from vov_assets.utils.totals import Numbering


class Gap(NamedTuple):
    """The logarithm of how many times as fast one kind is as another, and its standard error."""

    size: float
    error: float

    def exceeds(self, errors: float) -> bool:
        return abs(self.size) > max(errors * self.error, thresholds.LEAST_SPEED_GAP)

    @property
    def is_real(self) -> bool:
        return self.exceeds(thresholds.ERRORS_BEYOND_CHANCE)

    @property
    def is_known(self) -> bool:
        return self.error <= thresholds.MOST_SPEED_ERROR or self.is_real

    def beyond(self, ratio: float) -> "Gap":
        return Gap(self.size - math.log(ratio), self.error)


@dataclass(frozen=True)
class Speed:
    value: float
    source: Literal["listed", "yardstick", "learned", "unknown"]
    """Where no speed is listed, the kind that ran the most jobs is the yardstick, and has 1."""
    against: HostKind
    """The kind on whose speed this one rests, which may be itself."""
    low: float
    high: float
    """What else it could be, if the speed of `against` is right."""
    measured: float | None = None
    """What like jobs give, where that is not the value."""


def host_speeds(like_jobs: LikeJobs, inventory: Inventory) -> dict[HostKind, Speed]:
    """Returns the speed of each kind that is ever listed."""
    fit, jobs = _Fit(like_jobs), {tally.kind: tally.jobs for tally in like_jobs.tallies}
    kinds = sorted(kinds_of(inventory.hosts), key=lambda kind: (not kind.listed_speed, -jobs.get(kind, 0), kind.type))
    speeds: dict[HostKind, Speed] = {}
    compared: list[HostKind] = []
    for kind in kinds:
        others = compared if kind in fit else []
        anchors = [other for other in others if speeds[other].against == other]
        anchor = next((other for other in anchors if fit.gap(kind, other).is_known), None)
        if kind.listed_speed:
            speeds[kind] = _listed(kind, kind.listed_speed, fit.gap(kind, anchor), anchor)
        elif anchor:
            peers = {other: speeds[other].value for other in others if anchor in (other, speeds[other].against)}
            speeds[kind] = _learned(fit, kind, anchor, peers)
        elif speeds:
            speeds[kind] = _unknown(kind, fit.gap(kind, kinds[0]), speeds[kinds[0]].value)
        else:
            speeds[kind] = Speed(1, "yardstick", kind, 1, 1)
        if kind in fit:
            compared.append(kind)
    return speeds


def _listed(kind: HostKind, value: float, gap: Gap, anchor: HostKind | None) -> Speed:
    """The list wins. Where like jobs say otherwise, the range allows for that."""
    base = (anchor and anchor.listed_speed) or 1
    miss = gap.beyond(value / base)
    if miss.is_real and abs(miss.size) > thresholds.TOLERATED_LISTED_GAP:
        measured = round(base * math.exp(gap.size), 2)
        return Speed(value, "listed", anchor or kind, min(value, measured), max(value, measured), measured)
    return Speed(value, "listed", kind, value, value)


def _learned(fit: "_Fit", kind: HostKind, anchor: HostKind, peers: dict[HostKind, float]) -> Speed:
    gap = fit.gap(kind, anchor)
    value = peers[anchor] * math.exp(gap.size)
    for other, speed in peers.items():
        if (own := fit.gap(kind, other)).is_known and not own.is_real:
            maybe = value if own.exceeds(thresholds.ERRORS_IN_A_RANGE) else speed
            return Speed(speed, "learned", anchor, min(speed, maybe), max(speed, maybe), round(value, 2))
    reach = math.exp(thresholds.ERRORS_IN_A_RANGE * gap.error)
    return Speed(round(value, 2), "learned", anchor, value / reach, value * reach)


def _unknown(kind: HostKind, gap: Gap, base: float) -> Speed:
    """It is taken to be 1. What little evidence there is narrows or shifts the range."""
    centre, reach = 1.0, thresholds.UNKNOWN_SPEED_FACTOR
    if thresholds.ERRORS_IN_A_RANGE * gap.error < math.log(reach):
        centre, reach = base * math.exp(gap.size), math.exp(thresholds.ERRORS_IN_A_RANGE * gap.error)
    return Speed(1, "unknown", kind, min(centre / reach, 1), max(centre * reach, 1))


class _Fit:
    def __init__(self, like_jobs: LikeJobs) -> None:
        rows, self._numbers = like_jobs.comparisons, Numbering[HostKind]()
        one, other = self._numbers.numbers(row.one for row in rows), self._numbers.numbers(row.other for row in rows)
        weight, gaps, squared_gaps, freedom = np.array([row[2:] for row in rows]).reshape(-1, 4).T
        size = len(self._numbers)
        links = np.bincount(one * size + other, weight, size**2).reshape(size, size)
        links = links + links.T
        # The small term leaves kinds that nothing links with a huge error, and not with none.
        self._covariance = np.linalg.inv(np.diag(links.sum(axis=1) + 1e-6) - links)
        self._log_speed = self._covariance @ (np.bincount(one, gaps, size) - np.bincount(other, gaps, size))
        fitted = self._log_speed[one] - self._log_speed[other]
        left_over = max(float((squared_gaps - 2 * fitted * gaps + weight * fitted**2).sum()), 0)
        # A few sets can agree by luck, so the scatter begins as that of usual jobs.
        sets = max(float(freedom.sum()) - size + 1, 0) + thresholds.SETS_OF_USUAL_SCATTER
        self._variance = (left_over + thresholds.SETS_OF_USUAL_SCATTER * thresholds.USUAL_SCATTER**2) / sets

    def __contains__(self, kind: HostKind | None) -> bool:
        return kind in self._numbers

    def gap(self, kind: HostKind, against: HostKind | None) -> Gap:
        if against is None or kind not in self or against not in self:
            return Gap(0, math.inf)
        a, b, covariance = self._numbers[kind], self._numbers[against], self._covariance
        variance = self._variance * (covariance[a, a] + covariance[b, b] - 2 * covariance[a, b])
        return Gap(float(self._log_speed[a] - self._log_speed[b]), math.sqrt(max(variance, 0)))
