import dagster as dg
import pytest

from vov_assets.config.loading import load_pipeline_settings
from vov_assets.defs.scope import DAY_JOB, queue_scopes
from vov_assets.defs.wiring import build_definitions
from vov_assets.orchestration.instance import prepare_instance
from vov_assets_tests.helpers import DAY


class Deployment:
    """The site's definitions, loaded afresh for each use, and its lasting instance."""

    def __init__(self, site, instance):
        self.site, self.instance, self.cursors, self.added = site, instance, {}, []

    @property
    def queue(self):
        return queue_scopes(load_pipeline_settings())[0]

    @property
    def defs(self):
        settings = load_pipeline_settings()
        own = build_definitions(settings, queue_scopes(settings))
        return dg.Definitions.merge(own, dg.Definitions(assets=self.added))

    def run(self, day=DAY, job=DAY_JOB, **options):
        return self.defs.resolve_job_def(job).execute_in_process(
            instance=self.instance, partition_key=day and str(day), raise_on_error=False, **options
        )

    def tick(self, name="jobs_folder_sensor"):
        defs = self.defs
        sensor, resources = defs.resolve_sensor_def(name), {"farm": defs.resources["farm"]}
        with dg.build_sensor_context(self.instance, self.cursors.get(name), resources=resources, definitions=defs) as c:
            tick = sensor.evaluate_tick(c)
        dg.serialize_value(tick)  # As on its way to the daemon.
        self.cursors[name] = tick.cursor
        return tick

    def follow(self, tick, job=DAY_JOB):
        """Runs what a sensor or the schedule asked for."""
        return [
            self.run(request.partition_key, job, asset_selection=request.asset_selection)
            for request in tick.run_requests or []
        ]

    def night(self, name="nightly_backfill"):
        defs = self.defs
        with dg.build_schedule_context(self.instance, repository_def=defs.get_repository_def()) as context:
            return defs.resolve_schedule_def(name).evaluate_tick(context)

    def leave_run(self, day, status=dg.DagsterRunStatus.STARTED, job=DAY_JOB, **options):
        tags = {"dagster/partition": str(day)} | options.pop("tags", {})
        return self.instance.create_run_for_job(self.defs.resolve_job_def(job), status=status, tags=tags, **options)


@pytest.fixture
def deployment(site):
    prepare_instance(site.settings)
    with dg.DagsterInstance.get() as instance:
        yield Deployment(site, instance)
