"""Answers the renewal question, from a target to the rows of a plan. The command and the Dagster job both call it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from vov_assets.answers.plan.items import items_of, yearly_cost
from vov_assets.answers.plan.planner import FarmPlan, Planner
from vov_assets.answers.plan.target import Target
from vov_assets.answers.plan.words import PlanWords
from vov_assets.farm.figures.keys import Where, columns_for
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import History
from vov_assets.farm.replay.demand import COLUMNS, Demand
from vov_assets.farm.replay.study import Study, replayable
from vov_assets.farm.replay.what_ifs import check_demand
from vov_assets.utils.errors import DataError, SettingsError

_MOST_ITEMS = 200


@dataclass(frozen=True)
class PlanQuestion:
    target: Target
    growth: float = 1
    key: str | None = None
    where: Where = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """Of the jobs table, for its history."""
        return [*COLUMNS, *columns_for([*self.where, self.key or ""]), "exec_host"]


@dataclass(frozen=True)
class PlanAnswer:
    planner: Planner
    plan: FarmPlan
    frame: pd.DataFrame
    wait_range: tuple[float, float]
    summary: list[str]
    warnings: list[str]
    """What must be read before the figures."""
    notes: list[str]


def answer(
    history: History, question: PlanQuestion, on_replay: Callable[[float], object] = lambda _: None
) -> PlanAnswer:
    check_demand([question.growth])
    history, notes = replayable(history)
    farm = history.inventory.on(history.last)
    if not (items := len(farm.owned_licenses) + len(farm.host_counts)):
        raise SettingsError(
            f"the lists give the farm no host and no token on {history.last}, the last day of the range"
        )
    if items > _MOST_ITEMS:
        raise SettingsError(
            f"a plan takes up to {_MOST_ITEMS} licences and host types, and the lists have {items:,}: give hosts that "
            "are alike one `type`, or list fewer licences"
        )
    scan = Scan(history, question.where)
    remarks = Remarks(scan, filter(None, [question.key]))
    study = Study(Demand.collect(scan, question.key, others=[remarks]), on_replay)
    if not study.history.total("started_jobs"):
        raise DataError(
            " ".join([f"no job started from {history.days}, so there is nothing to plan for.", *remarks.warnings()])
        )
    planner = Planner(study, items_of(study.demand), question.target, question.growth)
    plan = planner.plan()
    words = PlanWords(planner, plan, question.key, frame := _rows(planner, plan))
    notes = [*words.notes(), *notes, *remarks.notes()]
    return PlanAnswer(
        planner, plan, frame, words.wait_range, words.summary(), [*words.warnings(), *remarks.warnings()], notes
    )


def _rows(planner: Planner, plan: FarmPlan) -> pd.DataFrame:
    today = planner.study.demand.arrivals[-1].farm
    planned, rows = plan.scenario.farm(today, today), []
    for index, (item, count) in enumerate(zip(plan.items, plan.counts, strict=True)):
        cost, before = yearly_cost(item, planned), yearly_cost(item, today)
        otherwise = plan.peak.otherwise.get(index) if plan.peak else None
        rows.append(
            {
                "kind": item.kind,
                "name": item.name,
                "owned": item.owned,
                "recommended": count,
                "yearly_cost": cost,
                "yearly_change": None if cost is None or before is None else cost - before,
                "peak": " ".join(plan.peak.periods) if plan.peak and otherwise is not None else None,
                "off_peak": otherwise,
                "doubt": item.doubt if count < item.owned or item.least == item.owned else None,
            }
        )
    return pd.DataFrame(rows, dtype=object)
