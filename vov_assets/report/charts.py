"""The report's charts, drawn with Matplotlib."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vov_assets.history.history import History
from vov_assets.utils.arrays import Array
from vov_assets.utils.text import printable

_COLOURS = ("#2b6cb0", "#dd8a2e", "#718096")
# For ticks that are years, months, days, hours, minutes and seconds apart; and for the first of the next larger unit.
_TICKS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M"]
_FIRST_TICKS = ["", "%b %Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]
_STYLE: Any = {
    "text.parse_math": False,  # A name with dollar signs is not a formula.
    "font.size": 10,
    "svg.fonttype": "none",  # The browser has glyphs for names in any script.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e2e8f0",
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Chart:
    figure: Figure

    def data_url(self, svg: bool) -> str:
        image = io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.figure.savefig(image, format="svg" if svg else "png", dpi=80)
        return f"data:image/{'svg+xml' if svg else 'png'};base64,{base64.b64encode(image.getvalue()).decode()}"


def over_time(
    history: History, edges: Array, series: Mapping[str, Any], unit: str, limit: tuple[str, float] | None = None
) -> Chart:
    """The first series is filled, and the others are lines. Days that cannot be trusted are shaded."""
    with _axes(2.9) as axes:
        for index, (label, values) in enumerate(series.items()):
            style = {"linewidth": 0.8, "baseline": None} if index else {"fill": True, "alpha": 0.85}
            axes.stairs(values, edges / 86_400, label=label, color=_COLOURS[index], **style)
        if limit:
            axes.axhline(limit[1], color="#1a202c", linestyle="--", linewidth=1, label=limit[0])
        missing = [(day, day + timedelta(1)) for day in history.missing] + [(history.first, history.covered_from)]
        provisional = [(history.provisional_from, history.last + timedelta(1))]
        for label, spans, colour in (("no jobs file", missing, "#a0aec0"), ("provisional", provisional, "#f6c343")):
            shown = [(a, b) for a, b in spans if a < b and a <= history.last and b > history.first]
            for index, span in enumerate(shown):
                left, right = (history.begin_of(day) / 86_400 for day in span)
                axes.axvspan(left, right, color=colour, alpha=0.3, linewidth=0, label=None if index else label)
        locator = dates.AutoDateLocator(history.zone, minticks=4, maxticks=12)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        ticks = dates.ConciseDateFormatter(locator, history.zone, _TICKS, _FIRST_TICKS, show_offset=False)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ticks)
        axes.set(xlim=edges[[0, -1]] / 86_400, ylabel=unit, xlabel=f"time in {history.zone.key}")
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
        axes.grid(axis="y")
        return _finished(axes)


def bars(labels: Sequence[object], series: Mapping[str, Any], unit: str) -> Chart:
    """A group of horizontal bars for each label."""
    with _axes(1.2 + 0.15 * len(labels) * (len(series) + 0.3)) as axes:
        height = 0.8 / len(series)
        for index, (label, values) in enumerate(series.items()):
            positions = np.arange(len(labels)) + (index + 0.5) * height - 0.4
            axes.barh(positions, np.nan_to_num(values), height, label=label, color=_COLOURS[index])
        axes.set_yticks(range(len(labels)), [printable(label, 28) for label in labels])
        axes.set(xlabel=unit, ylim=(len(labels) - 0.4, -0.6))
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
        axes.grid(axis="x")
        return _finished(axes)


@contextmanager
def _axes(height: float) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(10, height), layout="constrained").add_subplot()


def _finished(axes: Axes) -> Chart:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, borderaxespad=0.2)
    assert isinstance(axes.figure, Figure)
    return Chart(axes.figure)
