"""Jobs that export a range of the store's days for OpenDC, with the range as run configuration."""

from collections.abc import Callable
from functools import partial

import dagster as dg
from pydantic import Field

from vov_assets.defs.guard import guarded
from vov_assets.defs.scope import QueueScope
from vov_assets.defs.wording import in_ui_words
from vov_assets.exports.anonymize import Pseudonyms
from vov_assets.exports.convert import Written, convert
from vov_assets.exports.workload import export_workload
from vov_assets.history.sources import stored_queue
from vov_assets.store.days import Store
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


def export_jobs(queue: QueueScope) -> list[dg.JobDefinition]:
    @dg.op(name=queue.named("write_run"), required_resource_keys={queue.resource_key})
    def write_run(context: dg.OpExecutionContext, config: RunFolderConfig) -> None:
        name = "run-relative" if config.relative else "run"
        _export(context, queue, config, name, partial(convert, relative=config.relative))

    @dg.op(name=queue.named("write_workload"), required_resource_keys={queue.resource_key})
    def write_workload(context: dg.OpExecutionContext, config: WorkloadConfig) -> None:
        _export(context, queue, config, "workload", partial(export_workload, scales=config.scale))

    @dg.job(name=queue.named("export_run"))
    def run_job() -> None:
        """One OpenDC run folder for a range of days, with reruns joined across them, under the store's exports/."""
        write_run()

    @dg.job(name=queue.named("export_workload"))
    def workload_job() -> None:
        """A workload, topology and experiment that replay a range of days, under the store's exports/."""
        write_workload()

    return [run_job, workload_job]


def _export(
    context: dg.OpExecutionContext, queue: QueueScope, config: ExportConfig, name: str, write: Callable[..., Written]
) -> None:
    with guarded(context, queue) as resource:
        try:
            days = DayRange(parse_day(config.first_day), parse_day(config.last_day))
        except ValueError as error:
            raise SettingsError(f"first_day or last_day: {error}") from None
        store = Store(resource.store)
        if not (stored := stored_queue(store)).sources:
            raise DataError("the store has no days yet")
        stored.name = resource.name
        out = store.folder / f"exports/{name}{'-anonymized' * config.anonymize}-{days.first}_{days.last}"
        pseudonyms = Pseudonyms.from_key() if config.anonymize else None
        written = write(stored, out, resource.settings, days, pseudonyms=pseudonyms)
    for warning in written.warnings:
        context.log.warning(in_ui_words(warning))
    context.log.info(written.summary)
    warnings = {f"warning {n}": in_ui_words(text) for n, text in enumerate(written.warnings, 1)}
    context.add_output_metadata({"path": dg.MetadataValue.path(str(out)), **warnings})
