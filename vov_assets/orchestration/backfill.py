"""Materializes days with no daemon. Worker processes last across days, as starting Dagster costs more than a day."""

import multiprocessing
import os
import signal
import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Thread

import dagster as dg

from vov_assets.config.settings import Settings
from vov_assets.defs import internals
from vov_assets.defs.plan import PLAN_RETRY_MINUTES
from vov_assets.defs.runs import INPUTS_TAG, UNFINISHED, fail_dead_runs, process_tag
from vov_assets.defs.scope import DAY_JOB, JOBS_FILE, queue_scopes
from vov_assets.defs.wiring import build_definitions
from vov_assets.orchestration.instance import database_errors, prepare_instance
from vov_assets.pipeline.daily.plan import Order
from vov_assets.store.outputs import Output

_KILLED = "its process was killed, perhaps for lack of memory"
_QUICK_SECONDS = 60  # A plan that failed sooner costs little to try again.


@dataclass(frozen=True)
class DayResult:
    order: Order
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    is_gap: bool = False
    """The day has neither a file nor stored jobs, and the run only cleared its failure."""


class _Runner:
    def __init__(self, settings: Settings) -> None:
        queues = queue_scopes(settings)
        self._queues = {queue.name: queue for queue in queues}
        self._definitions = build_definitions(settings, queues)
        self._instance = dg.DagsterInstance.get()

    def run(self, order: Order) -> DayResult:
        queue = self._queues[order.queue]
        result = self.execute(
            queue.named(DAY_JOB),
            {queue.named("parse_jobs_file"): {"config": {"force": True}}} if order.force else {},
            str(order.day),
            [queue.key(asset) for asset in order.assets] if order.assets else None,
        )
        warnings = internals.check_warnings(result)
        if not result.dagster_run.is_success:
            return DayResult(order, _reason(result), warnings)
        built = {event.asset_key for event in result.all_events if event.is_step_materialization}
        if order.has_file and "jobs" in (order.assets or ["jobs"]) and queue.key(JOBS_FILE) not in built:
            return DayResult(order, "its jobs file vanished before it was read: is the jobs folder still mounted?")
        return DayResult(order, None, warnings, is_gap=not built)

    @database_errors()
    def execute(
        self, job: str, ops: dict[str, object], day: str | None = None, assets: list[dg.AssetKey] | None = None
    ) -> dg.ExecuteInProcessResult:
        run_id = str(uuid.uuid4())
        return internals.job_named(self._definitions, job).execute_in_process(
            {"ops": ops, "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            self._instance,
            day,
            asset_selection=assets,
            raise_on_error=False,
            run_id=run_id,
            # The daemon could not retry it, as it belongs to no code location.
            tags={"dagster/max_retries": "0", "vov/from_shell": "true", **process_tag(run_id)},
        )


def _reason(result: dg.ExecuteInProcessResult) -> str:
    if any(event.event_type == dg.DagsterEventType.RUN_CANCELED for event in result.all_events):
        return "its run was terminated"
    return internals.step_failure(result) or f"see run {result.run_id} in the UI"


def run_job(settings: Settings, job: str, partition: str | None = None) -> str | None:
    """Runs a job in this process. Returns the reason if it fails."""
    prepare_instance(settings)
    result = _Runner(settings).execute(job, {}, partition)
    return None if result.dagster_run.is_success else _reason(result)


def is_under_way(settings: Settings, output: Output) -> bool:
    prepare_instance(settings)
    with database_errors(), dg.DagsterInstance.get() as instance:
        return bool(instance.get_run_records(dg.RunsFilter(job_name=output.job.value, statuses=UNFINISHED), limit=1))


def run_plan(settings: Settings, output: Output, force: bool) -> str | None:
    """Works as `run_job` does, but in a process of its own, whose death stops nothing else.

    A long run that has just failed on the same inputs is not repeated, as cron would then do so every hour.
    """
    prepare_instance(settings)
    with database_errors(), dg.DagsterInstance.get() as instance:
        last = next(iter(instance.get_run_records(dg.RunsFilter(job_name=output.job.value), limit=1)), None)
    if last and not force and _failed_at_length(last, output):
        return (
            f"see run {last.dagster_run.run_id} in the UI. It is tried again after {PLAN_RETRY_MINUTES // 60} hours, "
            "when its inputs change, or with --force"
        )
    with _new_worker() as worker:
        try:
            return worker.submit(run_job, settings, output.job.value).result()
        except BrokenProcessPool:
            _fail_dead_runs()
            return _KILLED


def _failed_at_length(record: dg.RunRecord, output: Output) -> bool:
    run, began, ended = record.dagster_run, record.start_time or 0, record.end_time or 0
    is_same = run.status == dg.DagsterRunStatus.FAILURE and run.tags.get(INPUTS_TAG) == output.inputs
    return is_same and ended - began > _QUICK_SECONDS and time.time() - ended < 60 * PLAN_RETRY_MINUTES


def _fail_dead_runs() -> None:
    with dg.DagsterInstance.get() as instance:
        fail_dead_runs(instance)


def materialize_days(settings: Settings, orders: Sequence[Order], workers: int) -> Iterator[DayResult]:
    """Starts a run for each day. A day that fails, or takes its process with it, stops no other."""
    prepare_instance(settings)
    if len(orders) == 1:
        yield _Runner(settings).run(orders[0])
        return
    idle: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()

    def run(order: Order) -> DayResult:
        worker = idle.get()
        try:
            return worker.submit(_run_in_worker, settings, order).result()
        except BrokenProcessPool:
            worker = _new_worker()
            _fail_dead_runs()
            return DayResult(order, _KILLED)
        finally:
            idle.put(worker)

    for _ in range(workers):
        idle.put(_new_worker())
    threads = ThreadPoolExecutor(workers)
    try:
        yield from (future.result() for future in as_completed([threads.submit(run, order) for order in orders]))
    finally:
        threads.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().shutdown()


_runners: list[_Runner] = []  # A worker process makes one, for its first day.


def _new_worker() -> ProcessPoolExecutor:
    """Starts a process in a pool of its own, since one killed process breaks a whole pool."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's; during a run Dagster takes it too.
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_in_worker(settings: Settings, order: Order) -> DayResult:
    if not _runners:
        _runners.append(_Runner(settings))
    return _runners[0].run(order)
