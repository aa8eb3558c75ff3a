"""Makes the document for the negotiation: what to buy and drop, and what more or fewer of each would do."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vov_assets.answers.columns import describe
from vov_assets.answers.page.farm_page import scope
from vov_assets.answers.plan.gauge import GroupWaits
from vov_assets.answers.plan.items import Counts
from vov_assets.answers.plan.planner import FarmPlan
from vov_assets.answers.plan.words import PlanWords, yearly_totals
from vov_assets.answers.what_if.chart import response
from vov_assets.answers.what_if.page import ASSUMPTIONS
from vov_assets.render.content import Chart, Page, Section, Table
from vov_assets.utils.text import count, duration, money, printable

_STEPS = (0.85, 0.93, 1.1, 1.25)
_MOST_CHARTS = 24
_TALLEST = 8  # Times the limit. A point above it would flatten the part of the curve that matters.


def plan_page(words: PlanWords, summary: list[str], warnings: list[str], notes: list[str]) -> Page:
    """Replays a few more farms for the charts."""
    planner, history = words.planner, words.planner.study.demand.history
    currency, frame = history.settings.currency, for_people(words.rows)
    figures = ["owned", "recommended", "yearly_cost", "yearly_change", "off_peak", "peak"]
    table = Table.from_frame(
        frame, describe, ["name", "kind"], figures, currency, doubts={"recommended": list(frame["doubt"])}
    )
    statistic = describe(planner.target.column).title
    allowed = duration(words.plan.allowed[: planner.gauge.labels].max())
    curves = (
        "Each point is a replay with all else as planned, and shows the jobs that would first wait too long. The "
        f"band is the plan's range of doubt, in proportion. Waits over {_TALLEST} times the limit are left out."
    )
    sections = [
        Section(
            "What to own", f"The cheapest farm that was found on which {planner.target.met_at(allowed)}.", table=table
        ),
        Section("Waiting against tokens and hosts", curves, list(_curves(words))),
        Section("Who waits how long", f"{statistic}, today and as planned.", table=_groups(words)),
    ]
    reached = words.plan.waits.seconds[: planner.gauge.labels].max()
    headline = {
        f"{statistic}, planned": duration(reached),
        "Target": duration(planner.target.seconds),
    }
    if totals := yearly_totals(frame):
        cost, change = totals
        headline = {
            "Cost of owning a year": money(cost, currency),
            "Change a year": _signed(change, currency),
            **headline,
        }
    return Page(
        "Plan for next year",
        scope(history, planner.study.demand.scan.where),
        summary,
        sections,
        notes,
        [*ASSUMPTIONS, "Each further token or host costs what those that are owned do."],
        headline=headline,
        currency=currency,
        warnings=warnings,
    )


def for_people(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(kind=frame["kind"].map({"license": "licence", "host_type": "hosts"}))


def _signed(amount: float, currency: str) -> str:
    return f"+{money(amount, currency)}" if amount > 0 else f"-{money(-amount, currency)}" if amount else "none"


def _curves(words: PlanWords) -> Iterator[Chart]:
    """Yields a chart for each of the costliest items."""
    plan = words.plan
    in_use = [index for index, count in enumerate(plan.counts) if count]
    in_use.sort(key=lambda index: -(plan.items[index].yearly_price or 0) * plan.counts[index])
    farms = {index: _farms_around(plan, index) for index in sorted(in_use[:_MOST_CHARTS])}
    distinct = list(dict.fromkeys(farm for around in farms.values() for farm in around.values()))
    waits = dict(zip(distinct, words.planner.waits(distinct), strict=True))
    for index, around in farms.items():
        yield _curve(words, index, {amount: waits[farm] for amount, farm in around.items()})


def _farms_around(plan: FarmPlan, index: int) -> dict[int, Counts]:
    """Returns the plan with other amounts of one item, in ascending order."""
    planned = plan.counts[index]
    amounts = {planned, plan.items[index].owned, *(round(planned * step) for step in _STEPS)}
    if planned < 10:
        amounts |= {planned - 1, planned + 1}
    return {amount: (*plan.counts[:index], amount, *plan.counts[index + 1 :]) for amount in sorted(amounts - {0})}


def _curve(words: PlanWords, index: int, waits: dict[int, GroupWaits]) -> Chart:
    plan, target, item = words.plan, words.planner.target, words.plan.items[index]
    planned, unit = plan.counts[index], item.unit
    waits = {amount: found for amount, found in waits.items() if found.stuck <= plan.waits.stuck}
    too_few = [found for amount, found in waits.items() if amount < planned and (found.seconds > plan.allowed).any()]
    group = int(((too_few[-1] if too_few else waits[min(waits)]).seconds / plan.allowed).argmax())
    limit = plan.allowed[group]
    seconds = {n: found.seconds[group] for n, found in waits.items() if found.seconds[group] <= _TALLEST * limit}
    values, longest = np.array(list(seconds.values())), max(plan.waits.seconds[: words.planner.gauge.labels].max(), 1)
    low, high = (values * end / longest for end in words.wait_range)
    spec = response(
        list(seconds),
        values,
        [count(amount, unit) for amount in seconds],
        f"{unit.capitalize()}s",
        np.minimum(low, values),
        np.maximum(high, values),
        owned=item.owned,
        recommended=planned,
        target=limit,
        wait_title=describe(target.column).title,
    )
    remark = f"{planned:,}, as now" if planned == item.owned else f"{planned:,} instead of {item.owned:,}"
    if planned == item.least < item.owned:
        remark += ", its peak outside the farm"
    whom = printable(_group_names(words)[group], 60)
    return Chart(printable(item.name, 60), spec, small=True, remark=f"{remark}; waits of {whom}")


def _group_names(words: PlanWords) -> list[str]:
    names = words.planner.study.demand.names
    labels = [f"{words.key} {label}" if words.key else "all jobs" for label in names.label]
    return [*labels, *(f"{kind} {name}" for kind, name in names.work)]


def _groups(words: PlanWords) -> Table:
    planner, plan = words.planner, words.plan
    frame = pd.DataFrame(
        {
            "name": _group_names(words),
            "jobs": planner.today.jobs,
            "wait_today_s": planner.today.seconds,
            "wait_planned_s": plan.waits.seconds,
            "wait_allowed_s": np.where(np.isfinite(plan.allowed), plan.allowed, np.nan),
        }
    )
    frame = frame[frame["jobs"] > 0].drop_duplicates("name")
    return Table.from_frame(frame, describe, ["name"], list(frame.columns[1:]))
