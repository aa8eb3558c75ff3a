"""When a sensor starts a run: at once for a new reason, and for the same reason again only after a pause.

So a run that fails, even with no trace in the store, is neither started on every tick nor forgotten.
"""

import json
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import dagster as dg
from pydantic import TypeAdapter, ValidationError

from vov_assets.defs import internals
from vov_assets.defs.resources import FarmResource
from vov_assets.defs.runs import PARTITION_TAG, UNFINISHED, busy_days, unfinished_runs
from vov_assets.defs.scope import QueueScope
from vov_assets.store.outputs import Job, NothingToMakeError, Output
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import VovError, explain
from vov_assets.utils.text import count, some

RETRY_MINUTES = 60


class Due(NamedTuple):
    request: dg.RunRequest
    reason: str
    """It changes when another try is deserved at once."""
    retry_minutes: int = RETRY_MINUTES


def start(
    context: dg.SensorEvaluationContext, due: Mapping[str, Due], busy: Container[str], most: int | None = None
) -> tuple[list[dg.RunRequest], str]:
    """Returns the requests to make now, and the cursor that remembers them."""
    tried: dict[str, tuple[str, float]] = {}
    with suppress(ValidationError):
        tried = TypeAdapter(dict[str, tuple[str, float]]).validate_json(context.cursor or "{}")
    now = time.time()
    tried = {key: last for key, last in tried.items() if key in due and due[key].reason == last[0] and now < last[1]}
    ready = [key for key in due if key not in tried and key not in busy][:most]
    tried |= {key: (due[key].reason, now + 60 * due[key].retry_minutes) for key in ready}
    return [due[key].request for key in ready], json.dumps(tried)


@contextmanager
def failing_the_tick() -> Iterator[None]:
    """Fails the tick of a sensor or a schedule that cannot tell what is due. A skip would look well, and be purged."""
    try:
        yield
    except (VovError, OSError) as error:
        raise dg.Failure(f"Nothing was started: {explain(error)}") from None


def output_sensor(
    name: str,
    job: Job,
    asset: dg.AssetsDefinition,
    outputs: Callable[[FarmResource], list[Output]],
    scopes: Sequence[QueueScope],
    seconds: int,
    if_none: str = "There is nothing to make.",
    retry_minutes: int = RETRY_MINUTES,
    run_tags: Mapping[str, str] | None = None,
) -> dg.SensorDefinition:
    """Defines the asset's job, and a sensor that runs it for each output that is not current or is not green."""
    key, months = min(asset.keys), asset.partitions_def
    description = f"Makes {some(sorted(key.path[-1] for key in asset.keys))}."

    @dg.sensor(
        name=name,
        job=dg.define_asset_job(job.value, [asset], description=description, run_tags=run_tags),
        minimum_interval_seconds=seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext, farm: FarmResource) -> dg.SensorResult | dg.SkipReason:
        """Starts a run when what it is made from has changed, its files are gone, or its last run failed."""
        month_keys = months.get_partition_keys() if months else []
        with failing_the_tick():
            try:
                found = [one for one in outputs(farm) if not months or one.month in month_keys]
            except NothingToMakeError as nothing:
                return dg.SkipReason(str(nothing))
            green = _green(context.instance, key, months)
            due = {one.month or "": one for one in found if (one.month or "") not in green or not one.is_current()}
            reasons = {month: digest([one.inputs, one.made_from_these_inputs()]) for month, one in due.items()}
        requests, cursor = start(
            context,
            {month: Due(dg.RunRequest(partition_key=month or None), reasons[month], retry_minutes) for month in due},
            _busy(context.instance, key, due, scopes),
        )
        if due:
            pause = count(retry_minutes // 60, "hour")
            why_idle = f"Waiting for runs to end, or for {pause} after one that failed: {some(m or job for m in due)}."
        else:
            why_idle = "All is current." if found else if_none
        return dg.SensorResult(requests, skip_reason=None if requests else why_idle, cursor=cursor)

    return sensor


def _green(instance: dg.DagsterInstance, key: dg.AssetKey, months: dg.PartitionsDefinition | None) -> set[str]:
    """Finds what the UI shows as made and not as failed: months, or for an asset without them, an empty text."""
    if months:
        failed = internals.failed_partitions(instance, key, months)
        return internals.materialized_partitions(instance, key).difference(failed)
    last = internals.last_run_of(instance, key)
    return {""} if instance.get_latest_materialization_event(key) and (not last or last.is_success) else set()


def _busy(
    instance: dg.DagsterInstance, key: dg.AssetKey, due: Mapping[str, Output], scopes: Sequence[QueueScope]
) -> set[str]:
    """Finds those that are being made, or that a run for one of their days would soon outdate."""
    if not due:
        return set()
    months = {run.tags.get(PARTITION_TAG, "-") for run in unfinished_runs(instance)}
    days = [day for scope in scopes for day in busy_days(instance, scope)]
    busy = {month for month, one in due.items() if one.is_held or (one.days and any(day in one.days for day in days))}
    if "" in due and (last := internals.last_run_of(instance, key)) and last.status in UNFINISHED:
        busy.add("")
    return busy | months
