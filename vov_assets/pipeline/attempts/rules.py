"""Decides when each attempt waited and how it ended, and joins attempts into tasks. Times are whole seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from vov_assets.store.tables.jobs import LONGEST_SECONDS
from vov_assets.store.tables.opendc import COMPLETED, FAILED, PAUSED, STATES, TERMINATED
from vov_assets.utils.arrays import Array, differs_from_previous, encode, epoch_seconds, stable_order, to_numpy
from vov_assets.utils.text import count, printable

FIRST_SPARE_TASK_ID = 1_000_000_000
TIME_COLUMNS = ("submit_time", "start_time", "end_time", "queue_seconds")
OUTCOME_COLUMNS = ("status", "exit_code")
ATTEMPT_COLUMNS = ("job_id", "user_name", *TIME_COLUMNS, *OUTCOME_COLUMNS)


@dataclass(frozen=True)
class Times:
    """For each line, in the table's order."""

    submitted: Array
    start: Array
    """The end, for an attempt that never started."""
    end: Array
    started: Array
    longest_wait: Array
    """QUEUE, where the line has it."""

    @classmethod
    def from_jobs(cls, jobs: pa.Table) -> "Times":
        submit, start, end = (epoch_seconds(jobs[name]) for name in TIME_COLUMNS[:3])
        queue = to_numpy(jobs["queue_seconds"], null=-1)
        started = start > 0
        start = np.where(started, start, end)
        from_queue = np.where(started & (queue >= 0) & (queue <= np.minimum(start, LONGEST_SECONDS)), queue, 0)
        credible = (submit > 0) & (start - submit <= LONGEST_SECONDS)
        submitted = np.where(credible, np.minimum(submit, start), start - from_queue)
        longest_wait = np.where(queue < 0, LONGEST_SECONDS, np.minimum(queue, LONGEST_SECONDS))
        return cls(submitted, start, end, started, longest_wait.astype(np.int32))


def successive_attempts(job: Array, start: Array, end: Array, started: Array) -> tuple[Array, Array]:
    """Links each attempt to its job's previous one. Events, figures and the replay all go by this.

    It gives the rows in order of job and time, and for each in that order the previous attempt's end, or -1.

    >>> successive_attempts(np.array([7, 8, 7]), np.array([50, 0, 10]), np.array([90, 5, 40]), np.ones(3, bool))
    (array([2, 0, 1]), array([-1, 40, -1]))
    """
    order = history_order(job, start, end, started)
    return order, np.where(differs_from_previous(job[order]), -1, np.roll(end[order], 1))


def history_order(job_id: Array, start: Array, end: Array, started: Array) -> Array:
    """Orders by job ID, then end, then start, with never started last. Equal attempts keep their order."""
    order = stable_order(job_id)
    if not (shared := np.flatnonzero(_in_ties(differs_from_previous(job_id[order])))).size:
        return order
    rows = order[shared]
    rows = rows[stable_order(end[rows])]
    order[shared] = rows = rows[stable_order(job_id[rows])]
    tied = np.flatnonzero(_in_ties(differs_from_previous(job_id[rows]) | differs_from_previous(end[rows])))
    rows = rows[tied]
    order[shared[tied]] = rows[np.lexsort((~started[rows], start[rows], end[rows], job_id[rows]))]
    return order


def _in_ties(begins_group: Array) -> Array:
    tied: Array = ~(begins_group & np.roll(begins_group, -1))
    return tied


def queue_entry(submitted: Array, start: Array, longest_wait: Array, previous_end: Array) -> tuple[Array, Array]:
    """Gives when each attempt joined the queue, and how long it waited. `previous_end` is -1 for a job's first.

    A rerun may repeat its first SUBMITTIME, but cannot have waited while the attempt before it ran.
    """
    queued = np.where((submitted <= previous_end) & (previous_end <= start), previous_end, submitted)
    return queued, np.minimum(start - queued, longest_wait).astype(np.int32)


def outcomes(jobs: pa.Table, status_map: Mapping[str, str]) -> Array:
    """Gives the state that each line's STATUS maps to, whether or not the job started."""
    codes, statuses = encode(jobs["status"])
    mapped = [STATES.index(status_map.get(status.lower(), "TERMINATED")) if status else -1 for status in statuses]
    states = np.array(mapped, np.int8)[codes]
    by_exit = np.where(to_numpy(jobs["exit_code"], null=0) != 0, np.int8(FAILED), np.int8(COMPLETED))
    return np.where(states < 0, by_exit, states)


def unmapped_statuses(lines_by_status: Mapping[str, int], status_map: Mapping[str, str]) -> list[str]:
    return [
        f"STATUS '{printable(status, 60)}' is not in status_map: {count(lines, 'line')} taken as TERMINATED"
        for status, lines in lines_by_status.items()
        if status.lower() not in status_map
    ]


@dataclass(frozen=True)
class Attempts:
    """An element for each line, in order of task and then of time."""

    row: Array
    """In the jobs table."""
    task_id: Array
    first: Array
    """Whether it begins its task."""
    queued: Array
    start: Array
    """The end, for an attempt that never started."""
    end: Array
    started: Array
    wait: Array
    outcome: Array

    def __len__(self) -> int:
        return len(self.row)

    @property
    def last(self) -> Array:
        return np.roll(self.first, -1)

    @property
    def abandoned(self) -> Array:
        """Ended FAILED or PAUSED and was not rerun, so a TERMINATED row closes its task."""
        return self.last & interrupted(self.outcome)

    def counted_from(self, origin: int) -> "Attempts":
        return replace(self, queued=self.queued - origin, start=self.start - origin, end=self.end - origin)


def link_attempts(jobs: pa.Table, status_map: Mapping[str, str]) -> Attempts:
    times, job_id = Times.from_jobs(jobs), to_numpy(jobs["job_id"])
    row, previous_end = successive_attempts(job_id, times.start, times.end, times.started)
    job_id, start, end, started = job_id[row], times.start[row], times.end[row], times.started[row]
    outcome = np.where(started, outcomes(jobs, status_map)[row], np.int8(TERMINATED))

    new_id = previous_end < 0
    queued, wait = queue_entry(times.submitted[row], start, times.longest_wait[row], previous_end)
    new_user = differs_from_previous(encode(jobs["user_name"])[0][row])
    first = new_id | new_user | ~np.roll(interrupted(outcome), 1) | (previous_end > start)

    spare = (~new_id | (job_id >= FIRST_SPARE_TASK_ID))[first]
    id_of_task = np.where(spare, FIRST_SPARE_TASK_ID + np.cumsum(spare) - 1, job_id[first]).astype(np.int32)
    task_id = id_of_task[np.cumsum(first) - 1]
    by_task = stable_order(task_id) if spare.any() else slice(None)
    return Attempts(*(values[by_task] for values in (row, task_id, first, queued, start, end, started, wait, outcome)))


def interrupted(outcome: Array) -> Array:
    """Tells which attempts were cut short, and so may be followed by a rerun."""
    cut_short: Array = (outcome == FAILED) | (outcome == PAUSED)
    return cut_short
