"""Our checks as Dagster's asset checks, with a result for each day, and the ways to run them again on the store."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from typing import cast

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as TargetData,
)

from vov_assets.daily.verify import checks_of, verify_folder
from vov_assets.defs.guard import guarded
from vov_assets.defs.scope import QueueScope
from vov_assets.store.days import Store
from vov_assets.tables.checks import Check, Finding, raise_on_error
from vov_assets.tables.registry import DAY_TABLES, day_table
from vov_assets.utils.days import parse_day
from vov_assets.utils.text import count

_SHOWN_PROBLEMS = 20


def check_specs(queue: QueueScope, asset: str) -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)  # Results per day are a preview feature.
        return [
            dg.AssetCheckSpec(
                check.name, asset=queue.key(asset), description=check.description, partitions_def=queue.days
            )
            for check in checks_of(day_table(asset).spec)
        ]


def check_keys(queue: QueueScope) -> dict[Check, dg.AssetCheckKey]:
    return {
        check: dg.AssetCheckKey(queue.key(table.asset), check.name)
        for table in DAY_TABLES
        for check in checks_of(table.spec)
    }


def check_result(key: dg.AssetCheckKey, finding: Finding) -> dg.AssetCheckResult:
    shown = enumerate(finding.problems[:_SHOWN_PROBLEMS], 1)
    return dg.AssetCheckResult(
        passed=not finding.problems,
        asset_key=key.asset_key,
        check_name=key.name,
        severity=dg.AssetCheckSeverity.WARN if finding.warning_only else dg.AssetCheckSeverity.ERROR,
        description=count(len(finding.problems), "finding") if finding.problems else None,
        metadata={f"finding {n}": dg.MetadataValue.text(problem) for n, problem in shown},
    )


def check_results(
    queue: QueueScope, findings: Iterable[Finding], selected: Collection[dg.AssetCheckKey]
) -> list[dg.AssetCheckResult]:
    keys = check_keys(queue)
    return [check_result(keys[finding.check], finding) for finding in findings if keys[finding.check] in selected]


def for_day(
    instance: dg.DagsterInstance, day: date, results: Iterable[dg.AssetCheckResult]
) -> Iterator[dg.AssetCheckEvaluation]:
    """Assigns results to a day that need not be the run's. The UI shows only those that name its materialization."""
    for result in results:
        of_day = dg.AssetRecordsFilter(cast(dg.AssetKey, result.asset_key), [str(day)])
        latest = next(iter(instance.fetch_materializations(of_day, limit=1).records), None)
        target = latest and TargetData(storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp)
        yield dg.AssetCheckEvaluation(**result._asdict(), partition=str(day), target_materialization_data=target)


def check_day_job(queue: QueueScope) -> dg.JobDefinition:
    """This is an op job, since an asset job that selects only checks has no partitions."""

    @dg.op(name=queue.named("check_stored_day"), out={}, required_resource_keys={queue.resource_key})
    def check_stored_day(context: dg.OpExecutionContext) -> Iterator[dg.AssetCheckEvaluation]:
        with guarded(context, queue):
            day, keys = parse_day(context.partition_key), check_keys(queue).values()
            findings = _check(context, queue, day, keys)
            yield from for_day(context.instance, day, check_results(queue, findings, keys))
            raise_on_error(findings)

    @dg.job(name=queue.named("check_day"), partitions_def=queue.days)
    def check_day() -> None:
        """Runs a day's checks again on what is stored. It writes nothing."""
        check_stored_day()

    return check_day


def check_selected(
    context: dg.OpExecutionContext, queue: QueueScope
) -> Iterator[dg.AssetCheckResult | dg.AssetCheckEvaluation]:
    """Serves a run that selects only checks. The UI's "Execute all" names no day: it checks every day, and sums up."""
    selected = context.selected_asset_check_keys
    if context.has_partition_key:
        yield from check_results(queue, _check(context, queue, parse_day(context.partition_key), selected), selected)
        return
    sums: dict[Check, Finding] = {}
    for day in reversed(Store(queue.resource(context).store).days()):
        findings = _check(context, queue, day, selected)
        yield from for_day(context.instance, day, check_results(queue, findings, selected))
        for finding in findings:
            so_far = sums.get(finding.check, Finding(finding.check))
            problems = so_far.problems + [f"{day}: {problem}" for problem in finding.problems[:1]]
            sums[finding.check] = Finding(finding.check, problems, not (so_far.is_error or finding.is_error))
    yield from check_results(queue, sums.values(), selected)


def _check(
    context: dg.OpExecutionContext, queue: QueueScope, day: date, selected: Collection[dg.AssetCheckKey]
) -> list[Finding]:
    resource = queue.resource(context)
    folder = Store(resource.store).day_folder(day)
    if not folder.names():
        context.log.warning(f"Skipped {day}: it has no stored tables to check.")
        return []
    return verify_folder(folder, resource.settings, [c for c, key in check_keys(queue).items() if key in selected])
