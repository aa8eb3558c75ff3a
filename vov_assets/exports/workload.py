"""Writes a folder from which OpenDC replays a range of days."""

import json
from collections.abc import Sequence

from vov_assets.accelerator.reader import Progress
from vov_assets.config.settings import Settings
from vov_assets.exports.anonymize import Pseudonyms
from vov_assets.exports.convert import Written, not_anonymized
from vov_assets.history.loading import load_history
from vov_assets.history.sources import Queue, refuse
from vov_assets.inventory.hardware import Hardware
from vov_assets.inventory.lists import load_inventory
from vov_assets.opendc.workload import WORKLOAD_COLUMNS, build_workload
from vov_assets.store.folder import Folder
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import stage_export
from vov_assets.utils.arrays import to_numpy
from vov_assets.utils.days import ALL_DAYS, DayRange
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import count


def export_workload(
    queue: Queue,
    out: Folder,
    settings: Settings,
    days: DayRange = ALL_DAYS,
    *,
    scales: Sequence[float] = (),
    pseudonyms: Pseudonyms | None = None,
    on_bytes: Progress = lambda _: None,
) -> Written:
    """The experiment has a topology for each of `scales`, or else the farm as it is."""
    inventory = load_inventory(settings)
    if scales and not inventory.hosts:
        raise SettingsError("--scale needs a host list (the setting host_list), since peaks understate a farm")
    if not all(0 < scale <= 1000 for scale in scales):
        raise SettingsError("--scale takes factors above 0 and up to 1000, such as 0.8,1,1.2")
    refuse(queue.faults(days))
    history = load_history([queue], days, WORKLOAD_COLUMNS, settings, on_bytes)
    since, until = history.bounds
    start, end, started = (to_numpy(history.runs[name]) for name in ("start", "end", "started"))
    ran = (start < end) & (start < until) & (end > since)
    instant = (start == end) & (end < until)
    left_out = f"{(instant & ~started).sum():,} that never started and {(instant & started).sum():,} of no length"
    if not ran.any():
        raise DataError(f"no job ran from {history.first} to {history.last}; there are {left_out}")
    runs = history.runs.filter(ran)
    if pseudonyms:
        runs, inventory = pseudonyms.table(runs), pseudonyms.inventory(inventory)
    hardware = Hardware.in_force(inventory, settings, DayRange(history.first, history.last), None)
    workload = build_workload(runs, hardware)

    names = {scale: "topology.json" if scale == 1 else f"topology-{scale:g}.json" for scale in (*scales, 1)}
    topologies = {name: workload.topology.scaled(scale) for scale, name in names.items()}
    simulated = [names[scale] for scale in dict.fromkeys(scales or [1])]
    experiment = {
        "name": "replay",
        "topologies": [{"pathToFile": name} for name in simulated],
        "workloads": [{"pathToFile": "workload", "type": "ComputeWorkload"}],
    }
    footer = Provenance(
        content=digest([history.first, history.last, len(runs)]),
        settings=settings.table_settings | {"host_list": hardware.fingerprint()},
    )
    with stage_export(out) as staging:
        for spec, table in workload.tables.items():
            staging.write(spec, [table], footer)
        for name, content in (
            {n: t.as_json() for n, t in topologies.items()} | {"experiment.json": experiment}
        ).items():
            staging.write_text(name, json.dumps(content, indent=2) + "\n")
        staging.publish()
    tasks = count(len(next(iter(workload.tables.values()))), "task")
    sizes = [f"{n}: {count(topologies[n].hosts, 'host')}, {count(topologies[n].cores, 'core')}" for n in simulated]
    summary = f"Wrote {tasks} for {count(len(runs), 'attempt')} to {out}, leaving out {left_out}"
    warnings = history.warnings + history.notes + workload.warnings + (not_anonymized(staging) if pseudonyms else [])
    return Written("\n".join([summary, *sizes]), warnings)
