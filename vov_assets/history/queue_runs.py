"""Loads one queue's runs that touch a range of calendar days, from whichever files hold them."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.accelerator.reader import Progress
from vov_assets.config.settings import Settings
from vov_assets.history.history import RECENT_DAYS, RunLengths
from vov_assets.history.source_reader import SourceReader
from vov_assets.history.sources import Queue, Source, TableSource
from vov_assets.inventory.lists import load_inventory
from vov_assets.model.attempts import unmapped_statuses
from vov_assets.model.runs import LINK_COLUMNS, SOURCE_COLUMNS, runs_of, settle_waits
from vov_assets.tables.jobs import JOBS
from vov_assets.utils.arrays import Array, count_texts, to_numpy
from vov_assets.utils.days import DayRange, day_bounds
from vov_assets.utils.errors import DataError
from vov_assets.utils.text import printable, some

_ONE_DAY = timedelta(1)


@dataclass(frozen=True)
class QueueRuns:
    runs: pa.Table
    file_days: list[date]
    """The days that the queue's files cover."""
    unsettled_days: int
    notes: list[str]
    warnings: list[str]


def day_at(seconds: pa.Scalar, settings: Settings) -> date:
    return datetime.fromtimestamp(seconds.as_py(), settings.zone).date()


class QueueLoader:
    def __init__(self, queue: Queue, days: DayRange, keep: list[str], settings: Settings, progress: Progress) -> None:
        self._queue = queue
        self._days = days
        self._keep = keep
        self._settings = settings
        self._reader = SourceReader(settings, progress)
        self._since = day_bounds(days.first, settings.zone)[0] if days.first else 0
        self._until = day_bounds(days.last, settings.zone)[1] if days.last else 2**32 - 1
        self._sources = [
            s for s in queue.sources if not isinstance(s, TableSource) or not s.stored or s.stored.has_jobs
        ]
        self._notes = [f"Day {day} {fault}" for day, fault in queue.faults(DayRange(days.first)).items()]
        self._statuses: Counter[str] = Counter()
        self._hosts: set[str] = set()

    def load(self) -> QueueRuns:
        file_days = {source.day for source in self._sources if source.day}
        recent = max(file_days, default=date.max) - RECENT_DAYS * _ONE_DAY
        # A job may be filed a moment before its day begins, or the zone may be off.
        from_day = self._days.first - _ONE_DAY if self._days.first else date.min
        kept, earlier, lengths = [self._runs(JOBS.schema.empty_table())], [], RunLengths()
        columns = (
            *SOURCE_COLUMNS,
            *self._keep,
            *(["exec_host"] if load_inventory(self._settings).host_sizes() else []),
        )
        for source in (source for source in self._sources if (source.day or date.max) >= from_day):
            is_recent = (source.day or date.max) > recent
            for jobs in self._reader.jobs(source, columns, None if is_recent else self._until):
                runs = self._runs(jobs)
                if is_recent:
                    lengths.add(runs)
                if not source.day:
                    ends = pc.min_max(runs["end"])
                    first, last = (day_at(ends[name], self._settings) for name in ("min", "max"))
                    file_days.update(first + n * _ONE_DAY for n in range((last - first).days + 1))
                early = to_numpy(runs["end"]) < self._since
                wanted = ~early & (to_numpy(runs["submitted"]) < self._until)
                kept.append(runs if wanted.all() else runs.filter(wanted))
                self._take_stock(jobs, wanted)
                earlier.append(runs.select(LINK_COLUMNS).filter(early))
        warnings = self._reader.conclude() + unmapped_statuses(self._statuses, self._settings.status_map)
        if unlisted := sorted(self._hosts - load_inventory(self._settings).host_sizes().keys()):
            names = some(map(printable, unlisted))
            self._notes.append(f"Jobs ran on hosts that the host list lacks, so it understates the farm: {names}.")
        runs = pa.concat_tables(kept)
        kept.clear()
        runs = settle_waits(runs, earlier + self._earlier_attempts(runs, from_day))
        runs = runs if "job_id" in self._keep else runs.drop_columns("job_id")
        return QueueRuns(runs, sorted(file_days), lengths.unsettled_days(), self._notes, warnings)

    def _take_stock(self, jobs: pa.Table, wanted: Array) -> None:
        self._statuses += count_texts(jobs["status"].filter(wanted))
        if load_inventory(self._settings).host_sizes():
            self._hosts.update(map(str.lower, count_texts(jobs["exec_host"].filter(wanted))))

    def _runs(self, jobs: pa.Table) -> pa.Table:
        runs = runs_of(jobs, self._keep, self._settings.status_map)
        queue = pa.DictionaryArray.from_arrays(np.zeros(len(runs), np.int8), pa.array([printable(self._queue.name)]))
        texts = [field.name for field in runs.schema if field.type == pa.string()]
        columns = dict(zip(runs.column_names, runs.columns, strict=True))
        return pa.table(columns | {name: pc.dictionary_encode(runs[name]) for name in texts} | {"queue": queue})

    def _earlier_attempts(self, runs: pa.Table, before: date) -> list[pa.Table]:
        """A rerun's wait begins where its previous attempt ended, which may be in a file before the range."""
        if not len(runs):
            return []
        reach = day_at(pc.min(runs["submitted"]), self._settings) - _ONE_DAY
        sources: list[Source] = [source for source in self._sources if source.day and reach <= source.day < before]
        if not sources:
            return []
        ids = runs["job_id"].filter(pc.less(runs["submitted"], self._since)).combine_chunks()
        found = []
        for source in sources:
            try:
                for jobs in SourceReader(self._settings).jobs(source, SOURCE_COLUMNS):
                    found.append(runs_of(jobs.filter(pc.is_in(jobs["job_id"], ids)), (), self._settings.status_map))
            except DataError as error:
                self._notes.append(f"The waits of reruns may be too long, as {error}")
        return found
