"""What the renderers must be told of a table's columns, and their values as programs get them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from vov_assets.utils.text import printable
from vov_assets.utils.units import Unit


class Column(NamedTuple):
    title: str
    unit: Unit
    meaning: str | None = None
    type: pa.DataType = pa.float64()
    """Days and times come as text, and are converted to it. Other columns take it only if they have no value."""

    def suited_to(self, values: "pd.Series[Any]") -> "Column":
        """Has all of a table's amounts show cents, or none, so that their digits line up."""
        is_large = self.unit is Unit.MONEY and (values.dropna().abs() >= 100).any()
        return self._replace(unit=Unit.ROUND_MONEY) if is_large else self

    def readable(self, value: Any, limit: int = 60) -> str:
        """Writes a value for people."""
        if pd.isna(value):
            return "-"
        is_text = isinstance(value, str) and self.unit is not Unit.TIME
        return printable(value if is_text else self.unit.text(value), limit)


Describe = Callable[[str], Column]
"""Looks a column up by its name."""


def totals_row(frame: pd.DataFrame, describe: Describe, names: Sequence[str], summed: Sequence[str]) -> list[str]:
    """Returns a text for each of the columns, or none at all if none of them has a sum."""
    sums = {name: frame[name].dropna().sum() for name in summed if name in names and frame[name].count()}
    texts = [describe(name).readable(sums[name]) if name in sums else "" for name in names[1:]]
    return ["Total", *texts] if sums else []


def records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """Gives plain values. The unknown is None, and a fraction keeps eight digits, and at least four decimals."""
    names = list(frame.columns)
    columns = [_plain_values(frame[name]) for name in names]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _plain_values(column: "pd.Series[Any]") -> list[Any]:
    values = column.to_numpy(object, na_value=None).tolist()  # type: ignore[call-overload]
    if column.dtype == object:
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return [_rounded(value) if isinstance(value, float) and value else value for value in values]


def _rounded(value: float) -> float:
    return round(value, max(4, 7 - math.floor(math.log10(abs(value)))))
