"""What a run or a tick did, in plain values."""

from datetime import date

import dagster as dg


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data.description


def checks(result):
    return {f"{check.asset_key.path[0]}.{check.check_name}": check for check in result.get_asset_check_evaluations()}


def failed_checks(result):
    return {name: check.severity.value for name, check in checks(result).items() if not check.passed}


def materialized(result):
    return {e.asset_key.path[0]: e.materialization.metadata for e in result.get_asset_materialization_events()}


def markdown(metadata):
    return "\n".join(entry.value for entry in metadata.values() if isinstance(entry, dg.MarkdownMetadataValue))


def requested(tick):
    return [date.fromisoformat(request.partition_key) for request in tick.run_requests or []]
