"""Puts a plan into rows: what to own, and the orders that lead there."""

import pandas as pd

from vov_assets.answers.columns import describe
from vov_assets.answers.contracts import SIGNS
from vov_assets.answers.plan.planner import FarmPlan, Planner
from vov_assets.render.columns import Column
from vov_assets.utils.units import Unit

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
                "recommended": min(contracts.schedule(count).held),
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
            amounts: list[float | None] = [None] * 3
            if price is not None and cost is not None:
                amounts = [cents := round(price, 2), round(SIGNS[action] * number * cents, 2), round(cost, 2)]
            rows.append([str(day), item.kind, item.name, action, number, *amounts])
    return pd.DataFrame(rows, columns=_ORDER_COLUMNS, dtype=object).sort_values("day", kind="stable", ignore_index=True)


def describe_order(name: str) -> Column:
    column = describe(name)._replace(title="Subtotal a year") if name == "yearly_cost" else describe(name)
    return column._replace(unit=Unit.CENTS) if column.unit is Unit.MONEY else column


def for_people(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(kind=frame["kind"].map({"license": "licence", "host_type": "hosts"}))
