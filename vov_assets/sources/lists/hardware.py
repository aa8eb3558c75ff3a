"""Gives the sizes and speeds of hosts, as OpenDC's tables need them for some days."""

from collections.abc import Mapping
from dataclasses import dataclass

from vov_assets.config.settings import Settings
from vov_assets.sources.lists.farm import HostSize, Inventory
from vov_assets.utils.days import DayRange
from vov_assets.utils.digest import digest


@dataclass(frozen=True)
class Hardware:
    listed: Mapping[str, HostSize]
    most_gpus: int
    """In any listed host at any time, so that all days have the same columns."""
    core_mhz: float
    gpu_mhz: float

    @classmethod
    def in_force(cls, inventory: Inventory, settings: Settings, days: DayRange, queue: str | None) -> "Hardware":
        return cls(inventory.host_sizes(days, queue), inventory.most_gpus, settings.core_mhz, settings.gpu_mhz)

    @property
    def has_gpus(self) -> bool:
        return self.most_gpus > 0

    def speeds(self, name: str) -> tuple[float, float]:
        """Returns the MHz of a core and of a GPU."""
        size = self.listed.get(name, HostSize(0))
        return size.mhz or self.core_mhz, size.gpu_mhz or self.gpu_mhz

    def fingerprint(self) -> str | None:
        """Hashes the listed sizes. Footers of store format 1 hold this, so its recipe must not change."""
        return digest({name: vars(size) for name, size in self.listed.items()}) if self.listed else None
