"""The two resources through which ops reach the settings, the jobs folders and the stores."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dagster as dg
from pydantic import Field, PrivateAttr

from vov_assets.config.loading import with_current_prices
from vov_assets.config.places import farm_store, store_location
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.steps import DayBuilder
from vov_assets.store.days import Store
from vov_assets.utils.days import parse_day
from vov_assets.utils.errors import SettingsError


class QueueResource(dg.ConfigurableResource["QueueResource"]):
    """One Accelerator queue: where its files and its store are, and the settings that shape its tables."""

    name: str = Field(description="As the host list's queue column has it")
    jobs_dir: str = Field(description="The server's jobs folder, which is only ever read")
    store: str = Field(description="A folder or an s3:// URL")
    host_list: str | None
    timezone: str
    interval: int
    core_mhz: float
    gpu_mhz: float
    status_map: dict[str, str]
    limits: dict[str, float]
    _staging: ExitStack = PrivateAttr(default_factory=ExitStack)

    @classmethod
    def from_settings(cls, name: str, settings: Settings) -> "QueueResource":
        values = settings.model_dump(mode="json", include=set(cls.model_fields) - {"store"})
        return cls(**values, name=name, store=store_location(settings))

    @property
    def settings(self) -> Settings:
        return Settings(**self.model_dump(exclude={"name"}))

    @contextmanager
    def open_day(self, context: dg.AssetExecutionContext) -> Iterator[DayBuilder]:
        """Locks the run's day for one step, and records in the store if the step fails.

        The lock and the staged files stay, for the IO manager, until the next step or the run's end.
        """
        if not context.has_partition_key:
            raise SettingsError("this run names no day: choose a partition")
        day = parse_day(context.partition_key)
        self._staging.close()
        builder = DayBuilder(self.settings, day, self._staging.enter_context(Store(self.store).stage(day)))
        with builder.recording_failure(context.op_def.name):
            yield builder

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._staging.close()


class FarmResource(dg.ConfigurableResource["FarmResource"]):
    """The farm as a whole: all its queues, its lists and its prices."""

    store: str = Field(description="The first queue's, which also keeps the report, what-ifs and plans")
    timezone: str
    settings: dg.ResourceDependency[Settings]
    """As they were when the definitions loaded."""

    @classmethod
    def from_settings(cls, settings: Settings) -> "FarmResource":
        return cls(store=farm_store(settings), timezone=settings.timezone, settings=settings)

    def priced_settings(self) -> Settings:
        """Returns the settings with the prices as they are now. Raises SettingsError if those are broken."""
        return with_current_prices(self.settings)
