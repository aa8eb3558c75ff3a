"""Answers `plan`: from a target for the waiting to the tokens and hosts to own, and the orders for them."""

from dataclasses import replace

import pandas as pd

from vov_assets.answers.answer import Answer, Form
from vov_assets.answers.columns import describe
from vov_assets.answers.contracts import PlanYear
from vov_assets.answers.inputs import Inputs
from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.goals import Goals
from vov_assets.answers.plan.items import Stock
from vov_assets.answers.plan.page import plan_page
from vov_assets.answers.plan.planner import Planner
from vov_assets.answers.plan.tables import describe_order, for_people
from vov_assets.answers.plan.words import PlanWords
from vov_assets.answers.questions import Plan
from vov_assets.farm.figures.keys import columns_for
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import History
from vov_assets.farm.replay.demand import COLUMNS, Demand
from vov_assets.farm.replay.study import Study, replayable
from vov_assets.render.terminal import as_lines, as_table
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import some


def plan(inputs: Inputs, question: Plan, form: Form) -> Answer:
    goals = Goals.of(question, inputs.settings)
    carried = ["project"] if goals.given.project_demand else []
    columns = [*COLUMNS, *columns_for([question.by or ""]), "exec_host", *carried]
    with inputs.history(question, columns) as whole:
        history, notes_on_days = replayable(whole)
        stock = _stock(whole, goals)
        scan = Scan(history, question.job_filter)
        remarks = Remarks(scan, filter(None, [question.by]))
        demand = Demand.collect(scan, question.by, carried, others=[remarks])
        with inputs.progress("Replaying", "replay", None) as on_replay:
            study = Study(demand, on_replay)
            if not study.history.total("started_jobs"):
                nothing = f"no job started from {history.days}, so there is nothing to plan for."
                raise DataError(" ".join([nothing, *remarks.warnings(), *_how_to_mend(whole, question.days)]))
            planner = Planner(study, stock, goals, question.by)
            words = PlanWords(planner, planner.plan(), goals, question.by)
            summary = words.summary()
            warnings = [*words.warnings(), *remarks.warnings(), *_how_to_mend(whole, DayRange(history.first))]
        notes = [*words.notes(), *notes_on_days, *remarks.notes()]  # Last, as they say what the range had to guess.
        page = plan_page(words, summary, warnings, notes) if form.with_page else None
    rows = words.orders if question.orders else words.rows
    rows.attrs = {"summary": summary, "first_day": str(history.first), "last_day": str(history.last)}

    def text() -> str:
        table = _orders_as_text(rows) if question.orders else _items_as_text(rows)
        return f"{table}\n\n{as_lines(summary)}".lstrip("\n")

    return Answer(rows, text, warnings, notes if form.for_terminal else [*summary, *notes], page=page)


def _items_as_text(rows: pd.DataFrame) -> str:
    committed = ["committed"] if rows["committed"].any() else []
    required = ["name", "kind", "owned", *committed, "recommended"]
    return as_table(for_people(rows), describe, required, ["yearly_cost", "yearly_change", "off_peak"])


def _orders_as_text(rows: pd.DataFrame) -> str:
    if rows.empty:
        return ""
    required, amounts = ["day", "action", "count", "name"], ["yearly_cost", "cost_in_year"]
    return as_table(for_people(rows), describe_order, required, ["kind", "unit_price", *amounts], summed=amounts)


def _stock(history: History, goals: Goals) -> Stock:
    """Refuses a farm that cannot be planned."""
    year = PlanYear.after(history.last, goals.given.starts)
    stock = Stock(history.inventory, year)
    if not (stock.today.owned_licenses or stock.today.hosts):
        raise SettingsError(
            f"the lists give the farm no host and no token on {history.last}, the last day of the range"
        )
    if (items := len(stock.names)) > thresholds.MOST_ITEMS:
        raise SettingsError(
            f"a plan takes up to {thresholds.MOST_ITEMS} licences and host types, and the lists have {items:,}: "
            "give hosts that are alike one `type`, or list fewer licences"
        )
    return replace(stock, rules=goals.rules_of_items(stock))


def _how_to_mend(history: History, days: DayRange) -> list[str]:
    """A day that failed would only fail again, so a backfill alone does not help."""
    stored = (pair for queue in history.queues for pair in queue.stored_days())
    if not (failed := sorted({day for day, found in stored if found.failure and day in days})):
        return []
    return [
        f"To mend {some(failed)}, first remove the cause, as by restoring the jobs file: the day's failed run in the "
        "UI names it, and so does `vov-assets status`. Then materialize the day, or run `vov-assets backfill`."
    ]
