"""What the table of covered time says of each server."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pyarrow as pa

from vov_assets.sources.licenses.clock import DAY
from vov_assets.store.provenance import Span
from vov_assets.store.tables.licenses import LOG_COVERAGE


@dataclass(frozen=True)
class Server:
    """A vendor daemon on one machine. Times are epoch seconds."""

    name: str
    vendor: str
    host: str | None
    log: str
    spans: list[Span]
    """The first and the last second of each unbroken stretch that its logs cover."""
    restarts: list[int]
    features: set[str]


def said_within(servers: Iterable[Server], token_seconds: Mapping[int, int], since: int, until: int) -> list[object]:
    """Sums up what the logs say of a time. It changes when they cover more of it, or show other use in it."""
    spans = (span for server in servers for span in server.spans)
    covered = sorted((max(first, since), min(last, until)) for first, last in spans if first < until and last > since)
    return [covered, [token_seconds.get(day, 0) for day in range(since // DAY, -(-until // DAY))]]


def as_coverage(servers: Iterable[Server]) -> pa.Table:
    rows = [
        {"server": server.name, "vendor": server.vendor, "server_host": server.host, "log": server.log}
        | {"start_time": first * 1000, "end_time": last * 1000, "features": sorted(server.features)}
        | {"restarts": [time * 1000 for time in server.restarts if first <= time <= last]}
        for server in servers
        for first, last in server.spans
    ]
    return pa.Table.from_pylist(rows, LOG_COVERAGE.schema)


def servers_in(coverage: pa.Table) -> list[Server]:
    servers: dict[str, Server] = {}
    for row in coverage.to_pylist():
        blank = Server(row["server"], row["vendor"], row["server_host"], row["log"], [], [], set(row["features"]))
        server = servers.setdefault(blank.name, blank)
        first, last, *restarts = (int(x.timestamp()) for x in (row["start_time"], row["end_time"], *row["restarts"]))
        server.spans.append((first, last))
        server.restarts.extend(restarts)
    return list(servers.values())
