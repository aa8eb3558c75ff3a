"""Which days have a run under way, and which runs only seem to be."""

import os
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import dagster as dg
import psutil

from vov_assets.defs import internals
from vov_assets.defs.scope import DAY_JOB, QueueScope
from vov_assets.store.tables.registry import DAY_TABLES
from vov_assets.utils.days import parse_day

PARTITION_TAG = "dagster/partition"
_PROCESS_TAG = ".dagster/vov_process"  # The UI hides tags with this prefix.
INPUTS_TAG = ".dagster/vov_inputs"
LONG_RUN_TAGS = {"dagster/max_runtime": str(12 * 3600)}
"""For a plan, which may outlast the instance's limit."""
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "STARTING", "STARTED", "CANCELING")]


def process_tag(run_id: str) -> dict[str, str]:
    """Names this process, and the run too, as a retry inherits the tags of the run that died."""
    return {_PROCESS_TAG: f"{run_id} {socket.gethostname()} {os.getpid()} {time.time():.0f}"}


def claim(instance: dg.DagsterInstance, run_id: str) -> None:
    """Notes which process has the run. It stops a run that was terminated, but that no launcher can interrupt."""
    run, tag = instance.get_run_by_id(run_id), process_tag(run_id)
    if run and run.status == dg.DagsterRunStatus.CANCELING:
        raise dg.DagsterExecutionInterruptedError("The run was terminated.")
    if run and run.tags.get(_PROCESS_TAG, "").split()[:3] != tag[_PROCESS_TAG].split()[:3]:
        internals.tag_run(instance, run_id, tag)


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """Fails this machine's runs whose process is gone. Dagster would keep them as started until they time out."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        run = record.dagster_run
        run_id, host, pid, claimed_at = run.tags.get(_PROCESS_TAG, "- - 0 0").split()
        if (run_id, host) == (run.run_id, socket.gethostname()) and not _is_alive(int(pid), float(claimed_at)):
            latest = instance.get_run_by_id(run.run_id)  # It may have ended since the listing.
            if latest and not latest.is_finished:
                internals.mark_failed(instance, latest, f"The run's process ({pid} on {host}) is gone.")


def _is_alive(pid: int, claimed_at: float) -> bool:
    try:
        process = psutil.Process(pid)
        # One that began after the claim has merely inherited the number.
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < claimed_at + 10
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def unfinished_runs(instance: dg.DagsterInstance) -> Sequence[dg.DagsterRun]:
    return [record.dagster_run for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED))]


def busy_days(instance: dg.DagsterInstance, scope: QueueScope) -> set[date]:
    """Returns the queue's days that have a run which is queued or under way."""
    keys, days = {scope.key(table.asset) for table in DAY_TABLES}, set()
    for run in unfinished_runs(instance):
        if run.job_name == scope.named(DAY_JOB) or keys & set(run.asset_selection or ()):
            with suppress(ValueError):
                days.add(parse_day(run.tags.get(PARTITION_TAG, "")))
    return days
