"""Which rows task.parquet has and in what order, a window of time at once."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vov_assets.pipeline.attempts.rules import Attempts
from vov_assets.utils.arrays import Array, count_within, pack, stable_order, unpack

# What a row tells of its attempt. Starts and samples are both RUN; CLOSE is the TERMINATED row of an abandoned task.
QUEUE, RUN, END, CLOSE = range(4)
_FREES_CORES, _NEITHER, _HOLDS_CORES = range(3)

# A row is one int64 that sorts in file order. From its high bits down: seconds into the window, phase, attempt, step.
_PHASE_BITS, _ATTEMPT_BITS, _STEP_BITS = 2, 31, 2
_BITS_BELOW_SECONDS = _PHASE_BITS + _ATTEMPT_BITS + _STEP_BITS
_LONGEST_WINDOW = 2**27

SAMPLES_PER_WINDOW = 150_000
ATTEMPTS_PER_WINDOW = 40_000


class EventRows(NamedTuple):
    """For each row of task.parquet: its epoch second, its attempt, and what it tells of it (QUEUE to CLOSE)."""

    time: Array
    attempt: Array
    step: Array


def count_rows(attempts: Attempts, interval: int) -> int:
    samples = _samples(attempts.start, attempts.end, interval)[1]
    return 2 * len(attempts) + int(attempts.started.sum() + attempts.abandoned.sum() + samples.sum())


def windows(attempts: Attempts, interval: int) -> Iterator[EventRows]:
    """Yields all rows in file order. A window never splits a timestamp, and is of one size at any interval."""
    by_queued, by_start = stable_order(attempts.queued), stable_order(attempts.start)
    abandoned = attempts.abandoned
    queued = begun = 0
    live = by_start[:0]
    since = int(attempts.queued.min()) if len(attempts) else 0
    while begun < len(attempts) or len(live):
        until = since + _LONGEST_WINDOW
        for order, times, done in ((by_queued, attempts.queued, queued), (by_start, attempts.start, begun)):
            if done + ATTEMPTS_PER_WINDOW < len(attempts):
                until = min(until, max(since + 1, int(times[order[done + ATTEMPTS_PER_WINDOW]])))
        candidates = np.concatenate((live, by_start[begun : begun + ATTEMPTS_PER_WINDOW]))
        until = _limit_samples(attempts.start[candidates], attempts.end[candidates], interval, since, until)

        queued_by_then = bisect_left(by_queued, until, key=lambda attempt: attempts.queued[attempt])
        begun_by_then = bisect_left(by_start, until, key=lambda attempt: attempts.start[attempt])
        live = np.concatenate((live, by_start[begun:begun_by_then]))
        rows = _rows(attempts, by_queued[queued:queued_by_then], live, abandoned, interval, since, until)
        if len(rows.time):
            yield rows
        live = live[attempts.end[live] >= until]
        since, queued, begun = until, queued_by_then, begun_by_then


def _samples(after: Array, before: Array, interval: int) -> tuple[Array, Array]:
    """Returns the first multiple of the interval strictly between two times, and how many there are.

    >>> _samples(np.array([100, 300]), np.array([900, 600]), 300)
    (array([300, 600]), array([2, 0]))
    """
    if not interval:
        return after, np.zeros_like(after)
    first = after // interval + 1
    return first * interval, np.maximum((before - 1) // interval - first + 1, 0)


def _samples_within(start: Array, end: Array, interval: int, since: int, until: int) -> tuple[Array, Array]:
    return _samples(np.maximum(start, since - 1), np.minimum(end, until), interval)


def _limit_samples(start: Array, end: Array, interval: int, since: int, until: int) -> int:
    while until > since + 1:
        samples = int(_samples_within(start, end, interval, since, until)[1].sum())
        if samples <= SAMPLES_PER_WINDOW:
            break
        until = since + max(1, int((until - since) * max(0.5, 0.9 * SAMPLES_PER_WINDOW / samples)))
    return until


def _rows(
    attempts: Attempts, queued: Array, live: Array, abandoned: Array, interval: int, since: int, until: int
) -> EventRows:
    def keys(time: Array, phase: Array | int, attempt: Array, step: int) -> Array:
        return pack(pack(pack(time - since, phase, _PHASE_BITS), attempt, _ATTEMPT_BITS), step, _STEP_BITS)

    start, end = attempts.start[live], attempts.end[live]
    lasts = start < end
    starting, ending = attempts.started[live] & (start >= since), end < until
    closing = ending & abandoned[live]
    first_sample, samples = _samples_within(start, end, interval, since, until)
    packed = np.concatenate(
        (
            keys(attempts.queued[queued], _NEITHER, queued, QUEUE),
            keys(start, np.where(lasts, _HOLDS_CORES, _NEITHER), live, RUN)[starting],
            np.repeat(keys(first_sample, _HOLDS_CORES, live, RUN), samples)
            + pack(count_within(samples) * interval, 0, _BITS_BELOW_SECONDS),
            keys(end, np.where(lasts, _FREES_CORES, _NEITHER), live, END)[ending],
            keys(end[closing], _NEITHER, live[closing], CLOSE),
        )
    )
    packed.sort()
    rest, step = unpack(packed, _STEP_BITS)
    rest, attempt = unpack(rest, _ATTEMPT_BITS)
    seconds, _ = unpack(rest, _PHASE_BITS)
    return EventRows(seconds + since, attempt, step.astype(np.int8))
