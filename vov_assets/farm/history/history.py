"""The history of some queues over a range of days: what every report, finding and replay is computed from."""

import itertools
import math
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from datetime import date
from functools import cached_property, lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.config.settings import Settings
from vov_assets.farm.history.catalog import Batch, Catalog, Contents
from vov_assets.farm.history.coverage import Coverage, Opened, find_coverage, recent_sources
from vov_assets.farm.history.fixed_windows import FixedWindow, fixed_spans
from vov_assets.farm.history.freshness import up_to_date
from vov_assets.farm.history.host_sizes import ListedSizes
from vov_assets.farm.history.license_logs import LicenseLogs
from vov_assets.farm.history.queues import BUILT_WITH_HOSTS, with_stored_settings
from vov_assets.farm.history.sources import CheckedQueue, Queue, Source, in_order
from vov_assets.farm.history.stream import Unread, complete_windows
from vov_assets.farm.history.tokens import LICENSE_TEXTS, listed_license_counts
from vov_assets.farm.history.unfiled import UnfiledJobs
from vov_assets.farm.history.window import Window
from vov_assets.pipeline.attempts.placement import PLACEMENT_COLUMNS
from vov_assets.pipeline.attempts.table import SOURCE_COLUMNS, attempt_table
from vov_assets.sources.accelerator.reader import Progress
from vov_assets.sources.accelerator.resources import read_resources
from vov_assets.sources.lists.farm import Inventory
from vov_assets.store.tables.jobs import JOBS
from vov_assets.utils.arrays import Array, encode, to_numpy, with_columns
from vov_assets.utils.days import ONE_DAY, DayRange, day_at, day_bounds
from vov_assets.utils.errors import DataError
from vov_assets.utils.threads import read_ahead

EVIDENCE_COLUMNS = ("resources", "grabbed", "job_class", "tool", "fairshare_group", "scheduling_priority", "project")
"""Of the jobs table: what the causes of waits are learned from, or stored with."""

_MOST_JOB_HOURS = 1_000_000  # Figures by the hour cut a window's attempts into about so many pieces.
_FREE_TEXT = ("job_name", "directory")
_MOST_LINES = 2**36  # Of one source, so that serial numbers go by source and then by line.


def open_history(
    queues: Sequence[CheckedQueue],
    days: DayRange,
    columns: Iterable[str],
    settings: Settings,
    inventory: Inventory,
    on_bytes: Progress = lambda _: None,
) -> "History":
    """Opens the sources. Attempts will have these `columns` of the jobs table, and those that the lists call for."""
    settings = with_stored_settings(settings, queues, ["timezone"])
    keep = ["user_name", "status", *columns]
    keep += EVIDENCE_COLUMNS if inventory.hosts or inventory.licenses else []
    logs = LicenseLogs(settings, queues) if settings.license_logs else None
    keep += [*PLACEMENT_COLUMNS, "distributed"] if inventory.hosts or logs or "exec_host" in keep else []
    keep += ["license_counts"] if inventory.licenses or logs else []
    texts = LICENSE_TEXTS if inventory.licenses else []
    catalog = Catalog([*SOURCE_COLUMNS, *keep, *texts], settings, on_bytes)
    sources = _Sources(catalog, days)
    return History(
        queues, sources, sources.open_all(queues, settings), list(dict.fromkeys(keep)), settings, inventory, logs
    )


class _Sources:
    """Opens sources for a range. One that is ruined is an error if it lies in the range, and else gets a note."""

    def __init__(self, catalog: Catalog, days: DayRange) -> None:
        self.catalog, self.days = catalog, days
        self.opened: list[Opened] = []
        self.notes: dict[str, str] = {}

    def open_all(self, queues: Sequence[Queue], settings: Settings) -> Coverage:
        """Opens those that are in reach, and works out which days they cover."""
        for queue in queues:
            in_reach = filter(self.in_reach, queue.readable_sources())
            self.opened.append([(source, found) for source in in_reach if (found := self.open(source))])
        return find_coverage(queues, self.opened, [list(self._recent(x)) for x in queues], self.days, settings)

    def _recent(self, queue: Queue) -> Iterator[tuple[Source, Contents]]:
        for source in (source for source in recent_sources(queue) if str(source) not in self.notes):
            with suppress(DataError):  # It lies before the range, and so is in no figure.
                yield source, self.catalog.open(source)

    def in_reach(self, source: Source) -> bool:
        """Tells whether it may have jobs of the range. One may be filed just before its day, or the zone may be off."""
        return not (source.day and self.days.first) or source.day >= self.days.first - ONE_DAY

    def open(self, source: Source) -> Contents | None:
        if str(source) in self.notes:
            return None
        try:
            return self.catalog.open(source)
        except DataError as error:
            if not source.day or source.day in self.days:
                raise
            later = source.day > (self.days.last or date.max)
            effect = "Jobs that ran in the range and ended" if later else "Earlier attempts of reruns"
            self.notes[str(source)] = f"{effect} on {source.day} are left out: {error}"
            return None


class History:
    """Streams the attempts of a range as windows, as often as asked. `open_history` makes one."""

    def __init__(
        self,
        queues: Sequence[Queue],
        sources: _Sources,
        coverage: Coverage,
        keep: list[str],
        settings: Settings,
        inventory: Inventory,
        logs: LicenseLogs | None,
    ) -> None:
        self.queues, self.settings, self.inventory, self.zone = queues, settings, inventory, settings.zone
        self.coverage, self.opened = coverage, sources.opened
        self._sources, self._keep = sources, keep
        self.logs = logs
        self.listed_queues = [queue.listed_as(inventory.queues) for queue in queues]
        self.status_maps = [with_stored_settings(settings, [queue], ["status_map"]).status_map for queue in queues]
        self.on_days: Callable[[float], object] = lambda _: None
        """Is told how many days each pass over the windows has advanced."""
        self.first, self.last = self.coverage.first, self.coverage.last
        self.days = DayRange(self.first, self.last)
        self._midnights: Mapping[date, int] = {}
        self._last_whole: Window | None = None
        self._has_hindsight = True
        whole = (day for day in coverage.filed_days if day < coverage.provisional_from)
        self._whole_days = set() if self.lacks_queues else set(whole)
        self._unfiled = UnfiledJobs(self._whole_days, self.midnight, inventory)
        self._sizes, self._farm_on = ListedSizes(inventory), lru_cache(maxsize=4)(inventory.on)

    @property
    def since(self) -> int:
        return self.midnight(self.first)

    @property
    def until(self) -> int:
        return self.midnight(self.last + ONE_DAY)

    def with_midnights(self, midnights: Mapping[date, int]) -> "History":
        """Has some days begin at other epoch seconds than the zone says, as those of a closed month may."""
        history = copy(self)
        history._midnights = midnights
        # The first and the last job may now lie in a neighbouring day.
        days = sorted(midnights)[:-1]
        history.first = min(self.first, max(history._day_at(self.since), days[0]))
        history.last = max(self.last, min(history._day_at(self.until - 1), days[-1]))
        history.days = DayRange(history.first, history.last)
        history.coverage = replace(self.coverage, first=history.first, last=history.last)
        return history

    def with_whole_days(self, days: Iterable[date]) -> "History":
        """Takes these days to have all their jobs too, as they once had."""
        history = copy(self)
        history._unfiled = UnfiledJobs(self._whole_days.union(days), self.midnight, self.inventory)
        history._last_whole = None
        return history

    def without_hindsight(self) -> "History":
        """Ends its last fixed window with the range, so that nothing is learned from the rest of that month."""
        history = copy(self)
        history._has_hindsight = False
        return history

    def with_columns(self, columns: Collection[str]) -> "History":
        """Has these columns of the jobs table too. If it lacked any, its sources are opened again."""
        if set(columns) <= set(self._keep):
            return self
        queues = [CheckedQueue(queue) for queue in self.queues]
        return open_history(queues, self.days, [*self._keep, *columns], self.settings, self.inventory)

    def within(self, days: DayRange) -> "History":
        """Opens other days of the same sources. No file is parsed again."""
        queues, sources = self.queues, _Sources(self._sources.catalog, days)
        if days.last and days.last < self.first:  # Their files were not yet compared with the store.
            queues = [up_to_date(queue, days, self.settings, until=self.first - ONE_DAY) for queue in queues]
        coverage = sources.open_all(queues, self.settings)
        history = History(queues, sources, coverage, self._keep, self.settings, self.inventory, self.logs)
        history.on_days = self.on_days
        return history

    @property
    def first_file(self) -> date:
        return self.coverage.first_file

    @property
    def notes(self) -> list[str]:
        """What a reader must know of the sources and the lists. A pass over the windows may add to them."""
        stores = (facts for queue in self.queues for facts in queue.stored_settings().values())
        notes = [*self.coverage.notes, *self._sources.notes.values(), *self.inventory.doubts]
        if not self.inventory.hosts and any(facts.get("host_list") for facts in stores):
            notes.append(BUILT_WITH_HOSTS)
        if self.logs:
            notes += self.logs.notes(self.since, min(self.until, int(time.time())))
        return notes

    def tokens_of_unknown_end(self) -> Counter[str]:
        """Counts, by licence, those that the logs cannot rule out for the range, though no figure has them."""
        return self.logs.of_unknown_end(self.since, self.until, self.inventory) if self.logs else Counter()

    def midnight(self, day: date) -> int:
        return self._midnights.get(day) or day_bounds(day, self.zone)[0]

    def _day_at(self, time: int) -> date:
        around = (day_at(time, self.zone) + offset * ONE_DAY for offset in (1, 0, -1, -2))
        return next(day for day in around if self.midnight(day) <= time)

    @property
    def lacks_queues(self) -> bool:
        """Tells whether it has only some of the queues of the settings."""
        return {queue.name for queue in self.queues} < self.settings.queues.keys()

    def file_days(self, window: Window) -> Array:
        """Gives the day of each attempt's file, or NaT if that is not named after a day."""
        days = [source.day for queue in self.queues for source in queue.readable_sources()]
        of_attempts: Array = np.array(days, "datetime64[D]")[window["serial"] // _MOST_LINES]
        return of_attempts

    def windows(self) -> Iterator[Window]:
        """Yields the newest first. The last ones lie before the range, where waits that reach into it began."""
        changes = [self.since, *map(self.midnight, self._changes)]
        for fixed in self.fixed_windows():
            opens, closes = max(fixed.opens, self._needed_from(fixed)), min(fixed.closes, self.until)
            for later, earlier in itertools.pairwise(_cuts(opens, closes, changes, fixed.attempts)):
                yield self.window(fixed, earlier, later)
                self.on_days(max(later - max(earlier, self.since), 0) / 86_400)

    def fixed_windows(self) -> Iterator[FixedWindow]:
        """Yields, whole and the newest first, those that touch the range or a wait that reaches into it."""
        return read_ahead(self._fixed_windows())

    def window(self, fixed: FixedWindow, opens: int, closes: int) -> Window:
        """Cuts out a part of a fixed window. It has the farm of its first day."""
        attempts = fixed.attempts
        touches = (to_numpy(attempts["wait_from"]) < closes) & (to_numpy(attempts["end"]) >= opens)
        # Days between the same two changes share one farm.
        farm = self._farm_on(max((day for day in self._changes if day <= self._day_at(opens)), default=date.min))
        window = Window(
            opens,
            closes,
            attempts if touches.all() else attempts.filter(touches),
            fixed,
            np.flatnonzero(touches),
            self.listed_queues,
            self.inventory,
            farm,
            self._sizes,
            self.logs,
            self._unfiled,
            partial(self._whole, fixed, opens),
        )
        return _with_host_shares(window)

    def _whole(self, fixed: FixedWindow, time: int) -> Window:
        """Gives all of the fixed window that has the same farm as this time."""
        changes = [change for change in map(self.midnight, self._changes) if fixed.opens < change < fixed.closes]
        edges = [fixed.opens, *changes, fixed.closes]
        opens, closes = edges[(part := bisect_right(edges, time)) - 1 : part + 1]
        if not (self._last_whole and self._last_whole.fixed is fixed and self._last_whole.opens == opens):
            self._last_whole = self.window(fixed, opens, closes)
        return self._last_whole

    @cached_property
    def _changes(self) -> list[date]:
        return self.inventory.changes()

    def _fixed_windows(self) -> Iterator[FixedWindow]:
        spans = fixed_spans(self.until, self.zone, self._batches_since)
        opens, closes = next(spans)
        first = opens, closes if self._has_hindsight else self.until
        nothing = self._attempts(JOBS.schema.empty_table(), 0, 0)
        for fixed in complete_windows(self._unread(first[1]), nothing, itertools.chain([first], spans)):
            yield fixed
            if self._needed_from(fixed) >= fixed.opens:
                return

    def _needed_from(self, fixed: FixedWindow) -> int:
        """Finds when the range began, or before that the first wait that reaches into it."""
        wait_from, end = to_numpy(fixed.attempts["wait_from"]), to_numpy(fixed.attempts["end"])
        return int(wait_from[end >= self.since].min(initial=self.since))

    def _last_possible_end(self, source: Source) -> float:
        """Goes by its day, so that a source before the range is opened only when it is needed."""
        if not source.day or self._sources.in_reach(source):
            return math.inf
        return min(self.midnight(source.day + 2 * ONE_DAY), self.since) - 1

    @cached_property
    def _newest_first(self) -> list[tuple[float, Source]]:
        sources = in_order(source for queue in self.queues for source in queue.readable_sources())
        return [(self._last_possible_end(source), source) for source in reversed(sources)]

    def _batches_since(self, time: int) -> Iterator[Batch]:
        for last_end, source in self._newest_first:
            if last_end >= time and (found := self._sources.open(source)):
                yield from found.batches

    def _unread(self, until: int) -> Iterator[Unread]:
        sources = [(code, source) for code, queue in enumerate(self.queues) for source in queue.readable_sources()]
        for number, (code, source) in enumerate(sources):
            batches = partial(self._batches, source, code, number * _MOST_LINES, until)
            if self._sources.in_reach(source):
                yield from batches()
            else:
                yield Unread(int(self._last_possible_end(source)), batches)

    def _batches(self, source: Source, queue: int, serial: int, until: int) -> list[Unread]:
        unread = []
        for batch in found.batches if (found := self._sources.open(source)) else []:
            if batch.first_submit < until:
                unread.append(Unread(batch.last_end, partial(self._read, batch, queue, serial)))
            serial += batch.rows
        return unread

    def _read(self, batch: Batch, queue: int, serial: int) -> pa.Table:
        columns = [name for name in self._sources.catalog.columns if name != "line"]
        return self._attempts(batch.read(columns), queue, serial)

    def _attempts(self, jobs: pa.Table, queue: int, first_serial: int) -> pa.Table:
        if self.inventory.licenses:
            jobs = with_columns(jobs, license_counts=listed_license_counts(jobs, self.inventory))
        attempts = attempt_table(jobs, self.status_maps[queue], self._keep)
        texts = [field.name for field in attempts.schema if field.type == pa.string() and field.name not in _FREE_TEXT]
        return with_columns(
            attempts,
            **{name: pc.dictionary_encode(attempts[name]) for name in texts},
            **({"host_percent": _host_percent(jobs["resources"])} if self.inventory.hosts else {}),
            queue=np.full(len(jobs), queue, np.int16),
            serial=np.arange(first_serial, first_serial + len(jobs)),
        )


def _cuts(opens: int, closes: int, changes: list[int], attempts: pa.Table) -> list[int]:
    """Gives the edges of the windows of a span, the latest first."""
    wait_from, end = (np.clip(to_numpy(attempts[name]), opens, closes) for name in ("wait_from", "end"))
    parts = 1 + int((end - wait_from).sum() / 3600 / _MOST_JOB_HOURS)
    even = (opens + (closes - opens) * part // parts for part in range(parts + 1))
    return sorted({*even, *(change for change in changes if opens < change < closes)}, reverse=True)


def _host_percent(resources: pa.ChunkedArray) -> Array:
    codes, texts = encode(resources)
    asked = [read_resources(text, granted=False).percent if text and "PERCENT" in text.upper() else 0 for text in texts]
    percents: Array = np.array([percent or 0 for percent in asked], np.int8)[codes]
    return percents


def _with_host_shares(window: Window) -> Window:
    """Gives a job that asked for a PERCENT of its host that share of the host's cores."""
    if not window.inventory.hosts or not window["host_percent"].any():
        return window
    slots, sizes = window.slots, window.host_sizes.cores
    share = np.bincount(slots.row, sizes[slots.host] * window["host_percent"][slots.row].astype(int) // 100)
    cores = np.maximum(window["cores"], share * window["started"]).astype(np.int32)
    return replace(window, attempts=with_columns(window.attempts, cores=cores))
