"""Write, audit, publish: runs a step of a day, reports its checks, and hands its tables to the IO manager."""

from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from vov_assets.daily.steps import DayBuilder, Draft
from vov_assets.defs.agreement import show_gap
from vov_assets.defs.checks import check_results, check_selected
from vov_assets.defs.guard import guarded
from vov_assets.defs.io_manager import StagedFiles
from vov_assets.defs.metadata import table_metadata
from vov_assets.defs.scope import JOBS_FILE, QueueScope
from vov_assets.tables.checks import raise_on_error
from vov_assets.tables.registry import DAY_TABLES
from vov_assets.utils.days import parse_day
from vov_assets.utils.errors import SettingsError

Results = Iterator[Any]
"""Materializations and check results. Dagster would take a narrower type for that of the outputs."""


def run_step(
    context: dg.AssetExecutionContext, queue: QueueScope, step: Callable[[DayBuilder], Draft | None]
) -> Results:
    with guarded(context.op_execution_context, queue) as resource:
        if not context.selected_asset_keys:
            yield from check_selected(context.op_execution_context, queue)
            return
        if not context.has_partition_key:
            raise SettingsError("this run names no day: choose a partition")
        builder = resource.builder(parse_day(context.partition_key))
        with builder.recording_failure(context.op_def.name):
            if draft := step(builder):
                yield from _publish(context, queue, builder, draft)
            else:
                yield from show_gap(context, queue)


def _publish(context: dg.AssetExecutionContext, queue: QueueScope, builder: DayBuilder, draft: Draft) -> Results:
    for warning in (problem for finding in draft.findings if finding.warning_only for problem in finding.problems):
        context.log.warning(warning)
    checks = check_results(queue, draft.findings, context.selected_asset_check_keys)
    # A failed check does not stop Dagster from storing an output, so there must be none.
    if any(finding.is_error for finding in draft.findings):
        yield from checks
        raise_on_error(draft.findings)
    if draft.source:
        context.log_event(dg.AssetMaterialization(queue.key(JOBS_FILE), None, draft.source, context.partition_key))
    staging = builder.staging
    if not staging.paths:
        context.log.info("The jobs file is gone, so the stored jobs stay as they are.")
    selected = [table for table in DAY_TABLES if queue.key(table.asset) in context.selected_asset_keys]
    # A step's tables must agree, so those that were not selected, but have changed, go along with the last that was.
    unselected = set(staging.paths) - {table.spec.path for table in selected}
    along = [path for path in builder.changed_paths() if path in unselected] if unselected else []
    for table in selected:
        path = table.spec.path
        paths = [path, *(along if table is selected[-1] else [])] if path in staging.paths else []
        yield dg.MaterializeResult(
            asset_key=queue.key(table.asset),
            value=StagedFiles({path: staging.folder.path(path) for path in paths}),
            metadata=table_metadata(staging.folder if paths else staging.target, path, draft.counts.get(path, {})),
        )
    yield from checks
