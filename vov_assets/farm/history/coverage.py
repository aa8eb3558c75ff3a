"""Works out which days the sources cover, and how far each can be trusted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from vov_assets.config.settings import Settings
from vov_assets.farm.history import thresholds
from vov_assets.farm.history.catalog import Batch, Contents
from vov_assets.farm.history.sources import Queue, Source
from vov_assets.pipeline.attempts.rules import TIME_COLUMNS, Times
from vov_assets.pipeline.daily.quiet_days import quiet_days
from vov_assets.sources.accelerator.duplicates import DUPLICATE
from vov_assets.sources.accelerator.reader import far_from_day
from vov_assets.store.tables.jobs import LONGEST_SECONDS
from vov_assets.utils.arrays import Array, epoch_seconds, to_numpy
from vov_assets.utils.days import ONE_DAY, DayRange, day_at, day_bounds, each_day
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import count, printable, some

Opened = list[tuple[Source, Contents]]
"""Those of a queue's sources that can hold jobs of the range."""


@dataclass(frozen=True)
class Coverage:
    first: date
    last: date
    covered_from: date
    """Days before this lack the jobs of files that are not there."""
    provisional_from: date
    missing: list[date]
    """Those of the `gaps` whose jobs may have run in the range."""
    gaps: set[date]
    """All days, in the range or not, that lack a file between two of one queue, and were not quiet."""
    days_with_files: list[list[date]]
    """For each queue, all days that have a file, in the range or not."""
    filed_days: set[date]
    """Those on which every queue has a file or was quiet."""
    notes: list[str]
    """What a reader of the figures must know, beginning with the jobs that are missing."""
    warnings: list[str]
    """What is wrong: the jobs that are missing, and odd lines of the files."""
    pending: list[str]
    """Those of the notes that tell of jobs still to come: a store that is behind, and provisional days."""

    @property
    def days(self) -> list[date]:
        return each_day(self.first, self.last)

    @property
    def settled_days(self) -> list[date]:
        return list(filter(self.is_settled, self.days))

    @cached_property
    def first_file(self) -> date:
        return min((days[0] for days in self.days_with_files if days), default=self.first)

    def is_settled(self, day: date) -> bool:
        """Tells whether a day, in the range or not, has its files and is not provisional."""
        return self.first_file <= day < self.provisional_from and day not in self.gaps


def find_coverage(
    queues: Sequence[Queue], opened: Sequence[Opened], recent: Sequence[Opened], days: DayRange, settings: Settings
) -> Coverage:
    """`recent` has the latest files of each queue, so that no range decides which days are provisional."""
    zone = settings.zone
    extent = _Extent([pair for sources in opened for pair in sources], zone)
    filed = [_file_days(queue, sources, extent) for queue, sources in zip(queues, opened, strict=True)]
    file_days = sorted({day for of_queue in filed for day in of_queue})
    known = sorted(file_days + extent.days(days)) or [settings.today()]
    first, last = max(known[0], days.first or date.min), min(known[-1], days.last or date.max)
    if first > last:
        raise SettingsError(f"there are no jobs from {days}: the sources cover {known[0]} to {known[-1]}")

    notes, missing, provisional_from = list(extent.notes(first, last)), set(), known[-1]
    lacking, pending, gaps = list[str](), list[str](), set[date]()
    # A day that failed, or that the store lacks, has a file and so had jobs.
    written = [sorted({*days, *queue.faults()}) for queue, days in zip(queues, filed, strict=True)]
    quiet = [days.difference(queue.behind) for queue, days in zip(queues, quiet_days(written), strict=True)]
    accounted = [sorted(days.union(with_files)) for days, with_files in zip(quiet, filed, strict=True)]
    for queue, sources, latest, own_days, own_quiet in zip(queues, opened, recent, accounted, quiet, strict=True):
        of_queue = [*queue.warnings, *_notes_on_faults(queue.faults(DayRange(first)))]
        if own_days:
            unsettled = _unsettled_days(latest) * ONE_DAY
            gaps |= (own_gaps := set(each_day(own_days[0], own_days[-1])).difference(own_days))
            # Files just after the range count too, as they would hold jobs that ran in it.
            absent = {day for day in own_gaps if first <= day <= last + unsettled}
            missing |= absent
            if unfiled := sorted(absent.difference(queue.faults(), queue.behind)):
                of_queue.append(f"No jobs file for {some(unfiled, 30)}.")
            provisional_from = min(provisional_from, own_days[-1] + ONE_DAY - unsettled)
            if own_days[0] > max(first, file_days[0]) or own_days[-1] < min(last, file_days[-1]):
                of_queue.append(f"Its files cover only {own_days[0]} to {own_days[-1]}.")
        else:
            of_queue.append("It has no days yet.")
        of_queue += _notes_on_files(sources, DayRange(first, last), settings.today())
        prefix = f"{printable(queue.name)}: " if len(queues) > 1 else ""
        lacking += [prefix + text for text in of_queue]
        pending += [prefix + warning for warning in queue.warnings]
        notes += queue.notes
        if quiet_in_range := sum(first <= day <= last for day in own_quiet):
            notes.append(
                f"{prefix}It is taken to have finished no job on {count(quiet_in_range, 'day')} with no file, "
                "as it seldom has one on those days of the week."
            )
    if file_days and first < file_days[0]:
        notes.append(f"The files begin on {file_days[0]}: earlier days show only the jobs that ended since.")
    if provisional_from <= last:
        provisional = (
            f"Days from {max(first, provisional_from)} on are provisional: "
            "jobs that were still running are in no file yet."
        )
        notes.append(provisional)
        pending.append(provisional)
    in_range = [found for sources in opened for source, found in sources if first <= (source.day or first) <= last]
    warnings = _once_per_kind(warning for found in in_range for warning in found.warnings)
    covered_from = min(last, max(first, file_days[0])) if file_days else first
    return Coverage(
        first,
        last,
        covered_from,
        provisional_from,
        sorted(missing),
        gaps,
        filed,
        set.intersection(*map(set, accounted)),
        [*lacking, *notes],
        [*lacking, *warnings],
        pending,
    )


class _Extent:
    """When the jobs ran. A few from a wrong clock must not add years of idle days, unless the range asks for them."""

    def __init__(self, opened: Opened, zone: ZoneInfo) -> None:
        self.zone = zone
        self._batches = [(source, batch) for source, contents in opened for batch in contents.batches]
        self._measure(only_wild=False)
        if 2 * self._strays >= sum(batch.rows for _, batch in self._batches):
            self._measure(only_wild=True)  # Most jobs are far from their file's day, so it is the name that is wrong.

    def days(self, asked: DayRange) -> list[date]:
        """Gives the first day and the last."""
        if not self._batches:
            return []
        starts, ends = [span[0] for span in self.spans.values()], [span[2] for span in self.spans.values()]
        if asked.first:
            starts += [batch.first_submit or batch.first_start for _, batch in self._batches]
        if asked.last:
            ends += [batch.last_end for _, batch in self._batches]
        return [day_at(pick(times), self.zone) for pick, times in ((min, starts), (max, ends)) if times]

    def notes(self, first: date, last: date) -> Iterator[str]:
        if self._strays and any(not first <= day <= last for day in self._stray_days):
            yield (
                f"The range leaves out {count(self._strays, 'job')} dated up to {max(self._stray_days)}, "
                f"far from the day of the file, as from a wrong clock: {self._example}."
            )

    def _measure(self, only_wild: bool) -> None:
        self.spans: dict[str, tuple[int, int, int]] = {}
        """For each source, the first start, the first end and the last end of the jobs that can be believed."""
        self._strays, self._example = 0, ""
        self._stray_days: set[date] = set()
        for source, batch in self._batches:
            if span := self._credible_span(source, batch, only_wild):
                before = self.spans.get(str(source), span)
                self.spans[str(source)] = min(span[0], before[0]), min(span[1], before[1]), max(span[2], before[2])

    def _credible_span(self, source: Source, batch: Batch, only_wild: bool) -> tuple[int, int, int] | None:
        if not self._stray(source, np.array([batch.first_end, batch.last_end]), only_wild).any():
            return batch.first_start, batch.first_end, batch.last_end
        jobs = batch.read([*TIME_COLUMNS, "line"])
        times = Times.from_jobs(jobs)
        stray = self._stray(source, times.end, only_wild)
        self._strays += int(stray.sum())
        self._stray_days |= {day_at(int(pick(times.end[stray])), self.zone) for pick in (min, max)}
        self._example = self._example or f"{source}, line {to_numpy(jobs['line'])[stray][0]}"
        start, end = times.start[~stray], times.end[~stray]
        return (int(start.min()), int(end.min()), int(end.max())) if len(end) else None

    def _stray(self, source: Source, end: Array, only_wild: bool) -> Array:
        if source.day and not only_wild:
            return far_from_day(end, source.day, self.zone)
        expected = day_bounds(source.day, self.zone)[0] if source.day else np.sort(end)[len(end) // 2]
        stray: Array = np.abs(end - expected) > LONGEST_SECONDS
        return stray


def _file_days(queue: Queue, opened: Opened, extent: _Extent) -> list[date]:
    """Lists the days that have a file. One of any other name covers the days on which its jobs ended."""
    days = {source.day for source in queue.readable_sources() if source.day}
    for source, _ in opened:
        if not source.day and (span := extent.spans.get(str(source))):
            days.update(each_day(*(day_at(time, extent.zone) for time in span[1:])))
    return sorted(days)


def recent_sources(queue: Queue) -> list[Source]:
    """Lists those by which it is judged how long jobs run."""
    sources = list(queue.readable_sources())
    last = max((source.day for source in sources if source.day), default=date.max)
    return [source for source in sources if (source.day or last) > last - timedelta(thresholds.RECENT_DAYS)]


def _unsettled_days(recent: Opened) -> int:
    """Counts the days, back from the last file's, that probably lack over 5 % of their core hours. At least 1."""
    cores = np.zeros(LONGEST_SECONDS // 1800 + 1)  # By the half hours that recent jobs ran.
    for batch in (batch for _, contents in recent for batch in contents.batches):
        jobs = batch.read(["start_time", "end_time", "cores"])
        start, end = (epoch_seconds(jobs[name]) for name in ("start_time", "end_time"))
        found = np.bincount(np.where(start > 0, end - start, 0) // 1800, to_numpy(jobs["cores"]))
        cores[: len(found)] += found
    cores = np.trim_zeros(cores, "b")
    length = (np.arange(len(cores)) + 0.5) / 48
    # Of the cores in use at some moment, those of jobs with more than `lag` days to go are in no file yet.
    days = 1
    while np.mean([cores @ np.maximum(length - days - lag, 0) for lag in np.linspace(0, 1, 5)]) > (
        thresholds.PROVISIONAL_SHARE * (cores @ length)
    ):
        days += 1
    return days


def _notes_on_faults(faults: Mapping[date, str]) -> list[str]:
    kinds: dict[str, list[date]] = {}
    for day, fault in faults.items():
        kinds.setdefault(fault.partition(":")[0], []).append(day)
    return [
        f"Day {day} {faults[day]}. Likewise {some(rest)}." if rest else f"Day {day} {faults[day]}"
        for day, *rest in kinds.values()
    ]


def _notes_on_files(opened: Opened, days: DayRange, today: date) -> Iterator[str]:
    files = [(source, contents) for source, contents in opened if not source.day or source.day in days]
    if empty := sorted(
        {source.day for source, found in files if source.day and source.day < today and not found.batches}
    ):
        yield f"The jobs file holds no job on {some(empty, 30)}: the farm was idle, or the file lost its lines."
    lost = Counter(
        {
            (file, reason): lines
            for _, contents in files
            for file, reasons in contents.rejects.counts.items()
            for reason, lines in reasons.items()
            if reason != DUPLICATE
        }
    )
    if lost:
        lines = sum({read.name: read.data_lines for _, contents in files for read in contents.reads}.values())
        file, reason = worst = lost.most_common(1)[0][0]
        example = next(found.rejects.examples[worst] for _, found in files if worst in found.rejects.examples)
        yield (
            f"{lost.total():,} of {lines:,} lines ({lost.total() / lines:.2%}) were rejected, and their jobs are in no "
            f"figure. Most in {file}, {example.partition(':')[0]}: {printable(reason)}."
        )


def _once_per_kind(warnings: Iterable[str]) -> list[str]:
    """Keeps the first warning of each kind, as a year of files may all have the same oddity."""
    kinds: dict[str, list[str]] = {}
    for warning in dict.fromkeys(warnings):
        kind = re.sub(r"[\d,]+| \(.*", "", warning.split(": ")[1] if ": " in warning else warning)
        kinds.setdefault(kind, []).append(warning)
    return [
        first + (f"; likewise in {count(len(rest), 'more file')}" if rest else "") for first, *rest in kinds.values()
    ]
