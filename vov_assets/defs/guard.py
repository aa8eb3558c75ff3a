"""What surrounds the body of every op: agreement on the settings, and errors as Dagster should see them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.defs.runs import claim
from vov_assets.utils.errors import OutageError, SettingsError, VovError, explain

_SETTINGS_TAG = "vov/settings"
_OUTAGE_RETRIES, _OUTAGE_PAUSE_SECONDS = 60, 15


def op_tags(settings: Settings) -> dict[str, str]:
    """A run's plan keeps the tags of the process that launched it, whichever way it was launched."""
    places = {"jobs_dir": str(settings.jobs_dir), "store": store_location(settings)}
    return {_SETTINGS_TAG: json.dumps(places | settings.table_settings | {"limits": settings.limits.model_dump()})}


@contextmanager
def guarded(context: dg.OpExecutionContext) -> Iterator[None]:
    claim(context.instance, context.run_id)
    with translated_errors():
        _agree(context)
        yield


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except OutageError as error:
        raise dg.RetryRequested(_OUTAGE_RETRIES, _OUTAGE_PAUSE_SECONDS) from error
    except (VovError, OSError) as error:
        raise dg.Failure(explain(error), allow_retries=False) from None


def _agree(context: dg.OpExecutionContext) -> None:
    if not (plan_id := context.run.execution_plan_snapshot_id):
        return
    steps = context.instance.get_execution_plan_snapshot(plan_id).steps
    planned = next((step.tags or {} for step in steps if step.key == context.op.name), {})
    own = json.loads(context.op_def.tags[_SETTINGS_TAG])
    asked = json.loads(planned[_SETTINGS_TAG]) if _SETTINGS_TAG in planned else own
    differences = [
        f"{key} is {own.get(key)} here, but {asked[key]} for the run" for key in asked if own.get(key) != asked[key]
    ]
    if differences:
        raise SettingsError(
            f"this worker's settings differ from the run's, so it wrote nothing: {'; '.join(differences)}. "
            "Give all workers the same settings, and reload the code location after changing them"
        )
