"""Our checks as Dagster's asset checks, with a result for each day, and the ways to run them again on the store."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from datetime import date

import dagster as dg

from vov_assets.defs.guard import guarded
from vov_assets.defs.internals import check_for_partition
from vov_assets.defs.resources import QueueResource
from vov_assets.defs.scope import QueueScope
from vov_assets.pipeline.daily.verify import checks_of, verify_folder
from vov_assets.store.days import Store
from vov_assets.store.tables.checks import Check, CheckResult, raise_on_error
from vov_assets.store.tables.registry import DAY_TABLES, day_table
from vov_assets.utils.days import parse_day
from vov_assets.utils.text import count

_SHOWN_PROBLEMS = 20


def check_specs(scope: QueueScope, asset: str) -> list[dg.AssetCheckSpec]:
    return [partitioned_check_spec(check, scope.key(asset), scope.days) for check in checks_of(day_table(asset).spec)]


def partitioned_check_spec(
    check: Check, asset: dg.AssetKey, partitions: dg.TimeWindowPartitionsDefinition
) -> dg.AssetCheckSpec:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)  # Results per partition are a preview feature.
        return dg.AssetCheckSpec(check.name, asset=asset, description=check.description, partitions_def=partitions)


def check_keys(scope: QueueScope) -> dict[Check, dg.AssetCheckKey]:
    return {
        check: dg.AssetCheckKey(scope.key(table.asset), check.name)
        for table in DAY_TABLES
        for check in checks_of(table.spec)
    }


def as_asset_check(key: dg.AssetCheckKey, result: CheckResult, passed_as: str | None = None) -> dg.AssetCheckResult:
    shown = enumerate(result.problems[:_SHOWN_PROBLEMS], 1)
    return dg.AssetCheckResult(
        passed=not result.problems,
        asset_key=key.asset_key,
        check_name=key.name,
        severity=dg.AssetCheckSeverity.WARN if result.warning_only else dg.AssetCheckSeverity.ERROR,
        description=count(len(result.problems), "finding") if result.problems else passed_as,
        metadata={f"finding {n}": dg.MetadataValue.text(problem) for n, problem in shown},
    )


def check_results(
    scope: QueueScope, audit: Iterable[CheckResult], selected: Collection[dg.AssetCheckKey]
) -> list[dg.AssetCheckResult]:
    keys = check_keys(scope)
    return [as_asset_check(keys[result.check], result) for result in audit if keys[result.check] in selected]


def check_day_job(scope: QueueScope) -> dg.JobDefinition:
    """Defines `check_day`. It is an op job, since an asset job that selects only checks has no partitions."""

    @dg.op(name=scope.named("check_stored_day"), out={})
    @scope.binds_queue
    def check_stored_day(context: dg.OpExecutionContext, queue: QueueResource) -> Iterator[dg.AssetCheckEvaluation]:
        with guarded(context):
            keys = check_keys(scope).values()
            audit = _audit_stored_day(context, scope, queue, parse_day(context.partition_key), keys)
            for result in check_results(scope, audit, keys):
                yield check_for_partition(context.instance, result, context.partition_key)
            raise_on_error(audit)

    @dg.job(name=scope.named("check_day"), partitions_def=scope.days)
    def check_day() -> None:
        """Runs a day's checks again on what is stored. It writes nothing."""
        check_stored_day()

    return check_day


def check_selected(
    context: dg.OpExecutionContext, scope: QueueScope, queue: QueueResource
) -> Iterator[dg.AssetCheckResult | dg.AssetCheckEvaluation]:
    """Serves a run that selects only checks. The UI's "Execute all" names no day: it checks every day, and sums up."""
    selected = context.selected_asset_check_keys
    if context.has_partition_key:
        audit = _audit_stored_day(context, scope, queue, parse_day(context.partition_key), selected)
        yield from check_results(scope, audit, selected)
        return
    sums: dict[Check, CheckResult] = {}
    for day in reversed(Store(queue.store).days()):
        audit = _audit_stored_day(context, scope, queue, day, selected)
        for shown in check_results(scope, audit, selected):
            yield check_for_partition(context.instance, shown, str(day))
        for result in audit:
            so_far = sums.get(result.check, CheckResult(result.check))
            problems = so_far.problems + [f"{day}: {problem}" for problem in result.problems[:1]]
            sums[result.check] = CheckResult(result.check, problems, not (so_far.is_error or result.is_error))
    yield from check_results(scope, sums.values(), selected)


def _audit_stored_day(
    context: dg.OpExecutionContext,
    scope: QueueScope,
    queue: QueueResource,
    day: date,
    selected: Collection[dg.AssetCheckKey],
) -> list[CheckResult]:
    folder = Store(queue.store).day_folder(day)
    if not folder.names():
        context.log.warning(f"Skipped {day}: it has no stored tables to check.")
        return []
    return verify_folder(folder, queue.settings, [check for check, key in check_keys(scope).items() if key in selected])
