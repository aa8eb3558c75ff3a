"""Puts the definitions together: those of each queue, and those that span the queues."""

from collections.abc import Sequence

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.defs.assets import day_assets
from vov_assets.defs.automation import folder_sensor, nightly_schedule
from vov_assets.defs.checks import check_day_job
from vov_assets.defs.exports import export_jobs
from vov_assets.defs.inventory import inventory_definitions
from vov_assets.defs.io_manager import ParquetIOManager
from vov_assets.defs.report import report_definitions
from vov_assets.defs.resources import QueueResource
from vov_assets.defs.scope import DAY_JOB, DAYS_GROUP, QueueScope
from vov_assets.defs.what_if import what_if_job


def build_definitions(settings: Settings, queues: Sequence[QueueScope]) -> dg.Definitions:
    return dg.Definitions.merge(
        *map(queue_definitions, queues),
        inventory_definitions(settings, queues[0]),
        report_definitions(settings, queues),
        dg.Definitions(jobs=[what_if_job(settings, queues[0])]),
        dg.Definitions(executor=dg.in_process_executor),  # A process for each step would double the cost of a day.
    )


def queue_definitions(queue: QueueScope) -> dg.Definitions:
    day_job = dg.define_asset_job(
        queue.named(DAY_JOB),
        dg.AssetSelection.groups(queue.named(DAYS_GROUP)),
        description=f"Every table and check of one day of the queue {queue.name}.",
        tags={"dagster/retry_strategy": "ALL_STEPS"},
    )
    io_manager = ParquetIOManager(store=store_location(queue.settings), key_prefix=queue.key_prefix)
    return dg.Definitions(
        assets=day_assets(queue),
        jobs=[day_job, check_day_job(queue), *export_jobs(queue)],
        sensors=[folder_sensor(queue)],
        schedules=[nightly_schedule(queue)],
        resources={
            queue.resource_key: QueueResource.from_settings(queue.name, queue.settings),
            queue.named("io_manager"): io_manager,
        },
    )
