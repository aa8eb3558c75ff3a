"""Our checks as Dagster's asset checks, with a result for each day, and the ways to run them again on the store."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from datetime import date

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.verify import JOBS_CHECKS, REJECTS_CHECKS, RUN_CHECKS, verify_jobs, verify_run
from vov_assets.defs.guard import guarded, op_tags
from vov_assets.store.days import Store
from vov_assets.tables.checks import Check, Finding, raise_on_error
from vov_assets.tables.jobs import JOBS
from vov_assets.utils.days import parse_day
from vov_assets.utils.errors import DataError
from vov_assets.utils.text import count

_CHECKS = {"jobs": JOBS_CHECKS, "rejected_lines": REJECTS_CHECKS, "task_events": RUN_CHECKS}
_KEYS = {check: dg.AssetCheckKey(dg.AssetKey(name), check.name) for name in _CHECKS for check in _CHECKS[name]}
_SHOWN_PROBLEMS = 20


def check_specs(asset: str, days: dg.DailyPartitionsDefinition) -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)  # Results per day are a preview feature.
        return [
            dg.AssetCheckSpec(check.name, asset=asset, description=check.description, partitions_def=days)
            for check in _CHECKS.get(asset, ())
        ]


def check_results(findings: Iterable[Finding], selected: Collection[dg.AssetCheckKey]) -> Iterator[dg.AssetCheckResult]:
    for finding in findings:
        if (key := _KEYS[finding.check]) in selected:
            shown = enumerate(finding.problems[:_SHOWN_PROBLEMS], 1)
            yield dg.AssetCheckResult(
                passed=not finding.problems,
                asset_key=key.asset_key,
                check_name=key.name,
                severity=dg.AssetCheckSeverity.WARN if finding.warning_only else dg.AssetCheckSeverity.ERROR,
                description=count(len(finding.problems), "finding") if finding.problems else None,
                metadata={f"finding {n}": dg.MetadataValue.text(problem) for n, problem in shown},
            )


def check_day_job(settings: Settings, days: dg.DailyPartitionsDefinition) -> dg.JobDefinition:
    """An op job, since an asset job that selects only checks has no partitions."""

    @dg.op(out={}, tags=op_tags(settings))
    def check_stored_day(context: dg.OpExecutionContext) -> Iterator[dg.AssetCheckEvaluation]:
        with guarded(context):
            day = parse_day(context.partition_key)
            findings = _check(context, day, _KEYS.values(), settings)
            yield from _evaluations(day, findings, _KEYS.values())
            raise_on_error(findings)

    @dg.job(partitions_def=days)
    def check_day() -> None:
        """Runs a day's checks again on what is stored. It writes nothing."""
        check_stored_day()

    return check_day


def check_selected(
    context: dg.OpExecutionContext, settings: Settings
) -> Iterator[dg.AssetCheckResult | dg.AssetCheckEvaluation]:
    """For a run that selects only checks. The UI's "Execute all" names no day: that checks every day, and sums up."""
    selected = context.selected_asset_check_keys
    if context.has_partition_key:
        yield from check_results(_check(context, parse_day(context.partition_key), selected, settings), selected)
        return
    sums: dict[Check, Finding] = {}
    for day in reversed(Store(store_location(settings)).days()):
        findings = _check(context, day, selected, settings)
        yield from _evaluations(day, findings, selected)
        for finding in findings:
            so_far = sums.get(finding.check, Finding(finding.check))
            problems = so_far.problems + [f"{day}: {problem}" for problem in finding.problems[:1]]
            sums[finding.check] = Finding(finding.check, problems, not (so_far.is_error or finding.is_error))
    yield from check_results(sums.values(), selected)


def _evaluations(
    day: date, findings: Iterable[Finding], selected: Collection[dg.AssetCheckKey]
) -> Iterator[dg.AssetCheckEvaluation]:
    """Results for a day that need not be the run's."""
    for result in check_results(findings, selected):
        yield dg.AssetCheckEvaluation(**result._asdict(), partition=str(day))


def _check(
    context: dg.OpExecutionContext, day: date, selected: Collection[dg.AssetCheckKey], settings: Settings
) -> list[Finding]:
    folder = Store(store_location(settings)).day_folder(day)
    if JOBS.path not in folder.names():
        context.log.warning(f"Skipped {day}: it has no stored jobs to check.")
        return []
    findings = []
    groups: list[tuple[Check, ...]] = [JOBS_CHECKS + REJECTS_CHECKS, RUN_CHECKS]
    for checks, verify in zip(groups, (verify_jobs, verify_run), strict=True):
        try:
            findings += verify(folder, settings) if any(_KEYS[check] in selected for check in checks) else []
        except DataError as error:
            findings += [Finding(check, [str(error)]) for check in checks]
    return findings
