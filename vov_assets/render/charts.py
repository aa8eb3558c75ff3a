"""What all charts share, as parts of a Vega-Lite specification. Names are only ever values in their data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

Spec = dict[str, Any]

BLUE, PALE_BLUE, ORANGE, GREEN = "#2b6cb0", "#bcd7f2", "#dd6b20", "#2f855a"
PURPLE, RED, DARK, GREY = "#805ad5", "#c53030", "#1a202c", "#a0aec0"
_CONFIG = {
    "view": {"stroke": None},
    "font": "system-ui, sans-serif",
    "axis": {"gridColor": "#edf2f7", "labelColor": "#4a5568", "titleColor": "#4a5568", "titleFontWeight": "normal"},
    "legend": {"orient": "top", "title": None, "offset": 6, "symbolOpacity": 1, "columnPadding": 8},
}


def chart(height: int, **parts: object) -> Spec:
    """Makes a chart that is as wide as its place on the page."""
    size = {"width": "container", "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {**size, "config": _CONFIG, **parts}


def columns(values: Mapping[str, Sequence[Any]], *transforms: Spec) -> Spec:
    """Gives a chart its data by column, which takes half the bytes of rows."""
    data = {"values": [{name: list(column) for name, column in values.items()}]}
    return {"data": data, "transform": [{"flatten": list(values)}, *transforms]}


def rounded(values: Any) -> list[float | None]:
    """Keeps the digits that a chart can show.

    >>> rounded([1 / 3, 120.0, float("nan")])
    [0.33333, 120.0, None]
    """
    numbers = pd.Series(values).to_numpy(float, na_value=np.nan).tolist()
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in numbers]
