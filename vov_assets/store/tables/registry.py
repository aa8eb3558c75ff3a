"""The tables of a stored day. The store, the survey, `check` and the UI all read this list.

A new table takes an entry here, and an asset in `defs/assets.py` that computes it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from vov_assets.store.tables.jobs import JOBS, REJECTS
from vov_assets.store.tables.opendc import ABOVE_HOSTS, EVENTS, HOST_META, SIMULATION_META, TASK_META
from vov_assets.store.tables.spec import TableSpec
from vov_assets.store.tables.usage import DAILY_USAGE
from vov_assets.utils.digest import digest


@dataclass(frozen=True)
class DayTable:
    asset: str
    spec: TableSpec
    inputs: tuple[str, ...] = ()
    """The keys of a footer's settings that shape its values. A change in any other leaves it current."""
    always_there: bool = False
    """Every release has written it, so a day that lacks it is half-written. Any other table is merely due."""
    beside: tuple[TableSpec, ...] = ()
    """Tables that never vary, and so need no asset of their own. They are published just before this one."""

    @property
    def paths(self) -> list[str]:
        return [spec.path for spec in (*self.beside, self.spec)]

    def digest_inputs(self, settings: Mapping[str, object]) -> str:
        return digest([settings.get(name) for name in self.inputs])


_HOSTS = ("core_mhz", "host_list")
_GPUS = ("gpu_mhz", "gpu_columns")

DAY_TABLES = [
    DayTable("jobs", JOBS, always_there=True),
    DayTable("rejected_lines", REJECTS, always_there=True),
    DayTable("task_events", EVENTS, ("status_map", "interval", *_HOSTS, *_GPUS), always_there=True),
    DayTable("task_meta", TASK_META, ("status_map",), always_there=True),
    DayTable("host_meta", HOST_META, (*_HOSTS, "gpu_mhz", "gpus_per_host"), always_there=True, beside=ABOVE_HOSTS),
    DayTable("simulation_meta", SIMULATION_META, always_there=True),
    DayTable("daily_usage", DAILY_USAGE, ("status_map", "timezone"), always_there=True),
]


def day_table(asset: str) -> DayTable:
    return {table.asset: table for table in DAY_TABLES}[asset]
