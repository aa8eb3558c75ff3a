"""The table that `report` prints: figures by some keys, compared, sorted and cut as asked."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from vov_assets.analysis.comparison import COMPARED, compared
from vov_assets.analysis.figures import Tally, figure_names
from vov_assets.analysis.keys import Where
from vov_assets.analysis.remarks import Remarks, notes_on_figures
from vov_assets.analysis.scan import Scan
from vov_assets.history.history import History
from vov_assets.report.terminal import as_table, suiting_columns
from vov_assets.utils.errors import SettingsError


@dataclass(frozen=True)
class Question:
    keys: Sequence[str]
    where: Where
    columns: Sequence[str] = ()
    """With none, all."""
    sort: str | None = None
    top: int | None = None
    compare: bool = False


@dataclass(frozen=True)
class Answer:
    frame: pd.DataFrame
    table: str
    warnings: list[str]
    notes: list[str]


def answer(history: History, question: Question, for_terminal: bool) -> Answer:
    """On a terminal only the columns that can be shown are worked out."""
    keys = list(question.keys)
    scan = Scan(history, question.where, hourly=bool({"hour", "hour_of_week"}.intersection(keys)))
    figures = figure_names(scan, keys)
    changes = [f"{name}_{suffix}" for name in COMPARED if name in figures for suffix in ("before", "change")]
    known = [*keys, *figures, *changes * question.compare]
    named = [name for name in (*question.columns, question.sort) if name and name != "all"]
    for name in (name for name in named if name not in known):
        near = difflib.get_close_matches(name, known)
        hint = f"did you mean {' or '.join(near)}?" if near else f"there are {', '.join(known)}"
        raise SettingsError(f"there is no column {name!r} under these keys and lists; {hint}")

    chosen = known if "all" in question.columns else [*keys, *question.columns] if question.columns else []
    suiting = suiting_columns(keys, "license" in scan.where)
    if question.compare:
        suiting = [column for name in suiting if name in COMPARED for column in (name, f"{name}_change")]
    wanted = [*(chosen or (suiting if for_terminal else known)), *named, *COMPARED * question.compare]
    scan.run([tally := Tally(scan, keys, wanted), remarks := Remarks(scan, keys)])
    frame, notes = tally.frame(), list[str]()
    if question.compare:
        frame, notes = compared(frame, scan, keys)
    if question.sort:
        frame = frame.sort_values(question.sort, ascending=question.sort in keys, kind="stable")
    frame = frame[: 0 if remarks.filter_is_mistyped else question.top]
    frame = frame[list(dict.fromkeys(chosen))] if chosen else frame
    required = list(frame.columns) if chosen else list(dict.fromkeys([*keys, *named]))
    table = as_table(frame, required, suiting) if for_terminal else ""
    return Answer(frame, table, remarks.warnings(), [*remarks.notes(), *notes, *notes_on_figures(frame, scan)])
