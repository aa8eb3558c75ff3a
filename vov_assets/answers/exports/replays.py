"""Writes each replay as a run folder, through the same writer and checks as history's."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.answers.exports.convert import publish_run
from vov_assets.farm.history.history import History
from vov_assets.farm.replay.engine.types import NOT_YET
from vov_assets.farm.replay.machines import ANY_HOST
from vov_assets.farm.replay.replay import Replay
from vov_assets.pipeline.daily.build import stage_jobs
from vov_assets.sources.accelerator.reader import Chunk
from vov_assets.sources.lists.farm import Inventory
from vov_assets.store.folder import Folder
from vov_assets.store.provenance import FileRead, Provenance
from vov_assets.store.staging import stage_export
from vov_assets.store.tables.jobs import JOBS, REJECTS, TIME
from vov_assets.store.tables.opendc import EVENTS
from vov_assets.utils.arrays import Array, to_numpy
from vov_assets.utils.digest import digest
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some

CARRIED_COLUMNS = (
    *("job_class", "project", "fairshare_group", "user_name", "tool", "job_name", "scheduling_priority"),
    *("distributed", "exec_host", "status", "exit_code", "license_counts"),
)
"""Of the jobs table. Its other texts are left null."""

_QUEUE_STRIDE = 10**10  # Job IDs are unique only within a queue.
_FILE = "replay"


class ReplayWriter:
    KEPT = (*CARRIED_COLUMNS, "cpu_seconds", "max_ram_mb")

    def __init__(self, out: Folder, history: History) -> None:
        self._out, self._history = out, history
        self._written: list[str] = []

    def write(self, replay: Replay, attempts: Iterator[pa.Table]) -> None:
        history, scenario, lines = self._history, replay.scenario, [0]
        names = (f"{scenario.folder_name}-{n}" if n > 1 else scenario.folder_name for n in itertools.count(1))
        self._written.append(name := next(name for name in names if name not in self._written))

        def chunks() -> Iterator[Chunk]:
            for part in attempts:
                yield Chunk(_as_jobs(part, list(replay.dispatcher.hosts), lines[0]), REJECTS.schema.empty_table())
                lines[0] += len(part)

        def provenance() -> Provenance:
            return Provenance.of([FileRead(_FILE, digest([scenario.name, str(history.days)]), lines[0], False, [])])

        hosts = replay.dispatcher.farm_of(replay.demand.arrivals[-1]).hosts.values()
        status_map = {status: state for of_queue in history.status_maps for status, state in of_queue.items()}
        settings = history.settings.model_copy(update={"status_map": status_map})
        with stage_export(self._out / name) as staging:
            stage_jobs(staging, chunks(), provenance)
            publish_run(staging, settings, Inventory(tuple(hosts)))

    def notes(self) -> list[str]:
        folders = {path.partition("/")[0] for path in self._out.versions() if path.partition("/")[2] == EVENTS.path}
        older = some(map(printable, sorted_names(folders.difference(self._written))))
        return [f"{self._out} also holds run folders from before: {older}."] if older else []


def _as_jobs(attempts: pa.Table, host_names: list[str], lines_before: int) -> pa.Table:
    """One that could never run ends unstarted at the moment of its submission."""
    start, queued, ram_mb = (to_numpy(attempts[name]) for name in ("new_start", "queued", "ram_mb"))
    ran, seconds = start != NOT_YET, to_numpy(attempts["end"]) - to_numpy(attempts["start"])
    end = np.where(ran, start + seconds, np.where(to_numpy(attempts["started"]), queued, to_numpy(attempts["end"])))
    exec_host, dp_hosts = _hosts(attempts, host_names, ran)
    columns = {field.name: pa.nulls(len(attempts), field.type) for field in JOBS.schema}
    columns |= {
        name: attempts[name].cast(JOBS.schema.field(name).type) for name in (*ReplayWriter.KEPT, "cores", "gpus")
    }
    columns |= {
        "job_id": to_numpy(attempts["job_id"]) + to_numpy(attempts["queue"]).astype(np.int64) * _QUEUE_STRIDE,
        "submit_time": pa.array(queued * 1000, TIME),
        "start_time": pa.array(start * 1000, TIME, mask=~ran),
        "end_time": pa.array(end * 1000, TIME),
        "requested_ram_mb": pa.array(ram_mb, mask=ram_mb == 0),
        "exec_host": exec_host,
        "dp_hosts": dp_hosts,
        "file": pa.repeat(_FILE, len(attempts)),
        "line": np.arange(len(attempts)) + lines_before + 1,
    }
    return JOBS.table(**columns)


def _hosts(attempts: pa.Table, host_names: list[str], ran: Array) -> tuple[pa.Array, pa.Array]:
    """Where the host list does not describe a queue, its jobs keep the hosts that they had."""
    slots = attempts["slots"].combine_chunks()
    names = pa.array([None if name == ANY_HOST else name for name in host_names], pa.string())
    host, cores, counts = (
        names.take(slots.flatten().field("host")),
        slots.flatten().field("cores"),
        to_numpy(slots.value_lengths()),
    )
    main = host.take(pa.array(np.cumsum(counts) - counts, mask=counts == 0))
    exec_host = pc.if_else(ran, pc.coalesce(main, attempts["exec_host"].cast(pa.string())), None)
    row = np.repeat(np.arange(len(counts)), counts)
    per_slot = to_numpy(cores) * (counts[row] > 1)
    offsets = np.append(0, np.cumsum(np.bincount(row, per_slot, len(counts)))).astype(np.int32)
    entries = host.take(np.repeat(np.arange(len(host)), per_slot))
    return exec_host, pa.ListArray.from_arrays(offsets, entries, mask=pa.array(counts <= 1))
