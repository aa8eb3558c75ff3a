"""The sensor that follows the jobs folder, and the nightly schedule that catches up. Both ask `survey`."""

import json
import time
from datetime import date

import dagster as dg

from vov_assets.config.loading import load_pipeline_settings
from vov_assets.config.settings import Settings
from vov_assets.defs.reconcile import add_failed_partitions, unrecorded_gaps, unrecorded_tables
from vov_assets.defs.runs import RETRY_MINUTES, busy_days, fail_dead_runs, nothing_started
from vov_assets.defs.scope import DAY_JOB, QueueScope
from vov_assets.pipeline.daily.inputs import lists_stamp
from vov_assets.pipeline.daily.survey import DayState, Need, Survey, survey
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import VovError
from vov_assets.utils.text import count, some

_SECONDS_TO_SURVEY = 25  # Dagster gives a tick 60.
_TODAYS_RETRY_MINUTES = 5
_NIGHTLY = (Need.FAILED, Need.NEW_CODE, Need.OUTDATED)


def folder_sensor(scope: QueueScope) -> dg.SensorDefinition:
    settings = scope.settings

    @dg.sensor(
        name=scope.named("jobs_folder_sensor"),
        job_name=scope.named(DAY_JOB),
        minimum_interval_seconds=30,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def jobs_folder_sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult | dg.SkipReason:
        """Starts a day when its file appears or changes, its hosts change, or it is half-done; newest first."""
        try:
            found, busy = _survey_and_busy_days(context.instance, scope, patient=True)
        except (VovError, OSError) as error:
            return nothing_started(error)
        due, lists = found.due(), lists_stamp(settings)
        reasons = {
            str(day): _reason_to_try(day, found.days[day], lists, settings)
            for day, need in due.items()
            if need not in _NIGHTLY
        }
        # The cursor keeps a run that fails without a trace in the store from being started on every tick.
        tried = {
            day: (reason, until)
            for day, (reason, until) in json.loads(context.cursor or "{}").items()
            if reasons.get(day) == reason and time.time() < until
        }
        ready = [day for day in due if str(day) in reasons and str(day) not in tried and day not in busy]
        started = ready[: settings.sensor_max_days]
        cursor = json.dumps(tried | {str(day): (reasons[str(day)], _next_try(day, settings)) for day in started})
        return dg.SensorResult(
            run_requests=[_request(scope, day, found.days[day]) for day in started],
            skip_reason=None if started else _why_idle(found, busy),
            cursor=cursor,
            asset_events=[
                *unrecorded_tables(found, context.instance, scope, busy),
                *unrecorded_gaps(found, context.instance, scope, busy),
            ],
        )

    return jobs_folder_sensor


def nightly_schedule(scope: QueueScope) -> dg.ScheduleDefinition:
    @dg.schedule(
        "30 3 * * *",  # After the hours in which clocks change.
        name=scope.named("nightly_backfill"),
        job_name=scope.named(DAY_JOB),
        execution_timezone=scope.settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def nightly_backfill(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        """Requests every day that is missing, failed or outdated, and not yet queued."""
        try:
            found, busy = _survey_and_busy_days(context.instance, scope, patient=False)
        except (VovError, OSError) as error:
            return nothing_started(error)
        requests = [_request(scope, day, found.days[day], str(day)) for day in found.due() if day not in busy]
        return requests or dg.SkipReason(_why_idle(found, busy))

    return nightly_backfill


def _survey_and_busy_days(instance: dg.DagsterInstance, scope: QueueScope, patient: bool) -> tuple[Survey, set[date]]:
    if scope.settings.config:
        # Each run loads the settings afresh. While it cannot, it would only turn a good day red.
        load_pipeline_settings(scope.settings.config)
    fail_dead_runs(instance)
    busy = busy_days(instance, scope)  # Asked twice, as a run may end or begin during the survey.
    found = survey(scope.settings, scope.days.start.date(), patient, _SECONDS_TO_SURVEY)
    return add_failed_partitions(found, instance, scope), busy | busy_days(instance, scope)


def _reason_to_try(day: date, state: DayState, lists: str, settings: Settings) -> str:
    """Changes when the day deserves another try at once. Today's file changes all the time, so that does not count."""
    return digest([state.need, state.assets, lists, None if day == settings.today() else state.stamp])


def _next_try(day: date, settings: Settings) -> int:
    return int(time.time() + 60 * (_TODAYS_RETRY_MINUTES if day == settings.today() else RETRY_MINUTES))


def _request(scope: QueueScope, day: date, state: DayState, run_key: str | None = None) -> dg.RunRequest:
    # Today and yesterday go ahead of runs launched by hand, which have priority 0, and older days after them.
    priority = 2 - (scope.settings.today() - day).days
    return dg.RunRequest(
        run_key,
        partition_key=str(day),
        asset_selection=[scope.key(asset) for asset in state.assets] if state.assets else None,
        tags={"vov/reason": str(state.need), "dagster/priority": str(priority)},
    )


def _why_idle(found: Survey, busy: set[date]) -> str:
    due = found.due()
    waiting: dict[str, list[date]] = {}
    for day, need in due.items():
        waiting.setdefault("Queued or running" if day in busy else f"Left for later ({need})", []).append(day)
    reasons = [f"{why}: {some(days)}." for why, days in waiting.items()]
    return " ".join([f"{count(len(found.days) - len(due), 'day')} current.", *reasons, *found.notes])
