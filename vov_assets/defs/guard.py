"""What surrounds the body of every op: agreement on the settings, and errors as Dagster should see them."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from vov_assets.defs.internals import config_at_launch
from vov_assets.defs.runs import claim
from vov_assets.utils.errors import OutageError, SettingsError, VovError, explain

_OUTAGE_RETRIES, _OUTAGE_PAUSE_SECONDS = 60, 15


@contextmanager
def guarded(context: dg.OpExecutionContext | dg.AssetExecutionContext) -> Iterator[None]:
    """Claims the run for this process, refuses it if its settings differ, and turns our errors into plain failures."""
    claim(context.instance, context.run.run_id)
    with translated_errors():
        for resource in context.op_def.required_resource_keys:
            _refuse_other_settings(context, resource)
        yield


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except OutageError as error:
        raise dg.RetryRequested(_OUTAGE_RETRIES, _OUTAGE_PAUSE_SECONDS) from error
    except (VovError, OSError) as error:
        metadata = {"setting": error.setting} if isinstance(error, VovError) and error.setting else {}
        raise dg.Failure(explain(error), metadata, allow_retries=False) from None


def _refuse_other_settings(context: dg.OpExecutionContext | dg.AssetExecutionContext, resource: str) -> None:
    if (asked := config_at_launch(context.instance, context.run, resource)) is None:
        return
    own = getattr(context.resources, resource).model_dump(exclude={"settings"})
    differences = [
        f"{key} is {own[key]} here, but {asked.get(key)} for the run" for key in own if own[key] != asked.get(key)
    ]
    if differences:
        raise SettingsError(
            f"this worker's settings differ from the run's, so it wrote nothing: {'; '.join(differences)}. "
            "Give all workers the same settings, and reload the code location after changing them"
        )
