"""The options of each question, which are read and checked here whether the command, Dagster or a notebook gave them.

Each has the name of its flag, and `vov-assets COMMAND --help` says what it means.
"""

import difflib
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from vov_assets.farm.figures.keys import BILL_KEYS, KEYS, REPLAY_KEYS, Where, parse_key, parse_where
from vov_assets.utils.days import ALL_DAYS, DayRange, parse_day
from vov_assets.utils.errors import SettingsError


def listed(given: Any) -> list[Any]:
    """Takes one value as a list of one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _names(given: Any) -> list[str]:
    """
    >>> _names(["Day,host-type", "day"])
    ['day', 'host_type']
    """
    names = (name for text in listed(given) for name in str(text).split(",") if name.strip())
    return list(dict.fromkeys(map(parse_key, names)))


def _one_of(name: str, known: Iterable[str]) -> str:
    if name not in known:
        raise ValueError(f"{name!r} is not one of {', '.join(known)}")
    return name


def _assignments(given: Any) -> list[Any]:
    """
    >>> _assignments({"user": ["ann", "bob"], "size": 4})
    ['user=ann', 'user=bob', 'size=4']
    """
    if not isinstance(given, Mapping):
        return listed(given)
    values = {name: listed(value) for name, value in given.items()}
    if empty := [name for name in values if not values[name]]:
        raise ValueError(f"{empty[0]!r} has no value")
    return [f"{name}={_day(value) if isinstance(value, date) else value}" for name in values for value in values[name]]


def _factors(given: Any) -> list[float]:
    text = ",".join(map(str, parts := listed(given)))
    try:
        return [float(factor) for factor in text.split(",")] if parts else []
    except ValueError:
        raise ValueError(f"{text!r} is not a list of factors such as 0.8,1,1.2") from None


def _day(given: Any) -> date | None:
    return parse_day(f"{given:%Y-%m-%d}" if isinstance(given, date) else str(given)) if given else None


def _replay_key(given: Any) -> str | None:
    return _one_of(",".join(_names(given)), REPLAY_KEYS) if given else None


_Names = Annotated[list[str], BeforeValidator(_names)]
_Assignments = Annotated[list[str], BeforeValidator(_assignments)]
_Factors = Annotated[list[float], BeforeValidator(_factors)]
_Day = Annotated[date | None, BeforeValidator(_day)]
_ReplayKey = Annotated[str | None, BeforeValidator(_replay_key)]
_Column = Annotated[str, BeforeValidator(lambda name: parse_key(str(name)))]
_Folder = Annotated[str, BeforeValidator(str)]
_Top = Annotated[int | None, Field(ge=1)]


class _Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, **options: Any) -> None:
        """An option that is None has its default."""
        try:
            super().__init__(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            problem = min(error.errors(), key=lambda problem: problem["type"] == "missing")
            name, cause = str(problem["loc"][0]), problem["msg"].removeprefix("Value error, ")
            if name not in (known := list(type(self).model_fields)):
                near = difflib.get_close_matches(name, known, 1)
                cause = "no such option; " + (f"did you mean {near[0]}?" if near else f"there are {', '.join(known)}")
            raise SettingsError(f"{name}: {cause}", setting=name) from None


class Shareable(_Options):
    """May have pseudonyms in place of names."""

    anonymize: bool = False
    key_file: Path | None = None

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if self.key_file and not self.anonymize:
            raise SettingsError("--key-file has no effect without --anonymize")


class _OfDays(_Options):
    first_day: _Day = None
    last_day: _Day = None

    @property
    def days(self) -> DayRange:
        return DayRange(self.first_day, self.last_day)


class OfHistory(_OfDays):
    """Chooses some days, and some of their jobs."""

    period: str | None = None
    where: _Assignments = []

    def model_post_init(self, context: Any) -> None:
        super().model_post_init(context)
        if self.days != ALL_DAYS and self.period:
            raise SettingsError("give either --period, or --from and --to")

    @property
    def job_filter(self) -> Where:
        """The part of `where` that does not choose days."""
        return parse_where(self.where, ALL_DAYS)[0]


class Report(OfHistory):
    by: _Names = []
    compare: bool = False
    columns: _Names = []
    sort: _Column | None = None
    top: _Top = None

    @field_validator("by")
    @classmethod
    def _known_keys(cls, keys: list[str]) -> list[str]:
        return [_one_of(key, KEYS) for key in keys]

    @property
    def row_keys(self) -> list[str]:
        return self.by or ([] if self.compare else ["day"])

    @property
    def named(self) -> list[str]:
        """The columns that the user has named."""
        return [name for name in (*self.columns, self.sort) if name and name != "all"]


class Jobs(OfHistory):
    id: Annotated[list[Annotated[int, Field(ge=0, le=10**15)]], BeforeValidator(listed)] = []
    name: str | None = None
    user: Annotated[list[str], BeforeValidator(listed)] = []
    sort: _Column = "wait_s"
    top: _Top = None
    summary: bool = False

    @property
    def job_filter(self) -> Where:
        return parse_where([*self.where, *(f"user={user}" for user in self.user)], ALL_DAYS)[0]


class Advise(OfHistory):
    top: _Top = None


class Simulate(OfHistory):
    tokens: _Assignments = []
    hosts: _Assignments = []
    scale: _Factors = []
    demand: _Factors = []
    advised: bool = False
    combine: bool = False
    by: _ReplayKey = None
    out: _Folder | None = None


class Plan(OfHistory):
    """What it does not say comes from `[plan]`."""

    target: str | None = None
    demand: float | None = None
    starts: _Day = None
    by: _ReplayKey = None
    orders: bool = False


class Review(OfHistory):
    pass


class Inspect(Shareable, OfHistory):
    pass


class Bill(_Options):
    month: Annotated[str, BeforeValidator(lambda day: f"{day:%Y-%m}" if isinstance(day, date) else str(day))] = (
        "last-month"
    )
    by: _Names = ["project"]
    idle: Literal["row", "spread"] = "row"
    close: bool = False
    force: bool = False
    lines: bool = False
    restated: bool = False

    @field_validator("by")
    @classmethod
    def _known_keys(cls, keys: list[str]) -> list[str]:
        if other := [key for key in keys if key in KEYS and key not in BILL_KEYS]:
            raise ValueError(f"a bill is split by {', '.join(BILL_KEYS)}. For {other[0]}, use report")
        return [_one_of(key, BILL_KEYS) for key in keys] or ["project"]

    def model_post_init(self, context: Any) -> None:
        if self.force and not self.close:
            raise SettingsError("--force goes with --close.")
        if self.restated and self.close:
            raise SettingsError("--restated is for a month that is closed already: leave out --close.")


class Draft(OfHistory):
    out: Path


class Convert(Shareable, _OfDays):
    out: _Folder
    relative: bool = False
    strict: bool = False


class Workload(Shareable, _OfDays):
    out: _Folder
    scale: _Factors = []


Question = Report | Jobs | Advise | Simulate | Plan | Review | Bill | Inspect | Draft | Convert | Workload
