"""Decides which excerpts come from one server.

A rotated log seldom names its server, and two servers may run the same vendor's daemon. But one server writes the same
lines about the same time, wherever they are copied, and two servers do not.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.flexnet.clock import LONGEST_PAUSE
from vov_assets.flexnet.events import EVENTS, REQUEST_COLUMNS, EventKind
from vov_assets.flexnet.log_file import Excerpt

_CHECKOUTS_COMPARED = 5000
_CLOCK_STEP = 600  # A clock that is set back makes a server's log overlap itself.


@dataclass
class Server:
    """A vendor daemon on one machine."""

    excerpts: list[Excerpt]
    name: str = ""

    @property
    def vendor(self) -> str:
        return self.excerpts[0].vendor

    @property
    def host(self) -> str | None:
        return next((excerpt.host for excerpt in reversed(self.excerpts) if excerpt.host), None)

    @property
    def log(self) -> str:
        return max(self.excerpts, key=lambda excerpt: excerpt.spans[-1][1]).log

    def has_log(self, log: str) -> bool:
        return any(excerpt.log == log for excerpt in self.excerpts)

    @cached_property
    def features(self) -> set[str]:
        """All that it is known to serve. Not to be asked before its excerpts are gathered."""
        return {feature for excerpt in self.excerpts for feature in excerpt.features}

    @property
    def restarts(self) -> list[int]:
        return sorted({time for excerpt in self.excerpts for time in excerpt.restarts})

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The first and the last second of each unbroken stretch that its logs cover."""
        joined: list[tuple[int, int]] = []
        for first, last in sorted(span for excerpt in self.excerpts for span in excerpt.spans):
            if joined and first - joined[-1][1] <= LONGEST_PAUSE:
                joined[-1] = joined[-1][0], max(last, joined[-1][1])
            else:
                joined.append((first, last))
        return joined


def gather(excerpts: Iterable[Excerpt], known: Sequence[Server]) -> list[Server]:
    """Returns the known servers with the excerpts that are theirs, and a new server for the rest of each."""
    by_log: dict[tuple[str, str], list[Server]] = {}
    for excerpt in sorted(excerpts, key=lambda excerpt: excerpt.spans):
        _join(Server([excerpt]), by_log.setdefault((excerpt.vendor, excerpt.log), []))
    servers, logs = list(known), {server.log for server in known}
    # A log that is known goes first, lest a stranger that happens to fit takes its server.
    newcomers = [server for (vendor, _), group in by_log.items() if vendor for server in group]
    for newcomer in sorted(newcomers, key=lambda server: server.log not in logs):
        _join(newcomer, servers)
    for server in servers:
        for quiet in by_log.get(("", server.log), []):
            server.excerpts += quiet.excerpts
        server.name = server.name or _unused_name(server, {other.name for other in servers})
    return servers


def _join(newcomer: Server, servers: list[Server]) -> None:
    """Adds its excerpts to the server that fits best, or else adds it as a server."""
    fits = [(fit, server) for server in servers if server.vendor == newcomer.vendor and (fit := _fit(newcomer, server))]
    if fits:
        max(fits, key=lambda pair: pair[0])[1].excerpts += newcomer.excerpts
    else:
        servers.append(newcomer)


def _fit(newcomer: Server, server: Server) -> tuple[bool, bool, bool, int] | None:
    """Rates how likely the two are one server. None if they cannot be."""
    same_log = server.has_log(newcomer.log)
    overlaps = _overlaps(newcomer, server)
    if newcomer.host and server.host and newcomer.host != server.host and (overlaps or not same_log):
        return None
    verdicts = (_have_same_lines(newcomer, server, first, last) for first, last in overlaps)
    if (agrees := next((verdict for verdict in verdicts if verdict is not None), None)) is False:
        return None
    distance = min(abs(newcomer.spans[0][0] - last) for _, last in server.spans)
    return bool(agrees), same_log, bool(newcomer.host and newcomer.host == server.host), -distance


def _overlaps(one: Server, other: Server) -> list[tuple[int, int]]:
    """Returns the times that excerpts of both cover, the latest first."""
    ours, theirs = ([span for excerpt in server.excerpts for span in excerpt.spans] for server in (one, other))
    shared = ((max(our[0], their[0]), min(our[1], their[1])) for our in ours for their in theirs)
    return sorted({(first, last) for first, last in shared if first < last}, reverse=True)


def _have_same_lines(one: Server, other: Server, first: int, last: int) -> bool | None:
    """Compares the last checkouts of a time that both cover. None if there are none to tell by."""
    ours, theirs = (_last_checkouts(server, first, last) for server in (one, other))
    if len(ours & theirs) > min(len(ours), len(theirs)) / 2:
        return True
    if not (ours and theirs) and other.has_log(one.log):
        return None  # This may be the file that fills a pause between two others.
    # Rotation may cut through a second, so the lines of the first and the last prove nothing.
    return False if last - first > _CLOCK_STEP and any(first < time < last for time, *_ in ours | theirs) else None


def _last_checkouts(server: Server, first: int, last: int) -> set[tuple[int, str, str, str]]:
    batches = [x for excerpt in server.excerpts for x in excerpt.events if x.first <= last and x.last >= first]
    time, found = pc.field("time"), EVENTS.empty_table()
    for batch in sorted(batches, key=lambda batch: -batch.last):
        if len(found) == _CHECKOUTS_COMPARED and batch.last < found["time"][-1].as_py():
            break
        checkouts = batch.read().filter((pc.field("kind") == EventKind.OUT.value) & (time >= first) & (time <= last))
        order = [(name, "descending") for name in ("time", *REQUEST_COLUMNS)]
        found = pa.concat_tables([found, checkouts]).sort_by(order)[:_CHECKOUTS_COMPARED]
    return set(zip(*(found[name].to_pylist() for name in ("time", *REQUEST_COLUMNS)), strict=True))


def _unused_name(server: Server, taken: set[str]) -> str:
    name = f"{server.vendor}@{server.host or Path(server.log).name}"
    return next(x for x in (name, *(f"{name} ({number})" for number in range(2, len(taken) + 2))) if x not in taken)
