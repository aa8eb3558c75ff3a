"""What the ops of a day share. Each stages its tables, audits them, and hands those that pass to the IO manager."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import dagster as dg

from vov_assets.defs.checks import check_results, check_selected
from vov_assets.defs.guard import guarded
from vov_assets.defs.internals import op_context
from vov_assets.defs.io_manager import StagedFiles
from vov_assets.defs.metadata import source_metadata, table_metadata
from vov_assets.defs.resources import QueueResource
from vov_assets.defs.scope import JOBS_FILE, Body, QueueScope
from vov_assets.pipeline.daily.steps import DayBuilder
from vov_assets.store.provenance import Provenance
from vov_assets.store.tables.checks import CheckResult, raise_on_error
from vov_assets.store.tables.registry import DAY_TABLES

Results = Iterator[Any]
"""Materializations and check results. Dagster would take a narrower type for that of the outputs."""


def day_step(scope: QueueScope) -> Callable[[Body], Body]:
    """Guards an op of the queue's days. A run that selects only its checks skips the body, and checks the store."""

    def decorate(body: Body) -> Body:
        @wraps(body)
        def step(context: dg.AssetExecutionContext, queue: QueueResource, **config: dg.Config) -> Results:
            with guarded(context):
                if context.selected_asset_keys:
                    yield from body(context, queue=queue, **config)
                else:
                    yield from check_selected(op_context(context), scope, queue)

        return scope.binds_queue(step)

    return decorate


def publish(
    context: dg.AssetExecutionContext,
    scope: QueueScope,
    day: DayBuilder,
    audit: list[CheckResult],
    source: Provenance | None = None,
) -> Results:
    """Reports the audit and, unless it found an error, the staged tables. `source` is the jobs file that was read."""
    for warning in (problem for result in audit if result.warning_only for problem in result.problems):
        context.log.warning(warning)
    checks = check_results(scope, audit, context.selected_asset_check_keys)
    # A failed check does not stop Dagster from storing an output, so there must be none.
    if any(result.is_error for result in audit):
        yield from checks
        raise_on_error(audit)
    if source:
        context.log_event(dg.AssetMaterialization(scope.key(JOBS_FILE), None, source_metadata(source), str(day.day)))
    yield from _materializations(context, scope, day)
    yield from checks


def _materializations(context: dg.AssetExecutionContext, scope: QueueScope, day: DayBuilder) -> Results:
    staging = day.staging
    selected = [table for table in DAY_TABLES if scope.key(table.asset) in context.selected_asset_keys]
    # A step's tables must agree, so those that were not selected, but have changed, go along with the last that was.
    unselected = set(staging.paths) - {path for table in selected for path in table.paths}
    along = [path for path in day.changed_paths() if path in unselected] if unselected else []
    for table in selected:
        path = table.spec.path
        paths = [*table.paths, *(along if table is selected[-1] else [])] if path in staging.paths else []
        yield dg.MaterializeResult(
            asset_key=scope.key(table.asset),
            value=StagedFiles({path: staging.folder.path(path) for path in paths}),
            metadata=table_metadata(staging.folder if paths else staging.target, path),
        )
