"""What a bill is made of: charges, each for some hours of one resource on one day."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict

from vov_assets.answers.bill.month import Month
from vov_assets.farm.figures.keys import BILL_KEYS, KEYS, NONE
from vov_assets.store.provenance import Span
from vov_assets.store.tables.spec import Column, TableSpec


class Kind(StrEnum):
    """What became of the hours. All kinds but those `OF_JOBS` have a row of their own, named in brackets."""

    USE = "use"
    TAKEN = "taken"
    """Tokens that a job took beyond its line. A bill shows them as its use, but only the licence logs tell of them."""
    OUTSIDE = "outside"
    IDLE = "idle"
    UNKNOWN = "unknown"
    """Owned, on a day whose jobs are not known."""
    NOT_OWNED = "not owned"
    """Takes back the use beyond what the lists say was owned, so its hours are negative."""

    @property
    def label(self) -> str:
        return f"({self})"


OF_JOBS = (Kind.USE, Kind.TAKEN)
USED = (*OF_JOBS, Kind.OUTSIDE)
UNLISTED = "(unlisted)"
"""The type of a host that the host list lacks on the day."""
NOT_YET = "(not yet)"
"""As `filed`, it marks the idle tokens that were out for jobs which may still be filed."""
TOKENS = "tokens"
UNITS = {"cores": "core hours", "memory": "GB hours", "gpus": "GPU hours", TOKENS: "token hours"}
RESOURCE = ["item", "host_type", "license"]
"""These columns name a resource, such as the cores of one host type."""
AMOUNTS = ["hours", "cost", "spread"]
NEGLIGIBLE = 1e-7
"""Hours or money below this are what floating point leaves of a difference."""

CHARGES = TableSpec(
    "closed.parquet",
    "The charges of a closed month, and the adjustments that it carried.",
    (
        Column("month", pa.string(), "The month of the use. Any but the bill's own makes the charge an adjustment"),
        Column("day", pa.string(), "The day of the use"),
        Column("kind", pa.string(), ", ".join(Kind)),
        Column("filed", pa.string(), "The day of the jobs file that told of the use"),
        *(Column(key, pa.string(), KEYS[key].title) for key in BILL_KEYS),
        Column("item", pa.string(), "cores, memory, gpus or tokens"),
        Column("rate", pa.float64(), "The price of an hour; null for none", nullable=True),
        Column("hours", pa.float64(), "Of a core, a GB, a GPU or a token", encoding="PLAIN"),
        Column("cost", pa.float64(), "Hours times rate, not rounded", encoding="PLAIN"),
        Column("spread", pa.float64(), "What spreading the idle cost adds or takes away", encoding="PLAIN"),
    ),
    "2",
)
LABELS = [name for name in CHARGES.schema.names if name not in AMOUNTS]


class Account(BaseModel):
    """What one bill says of one month: its own, or a closed one that it adjusts."""

    model_config = ConfigDict(frozen=True)

    cents: int
    """The cost of owning, or the change in it."""
    known_days: list[str]
    """Those on which what no job used was idle. Once a bill has known a day, it stays known."""
    inputs: str
    """A hash of the files, logs, lists and prices that shaped the month. While it stays, there is nothing to adjust."""
    has_charges: bool = True
    seal: str | None = None
    """For a closed month, the hash that it was closed with."""
    queues: dict[str, str] = {}
    """The name that each jobs folder has in the month's charges."""
    whole_until: str | None = None
    """A checkout on a listed host passed for outside use only if it ended before this day. None with no host list."""
    timezone: str | None = None
    span: Span | None = None
    """The zone in which the month is cut into days, and when it begins and ends. No change of zone moves those."""


class Heading(BaseModel):
    """All of a bill but its charges. A closed month has it in its footer."""

    model_config = ConfigDict(frozen=True)

    month: str
    currency: str
    timezone: str
    queues: list[str]
    accounts: dict[str, Account]
    """By month."""
    unsettled: list[str]
    """Why later files may still change the month."""
    notes: list[str]
    closed_at: datetime | None = None


@dataclass(frozen=True)
class Bill:
    heading: Heading
    charges: pd.DataFrame

    @property
    def month(self) -> Month:
        return Month.parse(self.heading.month)

    @property
    def owning_cents(self) -> int:
        return self.heading.accounts[self.heading.month].cents

    @property
    def total_cents(self) -> int:
        return sum(account.cents for account in self.heading.accounts.values())

    @property
    def has_departments(self) -> bool:
        return bool((self.charges["department"] != NONE).any())

    def charges_for(self, month: Month) -> pd.DataFrame:
        return self.charges[self.charges["month"] == str(month)]


def as_charges(day: Any, **columns: Any) -> pd.DataFrame:
    """Makes charges of some columns, each an array or one value for all. Other labels are `(none)`, and amounts 0."""
    given: dict[str, Any] = dict.fromkeys(LABELS, NONE) | dict.fromkeys(AMOUNTS, 0.0)
    given |= {"day": day, "rate": None, **columns}
    arrays = [
        pa.array(given[field.name], field.type, from_pandas=True)
        if np.ndim(given[field.name])
        else pa.repeat(pa.scalar(given[field.name], field.type), len(day))
        for field in CHARGES.schema
    ]
    return _as_frame(pa.table(arrays, CHARGES.schema.names))


def joined(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [frame for frame in frames if len(frame)]
    return pd.concat(filled, ignore_index=True) if filled else as_charges(day=[])


def summed(charges: pd.DataFrame, labels: Sequence[str] = LABELS) -> pd.DataFrame:
    """Adds up the charges that have the same labels, and leaves out those that come to nothing."""
    table = pa.table({name: charges[name] for name in (*labels, *AMOUNTS)})
    # Threads would add in another order each time.
    sums = table.group_by(labels, use_threads=False).aggregate([(name, "sum") for name in AMOUNTS])
    sums = sums.rename_columns({f"{name}_sum": name for name in AMOUNTS})
    largest = pc.max_element_wise(*(pc.abs(sums[name]) for name in AMOUNTS))
    return _as_frame(sums.filter(pc.greater(largest, NEGLIGIBLE)))


def _as_frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    return frame


def negated(charges: pd.DataFrame) -> pd.DataFrame:
    return charges.assign(**{name: -charges[name] for name in AMOUNTS})


def to_cents(amount: float) -> int:
    """Rounds half a cent up, even if floating point has left it a hair below.

    >>> to_cents(1.005), to_cents(1.0049)
    (101, 100)
    """
    return math.floor(round(amount * 100, 4) + 0.5)
