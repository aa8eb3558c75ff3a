"""Puts the definitions together: those of each queue, and those that span the queues."""

from collections.abc import Sequence

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.defs.assets import day_assets
from vov_assets.defs.automation import folder_sensor, nightly_schedule
from vov_assets.defs.bill import bill_definitions
from vov_assets.defs.checks import check_day_job
from vov_assets.defs.exports import export_jobs
from vov_assets.defs.inventory import inventory, inventory_sensor
from vov_assets.defs.io_manager import ParquetIOManager
from vov_assets.defs.license_logs import license_definitions
from vov_assets.defs.plan import plan_definitions
from vov_assets.defs.report import report_definitions
from vov_assets.defs.resources import FarmResource, QueueResource
from vov_assets.defs.scope import DAY_JOB, DAYS_GROUP, QueueScope
from vov_assets.defs.waits import wait_definitions
from vov_assets.defs.what_if import plan, simulate


def build_definitions(settings: Settings, scopes: Sequence[QueueScope]) -> dg.Definitions:
    farm = dg.Definitions(
        assets=[inventory],
        jobs=[simulate, plan],
        sensors=[inventory_sensor],
        resources={"farm": FarmResource.from_settings(settings)},
        executor=dg.in_process_executor,  # A process for each step would double the cost of a day.
    )
    return dg.Definitions.merge(
        *map(queue_definitions, scopes),
        license_definitions(settings),
        wait_definitions(settings, scopes),
        plan_definitions(scopes),
        report_definitions(scopes),
        bill_definitions(settings, scopes),
        farm,
    )


def queue_definitions(scope: QueueScope) -> dg.Definitions:
    day_job = dg.define_asset_job(
        scope.named(DAY_JOB),
        dg.AssetSelection.groups(scope.named(DAYS_GROUP)),
        description=f"Every table and check of one day of the queue {scope.name}.",
        tags={"dagster/retry_strategy": "ALL_STEPS"},
    )
    io_manager = ParquetIOManager(
        store=store_location(scope.settings), key_prefix=scope.key_prefix, settings=scope.settings
    )
    return dg.Definitions(
        assets=day_assets(scope),
        jobs=[day_job, check_day_job(scope), *export_jobs(scope)],
        sensors=[folder_sensor(scope)],
        schedules=[nightly_schedule(scope)],
        resources={
            scope.named("queue"): QueueResource.from_settings(scope.name, scope.settings),
            scope.named("io_manager"): io_manager,
        },
    )
