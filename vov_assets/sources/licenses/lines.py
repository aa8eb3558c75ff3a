"""Splits the lines of a debug log, such as ` 9:05:31 (acmed) TIMESTAMP 3/15/2026`, into a time of day and a message."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.sources.licenses import thresholds
from vov_assets.sources.licenses.clock import HOUR, step
from vov_assets.utils.arrays import Array, to_numpy

MANAGERS = ("lmgrd", "lmadmin")
"""These start the vendor daemons, and hand out nothing themselves."""

_TIME = r"^(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d):(?P<second>[0-5]\d)(?:\.\d+)?$"
_DAEMON = r"^\((?P<name>[^\s()]+)\)"
_NUMERIC_DAY = re.compile(r"(?:TIMESTAMP |started on .*\()(\d\d?)/(\d\d?)/(\d{4})\b")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SPELT_DAY = re.compile(rf"Date(?: and Time)?: +\w+ ({'|'.join(_MONTHS)}) +(\d\d?) (\d{{4}})(?: (\S+))?")


class TimedLines(NamedTuple):
    """An element for each line that begins with a time."""

    position: Array
    """Among all the lines."""
    clock: Array
    """Seconds since midnight."""
    message: pa.Array

    @classmethod
    def among(cls, lines: pa.Array | pa.ChunkedArray) -> "TimedLines":
        lines = lines.combine_chunks() if isinstance(lines, pa.ChunkedArray) else lines
        halves = pc.split_pattern(pc.utf8_ltrim(lines, " \t\0"), " ", max_splits=1)
        position = np.flatnonzero(to_numpy(pc.list_value_length(halves)) == 2)
        clock = _seconds(pc.list_element(halves.take(position), 0))
        position, clock = position[clock >= 0], clock[clock >= 0]
        return cls(position, clock, pc.utf8_trim(pc.list_element(halves.take(position), 1), " \r"))

    def part(self, begin: int, end: int) -> "TimedLines":
        return TimedLines(self.position[begin:end], self.clock[begin:end], self.message[begin:end])

    @property
    def elapsed(self) -> Array:
        """The seconds since the first line, as far as times of day tell."""
        return np.cumsum(step(np.append(self.clock[:1], self.clock[:-1]), self.clock))


def _seconds(texts: pa.Array) -> Array:
    """Returns the seconds since midnight, or -1 for what is no time."""
    encoded = pc.dictionary_encode(texts)
    parts = pc.extract_regex(encoded.dictionary, _TIME)
    hour, minute, second = (to_numpy(pc.struct_field(parts, field).cast(pa.int64()), null=-1) for field in range(3))
    seconds: Array = np.maximum(hour * HOUR + minute * 60 + second, -1)[to_numpy(encoded.indices)]
    return seconds


def daemons_of(messages: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(messages, _DAEMON), "name")


def could_be_a_log(lines: pa.ChunkedArray, is_unfinished: bool) -> bool:
    """Judges a file by its first lines. Half a line need not yet have reached its daemon's name."""
    if is_unfinished and re.fullmatch(r"[\s\0\d:]*(\(\S*)?", lines[0].as_py()):
        return True
    return len(daemons_of(TimedLines.among(lines).message).drop_null()) > 0


def day_in(message: str, clock: int) -> date | None:
    """Returns the day on which a line was written, if it says so. A new file may repeat the day of an old start."""
    day = None
    with suppress(ValueError):
        if match := _NUMERIC_DAY.search(message):
            day = date(int(match[3]), int(match[1]), int(match[2]))
        elif (match := _SPELT_DAY.search(message)) and (
            not match[4] or abs(_seconds(pa.array([match[4]]))[0] - clock) <= thresholds.SAME_MOMENT_SECONDS
        ):
            day = date(int(match[3]), _MONTHS.index(match[1]) + 1, int(match[2]))
    return day if day and 1990 <= day.year < 2100 else None
