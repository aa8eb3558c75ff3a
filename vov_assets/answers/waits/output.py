"""Says what each month of `wait_causes` and `farm_model` is made from, and brings one up to date."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import date, timedelta

from vov_assets.answers.waits.window_files import WindowFiles
from vov_assets.config.places import farm_store, queue_settings
from vov_assets.config.settings import Settings
from vov_assets.farm.history.freshness import stored_queues
from vov_assets.farm.history.history import open_history
from vov_assets.farm.waits.capacity import Capacity
from vov_assets.farm.waits.inputs import WindowInputs
from vov_assets.pipeline.daily.first_day import first_day_of_farm
from vov_assets.pipeline.daily.inputs import scan_queues
from vov_assets.sources.licenses.output import LoggedState
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import Store
from vov_assets.store.folder import Folder
from vov_assets.store.outputs import Job, Output
from vov_assets.store.staging import stage
from vov_assets.store.tables.checks import Check, CheckResult
from vov_assets.store.tables.waits import FARM_MODEL, WAIT_CAUSES, WAIT_CHECKS, first_day_of
from vov_assets.utils.days import ALL_DAYS, DayRange, day_at, day_bounds, each_day, month_of
from vov_assets.utils.digest import digest

_TABLES = (WAIT_CAUSES, FARM_MODEL)


@dataclass
class WaitsUpdate:
    windows: int = 0
    redone: int = 0
    stretches: int = 0
    seconds: Counter[str] = field(default_factory=Counter)
    """By cause."""
    facts: list[dict[str, object]] = field(default_factory=list)
    """The rows of `farm_model`."""
    problems: dict[Check, list[str]] = field(default_factory=lambda: {check: [] for check in WAIT_CHECKS})

    @property
    def checks(self) -> list[CheckResult]:
        return [CheckResult(check, problems) for check, problems in self.problems.items()]


def wait_outputs(settings: Settings) -> list[Output]:
    """Gives one for each month from the first stored day to the last; none without a list, as no cause is known then.

    The first also answers for the time before it, in which its jobs may have waited, and the last for the time after
    it. Their `days` are open at that end. The inputs err on the side of a run, which then redoes only the windows
    whose own fingerprint has changed.
    """
    inventory = load_inventory(settings)
    if not (inventory.hosts or inventory.licenses):
        return []
    scans, capacity, logs = scan_queues(settings), Capacity(inventory), LoggedState(settings)
    filed = [[day for day, stored in scan.items() if stored.has_jobs] for scan in scans]
    if not (built := [day for days in filed for day in days]):
        return []
    first, last = max(min(built), first_day_of_farm(settings)), min(max(built), settings.today())
    queues = list(queue_settings(settings))
    spellings = sorted({(entry.name, *sorted(entry.aliases)) for entry in inventory.licenses})
    shared = [WAIT_CAUSES.code_version, settings.timezone, queues, spellings, capacity.of_all_days(queues)]
    shared.append([settings.status_map, settings.advice.interactive])  # They say which jobs show a host's speed.

    queued_from = min(stored.queued_from for scan in scans for stored in scan.values() if stored.has_jobs)
    earliest = day_at(min(queued_from, day_bounds(min(built), settings.zone)[0]), settings.zone)

    def output(begins: date, ends: date) -> Output:
        month, days = f"{begins:%Y-%m}", DayRange(begins if begins > first else None, ends if ends < last else None)
        begins = days.first or earliest.replace(day=1)
        since, until = day_bounds(begins, settings.zone)[0], day_bounds(ends, settings.zone)[1]
        jobs = [
            {
                str(day): stored.as_read
                for day, stored in scan.items()
                if day >= begins - timedelta(1) and (day <= ends or stored.queued_from < until)
            }
            for scan in scans
        ]
        # A day with no file is a gap only between two that have one.
        extents = [(max(min(own), begins), min(max(own), ends)) for own in filed if own]
        lists = [(day, capacity.on(day)) for day in (begins, *capacity.changes(DayRange(begins, ends)))]
        inputs = [shared, days, jobs, extents, lists, logs.within(since, until)]
        months = sorted({f"{day:%Y-%m}" for day in each_day(begins, ends)})
        paths = [f"{table.path}/month={each}/" for table in _TABLES for each in months]
        return Output(Job.WAITS, Store(farm_store(settings)), paths, digest(inputs), month, days)

    return [output(*month) for month in sorted({month_of(day) for day in each_day(first, last)})]


def store_waits(settings: Settings, output: Output) -> WaitsUpdate:
    """Redoes the month's windows that are missing, damaged or changed. One that fails a check stays as it was."""
    assert output.days
    last, store = month_of(date.fromisoformat(f"{output.month}-01"))[1], output.store.folder
    days = DayRange(output.days.first, last)
    history = open_history(stored_queues(settings, days), days, [], settings, load_inventory(settings))
    capacity, update, wanted = Capacity(history.inventory), WaitsUpdate(), set[str]()
    with stage(store, store.scratch() / f"waits-{output.month}") as staging:
        for fixed in history.fixed_windows():
            if days.first and fixed.closes <= history.midnight(days.first):
                break
            if not len(fixed.attempts):
                continue
            files = WindowFiles(WindowInputs(history, capacity, fixed), history)
            if not (audit := files.audit_stored(store)):
                audit = files.redo(staging)
                update.redone += 1
            wanted.update(files.paths)
            update.windows += 1
            update.stretches += audit.stretches
            update.seconds += audit.seconds
            update.facts += audit.facts
            for check, problem in audit.problems:
                update.problems[check].append(problem)
        remove_waits(store, output.days, but=wanted)
    output.note_made([problem for problems in update.problems.values() for problem in problems])
    return update


def remove_waits(store: Folder, days: DayRange = ALL_DAYS, but: Container[str] = ()) -> None:
    """Removes files that would mislead SQL: of windows that are now cut otherwise, or whose jobs or lists are gone."""
    for path in (f"{table.path}/{name}" for table in _TABLES for name in (store / table.path).versions()):
        if (day := first_day_of(path)) and day in days and path not in but:
            store.remove(path)
