"""Makes a page's charts of cost and use over time, and of the hours of the week."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vov_assets.answers.page.figures import QUEUES, FarmFigures, Selection
from vov_assets.answers.page.maps import week_map
from vov_assets.answers.page.tables import table
from vov_assets.answers.page.time_chart import Look, Series, TimeAxis
from vov_assets.render import charts
from vov_assets.render.content import Chart, Section
from vov_assets.utils.arrays import Array
from vov_assets.utils.text import printable

_MOST_DAYS_OF_AN_OWNER = 93  # Beyond that its charts go by week, or hundreds of projects would not fit in one file.


class Bars:
    """Lays the rows of a frame by hour or day out on a time axis, and may add up the days of each week."""

    def __init__(self, figures: FarmFigures, step: str, weekly: bool = False) -> None:
        times = figures.whole.by(step)
        self.key, self._labels = step, pd.Index(times[step])
        self._bar = np.arange(len(times))
        begins = list(self._labels)
        if weekly:
            days = pd.to_datetime(self._labels)
            self._bar, mondays = pd.factorize(days - pd.to_timedelta(days.weekday, "D"))
            begins = [f"{monday:%Y-%m-%d}" for monday in mondays]
        self.axis = TimeAxis("week" if weekly else step, begins, figures.history.coverage)
        self._hours = np.bincount(self._bar, times["hours"])
        self._steps = np.bincount(self._bar)

    def per_step(self, frame: pd.DataFrame, values: "pd.Series[float]") -> Array:
        """Gives, for each bar, the mean sum of its hours or days. One that has no row had nothing."""
        means: Array = self._sums(frame, values) / self._steps
        return means

    def per_hour(self, frame: pd.DataFrame, values: "pd.Series[float]") -> Array:
        """Turns hours of something, such as core hours, into how much of it there was on average."""
        means: Array = self._sums(frame, values) / self._hours
        return means

    def _sums(self, frame: pd.DataFrame, values: "pd.Series[float]") -> Array:
        bar = self._bar[self._labels.get_indexer(frame[self.key])]
        return np.bincount(bar, values.to_numpy(float, na_value=np.nan), len(self._hours))


class Trends:
    """Holds the time axes that the farm's page and its subpages share."""

    def __init__(self, figures: FarmFigures) -> None:
        self._figures = figures
        self._of_cost, self._fine = Bars(figures, figures.step), Bars(figures, figures.fine_step)
        self._of_owners = Bars(figures, figures.step, len(figures.history.coverage.days) > _MOST_DAYS_OF_AN_OWNER)
        self.fine_axis = self._fine.axis

    def bars_of_use(self, selection: Selection) -> Bars:
        return self._of_owners if selection.key else self._fine

    def section(self, selection: Selection) -> Section:
        shown = [*self._cost(selection), self._cores(selection)]
        several_queues = not selection.key and len(self._figures.history.queues) > 1
        by_queue = table(selection, selection.by("queue"), "queue", QUEUES) if several_queues else None
        title = "Cost and use" if len(shown) > 1 else "Use"
        return Section(title, "A core counts as in use while a job holds it, busy or not.", shown, by_queue)

    def _cost(self, selection: Selection) -> Iterator[Chart]:
        if pd.isna(selection.total["cost"]):
            return
        bars = self._of_owners if selection.key else self._of_cost
        frame = selection.by(bars.key)
        hosts = (frame["core_cost"] + frame["ram_cost"] + frame["gpu_cost"]).where(frame["cost"].notna())
        licenses = (frame["cost"] - hosts).round(6)
        series = [
            Series(name, bars.per_step(frame, costs), colour)
            for name, costs, colour in (
                ("Use of hosts", hosts, charts.BLUE),
                ("Use of licences", licenses, charts.ORANGE),
            )
            if (costs > 0).any()
        ]
        if selection.has_all_jobs and (frame["cost_of_owning"] > 0).any():
            series.append(Series("Cost of owning", frame["cost_of_owning"], charts.DARK, Look.LIMIT))
        if series:
            unit = printable(self._figures.history.settings.currency) or "cost"
            remark = "the mean of each week" if bars.axis.step == "week" else ""
            yield Chart(f"Cost per {bars.key}", bars.axis.chart(series, unit, 150), remark=remark)

    def _cores(self, selection: Selection) -> Chart:
        bars = self.bars_of_use(selection)
        frame = selection.by(bars.key)
        if selection.key:
            mean = Series(f"Mean of the {bars.axis.step}", bars.per_hour(frame, frame["core_hours"]), charts.BLUE)
            return Chart("Cores in use", bars.axis.chart([mean], "cores", 120))
        return Chart("Cores in use", cores_chart(bars.axis, frame))

    def week_section(self) -> Iterator[Section]:
        history, whole = self._figures.history, self._figures.whole
        if len(history.coverage.days) < 7:
            return
        frame = whole.by("hour_of_week")
        hours, is_share = list(frame["hour_of_week"]), "utilization" in frame and frame["utilization"].notna().any()
        values = frame["utilization" if is_share else "cores_mean"]
        shown = [Chart("Cores in use", week_map(hours, values, "In use", bool(is_share)), small=True)]
        if whole.total["wait_hours"] > 0:
            shown.append(Chart("Jobs waiting", week_map(hours, frame["queue_mean"], "Jobs", False), small=True))
        yield Section("The week", f"The mean of each hour of the week, in {history.zone.key}.", shown)


def cores_chart(axis: TimeAxis, frame: pd.DataFrame, height: int = 180) -> charts.Spec:
    """Draws the cores in use against those owned. The frame has a row for each time of the axis."""
    owned = frame["cores_offered"]
    series = [
        Series(f"Mean of the {axis.step}", frame["cores_mean"], charts.BLUE),
        Series("Peak", frame["peak_cores"], charts.PALE_BLUE, Look.BEHIND),
        Series("Owned", owned.where(owned > 0), charts.DARK, Look.LIMIT),
    ]
    return axis.chart(series, "cores", height)
