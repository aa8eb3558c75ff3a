"""What a run or a tick did, in plain values."""

import re
from datetime import date
from pathlib import Path

import dagster as dg
import pytest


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


def tick_failure(tick):
    """Dagster wraps the error of a schedule, but not that of a sensor."""
    with pytest.raises((dg.Failure, dg.DagsterError)) as raised:
        tick()
    return (raised.value.__cause__ or raised.value).description


def text(metadata):
    """What the UI shows with no click, less the invisible places at which long words may wrap."""
    entries = (entry.value for entry in metadata.values() if isinstance(entry, dg.TextMetadataValue))
    return " ".join(entries).replace("\u200b", "")


def download(instance, metadata):
    """Follows the first link as the web server does."""
    *key, extension = re.search(r"\]\(/logs/(.*?)\)", metadata["download"].value)[1].split("/")
    return Path(instance.compute_log_manager.get_captured_local_path(key, extension))


def requested(tick):
    return [date.fromisoformat(request.partition_key) for request in tick.run_requests or []]
