"""Dagster's Celery run launcher, made to notice a worker that has vanished, and the workers' Celery app."""

import os

import dagster as dg
from celery import Celery
from dagster_celery.launcher import CeleryRunLauncher
from dagster_celery.tags import DAGSTER_CELERY_TASK_ID_TAG
from dagster_celery.tasks import create_execute_job_task, create_resume_job_task

from vov_assets.defs.internals import CheckRunHealthResult, WorkerStatus, launcher_of, mark_canceling
from vov_assets.utils.errors import SettingsError

_PING_SECONDS = 10


class WatchfulCeleryLauncher(CeleryRunLauncher):
    def terminate(self, run_id: str) -> bool:
        """Marks the run as cancelled before it interrupts it, since it would otherwise be retried."""
        run = self._instance.get_run_by_id(run_id)
        if not run or run.is_finished:
            return False
        mark_canceling(self._instance, run)
        # A run of `vov-assets backfill` has no task, and stops before its next step.
        if task := run.tags.get(DAGSTER_CELERY_TASK_ID_TAG):
            self.celery.AsyncResult(task).revoke(terminate=True, signal="SIGINT")
        return True

    def check_run_worker_health(self, run: dg.DagsterRun) -> CheckRunHealthResult:
        """Asks the worker itself, since the task of one that was killed whole stays STARTED for ever."""
        if DAGSTER_CELERY_TASK_ID_TAG not in run.tags:
            return CheckRunHealthResult(WorkerStatus.RUNNING)  # A run of `vov-assets backfill`.
        health = super().check_run_worker_health(run)
        if health.status != WorkerStatus.RUNNING:
            return health
        worker = self.celery.AsyncResult(run.tags[DAGSTER_CELERY_TASK_ID_TAG]).info
        name = worker.get("hostname") if isinstance(worker, dict) else None
        if name and not self.celery.control.ping([name], _PING_SECONDS, limit=1):
            return CheckRunHealthResult(WorkerStatus.FAILED, f"The worker {name} does not answer.")
        return health


def worker_app() -> Celery:
    """Returns a Celery app with the instance's own broker and options, so that they are set in one place."""
    with dg.DagsterInstance.get() as instance:
        launcher = launcher_of(instance)
    if not isinstance(launcher, CeleryRunLauncher):
        raise SettingsError(f"{os.environ['DAGSTER_HOME']}/dagster.yaml is your own, and has no Celery run launcher")
    create_execute_job_task(launcher.celery)
    create_resume_job_task(launcher.celery)
    return launcher.celery
