"""Merges a server's events from all its excerpts, and pairs each OUT with its IN."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from vov_assets.flexnet.events import EVENTS, REQUEST_COLUMNS, EventKind
from vov_assets.flexnet.servers import Server
from vov_assets.tables.licenses import CHECKOUTS, DENIALS
from vov_assets.utils.arrays import Array, encode, factorize, pack, stable_order, to_numpy

RETURN, RESTART, END_OF_LOG = "return", "restart", "end of log"

_EVENTS_AT_ONCE = 50_000
_END_OF_TIME = 2**40

Request = tuple[str, str, str]
"""A feature, a user and a host."""


def merged_events(server: Server) -> Iterator[pa.Table]:
    """Yields the server's events in order of time, with those that several excerpts have only once."""
    batches = [(batch, source) for source, excerpt in enumerate(server.excerpts) for batch in excerpt.events]
    batches.sort(key=lambda pair: pair[0].first)
    pending, sources = EVENTS.empty_table(), np.empty(0, np.int64)
    for index, (batch, source) in enumerate(batches):
        events = batch.read()
        pending, sources = pa.concat_tables([pending, events]), np.append(sources, np.full(len(events), source))
        complete_before = batches[index + 1][0].first if index + 1 < len(batches) else _END_OF_TIME
        is_complete = to_numpy(pending["time"]) < complete_before
        complete = _without_copies(pending.filter(is_complete), sources[is_complete])
        pending, sources = pending.filter(~is_complete), sources[~is_complete]
        order = stable_order(pack(to_numpy(complete["time"]), to_numpy(complete["kind"]), bits=3))
        for offset in range(0, len(order), _EVENTS_AT_ONCE):
            yield complete.take(order[offset : offset + _EVENTS_AT_ONCE])


def _without_copies(events: pa.Table, sources: Array) -> pa.Table:
    """Of one request's events in one second, keeps those of the source that has the most tokens in them."""
    if not len(events) or sources.min() == sources.max():
        return events
    numbers = [to_numpy(events[name]) for name in ("time", "kind", "code")]
    request = factorize(*numbers, *(encode(events[name])[0] for name in REQUEST_COLUMNS))[0]
    offer, examples = factorize(request, sources)
    ranked = examples[np.argsort(np.bincount(offer, to_numpy(events["tokens"])), kind="stable")]
    best = np.zeros(request.max() + 1, np.int64)
    best[request[ranked]] = sources[ranked]  # The last assignment holds.
    return events.filter(sources == best[request])


def denials_among(events: pa.Table, server: Server) -> pa.Table:
    denied = events.filter(to_numpy(events["kind"]) == EventKind.DENIED)
    code = to_numpy(denied["code"])
    return DENIALS.table(
        server=pa.repeat(server.name, len(denied)),
        **{name: denied[name] for name in (*REQUEST_COLUMNS, "tokens")},
        denied_time=to_numpy(denied["time"]) * 1000,
        code=pa.array(code, mask=code == 0),
    )


class Pairing:
    """Takes a server's events in order of time, and gives the checkouts that have ended.

    A log does not say which of a user's checkouts an IN returns: it is the oldest of its size. One that has no OUT was
    out since the logs began, unless the server has started since; then it counts for no time.
    """

    def __init__(self, server: Server) -> None:
        self._name = server.name
        self._firsts = [first for first, _ in server.spans]
        self._restarts = server.restarts
        # A restart comes before the events of its second, and a log ends after them.
        stops = [(time, time, RESTART) for time in self._restarts]
        self._stops = deque(sorted([*stops, *((last + 1, last, END_OF_LOG) for _, last in server.spans)]))
        self._out: dict[Request, list[tuple[int, int]]] = {}
        self._ended: list[tuple[str, str, str, int, int, int, bool, str]] = []

    def add(self, events: pa.Table) -> pa.Table:
        requests = zip(*(events[name].to_numpy().tolist() for name in REQUEST_COLUMNS), strict=True)
        numbers = (to_numpy(events[name]).tolist() for name in ("time", "kind", "tokens"))
        out, returned = EventKind.OUT.value, EventKind.IN.value
        for request, time, kind, tokens in zip(requests, *numbers, strict=True):
            while self._stops and self._stops[0][0] <= time:
                self._stop()
            if kind == out:
                self._out.setdefault(request, []).append((time, tokens))
            elif kind == returned:
                self._return(request, time, tokens)
        return self._take_ended()

    def finish(self) -> pa.Table:
        while self._stops:
            self._stop()
        return self._take_ended()

    def _stop(self) -> None:
        _, time, cause = self._stops.popleft()
        for request, held in self._out.items():
            self._ended += [(*request, tokens, start, time, True, cause) for start, tokens in held]
        self._out.clear()

    def _return(self, request: Request, time: int, tokens: int) -> None:
        held = self._out.pop(request, [])
        while held and tokens:
            index = 0 if held[0][1] == tokens else next((at for at, x in enumerate(held) if x[1] == tokens), 0)
            start, had = held.pop(index)
            if had > tokens:
                held.insert(index, (start, had - tokens))
                had = tokens
            self._ended.append((*request, had, start, time, True, RETURN))
            tokens -= had
        if held:
            self._out[request] = held
        if tokens:
            first = min(self._firsts[bisect_right(self._firsts, time) - 1], time)
            has_restarted = bisect_right(self._restarts, time) > bisect_right(self._restarts, first - 1)
            self._ended.append((*request, tokens, time if has_restarted else first, time, False, RETURN))

    def _take_ended(self) -> pa.Table:
        if not self._ended:
            return CHECKOUTS.schema.empty_table()
        columns: dict[str, object] = dict(zip(CHECKOUTS.schema.names[1:], zip(*self._ended, strict=True), strict=True))
        columns |= {name: np.array(columns[name]) * 1000 for name in ("start_time", "end_time")}
        server, self._ended = pa.repeat(self._name, len(self._ended)), []
        return CHECKOUTS.table(server=server, **columns)
