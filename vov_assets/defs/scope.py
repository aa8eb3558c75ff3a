"""What all definitions of one queue share: its settings, its days and its names."""

from dataclasses import dataclass
from typing import cast

import dagster as dg

from vov_assets.config.settings import Settings
from vov_assets.defs.resources import QueueResource

DAY_JOB = "materialize_day"
DAYS_GROUP = "days"
JOBS_FILE = "jobs_file"


@dataclass(frozen=True)
class QueueScope:
    settings: Settings
    days: dg.DailyPartitionsDefinition

    @property
    def resource_key(self) -> str:
        return "queue"

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey(asset)

    def resource(self, context: dg.OpExecutionContext) -> QueueResource:
        return cast(QueueResource, getattr(context.resources, self.resource_key))
