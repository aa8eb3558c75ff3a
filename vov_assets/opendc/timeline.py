"""Which rows task.parquet has and in what order, a window of time at once."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vov_assets.model.attempts import Attempts
from vov_assets.utils.arrays import Array, count_within, stable_order

# What a row tells of its attempt. Starts and samples are both RUN; CLOSE is the TERMINATED row of an abandoned task.
QUEUE, RUN, END, CLOSE = range(4)
_FREES_CORES, _NEITHER, _HOLDS_CORES = range(3)

# A row is one int64 that sorts in file order: seconds into the window, phase, attempt, step.
_SECONDS_SHIFT, _PHASE_SHIFT, _ATTEMPT_SHIFT = 35, 33, 2
_LONGEST_WINDOW = 2**27

SAMPLES_PER_WINDOW = 150_000
ATTEMPTS_PER_WINDOW = 40_000


class Rows(NamedTuple):
    time: Array
    attempt: Array
    step: Array


def count_rows(attempts: Attempts, interval: int) -> int:
    samples = _samples(attempts.start, attempts.end, interval)[1]
    return 2 * len(attempts) + int(attempts.started.sum() + attempts.abandoned.sum() + samples.sum())


def windows(attempts: Attempts, interval: int) -> Iterator[Rows]:
    """All rows in file order. A window never splits a timestamp, and its size does not depend on the interval."""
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

        queued_by_then = bisect_left(by_queued, until, key=attempts.queued.__getitem__)
        begun_by_then = bisect_left(by_start, until, key=attempts.start.__getitem__)
        live = np.concatenate((live, by_start[begun:begun_by_then]))
        rows = _rows(attempts, by_queued[queued:queued_by_then], live, abandoned, interval, since, until)
        if len(rows.time):
            yield rows
        live = live[attempts.end[live] >= until]
        since, queued, begun = until, queued_by_then, begun_by_then


def _samples(after: Array, before: Array, interval: int) -> tuple[Array, Array]:
    """The first multiple of the interval strictly between two times, and how many there are."""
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
) -> Rows:
    def keys(time: Array, phase: Array | int, attempt: Array, step: int) -> Array:
        packed: Array = (time - since) << _SECONDS_SHIFT | phase << _PHASE_SHIFT | attempt << _ATTEMPT_SHIFT | step
        return packed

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
            + (count_within(samples) * interval << _SECONDS_SHIFT),
            keys(end, np.where(lasts, _FREES_CORES, _NEITHER), live, END)[ending],
            keys(end[closing], _NEITHER, live[closing], CLOSE),
        )
    )
    packed.sort()
    attempt = packed >> _ATTEMPT_SHIFT & (1 << _PHASE_SHIFT - _ATTEMPT_SHIFT) - 1
    return Rows((packed >> _SECONDS_SHIFT) + since, attempt, packed.astype(np.int8) & 3)
