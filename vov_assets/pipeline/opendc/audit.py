"""Checks task.parquet as a stream. It shares no logic with the code that writes the rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.store.tables.checks import Check, CheckResult
from vov_assets.store.tables.opendc import COMPLETED, FAILED, PAUSED, PROVISIONING, RUNNING, STATES, TERMINATED
from vov_assets.utils.arrays import Array, differs_from_previous, encode, pack, stable_order, to_numpy, unpack

ROW_ORDER = Check(
    "row_order", "Timestamps ascend, each task's states follow legally, ties are in order, and no sample is missing."
)
NULLS = Check(
    "null_semantics", "Only host_id, schedule_time and finish_time are null, exactly when due; idle tasks use nothing."
)
COUNTERS = Check("counters", "A task's cumulative counters never decrease.")
IDS = Check("ids_in_meta", "Every task_id and host_id is found once in meta/, and every task there has rows.")
RECONCILIATION = Check("reconciliation", "The events' attempts and CPU time add up to those of the jobs.")

JOB_COLUMNS = ("start_time", "cpu_seconds")

_NULLABLE = ("host_id", "schedule_time", "finish_time")
_SHOWN_ROWS = 5
_UNKNOWN, _NONE = len(STATES), len(STATES) + 1
_STATE_NAMES = (*STATES, "an unknown state")
_FOLLOWERS = {
    _NONE: (PROVISIONING,),
    PROVISIONING: (RUNNING, TERMINATED),
    RUNNING: (RUNNING, PAUSED, FAILED, COMPLETED, TERMINATED),
    PAUSED: (PROVISIONING, TERMINATED),
    FAILED: (PROVISIONING, TERMINATED),
}
_LEGAL = np.array([[state in _FOLLOWERS.get(before, ()) for state in range(8)] for before in range(8)]).ravel()


def whole_instants(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Recuts batches so that none splits a timestamp."""
    held: list[pa.Table] = []
    for batch in batches:
        timestamps = to_numpy(batch["timestamp"], null=0)
        if cut := int(np.flatnonzero(differs_from_previous(timestamps)).max(initial=0)):
            yield pa.concat_tables([*held, batch[:cut]])
            held = []
        held.append(batch[cut:])
    if held:
        yield pa.concat_tables(held)


@dataclass
class _ByTask:
    """A batch regrouped by task, each task led by its last row from earlier batches."""

    columns: dict[str, Array]
    new: Array
    follows: Array
    """Whether the row above is of the same task."""

    def previous(self, name: str) -> Array:
        return np.roll(self.columns[name], 1)


class Audit:
    """Feed `add` the batches in order, none splitting a timestamp; then ask for the `findings`."""

    def __init__(self, interval: int | None) -> None:
        """Samples go unchecked if their `interval` is unknown."""
        self._interval_ms = None if interval is None else interval * 1000
        self._rows = 0
        self._last_timestamp = np.iinfo(np.int64).min
        self._open: dict[str, Array] = {}  # The last row of each task that has not ended.
        self._pending: list[pa.Table] = []
        self._task_beginnings: list[dict[str, Array]] = []
        self._host_sightings: list[dict[str, Array]] = []
        self._offenders: dict[Check, list[tuple[int, str]]] = {ROW_ORDER: [], NULLS: [], COUNTERS: [], IDS: []}
        self._offences: Counter[Check] = Counter()
        self._attempts = self._starts = self._cpu_ms = 0

    def add(self, batch: pa.Table) -> pa.Table:
        self._pending.append(batch)
        # Each check goes through all open tasks again, so it waits until the new rows outnumber them.
        if sum(map(len, self._pending)) > 2 * len(self._open.get("row", ())):
            self._check_pending()
        return batch

    def _check_pending(self) -> None:
        batches, self._pending = self._pending, []
        if not any(map(len, batches)):
            return
        batch = pa.concat_tables(batches)
        codes, states = encode(batch["task_state"])
        state = np.array([STATES.index(s) if s in STATES else _UNKNOWN for s in states], np.int8).take(codes)
        rows: dict[str, Array] = {
            "row": np.arange(self._rows, self._rows + len(batch)),
            "state": state,
            **{name: to_numpy(batch[name], null=0) for name in ("timestamp", "task_id", "host_id")},
        }
        self._check_rows(batch, rows)
        rows |= {f"no {name}": to_numpy(batch[name].is_null()) for name in _NULLABLE}
        counters = [name for name in batch.column_names if _is_counter(name)]
        tasks = self._by_task(rows | {name: to_numpy(batch[name], null=0) for name in counters})
        self._check_states(tasks)
        self._check_ties(tasks, rows)
        self._check_nulls(tasks)
        for name in counters:
            if name in tasks.columns:
                floor = tasks.previous(name) * tasks.follows
                self._flag(COUNTERS, tasks.columns, tasks.new & (tasks.columns[name] < floor), f"{name} decreases")
        self._remember(tasks)
        self._rows += len(batch)
        self._attempts += int(np.count_nonzero(state == PROVISIONING))

    def findings(self, task_ids: Array, host_ids: Array) -> list[CheckResult]:
        """Concludes the audit after its last batch, given the ids in meta/."""
        self._check_pending()
        if self._open:
            self._flag(ROW_ORDER, self._open, np.ones(len(self._open["row"]), bool), "the task never ends")
        tasks, hosts = _concatenate(self._task_beginnings), _concatenate(self._host_sightings)
        again = np.zeros(len(tasks["row"]), bool)
        by_id = stable_order(tasks["task_id"])
        again[by_id] = ~differs_from_previous(tasks["task_id"][by_id])
        self._flag(ROW_ORDER, tasks, again, "the task has already ended")

        of_meta = []
        for kind, seen, known in (("task", tasks, task_ids), ("host", hosts, host_ids)):
            name, file, known = f"{kind}_id", f"meta/{kind}.parquet", np.sort(known)
            self._flag(IDS, seen, ~_found(seen[name], known), f"its {name} is not in {file}")
            of_meta += [
                f"{file}: {name} {n} is there twice" for n in known[~differs_from_previous(known)][:_SHOWN_ROWS]
            ]
        unused = task_ids[~_found(task_ids, tasks["task_id"][by_id])]
        of_meta += [f"meta/task.parquet: task {n} has no rows" for n in unused[:_SHOWN_ROWS]]
        return [
            CheckResult(check, self._problems(check) + (of_meta if check == IDS else [])) for check in self._offenders
        ]

    def reconcile(self, jobs: pa.Table) -> CheckResult:
        started = jobs["start_time"].is_valid()
        cpu_seconds = to_numpy(pc.filter(jobs["cpu_seconds"], started), null=0)
        totals = (
            ("attempts", self._attempts, len(jobs)),
            ("attempts that started", self._starts, len(cpu_seconds)),
            ("ms of CPU time", self._cpu_ms, _exact_sum(np.rint(cpu_seconds * 1000).astype(np.int64))),
        )
        return CheckResult(
            RECONCILIATION,
            [f"task.parquet has {a:,} {what}, but jobs.parquet has {b:,}" for what, a, b in totals if a != b],
        )

    def _check_rows(self, batch: pa.Table, rows: dict[str, Array]) -> None:
        """Checks what needs no knowledge of a task's past."""
        timestamp = rows["timestamp"]
        before = np.concatenate(([self._last_timestamp], timestamp[:-1]))
        self._flag(ROW_ORDER, rows, timestamp < before, "the timestamp is earlier than the row above")
        self._last_timestamp = timestamp[-1]
        for name in batch.column_names:
            if batch[name].null_count and name not in _NULLABLE:
                self._flag(NULLS, rows, to_numpy(batch[name].is_null()), f"{name} is null")
            if name.endswith(("_usage", "_demand")):
                mhz = to_numpy(batch[name], null=0)
                self._flag(NULLS, rows, (mhz != 0) & (rows["state"] != RUNNING), f"{name} is not 0")
                self._flag(NULLS, rows, ~(mhz >= 0), f"{name} is negative or not a number")

    def _by_task(self, rows: dict[str, Array]) -> _ByTask:
        carried = len(self._open.get("row", ()))
        joined = {
            name: np.concatenate((self._open.get(name, np.zeros(carried, values.dtype)), values))
            for name, values in rows.items()
            # Most counters are 0 throughout, and cannot decrease.
            if name in self._open or name == "cpu_time_active" or not _is_counter(name) or values.any()
        }
        order = stable_order(joined["task_id"])
        columns = {name: values.take(order) for name, values in joined.items()}
        return _ByTask(columns, order >= carried, ~differs_from_previous(columns["task_id"]))

    def _check_states(self, tasks: _ByTask) -> None:
        rows, state, timestamp = tasks.columns, tasks.columns["state"], tasks.columns["timestamp"]
        before, then = np.where(tasks.follows, tasks.previous("state"), np.int8(_NONE)), tasks.previous("timestamp")
        illegal = tasks.new & ~_LEGAL.take(before * 8 + state)
        for code in np.unique(before[illegal]):
            why = "a task must begin PROVISIONING" if code == _NONE else f"this cannot follow {_STATE_NAMES[code]}"
            self._flag(ROW_ORDER, rows, illegal & (before == code), why)
        closing = (state == TERMINATED) & ((before == FAILED) | (before == PAUSED))
        self._flag(ROW_ORDER, rows, closing & (timestamp != then), "it must share the timestamp of the task's last row")

        sample = (before == RUNNING) & (state == RUNNING)
        if self._interval_ms:
            due = (then // self._interval_ms + 1) * self._interval_ms
            self._flag(ROW_ORDER, rows, (before == RUNNING) & (timestamp > due), "a sample is missing before this row")
            self._flag(ROW_ORDER, rows, sample & (timestamp < due), "no sample is due at this time")
            at_end = np.roll(tasks.follows & (timestamp == then), -1)
            self._flag(ROW_ORDER, rows, sample & at_end, "a sample must lie before the attempt's end")
        elif self._interval_ms == 0:
            self._flag(ROW_ORDER, rows, sample, "a sample, though the interval is 0")
        self._starts += int(np.count_nonzero((before == PROVISIONING) & (state == RUNNING)))

    def _check_ties(self, tasks: _ByTask, rows: dict[str, Array]) -> None:
        """Checks the order at one timestamp: rows that free cores, the rest, those that hold cores; each by id."""
        running = tasks.columns["state"] == RUNNING
        same_instant = tasks.follows & (tasks.columns["timestamp"] == tasks.previous("timestamp"))
        frees = tasks.follows & np.roll(running, 1) & ~running & ~same_instant
        holds = running & ~np.roll(same_instant, -1)
        phase = np.empty(len(rows["row"]), np.int8)
        phase[tasks.columns["row"][tasks.new] - self._rows] = (1 + holds.view(np.int8) - frees.view(np.int8))[tasks.new]
        rank = pack(phase, rows["task_id"].astype(np.uint32))
        misplaced = ~differs_from_previous(rows["timestamp"]) & (rank < np.roll(rank, 1))
        self._flag(ROW_ORDER, rows, misplaced, "it belongs before the row above, which has the same timestamp")

    def _check_nulls(self, tasks: _ByTask) -> None:
        state = tasks.columns["state"]
        finishing = (state == COMPLETED) | (state == FAILED) | (state == TERMINATED)
        for name, sets in zip(_NULLABLE, (state == RUNNING, state == RUNNING, finishing), strict=True):
            null = tasks.columns[f"no {name}"]
            due = ~sets & (~tasks.follows | np.roll(null, 1))
            self._flag(NULLS, tasks.columns, tasks.new & null & ~due, f"{name} is null")
            self._flag(NULLS, tasks.columns, tasks.new & ~null & due, f"{name} should be null")

    def _remember(self, tasks: _ByTask) -> None:
        rows, state = tasks.columns, tasks.columns["state"]
        final = (state == COMPLETED) | (state == TERMINATED)
        self._cpu_ms += _exact_sum(rows["cpu_time_active"][np.flatnonzero(final)])
        self._open = _select(rows, np.flatnonzero(~np.roll(tasks.follows, -1) & ~final), rows)
        self._task_beginnings.append(_select(rows, np.flatnonzero(~tasks.follows & tasks.new), _NAMING))
        placed = ~rows["no host_id"]
        moves = np.flatnonzero(placed & (differs_from_previous(rows["host_id"]) | differs_from_previous(placed)))
        moves = moves[stable_order(rows["host_id"][moves])]
        self._host_sightings.append(_select(rows, moves[differs_from_previous(rows["host_id"][moves])], _NAMING))

    def _flag(self, check: Check, rows: dict[str, Array], offending: Array, why: str) -> None:
        if not offending.any():
            return
        found = np.flatnonzero(offending)
        self._offences[check] += len(found)
        offenders = self._offenders[check]
        for i in found[np.argsort(rows["row"][found])[:_SHOWN_ROWS]]:
            what = f"task {rows['task_id'][i]}, {_STATE_NAMES[rows['state'][i]]} at {rows['timestamp'][i]}"
            offenders.append((int(rows["row"][i]), f"task.parquet row {rows['row'][i] + 1} ({what}): {why}"))
        offenders[:] = sorted(offenders)[:_SHOWN_ROWS]

    def _problems(self, check: Check) -> list[str]:
        shown = [text for _, text in self._offenders[check]]
        more = self._offences[check] - len(shown)
        return shown + ([f"and {more:,} more"] if more else [])


_NAMING = ("row", "task_id", "host_id", "state", "timestamp")


def _is_counter(name: str) -> bool:
    return name.startswith(("cpu_time_", "gpu_time_", "num_")) or name.endswith("_delay")


def _select(rows: dict[str, Array], positions: Array, names: Iterable[str]) -> dict[str, Array]:
    return {name: rows[name].take(positions) for name in names}


def _concatenate(parts: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([part.pop(name) for part in parts] or [np.zeros(0, np.int64)]) for name in _NAMING}


def _found(values: Array, among_sorted: Array) -> Array:
    if not len(among_sorted):
        return np.zeros(len(values), bool)
    found: Array = among_sorted.take(np.searchsorted(among_sorted, values), mode="clip") == values
    return found


def _exact_sum(values: Array) -> int:
    """Sums in two halves, so that it cannot overflow.

    >>> _exact_sum(np.array([2**62, 2**62, 5])) == 2**63 + 5
    True
    """
    values = values.astype(np.int64, copy=False)
    high, low = unpack(values)
    return int(high.sum()) * 2**32 + int(low.sum())
