"""Puts the definitions together for one set of settings."""

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.defs.assets import daily_assets, day_tables
from vov_assets.defs.automation import folder_sensor, nightly_schedule
from vov_assets.defs.checks import check_day_job
from vov_assets.defs.exports import export_jobs
from vov_assets.defs.io_manager import ParquetIOManager
from vov_assets.defs.report import report_asset, report_sensor
from vov_assets.defs.runs import DAY_JOB, DAYS_GROUP


def build_definitions(settings: Settings, days: dg.DailyPartitionsDefinition) -> dg.Definitions:
    report, first_day = report_asset(settings), days.start.date()
    day_job = dg.define_asset_job(
        DAY_JOB,
        dg.AssetSelection.groups(DAYS_GROUP),
        description="Every table and check of one day.",
        tags={"dagster/retry_strategy": "ALL_STEPS"},
    )
    return dg.Definitions(
        assets=[*daily_assets(settings, days), report],
        jobs=[day_job, check_day_job(settings, days), *export_jobs(settings)],
        sensors=[folder_sensor(settings, first_day), report_sensor(settings, report)],
        schedules=[nightly_schedule(settings, first_day)],
        resources={"io_manager": ParquetIOManager(store_location(settings), day_tables(settings))},
        executor=dg.in_process_executor,  # A process for each step would more than double the cost of a day.
    )
