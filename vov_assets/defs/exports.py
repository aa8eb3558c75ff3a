"""Jobs that export a range of the store's days for OpenDC, with the range as run configuration."""

import dagster as dg
from pydantic import Field

from vov_assets.answers.exports.anonymize import Pseudonyms
from vov_assets.answers.exports.convert import Written, convert
from vov_assets.answers.exports.workload import export_workload
from vov_assets.defs.guard import guarded
from vov_assets.defs.resources import QueueResource
from vov_assets.defs.scope import QueueScope
from vov_assets.farm.history.queues import configured_queues
from vov_assets.farm.history.sources import Queue
from vov_assets.store.days import Store
from vov_assets.store.folder import Folder
from vov_assets.utils.days import DayRange, parse_day
from vov_assets.utils.errors import DataError, SettingsError


class ExportConfig(dg.Config):
    first_day: str = Field(description="Such as '2026-03-15', in quotes")
    last_day: str = Field(description="Inclusive")
    anonymize: bool = Field(default=False, description="With the key in VOV_ANONYMIZE_KEY or VOV_ANONYMIZE_KEY_FILE")


class RunFolderConfig(ExportConfig):
    relative: bool = Field(default=False, description="Count time from the first submission")


class WorkloadConfig(ExportConfig):
    scale: list[float] = Field(default=[], description="Farm sizes such as [0.8, 1.0, 1.2]; needs a host list")


def export_jobs(scope: QueueScope) -> list[dg.JobDefinition]:
    @dg.op(name=scope.named("write_run"))
    @scope.binds_queue
    def write_run(context: dg.OpExecutionContext, config: RunFolderConfig, queue: QueueResource) -> None:
        with guarded(context):
            days = configured_days(config.first_day, config.last_day)
            out = _export_folder(queue, "run-relative" if config.relative else "run", config.anonymize, days)
            pseudonyms = Pseudonyms.from_key() if config.anonymize else None
            written = convert(
                _stored_days(queue), out, queue.settings, days, relative=config.relative, pseudonyms=pseudonyms
            )
        _show(context, written, out)

    @dg.op(name=scope.named("write_workload"))
    @scope.binds_queue
    def write_workload(context: dg.OpExecutionContext, config: WorkloadConfig, queue: QueueResource) -> None:
        with guarded(context):
            days = configured_days(config.first_day, config.last_day)
            out = _export_folder(queue, "workload", config.anonymize, days)
            pseudonyms = Pseudonyms.from_key() if config.anonymize else None
            written = export_workload(
                _stored_days(queue), out, queue.settings, days, scales=config.scale, pseudonyms=pseudonyms
            )
        _show(context, written, out)

    @dg.job(name=scope.named("export_run"))
    def run_job() -> None:
        """Writes one OpenDC run folder for a range of days, with reruns joined, under the store's exports/."""
        write_run()

    @dg.job(name=scope.named("export_workload"))
    def workload_job() -> None:
        """Writes a workload, topology and experiment that replay a range of days, under the store's exports/."""
        write_workload()

    return [run_job, workload_job]


def configured_days(first_day: str, last_day: str) -> DayRange:
    """Reads the range of a run configuration. An end that is left empty is open."""
    try:
        return DayRange(*(parse_day(day) if day else None for day in (first_day, last_day)))
    except ValueError as error:
        raise SettingsError(f"first_day or last_day: {error}") from None


def _stored_days(queue: QueueResource) -> Queue:
    (stored,) = configured_queues(queue.settings, stored_only=True)
    if not stored.sources:
        raise DataError("the store has no days yet")
    stored.name = queue.name
    return stored


def _export_folder(queue: QueueResource, kind: str, anonymized: bool, days: DayRange) -> Folder:
    name = f"{kind}-anonymized" if anonymized else kind
    return Store(queue.store).folder / f"exports/{name}-{days.first or 'first'}_{days.last or 'last'}"


def _show(context: dg.OpExecutionContext, written: Written, out: Folder) -> None:
    for warning in written.warnings:
        context.log.warning(warning)
    context.log.info(written.summary)
    warnings = {f"warning {n}": text for n, text in enumerate(written.warnings, 1)}
    context.add_output_metadata({"path": dg.MetadataValue.path(str(out)), **warnings})
