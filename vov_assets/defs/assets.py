"""The daily assets. Each op stages its tables, reports the checks, and hands the tables to the IO manager.

Selecting only an op's checks runs them on the stored day.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.steps import DaySteps, Draft, Step
from vov_assets.defs.checks import check_results, check_selected, check_specs
from vov_assets.defs.guard import guarded, op_tags
from vov_assets.defs.io_manager import Audited
from vov_assets.defs.metadata import column_schema, table_metadata
from vov_assets.defs.runs import DAYS_GROUP
from vov_assets.inventory.lists import load_inventory
from vov_assets.tables.checks import raise_on_error
from vov_assets.tables.jobs import JOBS, REJECTS
from vov_assets.tables.opendc import HOST_META, SIMULATION_META, TASK_META, events_spec
from vov_assets.tables.spec import TableSpec
from vov_assets.tables.usage import DAILY_USAGE
from vov_assets.utils.days import parse_day
from vov_assets.utils.errors import SettingsError

Events = Iterator[dg.Output[Audited] | dg.AssetCheckResult | dg.AssetCheckEvaluation]

JOBS_FILE = "jobs_file"


class ParseConfig(dg.Config):
    force: bool = False
    """Accept a file that lacks jobs of the stored day."""


def day_tables(settings: Settings) -> dict[str, TableSpec]:
    return {
        "jobs": JOBS,
        "rejected_lines": REJECTS,
        "task_events": events_spec(load_inventory(settings).has_gpus),
        "task_meta": TASK_META,
        "host_meta": HOST_META,
        "simulation_meta": SIMULATION_META,
        "daily_usage": DAILY_USAGE,
    }


def daily_assets(settings: Settings, days: dg.DailyPartitionsDefinition) -> list[dg.AssetSpec | dg.AssetsDefinition]:
    tables = day_tables(settings)
    stale_after = timedelta(hours=settings.stale_after_hours)

    def op(upstream: str, *names: str) -> Callable[[Callable[..., Events]], dg.AssetsDefinition]:
        outs = {
            name: dg.AssetOut(
                dagster_type=object,
                is_required=False,
                description=tables[name].description,
                group_name=DAYS_GROUP,
                kinds={"parquet"},
                freshness_policy=dg.FreshnessPolicy.time_window(stale_after) if name == "jobs" else None,
                metadata={
                    "dagster/column_schema": column_schema(tables[name]),
                    "location": dg.MetadataValue.path(f"{store_location(settings)}/day=*/{tables[name].path}"),
                },
            )
            for name in names
        }
        checks = [spec for name in names for spec in check_specs(name, days)]

        def decorate(body: Callable[..., Events]) -> dg.AssetsDefinition:
            del body.__annotations__["return"]  # Dagster would read it as the types of the outputs.
            return dg.multi_asset(
                outs=outs,
                deps=[upstream],
                partitions_def=days,
                check_specs=checks,
                can_subset=True,
                op_tags=op_tags(settings),
            )(body)

        return decorate

    @op(JOBS_FILE, "jobs", "rejected_lines")
    def parse_jobs_file(context: dg.AssetExecutionContext, config: ParseConfig) -> Events:
        return _Run(context, settings).of(lambda steps: steps.parse(config.force))

    @op("jobs", "task_events", "task_meta", "host_meta", "simulation_meta")
    def expand_events(context: dg.AssetExecutionContext) -> Events:
        return _Run(context, settings).of(DaySteps.expand)

    @op("jobs", "daily_usage")
    def sum_usage(context: dg.AssetExecutionContext) -> Events:
        return _Run(context, settings).of(DaySteps.sum_usage)

    jobs_file = dg.AssetSpec(
        JOBS_FILE,
        description="The server's CSV file for a day, plain or compressed: one line per attempt that ended on it.",
        group_name=DAYS_GROUP,
        kinds={"csv"},
        partitions_def=days,
        metadata={"location": dg.MetadataValue.path(f"{settings.jobs_dir}/YYYY.MM.DD")},
    )
    return [jobs_file, parse_jobs_file, expand_events, sum_usage]


@dataclass(frozen=True)
class _Run:
    context: dg.AssetExecutionContext
    settings: Settings

    def of(self, step: Callable[[DaySteps], Step]) -> Events:
        with guarded(self.context.op_execution_context), ExitStack() as stack:
            if not self.context.selected_asset_keys:
                yield from check_selected(self.context.op_execution_context, self.settings)
            elif not self.context.has_partition_key:
                raise SettingsError("this run names no day: choose a partition")
            elif draft := stack.enter_context(step(DaySteps(self.settings, parse_day(self.context.partition_key)))):
                yield from self._publish(draft, stack)
            else:
                self._skip()

    def _publish(self, draft: Draft, step: ExitStack) -> Events:
        for warning in (problem for finding in draft.findings if finding.warning_only for problem in finding.problems):
            self.context.log.warning(warning)
        # A failed check does not stop Dagster from storing an output, so there must be none.
        if any(finding.is_error for finding in draft.findings):
            yield from check_results(draft.findings, self.context.selected_asset_check_keys)
            raise_on_error(draft.findings)
        if draft.kept:
            self.context.log.info("The jobs file is gone, so the stored jobs stay as they are.")
        elif draft.source:
            self.context.log_event(dg.AssetMaterialization(JOBS_FILE, None, draft.source, self.context.partition_key))
        tables = {dg.AssetKey(name): spec for name, spec in day_tables(self.settings).items()}
        selected = [key for key in tables if key in self.context.selected_asset_keys]
        # An op's tables come from one read, so those that were not selected go along with the last that was.
        chosen = [tables[key].path for key in selected]
        others = [path for path in draft.staging.paths if path not in chosen]
        for key, path in zip(selected, chosen, strict=True):
            value = Audited(draft, [path, *(others if key == selected[-1] else [])], step)
            metadata = table_metadata(draft.tables, tables[key], draft.counts.get(path, {}))
            yield dg.Output(value, self.context.output_for_asset_key(key), metadata)
        yield from check_results(draft.findings, self.context.selected_asset_check_keys)

    def _skip(self) -> None:
        context, day = self.context, self.context.partition_key
        why = f"Skipped {day}: there is neither a jobs file nor stored jobs, so nothing was written."
        context.log.warning(why)
        if "dagster/backfill" not in context.run.tags:
            return
        # Dagster fails a backfill in which a partition was not materialized, and holds back what depends on it.
        graph = context.job_def.asset_layer.asset_graph
        for key in graph.materializable_asset_keys & context.job_def.asset_layer.selected_asset_keys:
            if graph.get(key).partitions_def == context.assets_def.partitions_def:
                context.log_event(dg.AssetMaterialization(key, why, {"dagster/partition_row_count": 0}, day))
