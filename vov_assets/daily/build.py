"""Stages the tables of a run folder, and audits them on the way."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vov_assets.accelerator.files import day_of
from vov_assets.accelerator.reader import Chunk, Progress
from vov_assets.config.settings import Settings
from vov_assets.daily.inputs import days_of, hardware_inputs
from vov_assets.daily.verify import STATUSES, conclude_audit
from vov_assets.inventory.farm import Inventory
from vov_assets.inventory.hardware import Hardware
from vov_assets.model.attempts import ATTEMPT_COLUMNS, Attempts, link_attempts, unmapped_statuses
from vov_assets.model.placement import MEMORY_COLUMNS, PLACEMENT_COLUMNS, Placement
from vov_assets.opendc import meta
from vov_assets.opendc.audit import Audit
from vov_assets.opendc.events import LOAD_COLUMNS, Events
from vov_assets.opendc.timeline import count_rows
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance, Span
from vov_assets.store.staging import Staging
from vov_assets.tables.checks import Finding
from vov_assets.tables.jobs import JOBS, REJECTS
from vov_assets.tables.opendc import HOST_META, SERVICE, SIMULATION_META, TASK_META, events_spec
from vov_assets.utils.arrays import count_texts
from vov_assets.utils.days import day_bounds
from vov_assets.utils.errors import DataError
from vov_assets.utils.threads import read_ahead


def stage_jobs(staging: Staging, chunks: Iterable[Chunk], provenance: Callable[[], Provenance]) -> None:
    """`provenance` is called once all chunks are read."""
    with staging.writer(REJECTS) as rejects, staging.writer(JOBS) as jobs:
        for chunk in read_ahead(chunks):
            jobs.write(chunk.jobs)
            rejects.write(chunk.rejects)
        footer = provenance()
        jobs.finish(footer)
        rejects.finish(footer)


def stage_run(
    staging: Staging,
    source: Folder,
    settings: Settings,
    inventory: Inventory,
    queue: str | None,
    relative: bool = False,
    with_service: bool = False,
    progress: Progress = lambda _: None,
) -> list[Finding]:
    """Stages task.parquet and meta/ from the jobs table in `source`, which is read a few columns at a time."""
    with open_table(source, JOBS.path) as file:
        names = [read.name for read in file.own_provenance().files]
        jobs = file.read(ATTEMPT_COLUMNS)
        unmapped = unmapped_statuses(count_texts(jobs["status"]), settings.status_map)
        attempts = link_attempts(jobs, settings.status_map)
        ran = _span(attempts, names, settings)
        hardware = Hardware.in_force(inventory, settings, days_of(ran, settings), queue)
        footer = file.own_provenance().derived(settings.table_settings | hardware_inputs(hardware), ran)
        origin = int(attempts.queued.min()) if relative and len(attempts) else 0
        attempts = attempts.counted_from(origin) if origin else attempts
        _refuse_too_many_rows(attempts, settings, with_service, names)

        started = np.empty(len(attempts), bool)
        started[attempts.row] = attempts.started
        placement = Placement.from_jobs(file.read(PLACEMENT_COLUMNS), started, hardware.listed)
        jobs = file.read(LOAD_COLUMNS)
        events = Events(attempts, jobs, placement, hardware, settings.interval)
        del jobs

        def stage_meta() -> None:
            hosts = meta.host_meta(attempts, file.read(("cores", "gpus", *MEMORY_COLUMNS)), placement, hardware)
            staging.write(HOST_META, [hosts], footer)
            staging.write(TASK_META, meta.task_meta(attempts, file.read(meta.META_COLUMNS)), footer)
            staging.write(SIMULATION_META, [SIMULATION_META.table(start_time=[origin * 1000])], footer)
            if with_service:
                staging.write(SERVICE, meta.service(attempts, len(hosts), settings.interval), footer)

        audit = Audit(settings.interval)
        with ThreadPoolExecutor(1) as pool:
            meta_staged = pool.submit(stage_meta)
            with staging.writer(events_spec(hardware.has_gpus)) as writer:
                for batch in read_ahead(map(audit.add, read_ahead(events))):
                    writer.write(batch)
                    progress(len(batch))
                writer.finish(footer)
            meta_staged.result()
        return [*conclude_audit(audit, staging.folder, file), Finding(STATUSES, unmapped, warning_only=True)]


def _span(attempts: Attempts, files: list[str], settings: Settings) -> Span | None:
    """Returns the first start and the last end. With no attempt, it returns the beginnings of the files' days."""
    if len(attempts):
        return int(attempts.start.min()), int(attempts.end.max())
    midnights = [day_bounds(day, settings.zone)[0] for day in map(day_of, files) if day]
    return (min(midnights), max(midnights)) if midnights else None


def _refuse_too_many_rows(attempts: Attempts, settings: Settings, with_service: bool, files: list[str]) -> None:
    rows = count_rows(attempts, settings.interval)
    rows = max(rows, len(meta.service_samples(attempts, settings.interval)) if with_service else 0)
    if rows > settings.limits.max_task_rows:
        raise DataError(
            f"{files[0] if len(files) == 1 else 'these files'} would give {rows:,} task rows, over the "
            f"{settings.limits.max_task_rows:,} of limits.max_task_rows; choose a longer interval than "
            f"{settings.interval} s (--interval), or 0 for no samples"
        )
