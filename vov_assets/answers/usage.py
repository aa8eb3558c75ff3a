"""Answers `report`: figures by some keys, compared, sorted and cut as asked."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from vov_assets.answers.answer import Answer, Form
from vov_assets.answers.columns import describe
from vov_assets.answers.inputs import Inputs
from vov_assets.answers.questions import Report
from vov_assets.farm.figures.breakdown import Breakdown, natural_order
from vov_assets.farm.figures.comparison import COMPARED, Comparison
from vov_assets.farm.figures.keys import JOB_KEYS, KEYS, columns_for, needs_hours
from vov_assets.farm.figures.registry import column_names
from vov_assets.farm.figures.remarks import Remarks, notes_on_figures
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import History
from vov_assets.render.terminal import fitted_table
from vov_assets.utils.errors import SettingsError


def report(inputs: Inputs, question: Report, form: Form) -> Answer:
    """Gives the table, the farm's page, or both. An option that shapes the table asks for it."""
    columns = columns_for(question.row_keys)
    if form.with_page:  # Late, as the page and its advice would slow the start of every table.
        from vov_assets.answers.bill.page import beside_the_bills
        from vov_assets.answers.page.farm_page import farm_page
        from vov_assets.answers.page.figures import COLUMNS

        columns += COLUMNS
    with inputs.history(question, columns) as history:
        wants_table = form.with_rows or question.by or question.compare or question.columns
        table = _table(history, question, form.for_terminal) if wants_table else None
        if table and not form.with_page:
            return table
        page = beside_the_bills(farm_page(history, question.job_filter), history, inputs.sources, question.job_filter)
    if table:
        return replace(table, page=page)
    return Answer(warnings=history.coverage.warnings, notes=page.notes, page=page, period=str(history.days))


def _table(history: History, question: Report, for_terminal: bool) -> Answer:
    """For a terminal, only the columns that may be shown are worked out."""
    keys = question.row_keys
    scan = Scan(history, question.job_filter, hourly=needs_hours(keys))
    known = _known_columns(scan, question)
    required, optional = known, list[str]()
    if question.columns and "all" not in question.columns:
        required = list(dict.fromkeys([*keys, *question.columns]))
    elif for_terminal and not question.columns:
        required, optional = list(dict.fromkeys([*keys, *question.named])), _suiting(scan, question, known)

    wanted = [*required, *optional, *question.named]
    breakdown = Breakdown(scan, keys, [*wanted, *COMPARED] if question.compare else wanted)
    remarks = Remarks(scan, keys)
    if question.compare:
        scan.run([breakdown, remarks, comparison := Comparison(scan, [breakdown])])
        (frame,), notes = comparison.frames(), comparison.notes
    else:
        scan.run([breakdown, remarks])
        frame, notes = breakdown.frame(), []

    frame = _sorted(frame, question)[: 0 if remarks.filter_is_mistyped else question.top]
    table, shown = fitted_table(frame, describe, required, optional) if for_terminal else ("", required)
    unknown = [name for name in optional if frame[name].isna().all()]  # A note may tell why they are not shown.
    notes = [*notes, *remarks.notes([*shown, *unknown]), *notes_on_figures(frame[shown], scan)]
    return Answer(
        frame[shown],
        lambda: table,
        remarks.warnings(),
        notes,
        notes_for_files=[f"The days are {history.days}.", *remarks.warnings(), *notes],
        period=str(history.days),
        timezone=history.zone.key,
    )


def _known_columns(scan: Scan, question: Report) -> list[str]:
    """Lists all columns in the order of a CSV file, and refuses a name that is none of them."""
    known = column_names(scan, question.row_keys, COMPARED if question.compare else ())
    for name in question.named:
        if name not in known:
            near = difflib.get_close_matches(name, known)
            hint = f"did you mean {' or '.join(near)}?" if near else f"there are {', '.join(known)}"
            raise SettingsError(f"there is no column {name!r} under these keys and lists; {hint}")
    return known


def _suiting(scan: Scan, question: Report, known: Sequence[str]) -> list[str]:
    """Lists the figures for a terminal, the most telling first. Keys of jobs decide before keys of time."""
    if "license" in (keys := question.row_keys):
        shown, of_filter = KEYS["license"].shown, []
    else:
        deciding = [key for key in keys if key in JOB_KEYS] or keys or ["queue"]
        shown = KEYS[deciding[0]].shown
        of_filter = ["tokens_owned", "peak_tokens", "hours_at_limit"] if "license" in scan.where else []
    ranked = dict.fromkeys([*shown[:2], *of_filter, shown[2], "provisional", *shown])
    suiting = [name for name in ranked if name in known]
    if question.compare:
        return [column for name in suiting if name in COMPARED for column in (name, f"{name}_change")]
    return suiting


def _sorted(frame: pd.DataFrame, question: Report) -> pd.DataFrame:
    if not question.sort:
        return frame
    if question.sort in question.row_keys:
        return frame.iloc[natural_order(question.sort, frame[question.sort]).argsort(kind="stable")]
    return frame.sort_values(question.sort, ascending=False, kind="stable")
