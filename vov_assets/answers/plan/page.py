"""Makes the document for the negotiation: what to buy and drop, and what more or fewer of each would do."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vov_assets.answers.columns import describe
from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.gauge import Reading
from vov_assets.answers.plan.items import Counts
from vov_assets.answers.plan.planner import FarmPlan
from vov_assets.answers.plan.tables import describe_order, for_people
from vov_assets.answers.plan.words import PlanWords, yearly_totals
from vov_assets.answers.review.page import review_section
from vov_assets.answers.scope import scope
from vov_assets.answers.what_if.chart import response
from vov_assets.answers.what_if.page import ASSUMPTIONS
from vov_assets.render.content import Chart, Page, Section, Table
from vov_assets.utils.sorting import natural_ranks
from vov_assets.utils.text import count, duration, money, printable

_STEPS = (0.85, 0.93, 1.1, 1.25)
_MOST_CHARTS = 24
_TALLEST = 4  # Times the limit. A taller chart would flatten the part of the curve that matters.
_ASSUMPTIONS = [
    "A row of a list with an `until` is paid until that day. One with none can be given up at once.",
    "What is renewed costs what it does now, and a further token what the licence's newest row says.",
    "A further host is like the dearest of its type that is not committed.",
]


def plan_page(words: PlanWords, summary: list[str], warnings: list[str], notes: list[str]) -> Page:
    """Replays a few more farms for the charts."""
    planner, history = words.planner, words.planner.study.demand.history
    currency, statistic = history.settings.currency, describe(planner.target.column).title
    curves = (
        f"Each blue point is a replay{words.growth(' with ')}, and all else as planned. It shows the jobs that would "
        "first wait too long. The band is the plan's range of doubt, in proportion. Today is their wait with no "
        "growth, on what is owned now. What is allowed is more than the target if that cannot be reached, or for "
        "a class that has no target of its own."
    )
    sections = [
        *_orders(words, currency),
        _items(words, currency),
        Section("Waiting against tokens and hosts", curves, list(_curves(words))),
        Section("Who waits how long", f"{statistic}, today and as planned.", table=_groups(words)),
        *filter(None, [review_section(history, planner.study.demand.scan.where)]),
    ]
    headline = {
        f"{statistic}, planned": duration(words.longest(words.plan.waits.seconds)),
        "Target": duration(planner.target.seconds),
    }
    if totals := yearly_totals(words.rows):
        cost, change = totals
        headline = {
            "Cost of owning a year": money(cost, currency),
            "Change a year": _signed(change, currency),
            **headline,
        }
    return Page(
        "Plan for next year",
        scope(history, planner.study.demand.scan.where) + words.growth(", with "),
        summary,
        sections,
        notes,
        [*ASSUMPTIONS, *_ASSUMPTIONS],
        headline=headline,
        currency=currency,
        warnings=warnings,
    )


def _orders(words: PlanWords, currency: str) -> Iterator[Section]:
    if len(words.orders):
        frame, amounts = for_people(words.orders), ["yearly_cost", "cost_in_year"]
        figures = ["count", "unit_price", *amounts]
        text = (
            "Each holds from its day. A subtotal is the count times the price, for a whole year; the last column is "
            f"the part of it up to {words.planner.stock.year.last}. What lapses is not renewed, and costs nothing."
        )
        table = Table.from_frame(
            frame, describe_order, ["day", "action", "name", "kind"], figures, currency, summed=amounts
        )
        yield Section("Orders", text, table=table)


def _items(words: PlanWords, currency: str) -> Section:
    frame, amounts = for_people(words.rows), ["yearly_cost", "yearly_change"]
    figures = ["owned", "committed", "recommended", "unit_price", *amounts, "off_peak", "peak"]
    doubts = {"recommended": list(frame["doubt"])}
    allowed = duration(words.longest(words.plan.allowed.seconds))
    text = (
        f"The cheapest farm that was found on which {words.planner.target.met_at(allowed)}. What is committed is paid "
        "for through the whole year, and each contract is paid until it ends."
    )
    table = Table.from_frame(frame, describe, ["name", "kind"], figures, currency, doubts=doubts, summed=amounts)
    return Section("What to own", text, table=table)


def _signed(amount: float, currency: str) -> str:
    return f"+{money(amount, currency)}" if amount > 0 else f"-{money(-amount, currency)}" if amount else "none"


def _curves(words: PlanWords) -> Iterator[Chart]:
    """Yields a chart for each of the costliest items."""
    plan = words.plan
    in_use = [index for index, count in enumerate(plan.counts) if count]
    in_use.sort(key=lambda index: -(plan.items[index].contracts.yearly_price or 0) * plan.counts[index])
    most = min(words.planner.tries // thresholds.TRIES_PER_CHART, _MOST_CHARTS)
    farms = {index: _farms_around(plan, index) for index in sorted(in_use[:most])}
    every = [farm for around in farms.values() for farm in around.values()]
    waits = dict(zip(every, words.planner.read(every), strict=True))
    for index, around in farms.items():
        yield _curve(words, index, {amount: waits[farm] for amount, farm in around.items()})


def _farms_around(plan: FarmPlan, index: int) -> dict[int, Counts]:
    """Returns the plan with other amounts of one item, in ascending order."""
    planned = plan.counts[index]
    amounts = {planned, plan.items[index].owned, *(round(planned * step) for step in _STEPS)}
    if planned < 10:
        amounts |= {planned - 1, planned + 1}
    return {amount: (*plan.counts[:index], amount, *plan.counts[index + 1 :]) for amount in sorted(amounts - {0})}


def _curve(words: PlanWords, index: int, waits: dict[int, Reading]) -> Chart:
    plan, item, allowed = words.plan, words.plan.items[index], words.plan.allowed.seconds
    planned, unit = plan.counts[index], item.unit
    waits = {amount: found for amount, found in waits.items() if found.stuck <= plan.waits.stuck}
    too_few = [found for amount, found in waits.items() if amount < planned and (found.seconds > allowed).any()]
    group = int(((too_few[-1] if too_few else waits[min(waits)]).seconds / allowed).argmax())
    limit, target = allowed[group], words.planner.gauge.targets[group]
    seconds = {n: found.seconds[group] for n, found in waits.items()}
    values, longest = np.array(list(seconds.values())), max(words.longest(plan.waits.seconds), 1)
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
        limit=("Target" if words.planner.gauge.has_target[group] and limit == target.seconds else "Allowed", limit),
        today=words.planner.today.seconds[group],
        tallest=_TALLEST * limit,
        wait_title=describe(target.column).title,
    )
    remark = f"{planned:,}, as now" if planned == item.owned else f"{planned:,} instead of {item.owned:,}"
    if planned == item.contracts.committed:
        remark += ", all under contract"
    elif planned == item.kept < item.owned:
        remark += ", its peak outside the farm"
    return Chart(printable(item.name, 60), spec, small=True, remark=f"{remark}; waits of {words.groups[group]}")


def _groups(words: PlanWords) -> Table:
    planner, plan = words.planner, words.plan
    frame = pd.DataFrame(
        {
            "name": [
                name if target.column == planner.target.column else f"{name} ({target.statistic})"
                for name, target in zip(words.groups, planner.gauge.targets, strict=True)
            ],
            "jobs": planner.today.jobs,
            "wait_today_s": planner.today.seconds,
            "wait_planned_s": plan.waits.seconds,
            "wait_allowed_s": np.where(np.isfinite(plan.allowed.seconds), plan.allowed.seconds, np.nan),
        }
    )
    frame = frame[frame["jobs"] > 0].drop_duplicates("name")
    frame = frame.iloc[np.lexsort((natural_ranks(list(frame["name"])), frame.index >= planner.gauge.labels))]
    return Table.from_frame(frame, describe, ["name"], list(frame.columns[1:]), is_long=bool(words.key))
