"""What the farm offered to each row of an answer, and for how long all of it was taken."""

from collections.abc import Iterator, Sequence

import numpy as np

from vov_assets.analysis.gatherers import Columns
from vov_assets.analysis.rows import Grouping, Rows
from vov_assets.analysis.scan import View
from vov_assets.inventory.farm import Farm
from vov_assets.utils.arrays import Array
from vov_assets.utils.ledger import Ledger, Numbering
from vov_assets.utils.sweep import Sweep
from vov_assets.utils.text import printable

FULL_SHARE = 0.95

Pool = tuple[str, ...]
"""The queues or the licences that a row is measured against."""


def offered(rows: Rows, numbers: Array) -> Columns:
    """By row: core and token hours, the most tokens owned, the time with prices, and what the whole farm cost."""
    names, time = rows.split(numbers)
    labels = rows.labels()
    where, licenses, hosts = rows.scan.where, Numbering[Pool](), Numbering[tuple[Pool, Pool | None]]()
    host_pool = hosts.numbers(
        (_queue_pool(rows, label), (label["host"],) if "host" in label else tuple(where.get("host", ())) or None)
        for label in labels
    )[names]
    token_pool = licenses.numbers(_license_pool(rows, label) for label in labels)[names]
    found = {name: np.zeros(len(numbers)) for name in ("core_hours", "token_hours", "tokens", "priced_hours", "cost")}
    for farm, periods in _farms(rows):
        hours = rows.seconds(periods & rows.in_ratios)[time] / 3600
        tokens = np.array([_tokens(farm, pool) for pool in licenses], float)[token_pool]
        found["core_hours"] += np.array([_cores(farm, *pool) for pool in hosts], float)[host_pool] * hours
        found["token_hours"] += tokens * hours
        found["tokens"] = np.maximum(found["tokens"], tokens * (rows.seconds(periods)[time] > 0))
        found["cost"] += farm.hourly_cost * hours
        found["priced_hours"] += farm.is_priced * rows.seconds(periods)[time]
    return found


def _queue_pool(rows: Rows, label: dict[str, str]) -> Pool:
    """As the host list names them."""
    history = rows.scan.history
    wanted = [label["queue"]] if "queue" in label else rows.scan.where.get("queue")
    pairs = zip(history.queues, history.listed_queues, strict=True)
    return tuple(listed for queue, listed in pairs if wanted is None or printable(queue.name) in wanted)


def _license_pool(rows: Rows, label: dict[str, str]) -> Pool:
    return (label["license"],) if "license" in label else tuple(dict.fromkeys(rows.scan.where.get("license", ())))


def _farms(rows: Rows) -> Iterator[tuple[Farm, Array]]:
    """Each state of the farm in the range, and the periods in which it held."""
    history, starts = rows.scan.history, rows.scan.periods.edges[:-1]
    days = [history.first, *(day for day in history.inventory.changes() if history.first < day <= history.last)]
    epoch = np.searchsorted([history.midnight(day) for day in days], starts, "right") - 1
    for index, day in enumerate(days):
        yield history.inventory.on(day), epoch == index


def _cores(farm: Farm, queues: Pool, names: Pool | None = None) -> int:
    hosts = farm.hosts.values() if names is None else [farm.hosts[name] for name in set(names) if name in farm.hosts]
    return sum(host.size.cores for host in hosts if any(map(host.serves, queues)))


def _tokens(farm: Farm, names: Sequence[str]) -> float:
    """NaN unless all are listed."""
    listed = names and all(name in farm.licenses for name in names)
    return sum(farm.licenses[name].tokens for name in names) if listed else np.nan


class _TimeAtLimit:
    """Seconds by pool and time. They are the farm's, so a filter on jobs does not change them."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._pools, self._ledger = Numbering[Pool](), Ledger()
        self._ledger.add(np.empty(0, np.int64), seconds=np.empty(0, np.int64))

    def _add(self, view: View, pools: Sequence[Pool], pool: Array, begin: Array, end: Array) -> None:
        pieces = view.cut(begin, end)
        names = self._pools.numbers(pools)[pool[pieces.row]]
        numbers = self._rows.number(names, self._rows.time_of_period[pieces.period])
        self._ledger.add(numbers, seconds=pieces.clip(end) - pieces.clip(begin))

    def _hours(self, numbers: Array, pools: Sequence[Pool]) -> Array:
        """`pools` has one for each of the rows' names."""
        names, time = self._rows.split(numbers)
        hours: Array = self._ledger.at(self._rows.number(self._pools.numbers(pools)[names], time))["seconds"] / 3600
        return hours


class TokensAtLimit(_TimeAtLimit):
    def add(self, grouping: Grouping) -> None:
        window = grouping.view.window
        tokens = window.tokens
        pools: list[Pool]
        if "license" in self._rows.keys:
            pools, pool, held = [(name,) for name in tokens.names], tokens.license, np.arange(len(tokens.row))
        else:
            pools, pool = [_license_pool(self._rows, {})], np.zeros_like(tokens.license)
            held = np.flatnonzero(np.array([name in pools[0] for name in tokens.names], bool)[tokens.license])
        owned = np.array([_tokens(window.farm, names) for names in pools], float)
        sweep = Sweep(pool[held], window["start"][tokens.row[held]], window["end"][tokens.row[held]])
        full = np.flatnonzero((sweep.levels(tokens.amount[held]) >= owned[sweep.group]) & (owned[sweep.group] > 0))
        self._add(grouping.view, pools, sweep.group[full], sweep.time[full], sweep.time[full + 1])

    def columns(self, numbers: Array) -> Columns:
        return {
            "hours_at_limit": self._hours(numbers, [_license_pool(self._rows, label) for label in self._rows.labels()])
        }


class FarmFull(_TimeAtLimit):
    def add(self, grouping: Grouping) -> None:
        view, rows = grouping.view, self._rows
        names = [printable(queue.name) for queue in rows.scan.history.queues]
        for label in [{"queue": name} for name in names] if "queue" in rows.keys else [{}]:
            if cores := _cores(view.window.farm, pool := _queue_pool(rows, label)):
                full = np.flatnonzero(cores - view.occupancy.cores_free(pool) >= FULL_SHARE * cores)
                self._add(view, [pool], np.zeros_like(full), view.occupancy.times[full], view.occupancy.times[full + 1])

    def columns(self, numbers: Array) -> Columns:
        return {"hours_full": self._hours(numbers, [_queue_pool(self._rows, label) for label in self._rows.labels()])}
