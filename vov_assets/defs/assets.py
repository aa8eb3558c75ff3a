"""The daily assets. Selecting only an op's checks runs them on the stored day."""

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.defs.checks import check_specs
from vov_assets.defs.metadata import column_schema
from vov_assets.defs.reconcile import show_gap
from vov_assets.defs.resources import QueueResource
from vov_assets.defs.scope import DAYS_GROUP, INVENTORY, JOBS_FILE, OVERVIEW, QueueScope, freshness
from vov_assets.defs.stepping import Results, day_step, publish
from vov_assets.pipeline.daily.build import stage_run
from vov_assets.pipeline.daily.inputs import load_hosts
from vov_assets.pipeline.daily.usage import DAILY_COLUMNS, daily_usage
from vov_assets.pipeline.daily.verify import verify_jobs, verify_table
from vov_assets.store.tables.registry import day_table
from vov_assets.store.tables.usage import DAILY_USAGE


class ParseConfig(dg.Config):
    force: bool = False
    """Accept a file that lacks jobs of the stored day."""


def table_spec(scope: QueueScope, asset: str, deps: list[dg.AssetKey]) -> dg.AssetSpec:
    """Describes a table of the registry to Dagster."""
    table = day_table(asset).spec
    return dg.AssetSpec(
        scope.key(asset),
        deps=deps,
        description=table.description,
        code_version=table.code_version,
        partitions_def=scope.days,
        group_name=scope.named(DAYS_GROUP),
        kinds={"parquet"},
        tags={OVERVIEW: ""} if asset in ("jobs", "task_events", "daily_usage") else {},
        skippable=True,
        metadata={
            "dagster/column_schema": column_schema(table),
            "location": dg.MetadataValue.path(f"{store_location(scope.settings)}/day=*/{table.path}"),
        },
    ).with_io_manager_key(scope.named("io_manager"))


def day_assets(scope: QueueScope) -> list[dg.AssetSpec | dg.AssetsDefinition]:
    jobs_file = dg.AssetSpec(
        scope.key(JOBS_FILE),
        description="The server's CSV file for a day, plain or compressed: one line per attempt that ended on it.",
        partitions_def=scope.days,
        group_name=scope.named(DAYS_GROUP),
        kinds={"csv"},
        metadata={"location": dg.MetadataValue.path(f"{scope.settings.jobs_dir}/YYYY.MM.DD")},
    )
    jobs = table_spec(scope, "jobs", [jobs_file.key]).replace_attributes(freshness_policy=freshness(scope.settings))

    @dg.multi_asset(
        name=scope.named("parse_jobs_file"),
        specs=[jobs, table_spec(scope, "rejected_lines", deps=[jobs_file.key])],
        check_specs=[*check_specs(scope, "jobs"), *check_specs(scope, "rejected_lines")],
        can_subset=True,
    )
    @day_step(scope)
    def parse_jobs_file(context: dg.AssetExecutionContext, config: ParseConfig, queue: QueueResource) -> Results:
        """Reads the day's jobs file. If the file is gone, the stored jobs stay."""
        with queue.open_day(context) as day:
            stored = day.stored_provenance()
            if read := day.stage_jobs_file():
                if stored and not config.force:
                    day.refuse_loss(stored, read)
                audit = verify_jobs(day.staging.folder, queue.settings)
                yield from publish(context, scope, day, audit, source=read)
            elif day.has_jobs():
                context.log.info("The jobs file is gone, so the stored jobs stay.")
                yield from publish(context, scope, day, day.keep_stored_jobs())
            else:
                yield from show_gap(context, scope)

    @dg.multi_asset(
        name=scope.named("expand_events"),
        specs=[
            table_spec(scope, "task_events", deps=[jobs.key, INVENTORY]),
            table_spec(scope, "task_meta", deps=[jobs.key]),
            table_spec(scope, "host_meta", deps=[jobs.key, INVENTORY]),
            table_spec(scope, "simulation_meta", deps=[jobs.key]),
        ],
        check_specs=check_specs(scope, "task_events"),
        can_subset=True,
    )
    @day_step(scope)
    def expand_events(context: dg.AssetExecutionContext, queue: QueueResource) -> Results:
        """Streams the day's attempts into the tables of an OpenDC run folder."""
        with queue.open_day(context) as day:
            if not day.has_jobs():
                yield from show_gap(context, scope)
                return
            hosts = load_hosts(queue.settings)
            audit = stage_run(day.staging, day.folder, queue.settings, hosts, queue.name)
            yield from publish(context, scope, day, audit)

    @dg.multi_asset(
        name=scope.named("sum_usage"),
        specs=[table_spec(scope, "daily_usage", deps=[jobs.key])],
        check_specs=check_specs(scope, "daily_usage"),
        can_subset=True,
    )
    @day_step(scope)
    def sum_usage(context: dg.AssetExecutionContext, queue: QueueResource) -> Results:
        """Sums the day's attempts by the calendar days on which they ran."""
        with queue.open_day(context) as day:
            if not day.has_jobs():
                yield from show_gap(context, scope)
                return
            day_jobs, footer = day.read_jobs(DAILY_COLUMNS)
            day.staging.write(DAILY_USAGE, [daily_usage(day_jobs, queue.settings)], footer)
            audit = [verify_table(day.staging.folder, DAILY_USAGE, {})]
            yield from publish(context, scope, day, audit)

    return [jobs_file, parse_jobs_file, expand_events, sum_usage]
