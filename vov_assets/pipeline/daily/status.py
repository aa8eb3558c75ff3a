"""Tells monitoring how each queue's days stand, from the jobs folders and the stores alone."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from vov_assets.config.loading import with_current_prices
from vov_assets.config.places import jobs_folder, queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.quiet_days import quiet_days
from vov_assets.pipeline.daily.survey import Need, survey
from vov_assets.sources.accelerator.files import find_day_files
from vov_assets.sources.licenses.output import LoggedState
from vov_assets.sources.lists.expiry import expiring_tokens
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import Store
from vov_assets.utils.days import ONE_DAY, as_ranges, day_bounds, each_day
from vov_assets.utils.errors import SettingsError, UnreachableError
from vov_assets.utils.text import count, printable, some


class StatusRow(NamedTuple):
    queue: str
    day: date | None
    state: str
    detail: str | None = None


class FarmStatus(NamedTuple):
    rows: list[StatusRow]
    alarms: list[str]
    """A sentence for each thing that is wrong."""
    warnings: list[str]
    """And for each that will need attention."""


def farm_status(settings: Settings) -> FarmStatus:
    rows: list[StatusRow] = []
    alarms: list[str] = []
    warnings: list[str] = []
    try:
        inventory = load_inventory(with_current_prices(settings))
        warnings += map(str, expiring_tokens(inventory, settings.today()))
    except SettingsError as error:
        alarms.append(str(error))
    with suppress(UnreachableError):  # The queue whose store it is says so below.
        alarms += LoggedState(settings).errors
    queues = queue_settings(settings)
    quiet = dict(zip(queues, quiet_days(list(map(_days_with_files, queues.values()))), strict=True))
    for name, queue in queues.items():
        try:
            of_queue, problems = _queue_status(name, queue, quiet[name])
        except UnreachableError as error:
            of_queue, problems = [], [str(error)]
        rows += of_queue
        alarms += [f"{name}: {problem}" for problem in problems]
    return FarmStatus(rows, alarms, warnings)


def condensed(rows: list[StatusRow]) -> list[tuple[object, ...]]:
    """Gives one line to all days of a queue that are in one state for one reason, however many they are."""
    alike: dict[StatusRow, list[date]] = {}
    for row in rows:
        alike.setdefault(row._replace(day=None), []).extend([row.day] if row.day else [])
    return [
        (row.queue, count(len(days), "day"), row.state, f"{row.detail}: {some(as_ranges(days)[::-1], 4)}")
        if len(days) > 1
        else row._replace(day=next(iter(days), None))
        for row, days in alike.items()
    ]


def _days_with_files(settings: Settings) -> list[date]:
    """A stored day counts though its file is gone."""
    try:
        return sorted({*find_day_files(jobs_folder(settings)), *Store(store_location(settings)).days()})
    except UnreachableError:  # The queue's own status says so.
        return []


def _queue_status(name: str, settings: Settings, quiet: set[date]) -> tuple[list[StatusRow], list[str]]:
    found, stored = survey(settings, settings.first_day), Store(store_location(settings)).scan()
    built = [day for day, content in stored.items() if not (content.failure or content.unfinished)]
    rows = [StatusRow(name, max(built, default=None), "last built")]
    failed = []
    first, last = min(found.days, default=date.max), max(found.days, default=date.min)
    for day in each_day(first, last):
        content = stored.get(day)
        if content and content.failure:
            failed.append(day)
            rows.append(StatusRow(name, day, "failed", printable(content.failure.message, 400)))
        elif content and content.unfinished:
            rows.append(StatusRow(name, day, "half-done", content.unfinished))
        elif not content and day not in quiet:
            is_due = day in found.days and found.days[day].need == Need.MISSING
            rows.append(StatusRow(name, day, "missing", "its file is not read yet" if is_due else "no jobs file"))
    alarms = [f"{count(len(failed), 'day')} failed: {some(failed)}"] if failed else []
    if not found.newest_file:
        return rows, [*alarms, f"the jobs folder {settings.jobs_dir} holds no jobs files"]
    return rows, [*alarms, *_on_staleness(found.newest_file, quiet, settings)]


def _on_staleness(newest_file: date, quiet: set[date], settings: Settings) -> Iterator[str]:
    """The hours count from the end of the quiet days that follow the file."""
    day = newest_file
    while day + ONE_DAY in quiet:
        day += ONE_DAY
    if (hours := (time.time() - day_bounds(day, settings.zone)[1]) / 3600) > settings.stale_after_hours:
        ended = "which ended" if day == newest_file else "and the quiet days after it ended"
        yield (
            f"the newest jobs file is that of {newest_file}, {ended} {hours:,.0f} hours ago, "
            f"over the {settings.stale_after_hours:g} of stale_after_hours"
        )
