"""Lists single attempts, each with why it waited. Memory holds the open waits; the rows are sorted on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.blame import CAUSES, Blame, WholeWaits
from vov_assets.utils.arrays import Array, ratio, to_numpy, with_columns
from vov_assets.utils.sorting import SortedRows
from vov_assets.utils.text import printable

CAUSE_SECONDS = tuple(f"wait_{cause}_s" for cause in CAUSES)
_COPIED = {"name": "job_name", "user": "user_name", "project": "project", "class": "job_class", "tool": "tool"}
SOURCE_COLUMNS = (*_COPIED.values(), "exit_code", "license_counts", "exec_host", "dp_hosts")
_AMOUNTS = ("cores", "gpus", "requested_ram_mb", "max_ram_mb", "cpu_seconds")
SORT_COLUMNS = ("wait_s", *CAUSE_SECONDS, "run_s", "core_hours", *_AMOUNTS, "cpu_efficiency", "job_id")
SORT_TIMES = {"queued": "wait_from", "start": "start", "end": "end"}
_KEPT = ("job_id", "queue", "serial", "started", *SORT_TIMES.values(), "status", *SOURCE_COLUMNS, *_AMOUNTS)
_ROWS_PER_FRAME = 5000


@dataclass(frozen=True)
class JobChoice:
    """Chooses jobs by their ID or name, on top of a scan's filter."""

    ids: Sequence[int] = ()
    name: str | None = None
    """In any letter case, and with the wildcards `*` and `?`."""

    def attempts(self, view: View) -> Array:
        """Tells for each of the window's attempts whether it is chosen."""
        chosen: Array = view.selected.copy()
        if self.ids:
            chosen &= np.isin(view.window["job_id"], self.ids)
        if self.name is not None:
            pattern = self.name.translate(str.maketrans({"*": "%", "?": "_", "%": r"\%", "_": r"\_", "\\": r"\\"}))
            chosen &= to_numpy(pc.match_like(view.window.attempts["job_name"], pattern, ignore_case=True), null=False)
        return chosen


class AttemptList:
    """Lists the chosen attempts that ran or ended in the range, the largest under `sort` first."""

    def __init__(self, scan: Scan, choice: JobChoice, sort: str, top: int | None) -> None:
        self._scan, self._choice, self._top = scan, choice, top
        self._order = [(SORT_TIMES.get(sort, sort), "descending"), ("end", "ascending"), ("serial", "ascending")]
        self._waits = WholeWaits()
        self._rows = SortedRows(self._order)
        self.matching = 0
        """The attempts that were chosen, however few of them are listed."""
        self.ids: set[int] = set()
        """Those of the chosen IDs that were found."""

    def add(self, view: View) -> None:
        window, history = view.window, self._scan.history
        in_range = (window["end"] >= history.since) & (window["start"] < history.until)
        rows = np.flatnonzero(self._choice.attempts(view) & in_range)
        causes = self._causes(view, rows) if self._scan.can_judge else {}
        rows = rows[window.arriving[rows]]
        self.matching += len(rows)
        if self._choice.ids:
            self.ids.update(window["job_id"][rows].tolist())
        self._rows.add(_with_plain_texts(self._first(_measured(window, rows, causes))))

    def __len__(self) -> int:
        return min(self.matching, self._top or self.matching)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        """Yields the rows as frames; at least one, if only for its columns."""
        return map(self._frame, self._rows.tables(_ROWS_PER_FRAME, self._top))

    def _causes(self, view: View, rows: Array) -> dict[str, Array]:
        window = view.window
        begin, end = (np.clip(window[name][rows], window.opens, window.closes) for name in ("wait_from", "start"))
        return self._waits.settle(window, rows, Blame.of(view.stretches, rows, begin, end).seconds)

    def _first(self, table: pa.Table) -> pa.Table:
        """Drops the rows that cannot be among the first `top`."""
        if self._top and len(table) > self._top:
            return table.take(pc.select_k_unstable(table.combine_chunks(), self._top, self._order))
        return table

    def _frame(self, table: pa.Table) -> pd.DataFrame:
        history = self._scan.history

        def times(name: str) -> pa.Array:
            return _texts([datetime.fromtimestamp(time, history.zone).isoformat() for time in table[name].to_pylist()])

        def of_started(values: pa.Array) -> pa.Array:
            return pc.if_else(table["started"], values, None)

        columns = {
            "job_id": table["job_id"],
            "queue": _texts([printable(queue.name) for queue in history.queues]).take(table["queue"]),
            **{name: table[column] for name, column in _COPIED.items()},
            **{name: table[name] for name in ("status", "exit_code")},
            "host": of_started(table["host"]),
            "queued": times("wait_from"),
            "start": of_started(times("start")),
            "end": times("end"),
            **{name: table[name] for name in ("wait_s", *CAUSE_SECONDS)},
            "run_s": of_started(table["run_s"]),
            **{name: table[name] for name in (*_AMOUNTS, "core_hours", "cpu_efficiency")},
            "licenses": table["licenses"],
        }
        frame: pd.DataFrame = pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)
        return frame


def _texts(values: Sequence[str | None]) -> pa.Array:
    return pa.array(values, pa.string())


def _measured(window: Window, rows: Array, causes: dict[str, Array]) -> pa.Table:
    seconds = (window["end"] - window["start"])[rows]
    core_seconds = seconds * window["cores"][rows] * window["held_share"][rows]
    unknown = pa.nulls(len(rows), pa.int64())
    return with_columns(
        window.attempts.select(_KEPT).take(rows),
        wait_s=(window["start"] - window["wait_from"])[rows],
        **{f"wait_{cause}_s": causes.get(cause, unknown) for cause in CAUSES},
        run_s=seconds,
        core_hours=core_seconds / 3600,
        cpu_efficiency=pa.array(ratio(window["cpu_seconds"][rows], core_seconds), from_pandas=True),
    )


def _with_plain_texts(table: pa.Table) -> pa.Table:
    """Turns dictionaries and lists into texts, which a database can hold."""
    hosts = zip(table["exec_host"].to_pylist(), table["dp_hosts"].to_pylist(), strict=True)
    held = table["license_counts"].to_pylist()
    return with_columns(
        table.drop_columns(["exec_host", "dp_hosts", "license_counts"]),
        **{name: table[name].cast(pa.string()) for name in (*_COPIED.values(), "status")},
        host=_texts([" ".join(dict.fromkeys(slots or [])) or main for main, slots in hosts]),
        licenses=_texts([" ".join(f"{name}#{n}" for name, n in own or []) or None for own in held]),
    )
