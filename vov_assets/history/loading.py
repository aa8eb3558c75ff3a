"""Joins the queues' runs into one history, and says how far each of its days can be trusted."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import combinations

import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.accelerator.reader import Progress
from vov_assets.config.settings import Settings
from vov_assets.history.history import History
from vov_assets.history.queue_runs import QueueLoader, QueueRuns, day_at
from vov_assets.history.sources import Queue
from vov_assets.model.runs import AMOUNT_COLUMNS
from vov_assets.utils.days import DayRange, day_bounds
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import count, printable, some

_ONE_DAY = timedelta(1)
_LATEST_CREDIBLE_END = timedelta(7)  # After the last file's day.


def load_history(
    queues: Sequence[Queue],
    days: DayRange,
    columns: Sequence[str],
    settings: Settings,
    progress: Progress = lambda _: None,
) -> History:
    """Besides times and amounts, the runs have the user, the queue and the jobs table's `columns`."""
    keep = list(dict.fromkeys((*AMOUNT_COLUMNS, "user_name", *columns)))
    loaded = [QueueLoader(queue, days, keep, settings, progress).load() for queue in queues]
    runs = pa.concat_tables([part.runs for part in loaded])
    file_days = sorted(day for part in loaded for day in part.file_days)
    ran, notes = _days_run(runs, None if days.last else max(file_days, default=None), settings)
    known = sorted(file_days + ran) or [settings.today()]
    first, last = max(known[0], days.first or date.min), min(known[-1], days.last or date.max)
    if first > last:
        raise SettingsError(f"there are no jobs from {days}: the sources cover {known[0]} to {known[-1]}")

    missing, provisional_from = set(), known[-1]
    for queue, part in zip(queues, loaded, strict=True):
        absent = _missing_days(part, first, last)
        missing.update(absent)
        unfiled = sorted(absent - queue.faults().keys())
        of_queue = part.notes + ([f"No jobs file for {some(unfiled, 30)}."] if unfiled else [])
        if part.file_days:
            provisional_from = min(provisional_from, part.file_days[-1] - (part.unsettled_days - 1) * _ONE_DAY)
            if part.file_days[0] > max(first, file_days[0]) or part.file_days[-1] < min(last, file_days[-1]):
                of_queue.append(f"Its files cover only {part.file_days[0]} to {part.file_days[-1]}.")
        notes += [f"{printable(queue.name)}: {note}" if len(queues) > 1 else note for note in of_queue]
    notes += _counted_twice(queues, loaded)
    covered_from = min(last, max(first, file_days[0])) if file_days else first
    if file_days and first < file_days[0]:
        notes.append(f"The files begin on {file_days[0]}: earlier days show only the jobs that ended since.")
    if provisional_from <= last:
        notes.append(
            f"Days from {max(first, provisional_from)} on are provisional: "
            "jobs that were still running are in no file yet."
        )
    warnings = [warning for part in loaded for warning in part.warnings]
    return History(runs, settings.zone, first, last, covered_from, provisional_from, sorted(missing), notes, warnings)


def _days_run(runs: pa.Table, last_file: date | None, settings: Settings) -> tuple[list[date], list[str]]:
    """The first and the last, and a note. A few jobs from a wrong clock must not add months of idle days."""
    if not len(runs):
        return [], []
    ends, notes = runs["end"], []
    if last_file:
        credible = ends.filter(pc.less(ends, day_bounds(last_file + _LATEST_CREDIBLE_END, settings.zone)[1]))
        if len(ends) > len(credible) > len(ends) / 2:
            strays, latest = count(len(ends) - len(credible), "job"), day_at(pc.max(ends), settings)
            notes.append(f"The range stops before the end of {strays} dated up to {latest}, after every file.")
            ends = credible
    return [day_at(pc.min(runs["start"]), settings), day_at(pc.max(ends), settings)], notes


def _missing_days(queue: QueueRuns, first: date, last: date) -> set[date]:
    """Files just after the range count too, as they would hold jobs that ran in it."""
    if not queue.file_days:
        return set()
    first, last = max(first, queue.file_days[0]), min(last + queue.unsettled_days * _ONE_DAY, queue.file_days[-1])
    return {first + n * _ONE_DAY for n in range((last - first).days + 1)} - set(queue.file_days)


def _counted_twice(queues: Sequence[Queue], loaded: Sequence[QueueRuns]) -> Iterator[str]:
    for (one, its), (other, theirs) in combinations(zip(queues, loaded, strict=True), 2):
        if one.origins() & other.origins() and set(its.file_days) & set(theirs.file_days):
            yield f"{printable(one.name)} and {printable(other.name)} come from one jobs folder: its jobs count twice."
