"""What surrounds the body of every op: agreement on the settings, and errors as Dagster should see them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from vov_assets.defs.resources import QueueResource
from vov_assets.defs.runs import SHELL_TAG, claim
from vov_assets.defs.scope import QueueScope
from vov_assets.defs.wording import in_ui_words
from vov_assets.utils.errors import OutageError, SettingsError, VovError, explain

_OUTAGE_RETRIES, _OUTAGE_PAUSE_SECONDS = 60, 15


@contextmanager
def guarded(context: dg.OpExecutionContext, queue: QueueScope) -> Iterator[QueueResource]:
    claim(context.instance, context.run_id)
    with translated_errors(for_shell=SHELL_TAG in context.run.tags):
        _refuse_other_settings(context, queue)
        yield queue.resource(context)


@contextmanager
def translated_errors(for_shell: bool = False) -> Iterator[None]:
    try:
        yield
    except OutageError as error:
        raise dg.RetryRequested(_OUTAGE_RETRIES, _OUTAGE_PAUSE_SECONDS) from error
    except (VovError, OSError) as error:
        raise dg.Failure(explain(error) if for_shell else in_ui_words(explain(error)), allow_retries=False) from None


def _refuse_other_settings(context: dg.OpExecutionContext, queue: QueueScope) -> None:
    """A run's snapshot of its job keeps the resource's configuration in the process that launched it."""
    if not context.run.job_snapshot_id:
        return
    (mode,) = context.instance.get_job_snapshot(context.run.job_snapshot_id).mode_def_snaps
    field = next(snap.config_field_snap for snap in mode.resource_def_snaps if snap.name == queue.resource_key)
    asked = json.loads((field and field.default_value_as_json_str) or "{}")
    asked |= context.run.run_config.get("resources", {}).get(queue.resource_key, {}).get("config", {})  # type: ignore[attr-defined]
    own = queue.resource(context).model_dump()
    differences = [
        f"{key} is {own[key]} here, but {asked.get(key)} for the run" for key in own if own[key] != asked.get(key)
    ]
    if differences:
        raise SettingsError(
            f"this worker's settings differ from the run's, so it wrote nothing: {'; '.join(differences)}. "
            "Give all workers the same settings, and reload the code location after changing them"
        )
