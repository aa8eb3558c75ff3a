"""One validated settings object for Dagster and the command alike. docs/settings.md gives the meaning of each."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from vov_assets.utils.days import parse_day
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.paths import files_at

FinalState = Literal["COMPLETED", "FAILED", "PAUSED", "TERMINATED"]
Day = Annotated[date, BeforeValidator(lambda day: parse_day(day) if isinstance(day, str) else day)]
Patterns = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
Growth = Annotated[float, Field(ge=0, le=10)]
QueueName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]

_STATUS_MAP: dict[str, FinalState] = {
    "done": "COMPLETED",
    "valid": "COMPLETED",
    "failed": "FAILED",
    "withdrawn": "PAUSED",
    "suspended": "PAUSED",
    "preempted": "PAUSED",
}


def _local_zone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        raise SettingsError("cannot tell this machine's time zone: set VOV_TIMEZONE") from None


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Limits(_Section):
    max_line_mb: float = Field(default=16, gt=0, le=1000)
    max_file_gb: float = Field(default=10, gt=0)
    max_task_rows: int = Field(default=1_000_000_000, gt=0)
    max_rejected_percent: float = Field(default=20, ge=0, le=100)


class Prices(_Section):
    """They hold from `first_day` until the next entry's. A price that is not given is unknown."""

    model_config = ConfigDict(serialize_by_alias=True)

    first_day: Day | None = Field(default=None, alias="from")
    core_hour: float | None = Field(default=None, ge=0)
    ram_gb_hour: float | None = Field(default=None, ge=0)
    gpu_hour: float | None = Field(default=None, ge=0)


class AdviceSettings(_Section):
    margin_percent: float = Field(default=25, ge=0, le=1000)
    exempt_classes: Patterns = []
    interactive: Patterns = ["*interactive*", "*xterm*", "gui", "*_gui"]
    idle_hours: float = Field(default=4, gt=0)


class ItemRules(_Section):
    """For one licence or type of host in a plan."""

    pack: int = Field(default=1, ge=1, le=10**7)
    min: int = Field(default=0, ge=0, le=10**7)
    max: int | None = Field(default=None, ge=0, le=10**7)
    refusals: float | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.max is not None and self.max < self.min:
            raise ValueError(f"max is {self.max}, and so below min, which is {self.min}")
        return self


class PlanSettings(_Section):
    target: str | None = None
    demand: Growth = 1
    starts: Day | None = None
    class_targets: dict[str, str] = {}
    project_demand: dict[str, Growth] = {}
    items: dict[str, ItemRules] = {}


class QueuePlaces(_Section):
    jobs_dir: Path
    store: str | None = None


class Settings(_Section):
    jobs_dir: Path | None = None
    store: str | None = None
    queues: dict[QueueName, QueuePlaces] = {}
    timezone: str = Field(default_factory=_local_zone)
    first_day: Day | None = None
    interval: int = Field(default=300, ge=0, le=10**8)
    core_mhz: float = Field(default=2500.0, gt=0, le=10**6)
    gpu_mhz: float = Field(default=1500.0, gt=0, le=10**6)
    host_list: Path | None = None
    license_list: list[Path] = []
    license_logs: list[Path] = []
    """Both take files, folders or patterns such as `/flex/logs/*.log*`."""
    department_list: Path | None = None
    prices: list[Prices] = []
    currency: str = Field(default="", max_length=8)
    status_map: dict[str, FinalState] = _STATUS_MAP
    today_refresh_minutes: float = Field(default=60, ge=0)
    sensor_max_days: int = Field(default=25, gt=0)
    stale_after_hours: float = Field(default=48, gt=0)
    report_days: int = Field(default=30, gt=0, le=36_500)
    limits: Limits = Limits()
    advice: AdviceSettings = AdviceSettings()
    plan: PlanSettings = PlanSettings()
    config: Path | None = Field(default=None, exclude=True)
    """The file that these were read from."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (LookupError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin") from None

    @field_validator("status_map", mode="before")
    @classmethod
    def _over_the_defaults(cls, changes: object) -> object:
        if not isinstance(changes, dict):
            return changes
        return _STATUS_MAP | {status.lower(): str(state).upper() for status, state in changes.items()}

    @field_validator("prices", mode="before")
    @classmethod
    def _one_or_several(cls, entries: object) -> object:
        return [entries] if isinstance(entries, dict) else entries

    @field_validator("license_list", "license_logs", mode="before")
    @classmethod
    def _one_or_several_paths(cls, paths: object) -> object:
        return [paths] if isinstance(paths, str | Path) else paths

    @field_validator("prices")
    @classmethod
    def _in_order_of_time(cls, entries: list[Prices]) -> list[Prices]:
        if len({entry.first_day for entry in entries}) < len(entries):
            raise ValueError("two entries begin on the same day: give each its own `from`")
        return sorted(entries, key=lambda entry: entry.first_day or date.min)

    @model_validator(mode="after")
    def _queues_apart(self) -> Self:
        folders = [queue.jobs_dir for queue in self.queues.values()]
        stores = [queue.store for queue in self.queues.values() if queue.store]
        names = [name.lower().replace("-", "_") for name in self.queues]
        if any(len(set(values)) < len(values) for values in (folders, stores, names)):
            raise ValueError("two of the [queues] have the same jobs_dir, store or name")
        if self.jobs_dir and folders and self.jobs_dir not in folders:
            raise ValueError(f"jobs_dir (VOV_JOBS_DIR) is {self.jobs_dir}, which none of the [queues] has: unset it")
        return self

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def list_paths(self) -> list[Path]:
        """The lists' files as they are now. A pattern that matches none stands for itself."""
        licenses = (path for pattern in self.license_list for path in files_at(pattern) or [pattern])
        return [path for path in (self.host_list, *licenses, self.department_list) if path]

    def today(self) -> date:
        return datetime.now(self.zone).date()

    @property
    def table_settings(self) -> dict[str, Any]:
        """Those that decide what the tables after parsing hold. A change outdates every day."""
        return self.model_dump(include={"timezone", "interval", "core_mhz", "gpu_mhz", "status_map"})
