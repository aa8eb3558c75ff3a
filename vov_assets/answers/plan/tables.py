"""Puts a plan into rows: what to own, and the orders that lead there."""

import pandas as pd

from vov_assets.answers.columns import describe
from vov_assets.answers.contracts import SIGNS
from vov_assets.answers.plan.planner import FarmPlan, Planner
from vov_assets.render.columns import Column

_ORDER_COLUMNS = ["day", "kind", "name", "action", "count", "unit_price", "yearly_cost", "cost_in_year"]


def item_rows(planner: Planner, plan: FarmPlan) -> pd.DataFrame:
    rows = []
    for index, (item, count) in enumerate(zip(plan.items, plan.counts, strict=True)):
        contracts = item.contracts
        cost, before = contracts.cost(count), contracts.cost_as_today
        otherwise = plan.peak.otherwise.get(index) if plan.peak else None
        refusals = (planner.yearly_refusals(item, found.refusals[index]) for found in (planner.today, plan.waits))
        today, planned = (None if yearly is None else round(yearly) for yearly in refusals)
        rows.append(
            {
                "kind": item.kind,
                "name": item.name,
                "owned": item.owned,
                "recommended": contracts.schedule(count).held[-1],
                "yearly_cost": cost,
                "yearly_change": None if cost is None or before is None else round(cost - before, 2),
                "peak": " ".join(plan.peak.periods) if plan.peak and otherwise is not None else None,
                "off_peak": otherwise,
                "doubt": item.doubt if count < item.owned or item.kept == item.owned else None,
                "committed": contracts.committed,
                "unit_price": contracts.yearly_price,
                "refusals_today": today,
                "refusals_planned": planned,
            }
        )
    return pd.DataFrame(rows, dtype=object)


def order_rows(plan: FarmPlan) -> pd.DataFrame:
    rows = []
    for item, count in zip(plan.items, plan.counts, strict=True):
        for day, action, number, price, cost in item.contracts.schedule(count).orders:
            yearly_cost = None if price is None else SIGNS[action] * number * price
            rows.append([str(day), item.kind, item.name, action, number, price, yearly_cost, cost])
    return pd.DataFrame(rows, columns=_ORDER_COLUMNS, dtype=object).sort_values("day", kind="stable", ignore_index=True)


def describe_order(name: str) -> Column:
    return describe(name)._replace(title="Subtotal a year") if name == "yearly_cost" else describe(name)


def for_people(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(kind=frame["kind"].map({"license": "licence", "host_type": "hosts"}))


def with_total(frame: pd.DataFrame, label: str, amounts: list[str]) -> pd.DataFrame:
    """Adds a last row with the sums, unless nothing has a price."""
    if frame[amounts].isna().all(axis=None):
        return frame
    sums = {name: frame[name].dropna().sum() for name in amounts}
    total = {"kind": "", "name": "", "action": "", label: "Total", **sums}
    return pd.DataFrame([*frame.to_dict("records"), total], columns=frame.columns, dtype=object)
