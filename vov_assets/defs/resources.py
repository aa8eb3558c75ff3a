"""The resource through which ops reach a queue's jobs folder and store."""

from contextlib import ExitStack
from datetime import date

import dagster as dg
from pydantic import Field, PrivateAttr

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.steps import DayBuilder
from vov_assets.store.days import Store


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

    def builder(self, day: date) -> DayBuilder:
        """The day stays locked, and its staged files stay for the IO manager, until the next step or the run's end."""
        self._staging.close()
        return DayBuilder(self.settings, self.name, day, self._staging.enter_context(Store(self.store).stage(day)))

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._staging.close()
