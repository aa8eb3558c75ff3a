"""Lists single attempts, each with why it waited. Only the rows of the answer and the open waits are kept."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.analysis.causes import CAUSES, WholeWaits
from vov_assets.analysis.scan import Scan, View
from vov_assets.history.window import Window
from vov_assets.utils.arrays import Array, ratio, to_numpy, with_columns
from vov_assets.utils.text import printable

CAUSE_SECONDS = tuple(f"wait_{cause}_s" for cause in CAUSES)
_COPIED = {"name": "job_name", "user": "user_name", "project": "project", "class": "job_class", "tool": "tool"}
SOURCE_COLUMNS = (*_COPIED.values(), "exit_code", "license_counts", "exec_host", "dp_hosts")
_AMOUNTS = ("cores", "gpus", "requested_ram_mb", "max_ram_mb", "cpu_seconds")
SORT_COLUMNS = ("wait_s", *CAUSE_SECONDS, "run_s", "core_hours", *_AMOUNTS, "cpu_efficiency", "job_id")
SORT_TIMES = {"queued": "wait_from", "start": "start", "end": "end"}


class AttemptList:
    """The attempts that ran or ended in the range and match, the largest under `sort` first."""

    def __init__(self, scan: Scan, ids: Sequence[int], name: str | None, sort: str, top: int | None) -> None:
        """A `name` may have the wildcards `*` and `?`."""
        self._scan, self._ids, self._name, self._top = scan, ids, name, top
        self._sort = SORT_TIMES.get(sort, sort)
        self._waits = WholeWaits()
        self._parts: list[pa.Table] = []
        self.count = 0
        self.ids: set[int] = set()
        """Those of the given ones that were found."""

    def add(self, view: View) -> None:
        window, history = view.window, self._scan.history
        wanted = view.selected & (window["end"] >= history.since) & (window["start"] < history.until)
        if self._ids:
            wanted &= np.isin(window["job_id"], self._ids)
        if self._name is not None:
            pattern = self._name.translate(str.maketrans({"*": "%", "?": "_", "%": r"\%", "_": r"\_", "\\": r"\\"}))
            wanted &= to_numpy(pc.match_like(window.attempts["job_name"], pattern, ignore_case=True), null=False)
        rows = np.flatnonzero(wanted)
        causes = self._waits.settle(window, view.occupancy, rows) if self._scan.can_judge else {}
        rows = rows[window.arriving[rows]]
        self.count += len(rows)
        self.ids.update(window["job_id"][rows].tolist() if self._ids else ())
        self._parts.append(self._largest(self._table(window, rows, causes)))
        if self._top:
            self._parts = [self._largest(pa.concat_tables(self._parts).combine_chunks())]

    def frame(self) -> pd.DataFrame:
        table = self._largest(pa.concat_tables(self._parts).combine_chunks())
        history, jobs = self._scan.history, table.to_pydict()

        def times(name: str) -> list[str]:
            return [datetime.fromtimestamp(time, history.zone).isoformat() for time in jobs[name]]

        def of_started(values: Sequence[object]) -> list[object]:
            return [value if started else None for value, started in zip(values, jobs["started"], strict=True)]

        hosts = [
            " ".join(dict.fromkeys(slots or [])) or host
            for host, slots in zip(jobs["exec_host"], jobs["dp_hosts"], strict=True)
        ]
        columns = {
            "job_id": jobs["job_id"],
            "queue": [printable(history.queues[code].name) for code in jobs["queue"]],
            **{name: jobs[column] for name, column in _COPIED.items()},
            **{name: jobs[name] for name in ("status", "exit_code")},
            "host": of_started(hosts),
            "queued": times("wait_from"),
            "start": of_started(times("start")),
            "end": times("end"),
            **{name: jobs[name] for name in ("wait_s", *CAUSE_SECONDS)},
            "run_s": of_started(jobs["run_s"]),
            **{name: jobs[name] for name in (*_AMOUNTS, "core_hours", "cpu_efficiency")},
            "licenses": [
                " ".join(f"{name}#{n}" for name, n in held) if held else None for held in jobs["license_counts"]
            ],
        }
        return pd.DataFrame(columns, dtype=object)

    def _table(self, window: Window, rows: Array, causes: dict[str, Array]) -> pa.Table:
        seconds = (window["end"] - window["start"])[rows]
        core_seconds = seconds * window["cores"][rows] * window["held_share"][rows]
        return with_columns(
            window.attempts.take(rows),
            wait_s=(window["start"] - window["wait_from"])[rows],
            **{n: causes.get(c, pa.nulls(len(rows), pa.int64())) for n, c in zip(CAUSE_SECONDS, CAUSES, strict=True)},
            run_s=seconds,
            core_hours=core_seconds / 3600,
            cpu_efficiency=pa.array(ratio(window["cpu_seconds"][rows], core_seconds), from_pandas=True),
        )

    def _largest(self, table: pa.Table) -> pa.Table:
        order = [(self._sort, "descending"), ("end", "ascending"), ("serial", "ascending")]
        if self._top and len(table) > self._top:
            table = table.take(pc.select_k_unstable(table, self._top, order))
        return table.sort_by(order)
