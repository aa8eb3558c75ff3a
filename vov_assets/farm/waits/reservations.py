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
    if len(large) < thresholds.FEWEST_LARGE_JOBS:
        return None
    if not (lacks := kept_out_by(evidence, closures, thresholds.LEAST_SHARE_KEPT_OUT_IF_REFUSED)):
        return None
    kept_out = lacks[0] | lacks[1]
    found, refused_share = _described(evidence, large, closures, kept_out)
    explained_share = kept_out[evidence.last_moment[evidence.stalled()]].mean()
    if explained_share < thresholds.LEAST_SHARE_KEPT_OUT and refused_share < thresholds.MOSTLY_REFUSED:
        return None
    evidence.verdict.lacks_cores |= lacks[0]
    evidence.verdict.lacks_memory |= lacks[1]
    return found


def kept_in_vain(evidence: Evidence, found: Reservations | None) -> PerMoment:
    """Tells whether a few free cores may have been kept for a large job that then started elsewhere."""
    verdict, moments = evidence.verdict, evidence.verdict.moments
    is_kept = np.zeros(len(moments), bool)
    if not found:
        return is_kept
    large_jobs = _large_jobs_waiting(evidence, found.cores, verdict.lacks_cores)
    doubtful = np.flatnonzero(verdict.unexplained)
    for code, own in evidence.sets.split(moments.row[doubtful]):
        free = evidence.occupancy.total_free(evidence.sets.members[code])[moments.step[doubtful[own]]]
        hosts = np.minimum(large_jobs.at(0, moments.time[doubtful[own]]), found.hosts + 1)
        is_kept[doubtful[own]] = free < hosts * found.cores
    return is_kept


def _large_jobs_waiting(evidence: Evidence, cores: int, lacks_room: PerMoment) -> Levels:
    moments = evidence.verdict.moments
    large = np.flatnonzero(lacks_room & (evidence.window["cores"][moments.row] >= cores))
    return Levels(np.zeros(len(large), int), moments.begin[large], moments.end[large])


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


def _described(
    evidence: Evidence, large: Array, closures: Closures, kept_out: PerMoment
) -> tuple[Reservations | None, float]:
    """Weighs each closure by the cores that it left idle while others waited, so that chance ones count for little.

    Also returns the share of the stalled small jobs that some host refused.
    """
    window, occupancy, moments = evidence.window, evidence.occupancy, evidence.verdict.moments
    edges = occupancy.times
    is_queue = spans_over(moments.begin[kept_out], moments.end[kept_out], edges[:-1]) > 0
    queue_seconds = np.append(0, np.cumsum(occupancy.seconds * is_queue))
    first, stop = occupancy.step_at(closures.begin), occupancy.step_at(closures.end)
    idle_cores = occupancy.hosts.at(closures.host, (first + stop - 1) // 2)
    weight = np.maximum(idle_cores, 0) * (queue_seconds[stop] - queue_seconds[first])
    if not weight.any():
        return None, 0
    least_cores, cores = np.quantile(
        window["cores"][large], (0.15, 0.6), weights=weight, method="inverted_cdf"
    ).tolist()
    proven = (weight > 0) & (window["cores"][large] >= cores)
    refusing = _hosts_refusing(evidence, cores, kept_out)
    at_once = refusing[refusing > 0] if refusing.any() else [1]
    found = Reservations(
        cores=cores,
        patience=int(np.quantile((closures.begin - window["wait_from"][large])[proven], 0.3)),
        hosts=int(np.quantile(at_once, thresholds.KEPT_AT_ONCE_QUANTILE, method="inverted_cdf")),
        jobs=int(proven.sum()),
        least_cores=least_cores,
    )
    return found, np.count_nonzero(refusing) / max(len(refusing), 1)


def _hosts_refusing(evidence: Evidence, large_from: int, kept_out: PerMoment) -> Array:
    """For a sample of the stalled small jobs, counts the hosts that had room, and must have been kept.

    The closures would give too few: they miss each host that was kept for a job that then started elsewhere.
    """
    window, verdict, moments = evidence.window, evidence.verdict, evidence.verdict.moments
    small = np.flatnonzero(evidence.stalled() & ~window.spread & (window["cores"] < large_from))
    small = small[:: 1 + len(small) // thresholds.MOST_KEPT_OUT_COUNTED]
    passed_over = _hosts_passed_over(evidence, small)
    large_jobs = _large_jobs_waiting(evidence, large_from, verdict.lacks_cores | verdict.lacks_memory | kept_out)
    # A host is kept for one job. With more hosts than large jobs, something else held the small one back.
    return np.where(passed_over <= large_jobs.at(0, moments.time[evidence.last_moment[small]]), passed_over, 0)


def _hosts_passed_over(evidence: Evidence, row: Array) -> Array:
    """Returns how many hosts had room for each attempt at the end of its wait, or 0 if its own host was among them."""
    window, step = evidence.window, evidence.verdict.moments.step[evidence.last_moment[row]]
    own_host, passed_over = np.zeros(len(window), np.int64), np.zeros(len(row), np.int64)
    own_host[window.slots.row] = window.slots.host
    for code, own in evidence.sets.split(row):
        host, attempt = np.meshgrid(np.flatnonzero(evidence.sets.members[code]), own, indexing="ij")
        cores, ram_mb = evidence.occupancy.hosts.all_at(host, step[attempt])
        has_room = (cores >= window["cores"][row[attempt]]) & (ram_mb >= window.ram_mb[row[attempt]])
        got_one = (has_room & (host == own_host[row[attempt]])).any(axis=0)
        passed_over[own] = np.where(got_one, 0, has_room.sum(axis=0))
    return passed_over
