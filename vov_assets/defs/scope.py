"""What all definitions of one queue share: its settings, its days and its names."""

from dataclasses import dataclass
from typing import cast

import dagster as dg

from vov_assets.config.places import queue_settings
from vov_assets.config.settings import Settings
from vov_assets.defs.partitions import daily_partitions
from vov_assets.defs.resources import QueueResource

DAY_JOB = "materialize_day"
DAYS_GROUP = "days"
JOBS_FILE = "jobs_file"
INVENTORY = dg.AssetKey("inventory")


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

    @property
    def resource_key(self) -> str:
        return self.named("queue")

    def resource(self, context: dg.OpExecutionContext) -> QueueResource:
        return cast(QueueResource, getattr(context.resources, self.resource_key))


def queue_scopes(settings: Settings) -> list[QueueScope]:
    queues = enumerate(queue_settings(settings).items())
    return [QueueScope(name, own, daily_partitions(own), is_first=not index) for index, (name, own) in queues]
