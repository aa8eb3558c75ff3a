"""All that we use of Dagster beyond its public API. Read this file against each new release of Dagster."""

import json
from collections.abc import Sequence
from typing import Any, cast

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.launcher import CheckRunHealthResult as CheckRunHealthResult
from dagster._core.launcher import RunLauncher
from dagster._core.launcher import WorkerStatus as WorkerStatus
from dagster._core.storage.local_compute_log_manager import LocalComputeLogManager
from dagster._core.storage.noop_compute_log_manager import NoOpComputeLogManager
from dagster._core.storage.partition_status_cache import get_and_update_asset_status_cache_value


class FileServer(NoOpComputeLogManager, LocalComputeLogManager):  # type: ignore[misc]
    """A compute log manager that captures nothing, and uses the web server's route for logs to hand out files.

    For `/logs/a/b/c`, the server asks a local manager for a path, and sends that file as an attachment.
    """

    def local_copy(self, path: str) -> str | None:
        """Returns where `a/b.c` lies on this machine, or None if it is not to be had."""
        raise NotImplementedError

    def get_captured_local_path(self, log_key: Sequence[str], extension: str, partial: bool = False) -> str:
        return self.local_copy(f"{'/'.join(log_key)}.{extension}") or ""

    def get_log_keys_for_log_key_prefix(self, log_key_prefix: Sequence[str], io_type: object) -> list[list[str]]:
        return []

    def dispose(self) -> None:
        pass


def failed_partitions(instance: dg.DagsterInstance, key: dg.AssetKey, partitions: dg.PartitionsDefinition) -> list[str]:
    """Lists the partitions that the UI shows as red. `get_status_by_partition` takes seconds over years of days."""
    status = get_and_update_asset_status_cache_value(instance, key, partitions)
    return list(status.deserialize_failed_partition_subsets(partitions).get_partition_keys()) if status else []


def materialized_partitions(instance: dg.DagsterInstance, key: dg.AssetKey) -> set[str]:
    return instance.get_materialized_partitions(key)


def forget_partition_status(instance: dg.DagsterInstance, key: dg.AssetKey) -> None:
    """Drops the cache that keeps a partition red until it is materialized. Built afresh, it goes by the last run."""
    instance.wipe_asset_cached_status([key])


def last_run_of(instance: dg.DagsterInstance, key: dg.AssetKey) -> dg.DagsterRun | None:
    """Finds the latest run that set out to materialize the asset, whether or not it did."""
    entry = next((record.asset_entry for record in instance.get_asset_records([key])), None)
    return instance.get_run_by_id(entry.last_run_id) if entry and entry.last_run_id else None


def assets_of_run(context: dg.AssetExecutionContext, days: dg.DailyPartitionsDefinition) -> list[dg.AssetKey]:
    """Lists the assets with these partitions that any step of the run is to materialize."""
    layer = context.job_def.asset_layer
    keys = layer.asset_graph.materializable_asset_keys & layer.selected_asset_keys
    return [key for key in keys if layer.asset_graph.get(key).partitions_def == days]


def checks_of_run(context: dg.AssetExecutionContext) -> set[dg.AssetCheckKey]:
    return set(context.job_def.asset_layer.asset_graph.asset_check_keys)


def check_for_partition(
    instance: dg.DagsterInstance, result: dg.AssetCheckResult, partition: str
) -> dg.AssetCheckEvaluation:
    """Assigns a result to a partition that need not be the run's. The UI shows it if it names the materialization."""
    of_partition = dg.AssetRecordsFilter(cast(dg.AssetKey, result.asset_key), [partition])
    latest = next(iter(instance.fetch_materializations(of_partition, limit=1).records), None)
    target = latest and AssetCheckEvaluationTargetMaterializationData(
        storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp
    )
    return dg.AssetCheckEvaluation(**result._asdict(), partition=partition, target_materialization_data=target)


def config_at_launch(instance: dg.DagsterInstance, run: dg.DagsterRun, resource: str) -> dict[str, Any] | None:
    """Returns a resource's configuration in the process that launched the run, which its job snapshot keeps."""
    if not run.job_snapshot_id:
        return None
    (mode,) = instance.get_job_snapshot(run.job_snapshot_id).mode_def_snaps
    field = next((snap.config_field_snap for snap in mode.resource_def_snaps if snap.name == resource), None)
    if not field:
        return None
    overrides = cast(dict[str, Any], run.run_config).get("resources", {}).get(resource, {}).get("config", {})
    return dict(json.loads(field.default_value_as_json_str or "{}") | overrides)


def consumer_of(context: dg.InputContext) -> dg.AssetsDefinition | None:
    """Returns the asset that an input is being loaded for."""
    return context.step_context.assets_def


def op_context(context: dg.AssetExecutionContext) -> dg.OpExecutionContext:
    return context.op_execution_context


def tag_run(instance: dg.DagsterInstance, run_id: str, tags: dict[str, str]) -> None:
    instance.add_run_tags(run_id, tags)


def mark_failed(instance: dg.DagsterInstance, run: dg.DagsterRun, why: str) -> None:
    instance.report_run_failed(run, why)


def mark_canceling(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    instance.report_run_canceling(run)


def launcher_of(instance: dg.DagsterInstance) -> RunLauncher[Any]:
    return instance.run_launcher


def job_named(definitions: dg.Definitions, name: str) -> dg.JobDefinition:
    """The public `get_job_def` warns of every job that is made of assets."""
    return definitions.resolve_job_def(name)


def check_warnings(result: dg.ExecuteInProcessResult) -> list[str]:
    checks = (check for check in result.get_asset_check_evaluations() if check.severity == dg.AssetCheckSeverity.WARN)
    return [str(problem.value) for check in checks for problem in check.metadata.values()]


def step_failure(result: dg.ExecuteInProcessResult) -> str | None:
    """Returns the message with which the run's first step to fail did so."""
    for event in result.get_step_failure_events():
        failure = event.step_failure_data
        if failure.user_failure_data and failure.user_failure_data.description:
            return failure.user_failure_data.description
        if error := failure.error and (failure.error.cause or failure.error):
            return error.message.strip()
    return None
