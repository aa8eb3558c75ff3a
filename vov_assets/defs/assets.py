"""The daily assets. Selecting only an op's checks runs them on the stored day."""

from datetime import timedelta

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.daily.steps import DayBuilder
from vov_assets.daily.usage import DAILY_COLUMNS, daily_usage
from vov_assets.defs.checks import check_specs
from vov_assets.defs.metadata import column_schema
from vov_assets.defs.scope import DAYS_GROUP, INVENTORY, JOBS_FILE, QueueScope
from vov_assets.defs.stepping import Results, run_step
from vov_assets.tables.registry import day_table
from vov_assets.tables.usage import DAILY_USAGE


class ParseConfig(dg.Config):
    force: bool = False
    """Accept a file that lacks jobs of the stored day."""


def table_spec(queue: QueueScope, asset: str, deps: list[dg.AssetKey]) -> dg.AssetSpec:
    """Describes a table of the registry to Dagster."""
    table = day_table(asset).spec
    return dg.AssetSpec(
        queue.key(asset),
        deps=deps,
        description=table.description,
        code_version=table.code_version,
        partitions_def=queue.days,
        group_name=queue.named(DAYS_GROUP),
        kinds={"parquet"},
        skippable=True,
        metadata={
            "dagster/column_schema": column_schema(table),
            "location": dg.MetadataValue.path(f"{store_location(queue.settings)}/day=*/{table.path}"),
        },
    ).with_io_manager_key(queue.named("io_manager"))


def day_assets(queue: QueueScope) -> list[dg.AssetSpec | dg.AssetsDefinition]:
    jobs_file = dg.AssetSpec(
        queue.key(JOBS_FILE),
        description="The server's CSV file for a day, plain or compressed: one line per attempt that ended on it.",
        partitions_def=queue.days,
        group_name=queue.named(DAYS_GROUP),
        kinds={"csv"},
        metadata={"location": dg.MetadataValue.path(f"{queue.settings.jobs_dir}/YYYY.MM.DD")},
    )
    freshness = dg.FreshnessPolicy.time_window(timedelta(hours=queue.settings.stale_after_hours))
    jobs = table_spec(queue, "jobs", deps=[jobs_file.key]).replace_attributes(freshness_policy=freshness)

    @dg.multi_asset(
        name=queue.named("parse_jobs_file"),
        specs=[jobs, table_spec(queue, "rejected_lines", deps=[jobs_file.key])],
        check_specs=[*check_specs(queue, "jobs"), *check_specs(queue, "rejected_lines")],
        required_resource_keys={queue.resource_key},
        can_subset=True,
    )
    def parse_jobs_file(context: dg.AssetExecutionContext, config: ParseConfig) -> Results:
        """Reads the day's jobs file. If the file is gone, the stored jobs stay."""
        yield from run_step(context, queue, lambda day: day.parse(config.force))

    @dg.multi_asset(
        name=queue.named("expand_events"),
        specs=[
            table_spec(queue, "task_events", deps=[jobs.key, INVENTORY]),
            table_spec(queue, "task_meta", deps=[jobs.key]),
            table_spec(queue, "host_meta", deps=[jobs.key, INVENTORY]),
            table_spec(queue, "simulation_meta", deps=[jobs.key]),
        ],
        check_specs=check_specs(queue, "task_events"),
        required_resource_keys={queue.resource_key},
        can_subset=True,
    )
    def expand_events(context: dg.AssetExecutionContext) -> Results:
        """Streams the day's attempts into the tables of an OpenDC run folder."""
        yield from run_step(context, queue, DayBuilder.expand)

    @dg.multi_asset(
        name=queue.named("sum_usage"),
        specs=[table_spec(queue, "daily_usage", deps=[jobs.key])],
        check_specs=check_specs(queue, "daily_usage"),
        required_resource_keys={queue.resource_key},
        can_subset=True,
    )
    def sum_usage(context: dg.AssetExecutionContext) -> Results:
        """Sums the day's attempts by the calendar days on which they ran."""
        yield from run_step(context, queue, lambda day: day.derive(DAILY_USAGE, DAILY_COLUMNS, daily_usage))

    return [jobs_file, parse_jobs_file, expand_events, sum_usage]
