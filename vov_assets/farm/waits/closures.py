"""Tests whether hosts that took no job for a while were closed: taking them away must explain why jobs waited."""

import numpy as np

from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.occupancy import Closures
from vov_assets.farm.waits.shortages import host_shortages
from vov_assets.utils.arrays import Array, PerMoment
from vov_assets.utils.levels import Levels


def worth_testing(evidence: Evidence) -> bool:
    return len(evidence.window.farm.hosts) > 1 and evidence.stalled().sum() >= thresholds.FEWEST_KEPT_OUT


def kept_out_by(
    evidence: Evidence, closures: Closures, least_share: float = thresholds.LEAST_SHARE_KEPT_OUT
) -> tuple[PerMoment, PerMoment] | None:
    """Says which further moments would lack cores, and which memory. It is None if that explains too few starts.

    A job on hold is no such start: had the only room been on a closed host, it would have started there.
    """
    window, verdict, moments = evidence.window, evidence.verdict, evidence.verdict.moments
    last = evidence.last_moment[evidence.stalled()]
    needed = max(thresholds.FEWEST_KEPT_OUT, least_share * len(last))
    if _could_be_kept_out(evidence, closures, last).sum() < needed:
        return None
    doubtful, lacks = np.flatnonzero(verdict.unexplained), np.zeros((2, len(moments)), bool)
    occupancy = evidence.occupancy.without(closures)
    lacks[:, doubtful] = host_shortages(window, occupancy, evidence.sets, moments.row[doubtful], moments.step[doubtful])
    return (lacks[0], lacks[1]) if (lacks[0] | lacks[1])[last].sum() >= needed else None


def _could_be_kept_out(evidence: Evidence, closures: Closures, moment: Array) -> Array:
    """Quickly rules out the moments at which far more cores were free than the closed hosts have."""
    window, moments, sizes = evidence.window, evidence.verdict.moments, evidence.window.host_sizes.cores
    closed = Levels(np.zeros(len(closures.host), int), closures.begin, closures.end, sizes[closures.host])
    closed_cores, could = closed.at(0, moments.time[moment]), np.zeros(len(moment), bool)
    for code, own in evidence.sets.split(moments.row[moment]):
        members = evidence.sets.members[code]
        elsewhere = evidence.occupancy.total_free(members)[moments.step[moment[own]]] - closed_cores[own]
        could[own] = (closed_cores[own] > 0) & (elsewhere < window["cores"][moments.row[moment[own]]] * members.sum())
    return could
