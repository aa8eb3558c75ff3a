"""Gives a log's times of day their days, and finds where the log breaks off.

Only some lines say the day. Between them, a time that is earlier than the one before means that midnight has passed.
Where that count disagrees with the next such line, days are missing or parts of the log were joined out of order.
"""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np

from vov_assets.utils.arrays import Array, differs_from_previous

HOUR, DAY = 3600, 86_400
LONGEST_PAUSE = 12 * HOUR
"""A server writes every six hours, so a longer silence between files, or before a start, means that lines are lost."""

_LONGEST_SILENCE = 25 * HOUR  # Within a file, which shows by itself that nothing was rotated away.
_JITTER = 300  # Daemons share a log, and their lines may be a little out of order.
_BANNER_SECONDS = 30
_QUARTER = 900  # Zones change their offset only on the quarter hour.
_EPOCH = datetime(1970, 1, 1)  # noqa: DTZ001


def wall_clock(times_of_day: Array, days: Mapping[int, date], startups: Sequence[int]) -> Array:
    """Returns the local time of each tick, as seconds since 1970. `days` has at least one of the ticks.

    >>> wall_clock(np.array([22, 23, 1, 9, 10]) * HOUR, {1: date(1970, 1, 1), 4: date(1970, 1, 5)}, []) // HOUR
    array([ 22,  23,  25, 105, 106])
    """
    steps = _steps(times_of_day)
    wall = np.cumsum(steps, dtype=np.int64)
    dated = sorted(days)
    offsets = [(days[tick] - _EPOCH.date()).days * DAY + int(times_of_day[tick]) - int(wall[tick]) for tick in dated]
    changes = [
        (_break_between(before, after, steps, startups), later)
        for (before, earlier), (after, later) in pairwise(zip(dated, offsets, strict=True))
        if later != earlier
    ]
    for (begin, offset), (end, _) in pairwise([(0, offsets[0]), *changes, (len(wall), 0)]):
        wall[begin:end] += offset
    return wall


def _steps(times_of_day: Array) -> Array:
    """Returns the seconds from each tick's predecessor, as far as times of day tell."""
    steps: Array = np.diff(times_of_day, prepend=times_of_day[:1]) % DAY
    summer_time_ends = (steps >= DAY - HOUR) & (times_of_day < 4 * HOUR)
    steps[(steps >= DAY - _JITTER) | summer_time_ends] -= DAY
    return steps


def _break_between(before: int, after: int, steps: Array, startups: Sequence[int]) -> int:
    """Returns the first tick that goes with the later date: where a server starts, or else after the longest pause."""
    first = before + 1
    if startup := next((tick for tick in startups if before < tick <= after), None):
        # A server writes some lines before the first that shows its start.
        banner = np.cumsum(np.abs(steps[startup:before:-1])) <= _BANNER_SECONDS
        first, after = max(startup - int(banner.sum()), first), startup
    return after - int(np.argmax(np.abs(steps[after : first - 1 : -1])))


def epoch_times(wall: Array, zone: ZoneInfo) -> Array:
    """Returns local times as epoch seconds. An hour that comes twice is the second once the clock has gone back."""
    begins = np.flatnonzero(differs_from_previous(wall // _QUARTER))
    times, has_gone_back = wall.copy(), False
    for begin, end in pairwise([*begins.tolist(), len(wall)]):
        local = _EPOCH + timedelta(seconds=int(wall[begin]))
        first, second = (int(local.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
        if first > second:  # A server in another zone writes times in the hour that this one skips.
            times[begin:end] = first - wall[begin] % HOUR
            continue
        goes_back = np.diff(wall[max(begin - 1, 0) : end], prepend=wall[0])[begin - end :] < -_JITTER
        is_repeated = first < second and (has_gone_back or goes_back.any())
        times[begin:end] += first - wall[begin]
        if is_repeated:
            times[begin + (0 if has_gone_back else int(goes_back.argmax())) : end] += second - first
        has_gone_back = bool(is_repeated)
    return times


def rezoned(times: Array, old: ZoneInfo, new: ZoneInfo) -> Array:
    """Returns what these epoch seconds would be had the same lines been read in another zone."""
    quarters, index = np.unique(times // _QUARTER, return_inverse=True)
    local = (datetime.fromtimestamp(quarter * _QUARTER, old) for quarter in quarters.tolist())
    shifts = np.array([moment.replace(tzinfo=new).timestamp() - moment.timestamp() for moment in local], np.int64)
    shifted: Array = times + shifts[index]
    return shifted


def unbroken_runs(times: Array, startups: Sequence[int]) -> list[tuple[int, int]]:
    """Returns the first tick of each part of the log in which no time is missing, and the tick after its last.

    >>> unbroken_runs(np.array([0, 6, 60, 61, 30]) * HOUR, [])
    [(0, 2), (2, 4), (4, 5)]
    """
    steps = np.diff(times, prepend=times[:1])
    breaks = (steps > _LONGEST_SILENCE) | (steps < -HOUR)
    starting = np.array(startups, np.int64)
    for tick in np.flatnonzero(steps > LONGEST_PAUSE):
        breaks[tick] |= (np.abs(times[starting[starting >= tick][:1]] - times[tick]) <= _BANNER_SECONDS).any()
    return list(pairwise([0, *np.flatnonzero(breaks).tolist(), len(times)]))
