"""The history of some queues over a range of days: what every report, finding and replay is computed from."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.accelerator.reader import Progress
from vov_assets.accelerator.resources import read_resources
from vov_assets.config.settings import Settings
from vov_assets.history.catalog import Batch, Catalog, Contents
from vov_assets.history.coverage import Opened, find_coverage
from vov_assets.history.queues import BUILT_WITH_HOSTS, with_stored_settings
from vov_assets.history.sources import Queue, Source
from vov_assets.history.stream import Unread, stretches
from vov_assets.history.window import Window
from vov_assets.inventory.farm import Farm, Inventory
from vov_assets.model.attempt_table import SOURCE_COLUMNS, attempt_table
from vov_assets.model.placement import PLACEMENT_COLUMNS
from vov_assets.tables.jobs import JOBS
from vov_assets.utils.arrays import Array, encode, to_numpy, with_columns
from vov_assets.utils.days import DayRange, day_at, day_bounds
from vov_assets.utils.errors import DataError
from vov_assets.utils.threads import read_ahead

_ONE_DAY = timedelta(1)
_LONGEST_WINDOW = 31 * 86_400
_MOST_JOB_HOURS = 1_000_000  # Figures by the hour cut a window's attempts into about so many pieces.
_FREE_TEXT = ("job_name", "directory")
_ROW_BITS = 36


def open_history(
    queues: Sequence[Queue],
    days: DayRange,
    columns: Iterable[str],
    settings: Settings,
    inventory: Inventory,
    on_bytes: Progress = lambda _: None,
) -> "History":
    """Its attempts have these `columns` of the jobs table, and those that the inventory calls for."""
    settings = with_stored_settings(settings, queues, ["timezone"])
    keep = ["user_name", "status", *columns]
    keep += [*PLACEMENT_COLUMNS, "distributed"] if inventory.hosts or "exec_host" in keep else []
    keep += ["license_counts"] if inventory.licenses else []
    catalog = Catalog([*SOURCE_COLUMNS, *keep, *(["resources"] if inventory.hosts else [])], settings, on_bytes)
    return History(queues, days, list(dict.fromkeys(keep)), catalog, settings, inventory)


class History:
    def __init__(
        self,
        queues: Sequence[Queue],
        days: DayRange,
        keep: list[str],
        catalog: Catalog,
        settings: Settings,
        inventory: Inventory,
    ) -> None:
        self.queues, self.settings, self.inventory, self.zone = queues, settings, inventory, settings.zone
        self._keep, self._catalog, self._asked = keep, catalog, days
        self.listed_queues = [queue.listed_as(inventory.queues) for queue in queues]
        self.status_maps = [with_stored_settings(settings, [queue], ["status_map"]).status_map for queue in queues]
        self.on_days: Callable[[float], object] = lambda _: None
        """Is told how many days each pass over the windows has advanced."""
        self._unusable: dict[str, str] = {}
        opened: list[Opened] = [
            [
                (source, found)
                for source in queue.readable_sources()
                if self._in_reach(source) and (found := self._open(source))
            ]
            for queue in queues
        ]
        self.coverage = find_coverage(queues, opened, days, settings)
        self.first, self.last = self.coverage.first, self.coverage.last
        self.days = DayRange(self.first, self.last)
        self.since, self.until = self.midnight(self.first), self.midnight(self.last + _ONE_DAY)

    def within(self, days: DayRange) -> "History":
        """Other days of the same sources. No file is parsed again."""
        history = History(self.queues, days, self._keep, self._catalog, self.settings, self.inventory)
        history.on_days = self.on_days
        return history

    @property
    def first_file(self) -> date:
        days = (source.day for queue in self.queues for source in queue.readable_sources())
        return min(filter(None, days), default=self.coverage.covered_from)

    @property
    def notes(self) -> list[str]:
        """What a reader must know of the sources and the lists. A pass over the windows may add to them."""
        stores = (facts for queue in self.queues for facts in queue.stored_settings().values())
        notes = [*self.coverage.notes, *self._unusable.values(), *self.inventory.notes]
        if not self.inventory.hosts and any(facts.get("host_list") for facts in stores):
            notes.append(BUILT_WITH_HOSTS)
        return notes

    def midnight(self, day: date) -> int:
        return day_bounds(day, self.zone)[0]

    def windows(self) -> Iterator[Window]:
        """From the newest to the oldest. The last ones lie before the range, where waits that reach into it began."""
        changes = [self.midnight(day) for day in self.inventory.changes()]
        farms: dict[int, Farm] = {}
        nothing = self._attempts(JOBS.schema.empty_table(), 0, 0)
        for opens, closes, attempts in read_ahead(stretches(self._unread(), nothing, self.since, self.until)):
            wait_from, end = to_numpy(attempts["wait_from"]), to_numpy(attempts["end"])
            for later, earlier in itertools.pairwise(_cuts(opens, closes, changes, wait_from, end)):
                if (epoch := int(np.searchsorted(changes, earlier, "right"))) not in farms:
                    farms = {epoch: self.inventory.on(day_at(earlier, self.zone))}
                touching = attempts.filter((wait_from < later) & (end >= earlier))
                yield _with_host_shares(
                    Window(earlier, later, touching, self.listed_queues, self.inventory, farms[epoch])
                )
                self.on_days(max(later - max(earlier, self.since), 0) / 86_400)

    def _in_reach(self, source: Source) -> bool:
        """A job may be filed a moment before its day begins, or the zone may be off."""
        return not (source.day and self._asked.first) or source.day >= self._asked.first - _ONE_DAY

    def _open(self, source: Source) -> Contents | None:
        if str(source) in self._unusable:
            return None
        try:
            return self._catalog.open(source)
        except DataError as error:
            if not source.day or source.day in self._asked:
                raise
            later = source.day > (self._asked.last or date.max)
            effect = "Jobs that ran in the range and ended" if later else "Earlier attempts of reruns"
            self._unusable[str(source)] = f"{effect} on {source.day} are left out: {error}"
            return None

    def _unread(self) -> Iterator[Unread]:
        sources = [(code, source) for code, queue in enumerate(self.queues) for source in queue.readable_sources()]
        for number, (code, source) in enumerate(sources):
            batches = partial(self._batches, source, code, number << _ROW_BITS)
            if self._in_reach(source):
                yield from batches()
            elif source.day:
                yield Unread(min(self.midnight(source.day + 2 * _ONE_DAY), self.since) - 1, batches)

    def _batches(self, source: Source, queue: int, serial: int) -> list[Unread]:
        unread = []
        for batch in found.batches if (found := self._open(source)) else []:
            if batch.first_submit < self.until:
                unread.append(Unread(batch.last_end, partial(self._read, batch, queue, serial)))
            serial += batch.rows
        return unread

    def _read(self, batch: Batch, queue: int, serial: int) -> pa.Table:
        return self._attempts(batch.read([name for name in self._catalog.columns if name != "line"]), queue, serial)

    def _attempts(self, jobs: pa.Table, queue: int, first_serial: int) -> pa.Table:
        attempts = attempt_table(jobs, self.status_maps[queue], self._keep)
        texts = [field.name for field in attempts.schema if field.type == pa.string() and field.name not in _FREE_TEXT]
        return with_columns(
            attempts,
            **{name: pc.dictionary_encode(attempts[name]) for name in texts},
            **({"host_percent": _host_percent(jobs["resources"])} if self.inventory.hosts else {}),
            queue=np.full(len(jobs), queue, np.int16),
            serial=np.arange(first_serial, first_serial + len(jobs)),
        )


def _cuts(opens: int, closes: int, changes: list[int], wait_from: Array, end: Array) -> list[int]:
    """The edges of the windows of a stretch, the latest first."""
    job_hours = (np.clip(end, opens, closes) - np.clip(wait_from, opens, closes)).sum() / 3600
    parts = 1 + int(max(job_hours / _MOST_JOB_HOURS, (closes - opens) / _LONGEST_WINDOW))
    even = (opens + (closes - opens) * part // parts for part in range(parts + 1))
    return sorted({*even, *(change for change in changes if opens < change < closes)}, reverse=True)


def _host_percent(resources: pa.ChunkedArray) -> Array:
    codes, texts = encode(resources)
    asked = [read_resources(text, granted=False).percent if text and "PERCENT" in text.upper() else 0 for text in texts]
    percents: Array = np.array([percent or 0 for percent in asked], np.int8)[codes]
    return percents


def _with_host_shares(window: Window) -> Window:
    """A job that asked for a PERCENT of its host held that share of the host's cores."""
    if not window.inventory.hosts or not window["host_percent"].any():
        return window
    slots, hosts = window.slots, window.farm.hosts
    sizes = np.array([hosts[name].size.cores if name in hosts else 0 for name in slots.names])
    share = np.bincount(slots.row, sizes[slots.host] * window["host_percent"][slots.row].astype(int) // 100)
    cores = np.maximum(window["cores"], share * window["started"]).astype(np.int32)
    return replace(window, attempts=with_columns(window.attempts, cores=cores))
