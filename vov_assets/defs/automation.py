"""The sensor that follows the jobs folder, and the nightly schedule that catches up. Both ask `survey`."""

from datetime import date

import dagster as dg

from vov_assets.config.loading import load_pipeline_settings
from vov_assets.defs.reconcile import add_failed_partitions, unrecorded_gaps, unrecorded_tables
from vov_assets.defs.runs import busy_days, fail_dead_runs
from vov_assets.defs.scope import DAY_JOB, QueueScope
from vov_assets.defs.sensing import Due, failing_the_tick, start
from vov_assets.pipeline.daily.inputs import lists_stamp
from vov_assets.pipeline.daily.survey import DayState, Need, Survey, survey
from vov_assets.utils.digest import digest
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
    def jobs_folder_sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Starts a day when its file appears or changes, its hosts change, or it is half-done; newest first."""
        with failing_the_tick():
            found, busy = _survey_and_busy_days(context.instance, scope, patient=True)
        lists = lists_stamp(settings)
        due = {
            str(day): _due(scope, day, found.days[day], lists)
            for day, need in found.due().items()
            if need not in _NIGHTLY
        }
        requests, cursor = start(context, due, set(map(str, busy)), settings.sensor_max_days)
        return dg.SensorResult(
            run_requests=requests,
            skip_reason=None if requests else _why_idle(found, busy),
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
        with failing_the_tick():
            found, busy = _survey_and_busy_days(context.instance, scope, patient=False)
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


def _due(scope: QueueScope, day: date, state: DayState, lists: str) -> Due:
    request = _request(scope, day, state)
    if day == scope.settings.today():  # Its file changes all the time, so that is no new reason.
        return Due(request, digest([state.need, state.assets, lists]), _TODAYS_RETRY_MINUTES)
    return Due(request, digest([state.need, state.assets, lists, state.stamp]))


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
