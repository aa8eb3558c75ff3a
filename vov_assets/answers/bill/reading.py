"""Reads what the jobs files and the licence logs now say of a month."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import pandas as pd

from vov_assets.answers.bill import notes
from vov_assets.answers.bill.calendar import Calendar
from vov_assets.answers.bill.charges import joined
from vov_assets.answers.bill.month import SETTLES_WITHIN
from vov_assets.answers.bill.outside import OutsideUse
from vov_assets.answers.bill.usage import COLUMNS, Usage
from vov_assets.config.settings import Settings
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import History, open_history
from vov_assets.farm.history.sources import CheckedQueue, FileSource, Source
from vov_assets.sources.accelerator.reader import Progress
from vov_assets.sources.licenses.batches import token_seconds, touching
from vov_assets.sources.licenses.servers import said_within
from vov_assets.sources.lists.farm import Inventory
from vov_assets.store.tables.jobs import JOBS
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import printable


@dataclass(frozen=True)
class MonthOfUse:
    use: pd.DataFrame = field(default_factory=lambda: joined([]))
    """Charges with only their hours."""
    known_days: frozenset[str] = frozenset()
    files: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """The folder of each file that can be read and holds jobs, by its queue and its day."""
    queues: Mapping[str, str] = field(default_factory=dict)
    """The name of each jobs folder's queue."""
    timezone: str | None = None
    """In which the logs were read."""
    covered: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """The share that the licence server's logs cover of each day and licence."""
    unsettled: Sequence[str] = ()
    notes: Sequence[str] = ()
    whole_until: str | None = None

    def folder_of(self, queue: str, filed: str) -> str:
        """A file that is not named after a day stands for all the days of its jobs."""
        return self.files.get((queue, filed)) or self.files[queue, str(None)]


class MonthOpener:
    """Opens the history of one month after another, and parses each file only once."""

    def __init__(
        self,
        queues: Sequence[CheckedQueue],
        settings: Settings,
        inventory: Inventory,
        on_bytes: Progress,
        on_days: Callable[[float], object],
    ) -> None:
        self._queues, self._settings, self._inventory = queues, settings, inventory
        self._on_bytes, self._on_days = on_bytes, on_days
        self.opened: History | None = None

    def open(self, calendar: Calendar) -> History:
        if not self._queues:
            raise SettingsError("there are neither jobs files nor stored days")
        days = calendar.month.span
        if not self.opened:
            self.opened = open_history(self._queues, days, COLUMNS, self._settings, self._inventory, self._on_bytes)
            self.opened.on_days = self._on_days
            return self.opened.with_midnights(calendar.midnights)
        return self.opened.within(days).with_midnights(calendar.midnights)

    def open_if_reached(self, calendar: Calendar) -> History | None:
        """Returns None if the sources begin after the month, or end before it."""
        try:
            return self.open(calendar)
        except SettingsError:
            return None


def read_use(history: History | None, known_then: Collection[str] = (), whole_then: str | None = None) -> MonthOfUse:
    """Reads outside use of the days that are known now, and of those that a closed bill knew."""
    if not history:
        return MonthOfUse()
    whole = [day for day in known_then if not whole_then or day < whole_then]
    history = history.with_whole_days(map(date.fromisoformat, whole))
    scan, known_days = Scan(history), _known_days(history)
    scan.run([usage := Usage(scan), outside := OutsideUse(scan, known_days.union(known_then))])
    files = {
        (printable(queue.name), str(source.day)): _folder(source)
        for queue, opened in zip(history.queues, history.opened, strict=True)
        for source, contents in opened
        if contents.batches
    }
    unsettled = why_pending(history)
    return MonthOfUse(
        joined([usage.charges(), outside.charges()]),
        known_days,
        files,
        {_folder(source): printable(queue.name) for queue in history.queues for source in queue.readable_sources()},
        history.zone.key,
        outside.covered(),
        unsettled,
        [
            *notes.on_sources(history, unsettled),
            *notes.on_unlisted_hosts(usage.unlisted_hosts, history.inventory),
            *outside.doubts.warnings(),
            *outside.doubts.notes(),
        ],
        _whole_until(history),
    )


def why_pending(history: History) -> list[str]:
    """Says what of the use is still to come, or cannot be read now."""
    return [*history.coverage.pending, *(history.logs.problems if history.logs else [])]


def _folder(source: Source) -> str:
    """Names the jobs folder that a source comes from, as far as it tells."""
    if isinstance(source, FileSource):
        return printable(source.copies[0].folder)
    return printable(source.stored.reading.folder if source.stored and source.stored.reading else source.store)


def sources_of_use(history: History | None) -> list[object]:
    """Lists, with no pass over the jobs, what `read_use` would read. While that stays the same, so does the use."""
    if not history:
        return []
    since, until = history.since, history.until
    files = [
        (queue.name, source.day, [read.fingerprint for read in contents.reads] or str(source))
        for queue, opened in zip(history.queues, history.opened, strict=True)
        for source, contents in opened
        if any(batch.first_start < until and batch.last_end > since for batch in contents.batches)
    ]
    return [JOBS.code_version, files, _what_the_logs_say(history), sorted(_known_days(history))]


def _what_the_logs_say(history: History) -> list[object]:
    if not history.logs:
        return []
    tables, since, until = history.logs.record.tables, history.since, history.until
    use = sum((token_seconds(batch.read()) for batch in touching(tables.checkouts, since, until)), Counter[int]())
    return [history.zone.key, said_within(tables.servers, use, since, until), _whole_until(history)]


def _whole_until(history: History) -> str | None:
    """As this day moves on, checkouts on listed hosts become outside use if no job has come for them."""
    day = min(history.coverage.provisional_from, history.last + SETTLES_WITHIN)
    return str(day) if history.inventory.hosts else None


def _known_days(history: History) -> frozenset[str]:
    """Lists the days on which every queue was quiet, or has a file that was read after the day's end."""
    stored = (pair for queue in history.queues for pair in queue.stored_days())
    read_early = {day for day, found in stored if found.reading and not found.reading.final}
    filed, today = history.coverage.filed_days - read_early, history.settings.today()
    return frozenset(str(day) for day in filed if day in history.days and day < today)
