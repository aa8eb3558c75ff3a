"""Stages the tables of a run folder, and audits them on the way."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np

from vov_assets.config.settings import Settings
from vov_assets.pipeline.attempts.placement import MEMORY_COLUMNS, PLACEMENT_COLUMNS, Placement
from vov_assets.pipeline.attempts.rules import ATTEMPT_COLUMNS, Attempts, link_attempts, unmapped_statuses
from vov_assets.pipeline.daily.inputs import days_of, hardware_inputs
from vov_assets.pipeline.daily.verify import STATUSES, conclude_audit, verify_hosts
from vov_assets.pipeline.opendc import meta
from vov_assets.pipeline.opendc.audit import Audit
from vov_assets.pipeline.opendc.events import LOAD_COLUMNS, Events
from vov_assets.pipeline.opendc.hosts import HostSamples, ListedSizes
from vov_assets.pipeline.opendc.timeline import count_rows
from vov_assets.sources.accelerator.files import day_of
from vov_assets.sources.accelerator.reader import Chunk, Progress, far_from_day
from vov_assets.sources.lists.farm import Inventory
from vov_assets.sources.lists.hardware import Hardware
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance, Span
from vov_assets.store.staging import Staging
from vov_assets.store.tables.checks import CheckResult
from vov_assets.store.tables.jobs import JOBS, REJECTS
from vov_assets.store.tables.opendc import SERVICE, SIMULATION_META, TASK_META, events_spec
from vov_assets.utils.arrays import Array, count_texts
from vov_assets.utils.days import day_bounds
from vov_assets.utils.errors import DataError
from vov_assets.utils.threads import read_ahead


def stage_jobs(staging: Staging, chunks: Iterable[Chunk], provenance: Callable[[], Provenance]) -> None:
    """Stages the jobs and the rejects. `provenance` is called once all chunks are read."""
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
    with_samples: bool = False,
    progress: Progress = lambda _: None,
) -> list[CheckResult]:
    """Stages task.parquet and meta/ from the jobs table in `source`, which is read a few columns at a time.

    `with_samples` adds the tables that describe the whole farm at each sample: service.parquet and host.parquet.
    """
    with open_table(source, JOBS.path) as file:
        names = [read.name for read in file.own_provenance().files]
        jobs = file.read(ATTEMPT_COLUMNS)
        unmapped = unmapped_statuses(count_texts(jobs["status"]), settings.status_map)
        attempts = link_attempts(jobs, settings.status_map)
        days = list(filter(None, map(day_of, names))) if all(map(day_of, names)) else []
        credible = _credible(attempts, days, settings)
        ran = _span(attempts, credible, days, settings)
        hardware = Hardware.in_force(inventory, settings, days_of(ran, settings), queue)
        footer = file.own_provenance().derived(settings.table_settings | hardware_inputs(hardware), ran)
        origin = int(attempts.queued.min()) if relative and len(attempts) else 0
        attempts = attempts.counted_from(origin) if origin else attempts
        samples = meta.sample_times(attempts, credible, settings.interval if with_samples else 0)
        _refuse_too_many_rows(count_rows(attempts, settings.interval), "task", settings, names)

        started = np.empty(len(attempts), bool)
        started[attempts.row] = attempts.started
        placement = Placement.from_jobs(file.read(PLACEMENT_COLUMNS), started, hardware.listed)
        _refuse_too_many_rows(len(samples) * max(len(placement.names), 1), "host", settings, names)
        jobs = file.read(LOAD_COLUMNS)

        def stage_meta() -> None:
            sizes = meta.host_sizes(attempts, file.read(("cores", "gpus", *MEMORY_COLUMNS)), placement, hardware)
            for spec, table in meta.host_meta(placement.names, sizes, hardware).items():
                staging.write(spec, [table], footer)
            staging.write(TASK_META, meta.task_meta(attempts, file.read(meta.META_COLUMNS)), footer)
            staging.write(SIMULATION_META, [SIMULATION_META.table(start_time=[origin * 1000])], footer)
            if with_samples:
                staging.write(SERVICE, meta.service(attempts, len(sizes), samples), footer)
                listed = ListedSizes(placement.names, inventory, days, settings.zone, origin)
                hosts = HostSamples(attempts, file.read(LOAD_COLUMNS), placement, sizes, hardware, listed)
                staging.write(hosts.spec, hosts.batches(samples), footer)

        audit = Audit(settings.interval)
        with ThreadPoolExecutor(1) as pool:
            meta_staged = pool.submit(stage_meta)  # From here on, only that thread reads the file.
            events = Events(attempts, jobs, placement, hardware, settings.interval)
            del jobs
            with staging.writer(events_spec(hardware.has_gpus)) as writer:
                for batch in read_ahead(map(audit.add, read_ahead(events))):
                    writer.write(batch)
                    progress(len(batch))
                writer.finish(footer)
            meta_staged.result()
        findings = [*conclude_audit(audit, staging.folder, file), CheckResult(STATUSES, unmapped, warning_only=True)]
    return [*findings, verify_hosts(staging.folder, findings)] if with_samples else findings


def _credible(attempts: Attempts, days: list[date], settings: Settings) -> Array:
    """Marks the attempts that end near their files' days. A wrong clock must not stretch their span over years."""
    if days:
        end, zone, first, last = attempts.end, settings.zone, min(days), max(days)
        near: Array = (day_bounds(first, zone)[0] <= end) & (end < day_bounds(last, zone)[1])
        near |= ~(far_from_day(end, first, zone) & far_from_day(end, last, zone))
        if near.any():
            return near
    return np.ones(len(attempts), bool)


def _span(attempts: Attempts, credible: Array, days: list[date], settings: Settings) -> Span | None:
    """Returns the first start and the last end. With no attempt, it returns the beginnings of the files' days."""
    if len(attempts):
        return int(attempts.start[credible].min()), int(attempts.end[credible].max())
    return (day_bounds(min(days), settings.zone)[0], day_bounds(max(days), settings.zone)[0]) if days else None


def _refuse_too_many_rows(rows: int, kind: str, settings: Settings, files: list[str]) -> None:
    if rows > settings.limits.max_task_rows:
        raise DataError(
            f"{files[0] if len(files) == 1 else 'these files'} would give {rows:,} {kind} rows, over the "
            f"{settings.limits.max_task_rows:,} of limits.max_task_rows; choose a longer interval than "
            f"{settings.interval} s, or 0 for no samples",
            setting="interval",
        )
