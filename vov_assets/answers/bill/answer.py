"""Answers `bill`: reads a closed month or draws up an open one, closes it if asked, and splits it by the keys."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from vov_assets.answers import questions
from vov_assets.answers.answer import Answer
from vov_assets.answers.bill.biller import Biller
from vov_assets.answers.bill.books import Books
from vov_assets.answers.bill.charges import Bill
from vov_assets.answers.bill.closing import close_month
from vov_assets.answers.bill.lines import flat_lines
from vov_assets.answers.bill.month import Month
from vov_assets.answers.bill.restated import RESTATED_MONEY, RestatedSplit
from vov_assets.answers.bill.sheet import as_workbook, restated_workbook
from vov_assets.answers.bill.split import Split
from vov_assets.answers.bill.words import as_table, plain_table, status
from vov_assets.answers.inputs import Inputs
from vov_assets.farm.history.freshness import up_to_date
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import some


def bill(inputs: Inputs, question: questions.Bill) -> Answer:
    this_month = Month.of(inputs.settings.today())
    named = {"this-month": this_month, "last-month": this_month.previous}
    month = named.get(question.month.lower()) or Month.parse(question.month)
    books = Books.of_sources(inputs.sources, inputs.settings)
    if question.restated:
        return _restated(inputs, question, month, books)
    warnings, notes, done = [], [], ""
    if books and month in books.closed_months():
        found = books.read(month)
        notes = [f"{month} was closed already, and stays as it is."] if question.close else []
    elif not question.close:
        found = _draw_up(inputs, month, books)
    elif not books:
        raise SettingsError("a closed month is kept in a store: name one as SRC, or give no SRC and set jobs_dir")
    elif close_month(month, books, inputs.settings, lambda: _of_all_queues(inputs, month, books), question.force):
        found, done = books.read(month), f"Closed {month} in {books.folder(month)}"
        if unsettled := found.heading.unsettled:
            warnings = [f"{month} was not settled. What comes later will be an adjustment. {' '.join(unsettled)}"]
    else:
        found, notes = books.read(month), [f"{month} was closed by another run meanwhile, and stays as it is."]

    split = Split(found, question.by, spreads_idle=question.idle == "spread")
    rows = flat_lines(split) if question.lines else split.frame()
    return Answer(
        rows,
        lambda: plain_table(found, rows, status(found), ["amount"]) if question.lines else as_table(split),
        warnings,
        [*notes, *split.notes()],
        notes_for_files=split.notes(),
        workbook=lambda: as_workbook(split),
        done=done,
        period=str(month),
    )


def _restated(inputs: Inputs, question: questions.Bill, month: Month, books: Books | None) -> Answer:
    if not (books and month in books.closed_months()):
        raise SettingsError(f"{month} is not closed, so its bill is as of today already: leave out --restated")
    with _biller(inputs, [month]) as biller:
        found = biller.restate(month, books)
    split = RestatedSplit(found, Split(found.billed, question.by, spreads_idle=question.idle == "spread"))
    rows, summed = (split.lines(), ["amount"]) if question.lines else (split.frame(), list(RESTATED_MONEY))
    notes = [
        f"The bill for {month} stays as it was closed. Of the difference, closed bills have carried what is "
        "`adjusted`, and the first open month carries the rest.",
        *found.notes,
    ]
    return Answer(
        rows,
        lambda: plain_table(found.billed, rows, f"{status(found.billed)} and restated", summed),
        notes=notes,
        workbook=lambda: restated_workbook(month, split.frame(), split.lines(), notes),
        period=str(month),
    )


def _draw_up(inputs: Inputs, month: Month, books: Books | None) -> Bill:
    """Reads from the first closed month on, as changes to those are this month's adjustments."""
    with _biller(inputs, [*(books.closed_before(month) if books else []), month]) as biller:
        return biller.draw_up(month, books)


@contextmanager
def _biller(inputs: Inputs, months: Sequence[Month]) -> Iterator[Biller]:
    inventory, days = load_inventory(inputs.settings), DayRange(months[0].first)
    queues = [up_to_date(queue, days, inputs.settings) for queue in inputs.queues()]
    with (
        inputs.progress("Reading", "B", sum(queue.file_bytes(days) for queue in queues)) as on_bytes,
        inputs.progress("Working", "day", sum(len(each.days) for each in months)) as on_days,
    ):
        yield Biller(queues, inputs.settings, inventory, on_bytes, on_days)


def _of_all_queues(inputs: Inputs, month: Month, books: Books) -> Bill:
    found = _draw_up(inputs, month, books)
    if inputs.sources and (absent := inputs.settings.queues.keys() - set(found.heading.queues)):
        raise SettingsError(
            f"a month is closed for all queues, and SRC lacks {some(sorted_names(absent))}: give no SRC"
        )
    return found
