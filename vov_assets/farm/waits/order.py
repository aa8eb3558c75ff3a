"""Finds holds in the order of starts. Equal jobs wait in turn, so one that a later one overtook was not yet ready."""

import numpy as np

from vov_assets.farm.waits.evidence import Evidence
from vov_assets.utils.arrays import Array, PerAttempt, differs_from_previous, pack, stable_order, unpack


def mark_overtaken(evidence: Evidence) -> None:
    moments = evidence.verdict.moments
    evidence.verdict.overtaken[:] = moments.middle < on_hold_until(evidence)[moments.row]


def on_hold_until(evidence: Evidence) -> PerAttempt:
    """Returns until when each attempt was on hold at least, as an equal one that came later started first."""
    window = evidence.window
    if not evidence.dispatch.is_known:
        return window["wait_from"]
    return ready_in_order(evidence.bucket, window["wait_from"], window["start"], window["started"])


def ready_in_order(bucket: Array, queued: Array, start: Array, started: Array) -> Array:
    """Returns for each job the latest arrival among its own and those of its bucket that started before it.

    >>> ready_in_order(np.zeros(3, int), np.array([10, 20, 30]), np.array([90, 50, 95]), np.ones(3, bool))
    array([20, 20, 30])
    """
    instant = pack(bucket, start)
    order = stable_order(instant)
    latest = np.maximum.accumulate(pack(bucket, np.where(started, queued, 0))[order])
    begins_instant = differs_from_previous(instant[order])
    first_of_instant = np.maximum.accumulate(np.where(begins_instant, np.arange(len(order)), 0))
    bucket_ahead, arrival_ahead = unpack(np.append(-1, latest)[first_of_instant])
    ready = queued.copy()
    ready[order] = np.maximum(queued[order], np.where(bucket_ahead == bucket[order], arrival_ahead, 0))
    return ready


def longest_holds(evidence: Evidence, rows: Array, least_hold: Array) -> Array:
    """Returns how long the holds of these attempts can have lasted, given how long they lasted at least.

    One that stayed ahead of an equal job was ready before it. Else, being overtaken would speak for a hold and not
    being overtaken never against one, and each backlog would add holds that were not there.
    """
    window = evidence.window
    queued, start = window["wait_from"][rows], window["start"][rows]
    prompt = window["started"][rows] & (least_hold == 0)
    ready = ready_at_latest(evidence.bucket[rows], queued, start, prompt) if evidence.dispatch.is_known else start
    longest: Array = np.maximum(ready - queued, least_hold)
    return longest


def ready_at_latest(bucket: Array, queued: Array, start: Array, prompt: Array) -> Array:
    """Returns for each job when the second of the jobs that stayed behind it had come, or its start if that is earlier.

    Only those count that are `prompt`, with no sign of a hold. The first may have had one that does not show.

    >>> ready_at_latest(np.zeros(4, int), np.array([10, 20, 30, 40]), np.array([70, 80, 90, 95]), np.ones(4, bool))
    array([30, 40, 90, 95])
    """
    instant = pack(bucket, start)
    order = stable_order(instant)
    starts, ready = instant[order], pack(bucket, queued)[order]
    first_behind = np.searchsorted(starts, starts, "right")
    for _ in range(2):
        earliest_from = np.minimum.accumulate(np.where(prompt[order], ready, starts)[::-1])[::-1]
        ready = np.minimum(starts, np.append(earliest_from, starts[-1:])[first_behind])
    times = np.empty_like(start)
    times[order] = unpack(ready)[1]
    return times
