"""Keeps the plan that `[plan]` asks for in the store, and makes it again only when that is worth its minutes."""

import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime, timedelta

from vov_assets.answers.answer import Answer, Form
from vov_assets.answers.inputs import Inputs, ProgressBar, no_progress
from vov_assets.answers.questions import OfHistory, Plan
from vov_assets.answers.stored_plan import PlanHeading, premises_of, read_plan, write_plan
from vov_assets.config.places import farm_store
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.inputs import scan_queues
from vov_assets.render.renderers import as_html
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import Store
from vov_assets.store.outputs import Job, NothingToMakeError, Output
from vov_assets.store.parquet import unless_damaged
from vov_assets.store.stored_day import StoredDay
from vov_assets.store.tables.plan import PLAN_PAGE, PLAN_TABLE, PLAN_VERSION
from vov_assets.utils.days import DAYS_PER_YEAR, ONE_DAY, DayRange
from vov_assets.utils.digest import digest

_DAYS_WORTH_A_PLAN, _SHARE_WORTH_A_PLAN = 7, 0.25
"""A plan is made again once so many days are new or changed, or this share of those that it had."""
_QUIET_SECONDS = 300
_YEAR = timedelta(DAYS_PER_YEAR - 1)  # From its first day to its last.


def plan_outputs(settings: Settings) -> list[Output]:
    """Gives one output, or none with no target. Raises NothingToMakeError while there is nothing to plan."""
    if not settings.plan.target:
        return []
    now = _Sources(settings)
    days = now.days
    with unless_damaged():
        if (stored := read_plan(now.store.folder)) and not now.outdate(stored):
            days = stored.stored_days
    output = now.output(days)
    if (made := output.made_from_these_inputs()) and made.warnings:
        raise NothingToMakeError(made.warnings[0])
    return [output]


def store_plan(settings: Settings, progress: ProgressBar = no_progress) -> Answer:
    """Plans from the latest year of settled days. Raises NothingToMakeError if they give nothing to plan."""
    from vov_assets.answers.plan.answer import plan  # Late, as the sensor needs no replay.

    now = _Sources(settings)
    output = now.output(now.days)
    # Today's file is always ahead of the store.
    inputs = Inputs(settings, stored_only=True, compared_until=settings.today() - ONE_DAY)
    try:
        first_day = _last_settled_day(inputs, max(now.days)) - _YEAR
    except NothingToMakeError as nothing:
        output.note_made(warnings=[str(nothing)])
        raise
    answer = plan(replace(inputs, progress=progress), Plan(first_day=first_day), Form(with_page=True))
    assert answer.page
    about = next(answer.frames()).attrs
    heading = PlanHeading(
        target=str(settings.plan.target),
        first_day=about["first_day"],
        last_day=about["last_day"],
        made_at=datetime.now(settings.zone),
        summary=about["summary"],
        warnings=list(answer.warnings),
        premises=now.premises,
        jobs_folders=sorted({folder for queue in inputs.queues() for folder in queue.origins()}),
        stored_days=now.days,
    )
    write_plan(now.store.folder, heading, answer.frame(), as_html(answer.page))
    output.note_made()
    return answer


class _Sources:
    """What a plan would be made from now."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.inventory = settings, load_inventory(settings)
        if not (self.inventory.hosts or self.inventory.licenses):
            raise _nothing("set host_list, license_list or both. `vov-assets draft` makes a start")
        self.store, self.premises = Store(farm_store(settings)), premises_of(settings, self.inventory)
        scans = [{day: stored for day, stored in scan.items() if _is_whole(stored)} for scan in scan_queues(settings)]
        if not (whole := {day for scan in scans for day in scan}):
            raise _nothing("the store has no day that is over")
        self.span = DayRange(max(whole) - _YEAR, max(whole))
        self.days = {
            day: digest([scan[day].as_read for scan in scans if day in scan]) for day in whole if day in self.span
        }
        """A digest of each of the latest year's days that are over."""
        self._reads = [scan[day].reading for scan in scans for day in self.days if day in scan]

    def output(self, days: Mapping[date, str]) -> Output:
        """Gives the plan as an output that is made from these days."""
        settings = self.settings
        reading = [settings.timezone, settings.status_map, bool(settings.license_logs)]
        inputs = digest([PLAN_VERSION, self.premises, reading, sorted(days.items())])
        # Between two days of a backfill, no run may be under way.
        is_filling = any(abs(time.time() - read.at) < _QUIET_SECONDS for read in self._reads if read)
        return Output(Job.PLAN, self.store, [PLAN_PAGE, PLAN_TABLE], inputs, days=self.span, is_held=is_filling)

    def outdate(self, plan: PlanHeading) -> bool:
        """Tells whether enough has changed since the plan was made."""
        then = plan.stored_days
        changed = sum(then.get(day) != self.days.get(day) for day in {*then, *self.days} if day in self.span)
        enough = min(_DAYS_WORTH_A_PLAN, _SHARE_WORTH_A_PLAN * len(then))
        if plan.premises != self.premises or changed >= enough:
            return True
        # A dated row of the lists changes what is owned once the history reaches it.
        before, after = self.inventory.on(max(then)), self.inventory.on(max(self.days))
        return (before.hosts, before.token_limits, before.prices) != (after.hosts, after.token_limits, after.prices)


def _is_whole(stored: StoredDay) -> bool:
    return stored.has_jobs and (not stored.reading or stored.reading.final)


def _last_settled_day(inputs: Inputs, newest: date) -> date:
    """Raises NothingToMakeError if the settled days have no jobs, or the farm has nothing."""
    with inputs.history(OfHistory(first_day=newest - _YEAR), []) as history:
        last = history.coverage.provisional_from - ONE_DAY
        if last < history.first_file:
            raise _nothing("all days are still provisional, as jobs that ran on them may be in no file yet")
        if not any(found.batches for queue in history.opened for file, found in queue if (file.day or last) <= last):
            raise _nothing("the settled days have no jobs")
        if not ((farm := history.inventory.on(history.last)).hosts or farm.owned_licenses):
            raise _nothing(f"the lists give the farm no host and no token on {history.last}, the last stored day")
    return last


def _nothing(reason: str) -> NothingToMakeError:
    return NothingToMakeError(f"There is nothing to plan yet: {reason}.")
