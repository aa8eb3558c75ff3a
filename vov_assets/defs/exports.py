"""Jobs that export a range of the store's days for OpenDC, with the range as run configuration."""

from pathlib import Path

import dagster as dg
from pydantic import Field

from vov_assets.answers.questions import Convert, OfHistory, Workload
from vov_assets.api import Site
from vov_assets.config.settings import QueuePlaces
from vov_assets.defs.guard import guarded
from vov_assets.defs.resources import QueueResource
from vov_assets.defs.scope import QueueScope
from vov_assets.store.days import Store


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
        _export(context, queue, Convert, config, "run-relative" if config.relative else "run")

    @dg.op(name=scope.named("write_workload"))
    @scope.binds_queue
    def write_workload(context: dg.OpExecutionContext, config: WorkloadConfig, queue: QueueResource) -> None:
        _export(context, queue, Workload, config, "workload")

    @dg.job(name=scope.named("export_run"))
    def run_job() -> None:
        """Writes one OpenDC run folder for a range of days, with reruns joined, under the store's exports/."""
        write_run()

    @dg.job(name=scope.named("export_workload"))
    def workload_job() -> None:
        """Writes a workload, topology and experiment that replay a range of days, under the store's exports/."""
        write_workload()

    return [run_job, workload_job]


def _export(
    context: dg.OpExecutionContext,
    queue: QueueResource,
    kind: type[Convert | Workload],
    config: ExportConfig,
    name: str,
) -> None:
    with guarded(context):
        days = OfHistory(**config.model_dump(include={"first_day", "last_day"})).days
        name += f"{'-anonymized' if config.anonymize else ''}-{days.first or 'first'}_{days.last or 'last'}"
        out = Store(queue.store).folder / f"exports/{name}"
        # The host list knows the queue by its name.
        places = {queue.name: QueuePlaces(jobs_dir=Path(queue.jobs_dir), store=queue.store)}
        site = Site(queue.settings.model_copy(update={"queues": places}), stored_only=True)
        answer = site.ask(kind(**config.model_dump(), out=str(out)))
    for warning in answer.warnings:
        context.log.warning(warning)
    context.log.info(answer.text())
    warnings = {f"warning {n}": text for n, text in enumerate(answer.warnings, 1)}
    context.add_output_metadata({"path": dg.MetadataValue.path(str(out)), **warnings})
