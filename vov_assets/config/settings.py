"""One validated settings object for Dagster and the command alike."""

import difflib
import json
import os
import tomllib
from collections.abc import Mapping
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from zoneinfo import ZoneInfo

import xxhash
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from vov_assets.inventory.hosts import HostSize, read_host_list
from vov_assets.utils.days import parse_day
from vov_assets.utils.errors import SettingsError

Outcome = Literal["COMPLETED", "FAILED", "PAUSED", "TERMINATED"]

VARIABLES = {"jobs_dir": "VOV_JOBS_DIR", "store": "VOV_STORE", "timezone": "VOV_TIMEZONE"}
_PASSED_ON = "_VOV_ARGUMENTS"
_STATUS_MAP: dict[str, Outcome] = {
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


class Limits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    max_line_mb: float = Field(default=16, gt=0, le=1000)
    max_file_gb: float = Field(default=10, gt=0)
    max_task_rows: int = Field(default=1_000_000_000, gt=0)
    max_rejected_percent: float = Field(default=20, ge=0, le=100)


class Settings(BaseModel):
    """See docs/settings.md for the meaning of each."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    jobs_dir: Path | None = None
    store: str | None = None
    timezone: str = Field(default_factory=_local_zone)
    first_day: date | None = None
    interval: int = Field(default=300, ge=0, le=10**8)
    core_mhz: float = Field(default=2500.0, gt=0, le=10**6)
    gpu_mhz: float = Field(default=1500.0, gt=0, le=10**6)
    host_list: Path | None = None
    status_map: dict[str, Outcome] = _STATUS_MAP
    today_refresh_minutes: float = Field(default=60, ge=0)
    sensor_max_days: int = Field(default=25, gt=0)
    stale_after_hours: float = Field(default=48, gt=0)
    report_days: int = Field(default=30, gt=0, le=36_500)
    limits: Limits = Limits()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (LookupError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin") from None

    @field_validator("first_day", mode="before")
    @classmethod
    def _either_spelling(cls, day: object) -> object:
        return parse_day(day) if isinstance(day, str) else day

    @field_validator("status_map", mode="before")
    @classmethod
    def _over_the_defaults(cls, changes: object) -> object:
        if not isinstance(changes, dict):
            return changes
        return _STATUS_MAP | {status.lower(): str(state).upper() for status, state in changes.items()}

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def today(self) -> date:
        return datetime.now(self.zone).date()

    @cached_property
    def hosts(self) -> Mapping[str, HostSize]:
        """The host list; empty without one."""
        return read_host_list(self.host_list) if self.host_list else {}

    @cached_property
    def has_gpus(self) -> bool:
        return any(host.gpus for host in self.hosts.values())

    @cached_property
    def shaping(self) -> dict[str, Any]:
        """The settings that decide what the tables after parsing hold. A change outdates every day."""
        chosen = self.model_dump(include={"timezone", "interval", "core_mhz", "gpu_mhz", "status_map"})
        hosts = {name: vars(size) for name, size in self.hosts.items()}
        return chosen | {"host_list": digest(hosts) if hosts else None}

    def with_hosts(self, hosts: Mapping[str, HostSize]) -> "Settings":
        """The same settings for another list of hosts."""
        changed = Settings(**self.model_dump())
        vars(changed)["hosts"] = hosts  # Fills the cached property.
        return changed


def digest(value: object) -> str:
    """A short hash of plain data, the same in every process."""
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())


def load_settings(config: Path | None = None, **overrides: object) -> Settings:
    """Read the settings: arguments win over the environment, and that over the TOML file."""
    if config is None and os.environ.get("VOV_CONFIG"):
        config = Path(os.environ["VOV_CONFIG"])
    from_file = _read_toml(config) if config else {}
    from_environment = _from_environment()
    given = json.loads(os.environ.get(_PASSED_ON, "{}")) | _given(overrides)
    origins = (
        dict.fromkeys(from_file, f"in {config}")
        | {key: f"from {VARIABLES[key]}" for key in from_environment}
        | {key: f"from --{key.replace('_', '-')}" for key in given}
    )
    try:
        settings = Settings(**(from_file | _anchored(from_environment | given, Path.cwd())))
    except ValidationError as error:
        raise SettingsError("\n".join(_explain(problem, origins) for problem in error.errors())) from None
    _ = settings.hosts  # A wrong host list is reported now, not in mid-run.
    return settings


def pass_on(config: Path | None, **overrides: object) -> None:
    """Make the processes that this one starts load the same settings, in whichever folder they run."""
    if config := config or (Path(os.environ["VOV_CONFIG"]) if os.environ.get("VOV_CONFIG") else None):
        os.environ["VOV_CONFIG"] = str(config.absolute())
    os.environ[_PASSED_ON] = json.dumps(_anchored(_from_environment(), Path.cwd()) | _given(overrides))


def _from_environment() -> dict[str, str]:
    return {key: os.environ[name] for key, name in VARIABLES.items() if os.environ.get(name)}


def _given(overrides: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in overrides.items() if value is not None}


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return _anchored(tomllib.loads(path.read_text("utf-8-sig")), path.absolute().parent)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SettingsError(f"cannot read the settings file {path} (VOV_CONFIG or --config): {cause}") from None


def _anchored(values: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Make paths absolute, since runs start in other folders."""
    paths = {key: values.get(key) for key in ("jobs_dir", "store", "host_list")}
    return dict(values) | {
        key: os.path.normpath(base / Path(path).expanduser())
        for key, path in paths.items()
        if isinstance(path, str) and "://" not in path
    }


def _explain(problem: Mapping[str, Any], origins: Mapping[str, str]) -> str:
    key = ".".join(map(str, problem["loc"]))
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        known = [*Settings.model_fields, *(f"limits.{name}" for name in Limits.model_fields)]
        close = difflib.get_close_matches(key, known, 1)
        cause = "no such setting" + (f"; did you mean {close[0]}?" if close else "")
    return f"setting {key} ({origins[problem['loc'][0]]}): {cause}"
