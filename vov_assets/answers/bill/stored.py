"""Keeps a copy of each month's bill in the store, for dashboards and for finance."""

from datetime import timedelta

import pyarrow as pa

from vov_assets.answers.bill.biller import Biller
from vov_assets.answers.bill.books import Books, imbalances
from vov_assets.answers.bill.charges import Bill, to_cents
from vov_assets.answers.bill.month import Month
from vov_assets.answers.bill.split import Split
from vov_assets.answers.bill.states import SETTLES_WITHIN
from vov_assets.config.settings import Settings
from vov_assets.farm.history.freshness import up_to_date
from vov_assets.farm.history.queues import configured_queues
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance
from vov_assets.store.staging import stage
from vov_assets.store.tables.bill import BILL, RECONCILES, SHEET
from vov_assets.store.tables.checks import CheckResult
from vov_assets.utils.days import DayRange


def bill_from_store(month: Month, settings: Settings) -> Bill:
    """Reads a closed month, or draws up an open one from the days that are built."""
    books = Books.of_farm(settings)
    if month in books.closed_months():
        return books.read(month)
    days = DayRange(min([month, *books.closed_before(month)]).first)
    # Today's file is always ahead of the store, and a warning about a much later one would never be taken back.
    until = min(settings.today() - timedelta(1), month.last + SETTLES_WITHIN)
    queues = [up_to_date(queue, days, settings, until) for queue in configured_queues(settings, stored_only=True)]
    return Biller(queues, settings, load_inventory(settings)).draw_up(month, books)


def store_bill(books: Books, bill: Bill, sheet: bytes, state: str) -> CheckResult:
    """Writes the table, reads it back, and publishes it with the sheet only if it reconciles."""
    books.mark_closed()
    rows = Split(bill, ["department", "project"], spreads_idle=False).frame()
    footer = Provenance.model_validate({"content": state, "bill": bill.heading.model_dump(mode="json")})
    with stage(books.folder(bill.month), books.store.folder.scratch() / f"bill-{bill.month}") as staging:
        staging.write(BILL, [pa.Table.from_pandas(rows, BILL.schema, preserve_index=False)], footer)
        with open_table(staging.folder, BILL.path) as file:
            cents = sum(map(to_cents, file.read(["total"])["total"].to_pylist()))
        problems = list(imbalances(bill))
        if cents != bill.total_cents:
            problems.append(f"its rows add up to {cents / 100:,.2f}, not {bill.total_cents / 100:,.2f}")
        if not problems:
            staging.target.write_bytes(SHEET, sheet)
            staging.publish()  # Last, as its footer says that both are current.
    return CheckResult(RECONCILES, problems)
