"""Runs the checks on a folder of tables, staged or stored."""

from collections.abc import Container, Iterable, Mapping

import numpy as np
import pyarrow as pa

from vov_assets.config.settings import Settings
from vov_assets.pipeline.attempts.rules import unmapped_statuses
from vov_assets.pipeline.opendc import audit as on_events
from vov_assets.pipeline.opendc.audit import Audit, whole_instants
from vov_assets.pipeline.opendc.host_audit import HOSTS_AGREE, audit_hosts
from vov_assets.sources.accelerator import checks as on_jobs
from vov_assets.store.days import day_of_folder, is_store
from vov_assets.store.folder import Folder
from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import TableFile, open_table
from vov_assets.store.provenance import Provenance
from vov_assets.store.stored_day import find_conflict
from vov_assets.store.tables.checks import Check, CheckResult
from vov_assets.store.tables.jobs import JOBS, REJECTS
from vov_assets.store.tables.opendc import (
    ABOVE_HOSTS,
    EVENTS,
    EVENTS_WITH_GPUS,
    HOST_META,
    HOSTS,
    META,
    SERVICE,
    TASK_META,
    as_written,
)
from vov_assets.store.tables.registry import DAY_TABLES
from vov_assets.store.tables.spec import TableSpec
from vov_assets.utils.arrays import Array, count_texts, to_numpy
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.threads import read_ahead

SCHEMA = Check("schema", "task.parquet and meta/ have their declared columns, types and nullability.")
ONE_READ = Check("one_read", "task.parquet and meta/ come from the stored jobs, under one set of settings.")
STATUSES = Check("statuses_known", "Every STATUS is in the status map; the others end as TERMINATED.")

JOBS_CHECKS = (on_jobs.SCHEMA, on_jobs.LINES, on_jobs.CLEAN)
REJECTS_CHECKS = (on_jobs.REJECTED_SHARE,)
_ROW_CHECKS = (on_events.ROW_ORDER, on_events.NULLS, on_events.COUNTERS, on_events.IDS, on_events.RECONCILIATION)
RUN_CHECKS = (*_ROW_CHECKS, SCHEMA, ONE_READ, STATUSES)
MAY_WARN = (on_jobs.CLEAN, on_jobs.REJECTED_SHARE, STATUSES)


def checks_of(spec: TableSpec) -> tuple[Check, ...]:
    """Returns a table's own checks or, if it has none, the one that `verify_table` runs."""
    own = {JOBS.path: JOBS_CHECKS, REJECTS.path: REJECTS_CHECKS, EVENTS.path: RUN_CHECKS, **{m.path: () for m in META}}
    return own.get(spec.path, (_table_check(spec),))


def _table_check(spec: TableSpec) -> Check:
    return Check("schema", f"{spec.path} has its declared columns, types and nullability, and is of the stored jobs.")


def run_folders(location: str) -> list[Folder]:
    """Returns the run folder at this place, or the days of the store there."""
    folder = open_folder(location)
    names = folder.names()
    if is_store(names):
        return [folder / name for name in names if day_of_folder(name)]
    if EVENTS.path not in names and JOBS.path not in names:
        raise SettingsError(f"{location} is neither a run folder, with a {EVENTS.path}, nor a store")
    return [folder]


def verify_folder(folder: Folder, settings: Settings, only: Container[Check] | None = None) -> list[CheckResult]:
    """Checks every table of a stored day or a run folder. A run folder that was shared may lack the jobs."""
    present = folder.versions()
    is_day = bool(day_of_folder(folder.location.rpartition("/")[2]))
    findings = []
    groups = [(JOBS_CHECKS + REJECTS_CHECKS, verify_jobs, [JOBS, REJECTS])] if is_day or JOBS.path in present else []
    # The audit reads task.parquet through, and the schema check names a table of meta/ that is missing.
    beside_events = [spec for spec in (*META, *ABOVE_HOSTS, SERVICE, HOSTS) if spec.path in present]
    for checks, verify, tables in (*groups, (RUN_CHECKS, verify_run, beside_events)):
        if only is not None and not any(check in only for check in checks):
            continue
        try:
            read_through(folder, tables)
            findings += verify(folder, settings)
        except DataError as error:
            findings += [CheckResult(check, [str(error)]) for check in checks]
    if HOSTS.path in present and not is_day:
        findings.append(verify_hosts(folder, findings))
    expected = [table.spec for table in DAY_TABLES if table.spec.path in present or (is_day and table.always_there)]
    others = [spec for spec in expected if _table_check(spec) in checks_of(spec)]
    return findings + [verify_table(folder, spec, footers(folder, [JOBS])) for spec in others]


def read_through(folder: Folder, specs: Iterable[TableSpec]) -> None:
    """Verifies the checksum of every page. Raises DataError for a table that is missing or damaged."""
    for spec in specs:
        with open_table(folder, spec.path) as file:
            file.read_through()


def verify_table(folder: Folder, spec: TableSpec, beside: Mapping[str, Provenance]) -> CheckResult:
    """Checks a table against its declaration and the tables `beside` it. One from other code is merely due."""
    try:
        read_through(folder, [spec])
        with open_table(folder, spec.path) as file:
            footer = file.own_provenance()
            is_this_table = not set(spec.schema.names).isdisjoint(file.schema.names)
            is_due = is_this_table and footer.code_version != spec.code_version
            problems = [] if is_due else spec.differences(file.schema)
    except DataError as error:
        return CheckResult(_table_check(spec), [str(error)])
    conflict = find_conflict({**beside, spec.path: footer})
    return CheckResult(_table_check(spec), [conflict] if conflict else problems)


def verify_jobs(folder: Folder, settings: Settings, strict: bool = False) -> list[CheckResult]:
    with open_table(folder, JOBS.path) as jobs, open_table(folder, REJECTS.path) as rejects:
        differences = JOBS.differences(jobs.schema) + REJECTS.differences(rejects.schema)
        if differences:
            others = (*JOBS_CHECKS[1:], *REJECTS_CHECKS)
            return [CheckResult(on_jobs.SCHEMA, differences), *_not_run(others, "the schema is wrong")]
        reads, reading = jobs.own_provenance().files, jobs.own_provenance().reading
        tally = on_jobs.RejectTally.of(rejects.batches(encoded=False))
        lines = on_jobs.check_lines(reads, jobs.read(["file"])["file"], tally)
        conflict = find_conflict({JOBS.path: jobs.own_provenance(), REJECTS.path: rejects.own_provenance()})
    oddities = [warning for read in reads for warning in read.warnings]
    if reading and reading.final and reads and not any(read.data_lines for read in reads):
        oddities.append(f"{reads[0].name} has no jobs, though its day is over: was the farm idle, or the file emptied?")
    return [
        CheckResult(on_jobs.SCHEMA),
        CheckResult(on_jobs.LINES, [conflict]) if conflict else lines,
        CheckResult(on_jobs.CLEAN, oddities, warning_only=True),
        on_jobs.check_rejected_share(reads, tally, settings.limits.max_rejected_percent, strict),
    ]


def verify_run(folder: Folder, settings: Settings) -> list[CheckResult]:
    """Audits a stored task.parquet, as far as the other tables that are there allow."""
    built_under = next((f.settings for f in footers(folder, (EVENTS, *META)).values() if f.settings), None)
    stated = settings.interval if "interval" in settings.model_fields_set else None
    audit = Audit(built_under["interval"] if built_under else stated)
    with open_table(folder, EVENTS.path) as events:
        try:
            for batch in read_ahead(whole_instants(map(_as_declared, events.batches()))):
                audit.add(batch)
        except _UnusableError:
            return [_check_schemas(folder), *_not_run((*_ROW_CHECKS, ONE_READ, STATUSES), "the schema is wrong")]
    if JOBS.path not in folder.names():
        return conclude_audit(audit, folder, None)
    with open_table(folder, JOBS.path) as jobs:
        if differences := JOBS.differences(jobs.schema):
            return [
                *conclude_audit(audit, folder, None),
                *_not_run((on_events.RECONCILIATION, STATUSES), differences[0]),
            ]
        statuses = count_texts(jobs.read(["status"])["status"])
        unmapped = unmapped_statuses(statuses, built_under["status_map"] if built_under else settings.status_map)
        return [*conclude_audit(audit, folder, jobs), CheckResult(STATUSES, unmapped, warning_only=True)]


def conclude_audit(audit: Audit, folder: Folder, jobs: TableFile | None) -> list[CheckResult]:
    """Returns the findings on a task.parquet whose rows `audit` has seen."""
    written = ({JOBS.path: jobs.provenance} if jobs and jobs.provenance else {}) | footers(folder, (EVENTS, *META))
    conflict = find_conflict(written)
    return [
        *audit.findings(_ids(folder, TASK_META), _ids(folder, HOST_META)),
        *([audit.reconcile(jobs.read(on_events.JOB_COLUMNS))] if jobs else []),
        _check_schemas(folder),
        CheckResult(ONE_READ, [conflict] if conflict else []),
    ]


def verify_hosts(folder: Folder, findings: Iterable[CheckResult]) -> CheckResult:
    """Audits host.parquet against the tasks, unless the `findings` so far show that those cannot be relied on."""
    if failed := [x.check for x in findings if x.is_error and x.check in (on_jobs.SCHEMA, *RUN_CHECKS)]:
        return _not_run([HOSTS_AGREE], f"{failed[0].name} failed")[0]
    return CheckResult(HOSTS_AGREE, _differences(folder, (HOSTS, SERVICE)) or audit_hosts(folder))


def footers(folder: Folder, specs: Iterable[TableSpec]) -> dict[str, Provenance]:
    """Returns the provenance of those tables that are there and have one."""
    found = {}
    for spec in specs:
        try:
            with open_table(folder, spec.path) as file:
                if file.provenance:
                    found[spec.path] = file.provenance
        except DataError:
            continue  # The schema check reports it.
    return found


def _check_schemas(folder: Folder) -> CheckResult:
    is_current = any(footer.code_version == HOST_META.code_version for footer in footers(folder, [HOST_META]).values())
    return CheckResult(SCHEMA, _differences(folder, (EVENTS, *META, *(ABOVE_HOSTS if is_current else ()))))


def _differences(folder: Folder, specs: Iterable[TableSpec]) -> list[str]:
    problems = []
    for spec in specs:
        try:
            with open_table(folder, spec.path) as file:
                problems += as_written(spec, file.schema.names).differences(file.schema)
        except DataError as error:
            problems.append(str(error))
    return problems


def _ids(folder: Folder, spec: TableSpec) -> Array:
    name = spec.columns[0].name
    try:
        with open_table(folder, spec.path) as file:
            return to_numpy(file.read([name])[name].drop_null().cast(pa.int32()))
    except (DataError, KeyError):
        return np.empty(0, np.int32)  # The schema check says why.


class _UnusableError(Exception):
    pass


def _as_declared(batch: pa.Table) -> pa.Table:
    """Casts to the declared types, so that the rows of a file that another tool saved can be checked."""
    declared = [
        field for field in EVENTS_WITH_GPUS.schema if field.name in batch.column_names or field in EVENTS.schema
    ]
    try:
        return pa.table({field.name: _cast(batch[field.name], field.type) for field in declared})
    except (KeyError, pa.ArrowException) as error:
        raise _UnusableError from error


def _cast(column: pa.ChunkedArray, type: pa.DataType) -> pa.ChunkedArray:
    return column if pa.types.is_dictionary(column.type) and type == pa.string() else column.cast(type)


def _not_run(checks: Iterable[Check], why: str) -> list[CheckResult]:
    return [CheckResult(check, [f"cannot be checked: {why}"]) for check in checks]
