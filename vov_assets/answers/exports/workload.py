"""Writes a folder from which OpenDC replays a range of days."""

import json
import re
from collections.abc import Sequence

import pyarrow as pa

from vov_assets.answers import questions
from vov_assets.answers.answer import Answer
from vov_assets.answers.exports.anonymize import Pseudonyms
from vov_assets.answers.exports.convert import exported_farm, not_anonymized
from vov_assets.answers.inputs import Inputs
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.freshness import up_to_date
from vov_assets.farm.history.history import History, open_history
from vov_assets.farm.history.sources import refuse
from vov_assets.pipeline.opendc.workload import ATTEMPT_COLUMNS, JOB_COLUMNS, Workload, build_workload
from vov_assets.sources.lists.hardware import Hardware
from vov_assets.sources.lists.scaling import check_factors
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import stage_export
from vov_assets.utils.days import DayRange
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import count


def workload(inputs: Inputs, question: questions.Workload) -> Answer:
    """Writes the workload, with a topology for each scale or else of the farm as it is."""
    pseudonyms, days, scales = Pseudonyms.asked_for(question), question.days, question.scale
    queue, out = inputs.only_queue(), inputs.output_folder(question.out)
    settings, inventory = exported_farm(queue, inputs.settings)
    if scales and not inventory.hosts:
        raise SettingsError("scale needs a host list (the setting host_list), since peaks understate a farm")
    check_factors(scales)
    refuse(queue.faults(days))
    with inputs.progress("Reading", "B", queue.file_bytes(DayRange(days.first))) as on_bytes:
        history = open_history([up_to_date(queue, days, settings)], days, JOB_COLUMNS, settings, inventory, on_bytes)
    scan = Scan(history)
    scan.run([ran := _Ran(history), remarks := Remarks(scan)])
    attempts, left_out = (
        pa.concat_tables(ran.parts),
        f"{ran.never_started:,} that never started and {ran.instant:,} of no length",
    )
    if not len(attempts):
        raise DataError(f"no job ran from {history.days}; there are {left_out}")
    warnings = remarks.warnings() + remarks.notes()
    if inventory.host_sizes(history.days) != inventory.host_sizes(last_day := DayRange(history.last, history.last)):
        warnings.append(f"the hosts change within these days, and the topology is that of {history.last}")
    if pseudonyms:
        pseudonyms = pseudonyms.for_farm(inventory)
        attempts, settings, inventory = (
            pseudonyms.table(attempts),
            pseudonyms.settings(settings),
            pseudonyms.inventory(inventory),
        )
    hardware = Hardware.in_force(inventory, settings, last_day, None)
    simulated = list(dict.fromkeys(scales or [1]))
    built = build_workload(attempts, hardware, simulated)

    stated = settings.table_settings | {"host_list": hardware.fingerprint()}
    footer = Provenance(content=digest([history.first, history.last, len(attempts)]), settings=stated)
    documents = {_topology_file(scale): topology.as_json() for scale, topology in built.topologies.items()}
    with stage_export(out) as staging:
        for spec, table in built.tables.items():
            staging.write(spec, [table], footer)
        for name, content in (documents | {"experiment.json": _experiment(simulated, hardware.has_gpus)}).items():
            staging.write_text(name, json.dumps(content, indent=2) + "\n")
        staging.publish()
    for name in out.names():
        if re.fullmatch(r"topology-[\d.e-]+\.json", name) and name not in documents:
            out.remove(name)
    tasks = count(len(next(iter(built.tables.values()))), "task")
    summary = f"Wrote {tasks} for {count(len(attempts), 'attempt')} to {out}, leaving out {left_out}"
    warnings += built.warnings + (not_anonymized(staging) if pseudonyms else [])
    lines = [summary, *(_reached(built, scale) for scale in simulated)]
    return Answer(text=lambda: "\n".join(lines), warnings=warnings)


class _Ran:
    """Collects the attempts that ran in the range, and counts those that took no time."""

    def __init__(self, history: History) -> None:
        self._since, self._until = history.since, history.until
        self.parts: list[pa.Table] = []
        self.never_started = self.instant = 0

    def add(self, view: View) -> None:
        window = view.window
        start, end, started = window["start"], window["end"], window["started"]
        ran = window.arriving & (start < end) & (start < self._until) & (end > self._since)
        self.parts.append(window.attempts.select([*ATTEMPT_COLUMNS, *JOB_COLUMNS]).filter(ran))
        self.never_started += int((view.ending & ~started).sum())
        self.instant += int((view.ending & started & (start == end)).sum())


def _topology_file(scale: float) -> str:
    return "topology.json" if scale == 1 else f"topology-{scale:g}.json"


def _experiment(scales: Sequence[float], has_gpus: bool) -> dict[str, object]:
    # OpenDC's default policy takes no notice of GPUs, and by default it writes a row for each task every five minutes.
    gpu_policy = {"allocationPolicies": [{"type": "prefab", "policyName": "ProvisionedCpuGpuCores"}]}
    return {
        "name": "replay",
        "topologies": [{"pathToFile": _topology_file(scale)} for scale in scales],
        "workloads": [{"pathToFile": "workload", "type": "ComputeWorkload"}],
        **(gpu_policy if has_gpus else {}),
        "exportModels": [{"exportInterval": 86_400, "filesToExport": ["task"]}],
    }


def _reached(workload: Workload, scale: float) -> str:
    topology = workload.topologies[scale]
    sizes = f"{count(topology.hosts, 'host')}, {count(topology.cores, 'core')}"
    return f"{_topology_file(scale)}: {sizes}, {topology.cores / workload.topologies[1].cores:.2f} times the farm's"
