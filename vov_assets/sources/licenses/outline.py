"""Sums up each segment, so that files can be dated and put in order without reading their lines again."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.sources.licenses import thresholds
from vov_assets.sources.licenses.events import STARTED, find_requests
from vov_assets.sources.licenses.kept import KeptLines, Origin
from vov_assets.sources.licenses.lines import MANAGERS, TimedLines, daemons_of, day_in
from vov_assets.sources.licenses.segments import Segment
from vov_assets.utils.arrays import Array, to_numpy
from vov_assets.utils.text import printable

_MAY_GIVE_THE_DAY = r"TIMESTAMP|started on|Date"
_OPENING_LINES, _LONGEST_OPENING = 4, 400


class Burst(NamedTuple):
    """Timed lines with no pause or setback among them. Only the first may give the day, or show a start."""

    lines: int
    clock: int
    """The time of day of the first."""
    length: int
    """The seconds from the first to the last."""
    reach: int
    """And to the latest, as they may be a little out of order."""
    day: int | None
    """Days since 1970."""
    is_startup: bool
    has_requests: bool


@dataclass(frozen=True)
class Outline:
    origin: Origin
    lines: int
    opening: str
    """The first characters of its text."""
    opens_with_time: bool
    bursts: list[Burst]
    vendors: list[str]
    hosts: list[str]
    """The machines on which daemons say that they started, in order."""
    unreadable: int
    """How many lines begin like a request but go on otherwise."""
    first_unreadable: str


class Outlines:
    """Reads a segment only if its outline is not among the `known` ones, which go by the segments' names."""

    def __init__(self, kept: KeptLines, known: dict[str, Outline]) -> None:
        self.kept, self.known = kept, known
        self.timed_lines = lru_cache(4)(self._timed_lines)

    def __getitem__(self, segment: Segment) -> Outline:
        if (name := segment.name) not in self.known:
            self.known[name] = self._outline(segment)
        return self.known[name]

    def _timed_lines(self, source: Segment | str) -> TimedLines:
        """Takes a segment, or one line as text."""
        if isinstance(source, str):
            return TimedLines.among(pa.array([source]))
        return TimedLines.among(self.kept.read(source)[0]["text"])

    def _outline(self, segment: Segment) -> Outline:
        rows, origin = self.kept.read(segment)
        timed = TimedLines.among(rows["text"])
        is_request, is_unreadable = find_requests(timed.message)
        unreadable = rows.take(timed.position[is_unreadable & (not segment.is_unfinished)])
        starts = (re.match(STARTED, message) for message in timed.message.filter(~is_request).to_pylist())
        return Outline(
            origin,
            lines=len(rows),
            opening="\n".join(rows["text"][:_OPENING_LINES].to_pylist())[:_LONGEST_OPENING],
            opens_with_time=0 in timed.position[:1],
            bursts=bursts_of(timed, is_request),
            vendors=sorted(set(pc.unique(daemons_of(timed.message)).drop_null().to_pylist()).difference(MANAGERS)),
            hosts=[start["host"].lower() for start in starts if start and not segment.is_unfinished],
            unreadable=len(unreadable),
            first_unreadable="".join(
                f"line {row['line']}: {printable(row['text'].strip(), 120)}" for row in unreadable[:1].to_pylist()
            ),
        )


def bursts_of(timed: TimedLines, is_request: Array) -> list[Burst]:
    if not len(timed.clock):
        return []
    days, startups = {}, set()
    for row in np.flatnonzero(to_numpy(pc.match_substring_regex(timed.message, _MAY_GIVE_THE_DAY)) & ~is_request):
        message = timed.message[row].as_py()
        if day := day_in(message, int(timed.clock[row])):
            days[int(row)] = (day - date(1970, 1, 1)).days
        if (day and "TIMESTAMP" not in message) or re.match(STARTED, message):
            startups.add(int(row))
    elapsed = timed.elapsed
    steps = np.diff(elapsed, prepend=0)
    # A banner that follows a short pause begins a burst too. So may the last lines, whose start is yet to come.
    startups_or_end = np.array([*sorted(startups), len(elapsed) - 1])
    until_startup = elapsed[startups_or_end[np.searchsorted(startups_or_end, np.arange(len(elapsed)))]] - elapsed
    begins_banner = (np.abs(steps) > thresholds.BANNER_SECONDS) & (until_startup <= thresholds.BANNER_SECONDS)
    is_break = (steps >= thresholds.PAUSE_SECONDS) | (steps < -thresholds.JITTER_SECONDS) | begins_banner
    begins = np.array(sorted({0, *days, *startups, *np.flatnonzero(is_break).tolist()}))
    ends = np.append(begins[1:], len(elapsed))
    columns = (
        (ends - begins).tolist(),
        timed.clock[begins].tolist(),
        (elapsed[ends - 1] - elapsed[begins]).tolist(),
        (np.maximum.reduceat(elapsed, begins) - elapsed[begins]).tolist(),
        map(days.get, begins.tolist()),
        map(startups.__contains__, begins.tolist()),
        np.logical_or.reduceat(is_request, begins).tolist(),
    )
    return list(map(Burst._make, zip(*columns, strict=True)))
