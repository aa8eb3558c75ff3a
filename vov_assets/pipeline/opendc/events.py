"""The values in each row of task.parquet."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from vov_assets.pipeline.attempts.placement import Placement, host_ids
from vov_assets.pipeline.attempts.rules import Attempts
from vov_assets.pipeline.opendc.timeline import CLOSE, END, QUEUE, RUN, EventRows, windows
from vov_assets.sources.lists.hardware import Hardware
from vov_assets.store.tables.opendc import FAILED, PAUSED, PROVISIONING, RUNNING, STATES, TERMINATED, events_spec
from vov_assets.utils.arrays import Array, to_numpy

LOAD_COLUMNS = ("cores", "gpus", "cpu_seconds")
_NEVER = -1
_LATEST = ("host_id", "schedule_time", "finish_time")


def cpu_milliseconds(jobs: pa.Table) -> Array:
    """Returns each line's CPU time, or 0 where it is unknown."""
    milliseconds: Array = np.rint(to_numpy(jobs["cpu_seconds"], null=0) * 1000).astype(np.int64)
    return milliseconds


class Events:
    """Iterates over task.parquet in time-ordered batches. Memory follows the number of jobs, not of rows."""

    def __init__(
        self, attempts: Attempts, jobs: pa.Table, placement: Placement, hardware: Hardware, interval: int
    ) -> None:
        self._attempts = attempts
        self._interval = interval
        self._has_gpus = hardware.has_gpus
        self._cores, self._gpus = (to_numpy(jobs[name])[attempts.row] for name in ("cores", "gpus"))
        self._cpu_ms = np.where(to_numpy(jobs["cpu_seconds"].is_valid()), cpu_milliseconds(jobs), _NEVER)[attempts.row]
        self._host = placement.host[attempts.row]
        names = placement.names or [""]  # Attempts that never started point at host 0, whatever it is.
        self._host_id = host_ids(names)
        self._mhz, self._gpu_mhz = np.array([hardware.speeds(name) for name in names]).T

        self._reruns = np.flatnonzero(~attempts.first)
        self._rerun_number = np.cumsum(~attempts.first, dtype=np.int32)
        self._inherited = self._inherit()

    def __iter__(self) -> Iterator[pa.Table]:
        return map(self._table, windows(self._attempts, self._interval))

    def _table(self, rows: EventRows) -> pa.Table:
        values = self._own_values(rows)
        is_rerun = ~self._attempts.first[rows.attempt]
        # Where most rows are of reruns, it is quicker to let the others inherit nothing than to pick them out.
        heirs = slice(None) if 3 * np.count_nonzero(is_rerun) > len(is_rerun) else np.flatnonzero(is_rerun)
        rerun = (self._rerun_number[rows.attempt[heirs]] * is_rerun[heirs]).astype(np.intp)
        for name, inherited in self._inherited.items():
            if name in _LATEST:
                values[name][heirs] = np.where((own := values[name][heirs]) == _NEVER, inherited.take(rerun), own)
            else:
                values[name][heirs] += inherited.take(rerun)

        spec, zeros = events_spec(self._has_gpus), np.zeros(len(rows.time), np.int64)
        columns = {column.name: values.get(column.name, zeros) for column in spec.columns}
        for column in spec.columns:
            if column.nullable:
                columns[column.name] = null_unless(values[column.name] != _NEVER, values[column.name])
        columns["task_state"] = pa.DictionaryArray.from_arrays(values["task_state"], pa.array(STATES), safe=False)
        return spec.table(**columns)

    def _own_values(self, rows: EventRows) -> dict[str, Array]:
        """Computes the columns as if each attempt were its task's first."""
        attempts, (time, attempt, step) = self._attempts, rows
        start, outcome, host = attempts.start[attempt], attempts.outcome[attempt], self._host[attempt]
        waited, running, ended = step > QUEUE, step == RUN, step >= END
        placed = waited & attempts.started[attempt]
        failed, paused = ended & (outcome == FAILED), ended & (outcome == PAUSED)
        elapsed = (time - start) * placed
        seconds = np.maximum(attempts.end[attempt] - start, 1)

        cores, cpu_ms = self._cores[attempt], self._cpu_ms[attempt]
        measured = placed & (cpu_ms != _NEVER)
        cpu_ms *= measured
        active, samples = cpu_ms * ended, np.flatnonzero(running & (elapsed > 0))
        active[samples] = _part_of(cpu_ms[samples], elapsed[samples], seconds[samples])
        mhz = self._mhz[host] * running
        usage = cpu_ms / 1000 / seconds * mhz

        timestamp, elapsed_ms = time * 1000, elapsed * 1000
        state = np.array([PROVISIONING, RUNNING, 0, TERMINATED], np.int8).take(step) + outcome * (step == END)
        values = {
            "timestamp": timestamp,
            "task_id": attempts.task_id[attempt],
            "host_id": np.where(placed, self._host_id[host], _NEVER),
            "task_state": state,
            "cpu_usage": usage.astype(np.float32),
            "cpu_demand": np.maximum(cores * mhz, usage).astype(np.float32),
            "cpu_time_active": active,
            "cpu_time_idle": np.maximum(cores * elapsed_ms - active, 0) * measured,
            "num_failures": failed.astype(np.int64),
            "num_pauses": paused.astype(np.int64),
            "schedule_time": np.where(placed, start * 1000, _NEVER),
            "finish_time": np.where((ended & ~paused) | (step == CLOSE), timestamp, _NEVER),
            "scheduling_delay": attempts.wait[attempt] * waited * np.int64(1000),
            "failure_delay": elapsed_ms * failed,
        }
        if self._has_gpus:
            gpus = self._gpus[attempt]
            values["gpu_usage"] = values["gpu_demand"] = (gpus * self._gpu_mhz[host] * running).astype(np.float32)
            values["gpu_time_active"] = gpus * elapsed_ms
        return values

    def _inherit(self) -> dict[str, Array]:
        """Computes what a task's earlier attempts leave in the columns, for each rerun from 1; at 0, nothing."""
        previous = self._reruns - 1
        position = np.arange(len(previous))
        task_begins = np.maximum.accumulate(np.where(self._attempts.first[previous], position, 0))
        left = self._own_values(EventRows(self._attempts.end[previous], previous, np.full(len(previous), END, np.int8)))
        inherited = {name: left[name] for name in ("host_id", "schedule_time")}

        last_finish = np.maximum.accumulate(np.where(left["finish_time"] == _NEVER, -1, position))
        inherited["finish_time"] = np.where(last_finish >= task_begins, left["finish_time"][last_finish], _NEVER)
        for name in left:
            if name.startswith(("cpu_time", "gpu_time", "num_")) or name.endswith("_delay"):
                total = np.cumsum(left[name])
                inherited[name] = total - (total - left[name])[task_begins]
        return {
            name: np.insert(values, 0, _NEVER if name in _LATEST else 0)
            for name, values in inherited.items()
            if name in _LATEST or values.any()
        }


def _part_of(amount: Array, part: Array, whole: Array) -> Array:
    """Returns amount * part / whole, rounded down. It takes two steps, as the product can overflow.

    >>> _part_of(np.array([10, 2**62]), np.array([1, 4]), np.array([3, 2**60]))
    array([ 3, 16])
    """
    quotient, remainder = np.divmod(amount, whole)
    share: Array = quotient * part + remainder * part // whole
    return share


def null_unless(known: Array, values: Array) -> pa.Array:
    """Makes one column of values in any shape, without copying them."""
    buffers = [pa.py_buffer(np.packbits(known, bitorder="little")), pa.py_buffer(values.ravel())]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, buffers)
