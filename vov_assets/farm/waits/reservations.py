"""Learns whether the scheduler keeps other jobs off a host, so that it empties for a large one.

From the last start on its host until a large job starts there, the host may have been kept for it. If taking those
hosts away explains why other jobs waited beside free cores, it was.
"""

from dataclasses import dataclass

import numpy as np

from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.closures import kept_out_by, worth_testing
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.occupancy import Closures
from vov_assets.utils.arrays import Array, PerMoment, pack, unpack
from vov_assets.utils.levels import Levels, spans_over


@dataclass(frozen=True)
class Reservations:
    cores: int
    """Hosts are kept for jobs of at least this size,"""
    patience: int
    """once those have waited so many seconds,"""
    hosts: int
    """and at most so many hosts at a time."""
    jobs: int
    """For how many jobs it was seen."""
    least_cores: int
    """The smallest size for which they may be kept too."""


def mark_reservations(evidence: Evidence) -> Reservations | None:
    if not worth_testing(evidence):
        return None
    large, closures = _possible_closures(evidence)
    if len(large) < thresholds.FEWEST_LARGE_JOBS or not (lacks := kept_out_by(evidence, closures)):
        return None
    evidence.verdict.lacks_cores |= lacks[0]
    evidence.verdict.lacks_memory |= lacks[1]
    return _described(evidence, large, closures, lacks[0] | lacks[1])


def kept_in_vain(evidence: Evidence, found: Reservations | None) -> PerMoment:
    """Tells whether a few free cores may have been kept for a large job that then started elsewhere."""
    window, verdict, moments = evidence.window, evidence.verdict, evidence.verdict.moments
    is_kept = np.zeros(len(moments), bool)
    if not found:
        return is_kept
    large = np.flatnonzero(verdict.lacks_cores & (window["cores"][moments.row] >= found.cores))
    large_jobs = Levels(np.zeros(len(large), int), moments.begin[large], moments.end[large])
    doubtful = np.flatnonzero(verdict.unexplained)
    for code, own in evidence.sets.split(moments.row[doubtful]):
        free = evidence.occupancy.total_free(evidence.sets.members[code])[moments.step[doubtful[own]]]
        hosts = np.minimum(large_jobs.at(0, moments.time[doubtful[own]]), found.hosts + 1)
        is_kept[doubtful[own]] = free < hosts * found.cores
    return is_kept


def _possible_closures(evidence: Evidence) -> tuple[Array, Closures]:
    """Finds the jobs that waited for a host on which nothing else started for a while, and those times."""
    window, slots, verdict = evidence.window, evidence.window.slots, evidence.verdict
    lacked_room = np.zeros(len(window), bool)
    lacked_room[verdict.moments.row[verdict.lacks_cores | verdict.lacks_memory]] = True
    fits = slots.cores <= window.host_sizes.cores[slots.host]
    ran, starts = window["started"][slots.row], pack(slots.host, window["start"][slots.row])
    slot = np.flatnonzero(ran & fits & (lacked_room & ~window.spread)[slots.row] & (slots.cores > 1))
    in_order = np.append(-1, np.sort(starts[ran]))
    host_before, start_before = unpack(in_order[np.searchsorted(in_order, starts[slot]) - 1])
    row, host = slots.row[slot], slots.host[slot].astype(np.int64)
    begin = np.maximum(np.where(host_before == host, start_before, 0), window["wait_from"][row])
    lasts = np.minimum(window["start"][row], window.closes) - np.maximum(begin, window.opens) > evidence.dispatch.delay
    return row[lasts], Closures(host[lasts], begin[lasts], window["start"][row[lasts]])


def _described(evidence: Evidence, large: Array, closures: Closures, kept_out: PerMoment) -> Reservations | None:
    """Weighs each closure by the cores that it left idle while others waited, so that chance ones count for little."""
    window, occupancy, moments = evidence.window, evidence.occupancy, evidence.verdict.moments
    edges = occupancy.times
    is_queue = spans_over(moments.begin[kept_out], moments.end[kept_out], edges[:-1]) > 0
    queue_seconds = np.append(0, np.cumsum(occupancy.seconds * is_queue))
    first, stop = occupancy.step_at(closures.begin), occupancy.step_at(closures.end)
    idle_cores = occupancy.hosts.at(closures.host, (first + stop - 1) // 2)
    weight = np.maximum(idle_cores, 0) * (queue_seconds[stop] - queue_seconds[first])
    if not weight.any():
        return None
    least_cores, cores = np.quantile(
        window["cores"][large], (0.15, 0.6), weights=weight, method="inverted_cdf"
    ).tolist()
    proven = (weight > 0) & (window["cores"][large] >= cores)
    at_once = spans_over(closures.begin[proven], closures.end[proven], edges[:-1])
    return Reservations(
        cores=cores,
        patience=int(np.quantile((closures.begin - window["wait_from"][large])[proven], 0.3)),
        hosts=int(np.quantile(at_once, 0.9, weights=occupancy.seconds * (at_once > 0), method="inverted_cdf")),
        jobs=int(proven.sum()),
        least_cores=least_cores,
    )
