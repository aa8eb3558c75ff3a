"""Answers `plan`: from a target for the waiting to the tokens and hosts to own."""

import pandas as pd

from vov_assets.answers.answer import Answer, Form
from vov_assets.answers.columns import describe
from vov_assets.answers.inputs import Advance, Inputs
from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.items import items_of, yearly_cost
from vov_assets.answers.plan.page import for_people, plan_page
from vov_assets.answers.plan.planner import FarmPlan, Planner
from vov_assets.answers.plan.target import Target
from vov_assets.answers.plan.words import PlanWords
from vov_assets.answers.questions import Plan
from vov_assets.farm.figures.keys import columns_for
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import History
from vov_assets.farm.replay.demand import COLUMNS, Demand
from vov_assets.farm.replay.study import Study, replayable
from vov_assets.farm.replay.what_ifs import check_demand
from vov_assets.render.terminal import as_lines, as_table
from vov_assets.utils.errors import DataError, SettingsError


def plan(inputs: Inputs, question: Plan, form: Form) -> Answer:
    wanted = inputs.settings.plan.model_copy(
        update=question.model_dump(include={"target", "demand", "starts"}, exclude_none=True)
    )
    if wanted.target is None:
        raise SettingsError("a plan needs a target: give --target, such as p95=30m, or set `target` under [plan]")
    target, columns = Target.parse(wanted.target), [*COLUMNS, *columns_for([question.by or ""]), "exec_host"]
    check_demand([wanted.demand])
    with inputs.history(question, columns) as history, inputs.progress("Replaying", "replay", None) as on_replay:
        history, notes_on_days = replayable(history)
        study, remarks = _study(history, question, on_replay)
        planner = Planner(study, items_of(study.demand), target, wanted.demand)
        found = planner.plan()
        words = PlanWords(planner, found, question.by, rows := _rows(planner, found))
        notes = [*words.notes(), *notes_on_days, *remarks.notes()]
        summary, warnings = words.summary(), [*words.warnings(), *remarks.warnings()]
        rows.attrs = {"summary": summary, "first_day": str(history.first), "last_day": str(history.last)}
        page = plan_page(words, summary, warnings, notes) if form.with_page else None

    def text() -> str:
        required, optional = ["name", "kind", "owned", "recommended"], ["yearly_cost", "yearly_change", "off_peak"]
        return f"{as_table(for_people(rows), describe, required, optional)}\n\n{as_lines(summary)}"

    return Answer(rows, text, warnings, notes if form.for_terminal else [*summary, *notes], page=page)


def _study(history: History, question: Plan, on_replay: Advance) -> tuple[Study, Remarks]:
    """Reads the jobs to replay, and refuses a farm that cannot be planned."""
    farm = history.inventory.on(history.last)
    if not (items := len(farm.owned_licenses) + len(farm.host_counts)):
        raise SettingsError(
            f"the lists give the farm no host and no token on {history.last}, the last day of the range"
        )
    if items > thresholds.MOST_ITEMS:
        raise SettingsError(
            f"a plan takes up to {thresholds.MOST_ITEMS} licences and host types, and the lists have {items:,}: "
            "give hosts that are alike one `type`, or list fewer licences"
        )
    scan = Scan(history, question.job_filter)
    remarks = Remarks(scan, filter(None, [question.by]))
    study = Study(Demand.collect(scan, question.by, others=[remarks]), on_replay)
    if not study.history.total("started_jobs"):
        raise DataError(
            " ".join([f"no job started from {history.days}, so there is nothing to plan for.", *remarks.warnings()])
        )
    return study, remarks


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
                "committed": None,
            }
        )
    return pd.DataFrame(rows, dtype=object)
