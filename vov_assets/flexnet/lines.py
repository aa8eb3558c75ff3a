"""Reads the lines of a debug log, such as ` 9:05:31 (acmed) OUT: "sim" mira@wren01  (4 licenses)`, a block at a time.

A line has no day, so its time is for now a tick: the number of a run of lines with the same time of day.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.flexnet.events import EVENTS, NO_TOKENS_LEFT, EventKind
from vov_assets.utils.arrays import Array, differs_from_previous, encode, to_numpy

MANAGERS = ("lmgrd", "lmadmin")
"""These start the vendor daemons, and hand out nothing themselves."""

_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)(?:\.\d+)?", re.ASCII)
_REQUEST = (
    r'^\(\S+\) +(?P<kind>OUT|IN|DENIED): +"?(?P<feature>[^\s"]+)"? +(?:\([^)]*\) +)?'
    r"(?P<user_name>\S.*?)@(?P<host>[^\s@:]+)(?P<rest>[\s:].*)?$"
)
_LANDMARK = r"TIMESTAMP|started on|Rereading|Date"
_NUMERIC_DAY = re.compile(r"(?:TIMESTAMP |started on .*\()(\d\d?)/(\d\d?)/(\d{4})\b")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SPELT_DAY = re.compile(rf"Date(?: and Time)?: +\w+ ({'|'.join(_MONTHS)}) +(\d\d?) (\d{{4}})(?: (\S+))?")
_STARTED = re.compile(r"\((\S+)\) +Server started on (\S+)(?: +for:(.*))?")
_MORE_FEATURES = re.compile(r"\(\S+\) +((?:[\w.+-]+ *\t\s*)+[\w.+-]*)")
_SAME_MOMENT = 5  # Seconds.


@dataclass(frozen=True)
class DaemonStart:
    tick: int
    vendor: str
    host: str
    features: tuple[str, ...]
    is_restart: bool
    """A daemon that only rereads its licence file says the same, but returns no tokens."""


class LineReader:
    """Gives each block's events, and gathers what is needed to date them."""

    def __init__(self) -> None:
        self.days: dict[int, date] = {}
        """By tick, where a line gives the day."""
        self.startups: list[int] = []
        """The ticks of lines that a server writes as it starts."""
        self.starts: list[DaemonStart] = []
        self.vendors: set[str] = set()
        self.lines = 0
        self.unreadable = 0
        """How many lines begin like an event but go on otherwise."""
        self.first_unreadable: tuple[int, str] | None = None
        self._times_of_day: list[Array] = []
        self._ticks = 0
        self._rereading: dict[str, int] = {}

    @property
    def times_of_day(self) -> Array:
        """The seconds since midnight at each tick."""
        return np.concatenate([np.empty(0, np.int32), *self._times_of_day])

    def read(self, block: bytes) -> pa.Table:
        """Returns the block's events with their `vendor`, and with the tick as `time`."""
        lines = pc.split_pattern(pa.array([block.removesuffix(b"\n")]).cast(pa.string()), "\n").flatten()
        halves = pc.split_pattern(pc.utf8_ltrim(lines, " \t\0"), " ", max_splits=1)
        timed = np.flatnonzero(to_numpy(pc.list_value_length(halves)) == 2)
        codes, texts = encode(pc.list_element(halves.take(timed), 0))
        seconds = np.array([_seconds(text) for text in texts], np.int32)[codes]
        timed, seconds = timed[seconds >= 0], seconds[seconds >= 0]
        # A user's lines repeat but for their time, so each message is looked at once.
        encoded = pc.dictionary_encode(pc.utf8_trim(pc.list_element(halves.take(timed), 1), " \r"))
        message, messages = to_numpy(encoded.indices), encoded.dictionary
        daemons = pc.struct_field(pc.extract_regex(messages, r"^\((?P<name>[^\s()]+)\)"), "name")
        self.vendors.update(set(pc.unique(daemons).drop_null().to_pylist()).difference(MANAGERS))
        requests = _requests(messages).append_column("vendor", daemons)
        is_event = to_numpy(requests["kind"].is_valid())
        is_landmark = (to_numpy(pc.match_substring_regex(messages, _LANDMARK)) & ~is_event)[message]
        begins_tick = differs_from_previous(seconds) | is_landmark
        tick = self._ticks + np.cumsum(begins_tick) - 1
        for row in np.flatnonzero(is_landmark):
            following = (messages[message[later]].as_py() for later in range(row, len(message)))
            self._read_landmark(int(tick[row]), int(seconds[row]), following)
        is_unreadable = to_numpy(pc.match_substring_regex(messages, r"^\(\S+\) +(OUT|IN|DENIED):")) & ~is_event
        self._count_unreadable(lines, timed[is_unreadable[message]])
        self._times_of_day.append(seconds[begins_tick])
        self._ticks += int(begins_tick.sum())
        self.lines += len(lines)
        rows = np.flatnonzero(is_event[message])
        return requests.take(message[rows]).add_column(0, "time", pa.array(tick[rows], pa.int64()))

    def _read_landmark(self, tick: int, seconds: int, messages: Iterator[str]) -> None:
        """Takes the first of the messages for a day, a start or a reread."""
        message = next(messages)
        if day := _day(message, seconds):
            self.days[tick] = day
            if "TIMESTAMP" not in message:
                self.startups.append(tick)
        if "Rereading" in message:
            self._rereading[message.partition(" ")[0].strip("()")] = seconds
        elif started := _STARTED.match(message):
            vendor, host, features = started.groups("")
            for more in takewhile(bool, map(_MORE_FEATURES.fullmatch, messages)):
                features += f" {more and more[1]}"
            is_restart = not 0 <= seconds - self._rereading.pop(vendor, -86_400) <= 60
            names = tuple(re.sub(r"\(.*?\)", "", features).split())
            self.starts.append(DaemonStart(tick, vendor, host.lower(), names, is_restart))
            if is_restart:
                self.startups.append(tick)

    def _count_unreadable(self, lines: pa.Array, rows: Array) -> None:
        if len(rows) and not self.first_unreadable:
            self.first_unreadable = self.lines + int(rows[0]) + 1, lines[rows[0]].as_py().strip()
        self.unreadable += len(rows)


def _seconds(text: str | None) -> int:
    """Returns the seconds since midnight, or -1 for what is no time."""
    match = _TIME.fullmatch(text or "")
    return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3]) if match else -1


def _day(message: str, seconds: int) -> date | None:
    """Returns the day on which a line was written, if it says so. A new file may repeat the day of an old start."""
    day = None
    with suppress(ValueError):
        if match := _NUMERIC_DAY.search(message):
            day = date(int(match[3]), int(match[1]), int(match[2]))
        elif (match := _SPELT_DAY.search(message)) and (
            not match[4] or abs(_seconds(match[4]) - seconds) <= _SAME_MOMENT
        ):
            day = date(int(match[3]), _MONTHS.index(match[1]) + 1, int(match[2]))
    return day if day and 1990 <= day.year < 2100 else None


def _requests(messages: pa.Array) -> pa.Table:
    """Returns the columns of events but for their time, with a null `kind` for any other message."""
    parts = pc.extract_regex(messages, _REQUEST)
    kinds, rests = pc.struct_field(parts, "kind"), pc.struct_field(parts, "rest")
    kind = pc.index_in(kinds, pa.array([member.name for member in EventKind]))
    codes, texts = encode(rests)
    tokens, errors = np.array([_tokens_and_error(text or "") for text in texts], np.int32)[codes].T
    columns = {name: pc.struct_field(parts, name) for name in ("feature", "user_name", "host")}
    errors = np.where(to_numpy(kind, null=-1) == EventKind.DENIED, errors, 0)
    return pa.table({"kind": kind, **columns, "tokens": tokens.copy(), "code": errors}).cast(EVENTS.remove(0))


def _tokens_and_error(rest: str) -> tuple[int, int]:
    """Reads what follows the host.

    >>> _tokens_and_error(" (4 licenses) (Licensed number of users already reached. (-4,342))")
    (4, -4)
    """
    tokens, error = re.search(r"\((\d{1,7}) licen[sc]es?\)", rest), re.search(r"\((-\d{1,6})[,)]", rest)
    code = int(error[1]) if error else NO_TOKENS_LEFT if "users already reached" in rest else 0
    return max(int(tokens[1]), 1) if tokens else 1, code
