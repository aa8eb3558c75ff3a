"""Draws up an open month's bill: its own charges, and what has changed in the closed months before it."""

from collections.abc import Callable, Sequence

import pandas as pd

from vov_assets.answers.bill import notes
from vov_assets.answers.bill.adjustments import Adjustment, adjustment, known_to, whole_until
from vov_assets.answers.bill.books import Books, broken_links
from vov_assets.answers.bill.calendar import Calendar
from vov_assets.answers.bill.charges import CHARGES, Account, Bill, Heading, joined, summed
from vov_assets.answers.bill.month import Month
from vov_assets.answers.bill.owning import Owned
from vov_assets.answers.bill.reading import MonthOpener, read_use, sources_of_use, why_pending
from vov_assets.answers.bill.restated import Restatement
from vov_assets.answers.bill.usage import COLUMNS
from vov_assets.config.settings import Settings
from vov_assets.farm.history.history import History
from vov_assets.farm.history.queues import with_stored_settings
from vov_assets.farm.history.sources import CheckedQueue
from vov_assets.sources.accelerator.reader import Progress
from vov_assets.sources.lists.farm import Inventory
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import printable


class Biller:
    def __init__(
        self,
        queues: Sequence[CheckedQueue],
        settings: Settings,
        inventory: Inventory,
        on_bytes: Progress = lambda _: None,
        on_days: Callable[[float], object] = lambda _: None,
    ) -> None:
        self._queues = [queue for queue in queues if queue.readable_sources()]
        self._empty_queues = [printable(queue.name) for queue in queues if queue not in self._queues]
        self._settings, self._inventory = with_stored_settings(settings, queues, ["timezone"]), inventory
        self._opener = MonthOpener(self._queues, self._settings, inventory, on_bytes, on_days)

    @classmethod
    def of_history(cls, history: History) -> "Biller":
        """Bills the sources of a history that is open, so that its files are not parsed again."""
        biller = cls([CheckedQueue(queue) for queue in history.queues], history.settings, history.inventory)
        biller._opener.opened = history.with_columns(COLUMNS)
        return biller

    def draw_up(self, month: Month, books: Books | None) -> Bill:
        footers = [books.footer(earlier) for earlier in books.closed_before(month)] if books else []
        closed, seals = [heading for heading, _ in footers], {heading.month: seal for heading, seal in footers}
        if problems := [problem for heading in closed for problem in broken_links(heading, seals)]:
            raise DataError(problems[0])
        # With no jobs or prices of its own, a month is still billed if it has adjustments to carry.
        calendar = self._calendar(month, closed, books)
        owned = Owned(calendar, self._inventory)
        if not (owned.is_priced or (closed and self._inventory.has_prices)):
            raise SettingsError(
                f"nothing has a price in {month}, so there is no bill: "
                "set [prices] in the settings, or token_hour in the licence list"
            )
        history = self._opener.open_if_reached(calendar) if closed else self._opener.open(calendar)
        reading = read_use(history)
        own = owned.balanced(reading.use, reading.known_days)
        account = _blank_account(calendar, _inputs(history, owned)).model_copy(
            update={
                "cents": owned.cents,
                "known_days": sorted(reading.known_days),
                "queues": dict(reading.queues),
                "whole_until": reading.whole_until,
            }
        )
        accounts, parts = {str(month): account}, [own]
        remarks = [*reading.notes, *notes.on_charges(own), *notes.on_logs(month, own, reading.covered)]
        remarks += notes.on_calendar(calendar)
        remarks += [f"The queue {name} has no jobs files, so its use counts as idle." for name in self._empty_queues]
        for earlier, seal in seals.items():
            assert books
            headings = [heading for heading in closed if earlier in heading.accounts]
            account, changes, said = self._adjusted(Month.parse(earlier), headings, books)
            accounts[earlier] = account.model_copy(update={"seal": seal})
            parts.append(changes)
            remarks += said
        heading = Heading(
            month=str(month),
            currency=self._settings.currency,
            timezone=self._settings.timezone,
            queues=[printable(queue.name) for queue in self._queues],
            accounts=accounts,
            unsettled=[*notes.why_unsettled(month, reading.known_days, self._settings.today()), *reading.unsettled],
            notes=list(dict.fromkeys(remarks)),
        )
        return Bill(heading, joined(parts))

    def _calendar(self, month: Month, closed: list[Heading], books: Books | None) -> Calendar:
        later = [books.footer(following)[0] for following in books.closed_after(month)] if books else []
        before = Calendar.as_closed(month.previous, closed) if closed else None
        after = Calendar.as_closed(month.next, later) if later else None
        return Calendar.of(month, self._settings.zone).between(before, after)

    def restate(self, month: Month, books: Books) -> Restatement:
        """Works a closed month out again, by the rules of an adjustment."""
        if not self._inventory.has_prices:
            raise SettingsError(f"nothing has a price now, so {month} cannot be restated")
        closed = books.read(month)
        later = (books.footer(following)[0] for following in (month, *books.closed_after(month)))
        headings = [heading for heading in later if str(month) in heading.accounts]
        accounts = [heading.accounts[str(month)] for heading in headings]
        # If an adjustment has seen other inputs, files may be gone that only a new reading would name.
        inputs = accounts[0].inputs if len({account.inputs for account in accounts}) == 1 else None
        account, found = self._changes(month, headings, books, inputs)
        adjusting = _charging(month, headings[1:], books)
        changes = summed(joined([*(bill.charges_for(month) for bill in adjusting), found.charges]))
        cents = {str(month): sum(each.cents for each in (*accounts[1:], account)), str(month.next): 0}
        both = {name: account.model_copy(update={"cents": amount}) for name, amount in cents.items()}
        of_changes = closed.heading.model_copy(update={"month": str(month.next), "accounts": both})
        own = closed.heading.model_copy(update={"accounts": {str(month): accounts[0]}})
        history = self._opener.open_if_reached(Calendar.as_closed(month, headings))
        return Restatement(
            Bill(own, closed.charges_for(month)),
            Bill(of_changes, changes),
            adjusting,
            found.pruned,
            [
                *notes.on_pruned_files(month, found.pruned),
                *(dict.fromkeys([*history.coverage.warnings, *why_pending(history)]) if history else []),
                *self._inventory.doubts,
                *notes.on_charges(summed(joined([closed.charges_for(month), changes]))),
            ],
        )

    def _adjusted(self, month: Month, headings: list[Heading], books: Books) -> tuple[Account, pd.DataFrame, list[str]]:
        """Adjusts a closed month, given the headings of its own bill and of those that adjusted it."""
        inputs = headings[-1].accounts[str(month)].inputs
        try:
            account, found = self._changes(month, headings, books, inputs)
        except _NotRestatedError as error:  # An old file must not stop every later bill.
            unchanged = _unchanged_account(Calendar.as_closed(month, headings), inputs)
            return unchanged, joined([]), [f"Changes to {month} are not in this bill: {error.cause}"]
        said = notes.on_changes(month, found.charges, account.cents, found.pruned)
        return account, found.charges, [*said, *notes.on_retired_queues(found.retired_queues)]

    def _changes(
        self, month: Month, headings: list[Heading], books: Books, billed_inputs: str | None
    ) -> tuple[Account, Adjustment]:
        """Finds what no closed bill has carried yet. That is nothing while the inputs are those that were billed."""
        accounts, calendar = [heading.accounts[str(month)] for heading in headings], Calendar.as_closed(month, headings)
        if len({headings[0].currency, self._settings.currency} - {""}) > 1:
            raise _NotRestatedError(month, f"it was closed in {printable(headings[0].currency)}.")
        try:
            history, owned = self._opener.open_if_reached(calendar), Owned(calendar, self._inventory)
            if (inputs := _inputs(history, owned)) == billed_inputs:
                return _unchanged_account(calendar, inputs), Adjustment(joined([]), [], {}, joined([]), [])
            reading = read_use(history, known_to(accounts), whole_until(accounts))
        except DataError as error:
            raise _NotRestatedError(month, str(error)) from None
        billed = summed(joined(bill.charges_for(month) for bill in _charging(month, headings, books)))
        found = adjustment(billed, accounts, reading, owned)
        account = _blank_account(calendar, inputs).model_copy(
            update={
                "cents": owned.cents - sum(account.cents for account in accounts),
                "known_days": found.known_days,
                "queues": found.queues,
                "whole_until": max(filter(None, (whole_until(accounts), reading.whole_until)), default=None),
                "has_charges": bool(len(found.charges)),
            }
        )
        return account, found if history else found._replace(retired_queues=[])


class _NotRestatedError(DataError):
    def __init__(self, month: Month, cause: str) -> None:
        super().__init__(f"{month} cannot be restated: {cause}")
        self.cause = cause


def _charging(month: Month, headings: Sequence[Heading], books: Books) -> list[Bill]:
    """Reads those of these closed bills that have charges for the month."""
    return [books.read(Month.parse(heading.month)) for heading in headings if heading.accounts[str(month)].has_charges]


def _unchanged_account(calendar: Calendar, inputs: str) -> Account:
    return _blank_account(calendar, inputs).model_copy(update={"has_charges": False})


def _blank_account(calendar: Calendar, inputs: str) -> Account:
    return Account(cents=0, known_days=[], inputs=inputs, timezone=calendar.zone.key, span=calendar.span)


def _inputs(history: History | None, owned: Owned) -> str:
    return digest([CHARGES.code_version, sources_of_use(history), owned.described()])
