"""Keeps what the UI shows of a queue's days in agreement with the store, which is the truth."""

from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import date

import dagster as dg
from dagster._core.storage.partition_status_cache import get_and_update_asset_status_cache_value

from vov_assets.daily.survey import DayState, Need, Survey
from vov_assets.defs.checks import check_keys, for_day
from vov_assets.defs.scope import JOBS_FILE, QueueScope
from vov_assets.tables.registry import DAY_TABLES
from vov_assets.utils.days import parse_day

NO_FILE = "No jobs file for this day."


def with_red_days(found: Survey, instance: dg.DagsterInstance, queue: QueueScope) -> Survey:
    """Makes the days due whose last run failed with no trace in the store, as when the jobs folder was away."""
    days = dict(found.days)
    for asset in found.buildable or [table.asset for table in DAY_TABLES]:
        for day in _red_days(instance, queue, queue.key(asset)):
            state = days.get(day, DayState(None, ""))
            if state.need in (None, Need.NEW_CODE, Need.OUTDATED):
                days[day] = DayState(Need.RUN_FAILED, state.stamp, found.buildable)
    return replace(found, days=dict(sorted(days.items(), reverse=True)))


def _red_days(instance: dg.DagsterInstance, queue: QueueScope, key: dg.AssetKey) -> list[date]:
    # The public `get_status_by_partition` reads the same, but then takes seconds over years of days.
    status = get_and_update_asset_status_cache_value(instance, key, queue.days)
    failed = status.deserialize_failed_partition_subsets(queue.days).get_partition_keys() if status else []
    return list(map(parse_day, failed))


def unrecorded(
    found: Survey, instance: dg.DagsterInstance, queue: QueueScope, busy: Container[date]
) -> list[dg.AssetMaterialization]:
    """Returns events for the current tables that Dagster's database does not know, as after its loss or a wipe."""
    current = {str(day) for day, state in found.days.items() if not (state.need or day in busy)}
    events = []
    for key in map(queue.key, (JOBS_FILE, *(found.buildable or [table.asset for table in DAY_TABLES]))):
        unknown = sorted(current - instance.get_materialized_partitions(key), reverse=True)
        days = unknown[: queue.settings.sensor_max_days]
        events += [dg.AssetMaterialization(key, "Found in the store.", partition=day) for day in days]
    return events


def show_gap(
    context: dg.AssetExecutionContext, queue: QueueScope
) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    """Shows the run's day as one with no file, for all that the run selects: the steps after this one are skipped."""
    day, layer = context.partition_key, context.job_def.asset_layer
    context.log.warning(f"Skipped {day}: there is neither a jobs file nor stored jobs, so nothing was written.")
    for key in layer.asset_graph.materializable_asset_keys & layer.selected_asset_keys:
        if layer.asset_graph.get(key).partitions_def != queue.days:
            continue
        if "dagster/backfill" in context.run.tags:
            # Dagster fails a backfill in which a partition was not materialized, and holds back what depends on it.
            metadata: dict[str, str | int] = {"note": NO_FILE, "dagster/partition_row_count": 0}
            yield dg.AssetMaterialization(key, NO_FILE, metadata, day)
        elif parse_day(day) in _red_days(context.instance, queue, key):
            # The cache keeps a day red until it is materialized. Built afresh, it goes by the day's last run.
            context.instance.wipe_asset_cached_status([key])
    # A check that was planned and has no result would be red.
    results = [
        dg.AssetCheckResult(passed=True, asset_key=key.asset_key, check_name=key.name, description=NO_FILE)
        for key in check_keys(queue).values()
        if key in layer.asset_graph.asset_check_keys
    ]
    yield from for_day(context.instance, parse_day(day), results)
