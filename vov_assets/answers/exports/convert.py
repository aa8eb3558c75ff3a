"""Writes one run folder for any number of sources, in which attempts join across days."""

from dataclasses import replace
from datetime import date

from vov_assets.answers.answer import Answer
from vov_assets.answers.exports.anonymize import Pseudonyms
from vov_assets.answers.inputs import Inputs
from vov_assets.answers.questions import Convert
from vov_assets.config.settings import Settings
from vov_assets.farm.history.freshness import up_to_date
from vov_assets.farm.history.queues import BUILT_WITH_HOSTS, with_stored_settings
from vov_assets.farm.history.reader import SourceReader, check_whole
from vov_assets.farm.history.sources import Queue, Source, TableSource, refuse
from vov_assets.pipeline.daily.build import stage_jobs, stage_run
from vov_assets.pipeline.daily.verify import verify_jobs
from vov_assets.sources.accelerator.reader import Progress
from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.farm import Inventory
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import Staging, stage_export
from vov_assets.store.tables.checks import CheckResult, raise_on_error
from vov_assets.store.tables.jobs import JOBS, REJECTS
from vov_assets.store.tables.opendc import EVENTS, TASK_META
from vov_assets.utils.days import DayRange, each_day
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import count, printable, some


def chosen_sources(queue: Queue, days: DayRange) -> list[Source]:
    sources = [source for source in queue.sources if source.day is None or source.day in days]
    if not sources:
        raise SettingsError(f"there is no jobs file or stored day from {days}")
    return sources


def not_anonymized(staging: Staging) -> list[str]:
    """Warns if the folder that is to be shared has tables from before."""
    left = sorted(path for path in staging.target.versions() if path.endswith(".parquet") and path not in staging.paths)
    return [f"{staging.target} also holds older tables, which may have real names: {some(left)}"] if left else []


def exported_farm(queue: Queue, settings: Settings) -> tuple[Settings, Inventory]:
    """Returns the settings under which to export a queue, and the inventory with only the hosts that serve it."""
    inventory = load_inventory(settings)
    name = queue.listed_as(inventory.queues)
    hosts = tuple(replace(host, queues=frozenset()) for host in inventory.hosts if host.serves(name))
    notes = [f"The host list has no host for the queue {printable(name)}."] if inventory.hosts and not hosts else []
    if not inventory.hosts and any(facts.get("host_list") for facts in queue.stored_settings().values()):
        notes.append(BUILT_WITH_HOSTS)
    settings = with_stored_settings(settings, [queue], ["timezone", "status_map", "core_mhz", "gpu_mhz"])
    return settings, Inventory(hosts, notes=(*inventory.notes, *map(Doubt, notes)))


def publish_run(
    staging: Staging,
    settings: Settings,
    inventory: Inventory,
    relative: bool = False,
    strict: bool = False,
    on_rows: Progress = lambda _: None,
) -> tuple[str, list[str]]:
    """Makes a run folder of the staged jobs. Nothing is published unless every check passes.

    Returns a summary and the warnings.
    """
    findings: list[CheckResult] = verify_jobs(staging.folder, settings, strict)
    raise_on_error(findings)
    findings += stage_run(
        staging, staging.folder, settings, inventory, None, relative, with_samples=True, progress=on_rows
    )
    raise_on_error(findings)
    counts = []
    for spec, noun in ((JOBS, "job"), (REJECTS, "rejected line"), (TASK_META, "task"), (EVENTS, "task row")):
        with open_table(staging.folder, spec.path) as file:
            counts.append(count(file.rows, noun))
    staging.publish()
    problems = [problem for finding in findings for problem in finding.problems]
    return f"Wrote {', '.join(counts)} to {staging.target}", problems


def convert(inputs: Inputs, question: Convert) -> Answer:
    pseudonyms, days = Pseudonyms.asked_for(question), question.days
    queue, out = inputs.only_queue(), inputs.output_folder(question.out)
    settings, inventory = exported_farm(queue, inputs.settings)
    refuse(queue.faults(days))
    queue = up_to_date(queue, days, settings, until=days.last or date.max)
    sources = chosen_sources(queue, days)
    for source in sources:
        if isinstance(source, TableSource):
            check_whole(source)
    warnings = [*queue.warnings, *inventory.doubts, *_missing_days(sources, days, queue.behind)]
    with (
        inputs.progress("Reading", "B", queue.file_bytes(days)) as on_bytes,
        inputs.progress("Writing", " rows", None) as on_rows,
        stage_export(out) as staging,
    ):
        reader = SourceReader(settings, on_bytes)
        chunks = reader.chunks(*sources)
        if pseudonyms:
            pseudonyms = pseudonyms.for_farm(inventory)
            chunks = map(pseudonyms.chunk, chunks)
            settings, inventory = pseudonyms.settings(settings), pseudonyms.inventory(inventory)

        def provenance() -> Provenance:
            return Provenance.of([pseudonyms.file_read(read) for read in reader.reads] if pseudonyms else reader.reads)

        stage_jobs(staging, chunks, provenance)
        summary, problems = publish_run(staging, settings, inventory, question.relative, question.strict, on_rows)
    warnings += reader.corrections.messages("a stored day")
    if pseudonyms:
        # Warnings quote the files, so an anonymized footer has none; the user still gets them.
        warnings += [warning for read in reader.reads for warning in read.warnings] + not_anonymized(staging)
    return Answer(text=lambda: summary, warnings=warnings + problems)


def _missing_days(sources: list[Source], days: DayRange, behind: list[date]) -> list[str]:
    present = {source.day for source in sources if source.day}
    if len(present) < len(sources):
        return []  # A file of another name may hold any days.
    wanted = each_day(days.first or min(present), days.last or max(present))
    missing = sorted(set(wanted).difference(present, behind))
    return [f"there is no jobs file or stored day for {some(missing, 30)}"] if missing else []
