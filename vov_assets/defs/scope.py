"""The names that several definitions use, and what those of one queue share: its settings and its days."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from typing import Any

import dagster as dg

from vov_assets.config.places import queue_settings
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.first_day import first_day_of_farm
from vov_assets.store.tables.licenses import CHECKOUTS, DENIALS, LOG_COVERAGE, QUEUED
from vov_assets.store.tables.waits import FARM_MODEL, WAIT_CAUSES

DAY_JOB = "materialize_day"
DAYS_GROUP = "days"
JOBS_FILE = "jobs_file"
OVERVIEW = "overview"
"""The tag of the assets on the page that the UI opens on: one for each step that can fail."""
INVENTORY = dg.AssetKey("inventory")
PLAN = dg.AssetKey("farm_plan")
LICENSE_LINES = dg.AssetKey("license_log_lines")
LICENSE_ASSETS = {
    dg.AssetKey("license_checkouts"): CHECKOUTS,
    dg.AssetKey("license_denials"): DENIALS,
    dg.AssetKey("license_queued"): QUEUED,
    dg.AssetKey("license_coverage"): LOG_COVERAGE,
}
WAIT_ASSETS = {dg.AssetKey("wait_causes"): WAIT_CAUSES, dg.AssetKey("farm_model"): FARM_MODEL}

Body = Callable[..., Any]


@dataclass(frozen=True)
class QueueScope:
    name: str
    settings: Settings
    days: dg.DailyPartitionsDefinition
    is_first: bool = True
    """The first queue has the plain names, so a site keeps its history when it gains a second."""

    @property
    def key_prefix(self) -> list[str]:
        return [] if self.is_first else [self.name]

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self.key_prefix, asset])

    def named(self, name: str) -> str:
        """Returns this queue's name for a job, op, sensor, schedule, group or resource."""
        return "_".join([name, *self.key_prefix]).replace("-", "_")

    def binds_queue(self, body: Body) -> Body:
        """Makes an op's parameter `queue` receive this queue's resource.

        Dagster finds a resource by its parameter's name, so it is shown that parameter as, say, `queue_night`.
        """
        key, signature = self.named("queue"), inspect.signature(body)

        @wraps(body)
        def bound(*arguments: Any, **resources: Any) -> Any:
            return body(*arguments, queue=resources.pop(key), **resources)

        parameters = [p.replace(name=key) if p.name == "queue" else p for p in signature.parameters.values()]
        bound.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        bound.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return bound


def freshness(settings: Settings) -> dg.FreshnessPolicy:
    """Fails an asset whose source has given nothing new for too long."""
    return dg.FreshnessPolicy.time_window(timedelta(hours=settings.stale_after_hours))


def monthly_partitions(scopes: Sequence[QueueScope]) -> dg.MonthlyPartitionsDefinition:
    return dg.MonthlyPartitionsDefinition(
        f"{scopes[0].days.start:%Y-%m}", timezone=scopes[0].settings.timezone, fmt="%Y-%m", end_offset=1
    )


def inputs_of_a_month(scopes: Sequence[QueueScope]) -> list[dg.AssetDep]:
    """Lists what an asset for a month of the whole farm depends on."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.BetaWarning)
        # The first month begins before the first day, and this month ends after today.
        days = dg.TimeWindowPartitionMapping(allow_nonexistent_upstream_partitions=True)
    whole = [*(LICENSE_ASSETS if scopes[0].settings.license_logs else ()), INVENTORY]
    return [*(dg.AssetDep(scope.key("jobs"), partition_mapping=days) for scope in scopes), *map(dg.AssetDep, whole)]


def inputs_of_the_farm(scopes: Sequence[QueueScope]) -> list[dg.AssetKey]:
    """Lists what an asset on the whole farm, with no partitions, depends on."""
    settings = scopes[0].settings
    license_tables = LICENSE_ASSETS if settings.license_logs else ()
    waits = WAIT_ASSETS if settings.host_list or settings.license_list else ()
    return [*(scope.key("jobs") for scope in scopes), INVENTORY, *license_tables, *waits]


def queue_scopes(settings: Settings) -> list[QueueScope]:
    """Gives all queues the same days, from the farm's first to today: the UI can pick days only among such assets."""
    days = dg.DailyPartitionsDefinition(str(first_day_of_farm(settings)), timezone=settings.timezone, end_offset=1)
    queues = enumerate(queue_settings(settings).items())
    return [QueueScope(name, own, days, is_first=not index) for index, (name, own) in queues]
