"""Keeps what the UI shows in agreement with the store."""

from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import date

import dagster as dg

from vov_assets.defs import internals
from vov_assets.defs.checks import as_asset_check, check_keys
from vov_assets.defs.scope import JOBS_FILE, QueueScope
from vov_assets.pipeline.daily.survey import DayState, Need, Survey
from vov_assets.pipeline.daily.verify import MAY_WARN
from vov_assets.store.tables.checks import CheckResult
from vov_assets.store.tables.registry import DAY_TABLES
from vov_assets.utils.days import parse_day

NO_FILE = "No jobs file for this day."
_NOTED_GAPS = 3660  # A queue may begin years after the farm, but one misdated file makes a gap of decades.


def add_failed_partitions(found: Survey, instance: dg.DagsterInstance, scope: QueueScope) -> Survey:
    """Makes the days due whose last run failed with no trace in the store, as when the jobs folder was away."""
    days = dict(found.days)
    for asset in found.buildable or [table.asset for table in DAY_TABLES]:
        for day in map(parse_day, internals.failed_partitions(instance, scope.key(asset), scope.days)):
            state = days.get(day, DayState(None, ""))
            if state.need in (None, Need.NEW_CODE, Need.OUTDATED):
                days[day] = DayState(Need.RUN_FAILED, state.stamp, found.buildable)
    return replace(found, days=dict(sorted(days.items(), reverse=True)))


def unrecorded_tables(
    found: Survey, instance: dg.DagsterInstance, scope: QueueScope, busy: Container[date]
) -> list[dg.AssetMaterialization]:
    """Returns events for the current tables that Dagster's database does not know, as after its loss or a wipe."""
    current = {str(day) for day, state in found.days.items() if not (state.need or day in busy)}
    events = []
    for key in map(scope.key, (JOBS_FILE, *(found.buildable or [table.asset for table in DAY_TABLES]))):
        unknown = sorted(current - internals.materialized_partitions(instance, key), reverse=True)
        days = unknown[: scope.settings.sensor_max_days]
        events += [dg.AssetMaterialization(key, "Found in the store.", partition=day) for day in days]
    return events


def unrecorded_gaps(
    found: Survey, instance: dg.DagsterInstance, scope: QueueScope, busy: Container[date]
) -> list[dg.AssetMaterialization]:
    """Returns notes for the tables of days with no file, which would otherwise look like days not yet built.

    A day's page shows no other kind of event. `jobs_file` gets none, so its partitions still show the gaps.
    """
    gaps = {str(day) for day in found.gaps[:_NOTED_GAPS] if day not in found.days and day not in busy}
    events = []
    for key in (scope.key(table.asset) for table in DAY_TABLES if gaps):
        unknown = sorted(gaps - internals.materialized_partitions(instance, key), reverse=True)
        events += [_gap_note(key, day) for day in unknown[: scope.settings.sensor_max_days]]
    return events


def _gap_note(key: dg.AssetKey, day: str) -> dg.AssetMaterialization:
    return dg.AssetMaterialization(key, NO_FILE, {"note": NO_FILE, "dagster/partition_row_count": 0}, day)


def _is_in_backfill(context: dg.AssetExecutionContext) -> bool:
    """Dagster fails a backfill in which something was not materialized, and holds back what depends on it."""
    return "dagster/backfill" in context.run.tags


def show_skip(context: dg.AssetExecutionContext, why: str) -> Iterator[dg.AssetMaterialization]:
    """Shows that a step on the whole farm had nothing to make."""
    context.log.warning(f"Skipped. {why}")
    if _is_in_backfill(context):
        month = context.partition_key if context.assets_def.partitions_def else None
        yield from (dg.AssetMaterialization(key, why, {"note": why}, month) for key in context.selected_asset_keys)


def show_gap(
    context: dg.AssetExecutionContext, scope: QueueScope
) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """Shows the run's day as one with no file, for all that the run selects: the steps after this one are skipped."""
    day, instance = context.partition_key, context.instance
    context.log.warning(f"Skipped {day}: there is neither a jobs file nor stored jobs, so nothing was written.")
    for key in internals.assets_of_run(context, scope.days):
        if _is_in_backfill(context):
            yield _gap_note(key, day)
        elif day in internals.failed_partitions(instance, key, scope.days):
            internals.forget_partition_status(instance, key)
    # A check that was planned and has no result would be red.
    planned = internals.checks_of_run(context)
    for check, check_key in check_keys(scope).items():
        if check_key in planned:
            # The graph gives all days' findings the latest result's severity, so a warning must stay one.
            result = as_asset_check(check_key, CheckResult(check, warning_only=check in MAY_WARN), passed_as=NO_FILE)
            yield internals.check_for_partition(instance, result, day)
