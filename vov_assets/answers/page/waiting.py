"""Makes the section of a page on how long jobs waited, and why."""

from collections.abc import Iterator
from typing import Any

from vov_assets.answers.page.figures import WAITS, Selection
from vov_assets.answers.page.tables import table
from vov_assets.answers.page.time_chart import Series
from vov_assets.answers.page.trends import Trends
from vov_assets.farm.waits.blame import CAUSES
from vov_assets.render import charts
from vov_assets.render.content import Chart, Section

_COLUMNS = (*(name for name in WAITS if name != "wait_other_hours"), "wait_other_hours")
_LOOKS = {
    "license": ("For licences", charts.ORANGE),
    "cores": ("For cores", charts.BLUE),
    "memory": ("For memory", charts.GREEN),
    "several": ("For licence and host", charts.PURPLE),
    "limit": ("At a limit", charts.RED),
    "other": ("Not explained", charts.GREY),
}


def waiting_by_cause(figures: Any) -> dict[str, Any]:
    """Splits the hours of a row or a frame into parts that add up. `wait_limit_hours` comes out of the other hours.

    >>> hours = {f"wait_{cause}_hours": 5 for cause in CAUSES} | {"wait_limit_hours": 2}
    >>> parts = waiting_by_cause(hours)
    >>> parts["limit"], parts["other"]
    (2, 3)
    """
    parts = {cause: figures[f"wait_{cause}_hours"] for cause in CAUSES}
    at_limits = figures["wait_limit_hours"]
    return parts | {"limit": at_limits, "other": abs(round(parts["other"] - at_limits, 9))}


def waiting_section(selection: Selection, trends: Trends) -> Iterator[Section]:
    if not selection.total["wait_hours"] > 0:
        return
    bars, scan = trends.bars_of_use(selection), selection.farm.scan
    frame = selection.by(bars.key)
    by_class = selection.by("class").sort_values("wait_hours", ascending=False, kind="stable")
    text = "Half of the jobs started within the typical wait."
    if scan.can_judge:
        parts = waiting_by_cause(frame)
        hours = [(*look, parts[cause]) for cause, look in _LOOKS.items() if parts[cause].any()]
        by_class = by_class.assign(wait_other_hours=waiting_by_cause(by_class)["other"])
        text += " The last columns split the hours waited by cause, which is inferred from what else ran at the time."
        for what, listed in (("host", scan.history.inventory.hosts), ("licence", scan.history.inventory.licenses)):
            if not listed:
                text += f" With no list of the {what}s, waiting for them counts as not explained."
    else:
        hours = [("Waiting", charts.BLUE, frame["wait_hours"])]
    spec = bars.axis.chart([Series(name, bars.per_hour(frame, part), colour) for name, colour, part in hours], "jobs")
    chart = Chart("Jobs waiting", spec, remark=f"the mean of each {bars.axis.step}")
    yield Section(
        "Why jobs waited" if scan.can_judge else "Waiting", text, [chart], table(selection, by_class, "class", _COLUMNS)
    )
