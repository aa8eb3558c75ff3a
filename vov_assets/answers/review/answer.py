"""Answers `review`: what each change of tokens or hosts did, and what we would have predicted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vov_assets.answers.answer import Answer, Form
from vov_assets.answers.columns import UNRELIABLE
from vov_assets.answers.inputs import Inputs
from vov_assets.answers.questions import Review
from vov_assets.answers.review import thresholds, words
from vov_assets.answers.review.page import TITLE, section_of
from vov_assets.answers.review.record import Record, judge
from vov_assets.answers.review.sides import Case, PassedOver, cases
from vov_assets.answers.review.table import DOUBT, as_text, rows_of
from vov_assets.answers.scope import scope
from vov_assets.farm.history.history import History
from vov_assets.farm.replay.demand import COLUMNS
from vov_assets.render.content import Page
from vov_assets.render.terminal import as_lines
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import printable

_ASSUMPTIONS = [
    f"Each side of a change has up to {thresholds.MOST_DAYS} days, and ends at any other change.",
    "The prediction is a replay of the earlier days with the change.",
    "The saving comes from a replay of the later days without it. People are taken to have submitted the same jobs.",
]


def review(inputs: Inputs, question: Review, form: Form) -> Answer:
    where = question.job_filter
    with inputs.history(question, COLUMNS) as history, inputs.progress("Replaying", "replay", None) as on_replay:
        if not (history.inventory.hosts or history.inventory.licenses):
            raise SettingsError("a review needs lists that date each change: set host_list, license_list or both")
        found = cases(history, history.first, history.last)
        judged = [judge(history, one, where, on_replay) if isinstance(one, Case) else one for one in found]
    records, passed_over = (
        [x for x in judged if isinstance(x, Record)],
        [x for x in judged if isinstance(x, PassedOver)],
    )
    frame, currency = rows_of(records), history.settings.currency
    warnings = list(dict.fromkeys([*history.coverage.warnings, *(text for one in records for text in one.warnings)]))
    nothing = [] if records else [_nothing(history, passed_over)]
    notes = [*words.reasons(passed_over), *_on_figures(records, question, currency)]
    notes = [note for note in dict.fromkeys(notes) if note not in warnings]

    def text() -> str:
        paragraphs = (as_lines([words.verdict(one, currency), words.on_prediction(one)]).strip() for one in records)
        return "\n\n".join([as_text(frame), *paragraphs]) if records else as_lines(nothing)

    sections = [replace(section_of([one], currency), title=str(one.case.change.day)) for one in records]
    about = f"Changes from {scope(history, where)}"
    page = Page(TITLE, about, nothing, sections, notes, _ASSUMPTIONS, currency=currency, warnings=warnings)
    return Answer(frame, text, warnings, notes if form.for_terminal else [*nothing, *notes], page=page)


def _nothing(history: History, passed_over: Sequence[PassedOver]) -> str:
    if passed_over:
        return f"No change from {history.days} can be reviewed."
    return f"The lists have no change of tokens or hosts from {history.days}. Their `from` and `until` date one."


def _on_figures(records: Sequence[Record], question: Review, currency: str) -> Iterator[str]:
    if not all(one.predicted.is_reliable and one.without.is_reliable for one in records):
        yield f"A figure marked {UNRELIABLE} cannot be relied on. {DOUBT}"
    if any(len(one.costs) > 1 for one in records):
        yield "The changes of one day are judged together. The hours that they saved stand once, in the first row."
    if records and question.job_filter:
        yield "The filter chooses among the waits. Work and cost are the whole farm's."
    if any(math.isfinite(cost) for one in records for cost in one.costs):
        unit = f", in {printable(currency)}," if currency else ""
        yield f"Extra cost is that of owning{unit} for the same days as the hours saved."
    for record in records:
        yield from record.notes
