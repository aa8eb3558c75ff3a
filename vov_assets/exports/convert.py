"""Writes one run folder for any number of sources, in which attempts join across days."""

from dataclasses import dataclass

from vov_assets.accelerator.reader import Progress
from vov_assets.config.settings import Settings
from vov_assets.daily.build import stage_jobs, stage_run
from vov_assets.daily.verify import verify_jobs
from vov_assets.exports.anonymize import Pseudonyms
from vov_assets.history.source_reader import SourceReader
from vov_assets.history.sources import Queue, Source, refuse
from vov_assets.inventory.lists import load_inventory
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import Staging, stage_export
from vov_assets.tables.checks import Finding, raise_on_error
from vov_assets.tables.jobs import JOBS, REJECTS
from vov_assets.tables.opendc import EVENTS, TASK_META
from vov_assets.utils.days import ALL_DAYS, DayRange
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import count, some


@dataclass(frozen=True)
class Written:
    summary: str
    warnings: list[str]


def chosen_sources(queue: Queue, days: DayRange) -> list[Source]:
    sources = [source for source in queue.sources if source.day is None or source.day in days]
    if not sources:
        raise SettingsError(f"there is no jobs file or stored day from {days}")
    return sources


def not_anonymized(staging: Staging) -> list[str]:
    """A warning if the folder that is to be shared has tables from before."""
    left = sorted(path for path in staging.target.versions() if path.endswith(".parquet") and path not in staging.paths)
    return [f"{staging.target} also holds older tables, which may have real names: {some(left)}"] if left else []


def convert(
    queue: Queue,
    out: Folder,
    settings: Settings,
    days: DayRange = ALL_DAYS,
    *,
    relative: bool = False,
    strict: bool = False,
    pseudonyms: Pseudonyms | None = None,
    on_bytes: Progress = lambda _: None,
    on_rows: Progress = lambda _: None,
) -> Written:
    """Nothing is published unless every check passes."""
    refuse(queue.faults(days))
    reader = SourceReader(settings, on_bytes)
    chunks = reader.chunks(chosen_sources(queue, days))
    inventory = load_inventory(settings)
    if pseudonyms:
        chunks, inventory = map(pseudonyms.chunk, chunks), pseudonyms.inventory(inventory)

    def provenance() -> Provenance:
        return Provenance.of([pseudonyms.file_read(read) for read in reader.reads] if pseudonyms else reader.reads)

    with stage_export(out) as staging:
        stage_jobs(staging, chunks, provenance)
        findings: list[Finding] = verify_jobs(staging.folder, settings, strict)
        raise_on_error(findings)
        findings += stage_run(
            staging, staging.folder, settings, inventory, None, relative, with_service=True, progress=on_rows
        )
        raise_on_error(findings)
        counts = []
        for spec, noun in ((JOBS, "job"), (REJECTS, "rejected line"), (TASK_META, "task"), (EVENTS, "task row")):
            with open_table(staging.folder, spec.path) as file:
                counts.append(count(file.rows, noun))
        staging.publish()
    # Warnings quote the files, so an anonymized footer has none; the user still gets them.
    withheld = [warning for read in reader.reads for warning in read.warnings] if pseudonyms else []
    problems = [problem for finding in findings for problem in finding.problems]
    return Written(
        f"Wrote {', '.join(counts)} to {out}", withheld + problems + (not_anonymized(staging) if pseudonyms else [])
    )
