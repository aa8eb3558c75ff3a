"""Answers `advise`: the findings as rows, the most valuable first."""

import pandas as pd

from vov_assets.answers.advice.adviser import COLUMNS, Adviser
from vov_assets.answers.advice.finding import Finding, on_overlap
from vov_assets.answers.answer import Answer, Form
from vov_assets.answers.inputs import Inputs
from vov_assets.answers.questions import Advise
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Scan
from vov_assets.render.terminal import as_lines, as_paragraphs

_TOP_ON_A_TERMINAL = 10
_SUBJECT_COLUMNS = {
    "memory": "class",
    "cores": "class",
    "interactive": "class",
    "host": "host",
    "hosts": "host_type",
    "license": "license",
    "held": "license",
}


def advise(inputs: Inputs, question: Advise, form: Form) -> Answer:
    with inputs.history(question, COLUMNS) as history:
        scan = Scan(history, question.job_filter)
        scan.run([adviser := Adviser(scan), remarks := Remarks(scan, ["class", "license"])])
        findings = adviser.findings()
    shown = findings[: question.top or (_TOP_ON_A_TERMINAL if form.for_terminal else None)]
    plan = adviser.counts.statement()
    notes = [*([] if form.for_terminal else plan), f"The days are {history.days}.", *remarks.notes(), *adviser.notes()]
    notes += on_overlap(shown)
    if len(shown) < len(findings):
        notes.insert(0, f"These are the first {len(shown)} of {len(findings):,} findings: --top shows more.")

    def text() -> str:
        listed = as_paragraphs(shown, history.settings.currency) or adviser.nothing_found()
        return f"{as_lines(plan)}\n\n{listed}" if plan else listed

    return Answer(_rows(shown), text, remarks.warnings(), notes)


def _rows(findings: list[Finding]) -> pd.DataFrame:
    """Gives a row for each finding. Programs read CSV by position, so a new column goes at the end.

    `worth_hours_low` and `worth_hours_high` only keep their places, and are always null.
    """
    names = ["kind", "class", "tool", "host", "license", "recommended", "current", "worth", "worth_hours", "unit"]
    names += ["action", "evidence", "user", "host_type", "first_day", "last_day", "worth_yearly"]
    names += ["worth_hours_low", "worth_hours_high", "doubt"]
    return pd.DataFrame([[row.get(name) for name in names] for row in map(_row, findings)], columns=names, dtype=object)


def _row(finding: Finding) -> dict[str, object]:
    row = vars(finding) | {
        "worth": finding.money,
        "worth_hours": finding.hours,
        "worth_yearly": finding.yearly_money,
        "first_day": str(finding.days.first),
        "last_day": str(finding.days.last),
    }
    if finding.subject is not None:
        row[_SUBJECT_COLUMNS[finding.kind]] = finding.subject
    return row
