"""The command that draws up a month's bill, and closes it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from vov_assets.answers.bill.keys import BILL_KEYS
from vov_assets.answers.bill.month import Month
from vov_assets.cli import options
from vov_assets.cli.invocation import Invocation
from vov_assets.cli.output import progress, warn, write_file
from vov_assets.config.settings import Settings
from vov_assets.farm.figures.keys import KEYS
from vov_assets.utils.days import ALL_DAYS, DayRange
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import some

if TYPE_CHECKING:
    from vov_assets.answers.bill.books import Books
    from vov_assets.answers.bill.charges import Bill


def _keys(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    keys = options.names(context, option, texts)
    if other := [key for key in keys if key in KEYS and key not in BILL_KEYS]:
        raise click.BadParameter(f"a bill is split by {', '.join(BILL_KEYS)}. For {other[0]}, use report")
    return [click.Choice(BILL_KEYS).convert(key, option, context) for key in keys] or ["project"]


@click.command()
@click.argument("sources", metavar="[SRC]...", nargs=-1)
@click.option("--month", default="last-month", show_default=True, metavar="MONTH", help="As 2026-04, or this-month.")
@click.option("--by", multiple=True, callback=_keys, metavar="KEY", help=f"{', '.join(BILL_KEYS)}.  [default: project]")
@click.option(
    "--idle",
    type=click.Choice(["row", "spread"]),
    default="row",
    show_default=True,
    help="Show what nobody used as a row, or share it among the users of each resource.",
)
@click.option("--close", is_flag=True, help="Keep the month in the store. From then on it never changes.")
@click.option("--force", is_flag=True, help="Close it even if it is not settled. What comes later is an adjustment.")
@options.style
@click.option("--xlsx", "workbook", type=options.FILE, help="Write the bill for finance, with quantities and rates.")
@options.parquet
@options.settings
def bill(
    sources: tuple[str, ...],
    month: str,
    by: list[str],
    idle: str,
    close: bool,
    force: bool,
    style: str,
    workbook: Path | None,
    parquet: Path | None,
    settings: Settings,
) -> None:
    """Share out what the farm cost to own in a month.

    SRC is as for report. The totals add up, to the cent, to the cost of all that was owned. What changes in a closed
    month is the adjustment of the first open month after it.
    """
    from vov_assets.answers.bill.books import Books
    from vov_assets.answers.bill.sheet import as_workbook
    from vov_assets.answers.bill.split import Split
    from vov_assets.answers.bill.words import as_table

    if force and not close:
        raise click.UsageError("--force goes with --close.")
    invocation = Invocation(sources, ALL_DAYS, None, (), style, None, settings, parquet)
    invocation.refuse_overwriting(workbook, parquet)
    this_month = Month.of(settings.today())
    chosen = {"this-month": this_month, "last-month": this_month.previous}.get(month.lower()) or Month.parse(month)
    books = Books.of_sources(sources, settings)
    if books and chosen in books.closed_months():
        found = books.read(chosen)
        warn([f"{chosen} was closed already, and stays as it is."] if close else [], "Note")
    elif close:
        found = _close(chosen, books, sources, settings, force)
    else:
        found = _draw_up(chosen, books, sources, settings)

    split = Split(found, by, spreads_idle=idle == "spread")
    if workbook:
        write_file(workbook, as_workbook(split))
        click.echo(f"Wrote the bill for {chosen} to {workbook}", err=True)
    invocation.show(split.frame(), lambda: as_table(split), notes := split.notes())
    warn(notes, "Note")


def _draw_up(month: Month, books: Books | None, sources: tuple[str, ...], settings: Settings) -> Bill:
    from vov_assets.answers.bill.biller import Biller
    from vov_assets.farm.history.freshness import up_to_date
    from vov_assets.farm.history.queues import choose_queues
    from vov_assets.sources.lists.loading import load_inventory

    inventory, months = load_inventory(settings), [*(books.closed_before(month) if books else []), month]
    days = DayRange(months[0].first)
    queues = [up_to_date(queue, days, settings) for queue in choose_queues(sources, settings)]
    size = sum(queue.file_bytes(days) for queue in queues)
    with (
        progress("Reading", "B", size) as on_bytes,
        progress("Working", "day", sum(len(each.days) for each in months)) as on_days,
    ):
        return Biller(queues, settings, inventory, on_bytes, on_days).draw_up(month, books)


def _close(month: Month, books: Books | None, sources: tuple[str, ...], settings: Settings, force: bool) -> Bill:
    from vov_assets.answers.bill.closing import close_month

    if not books:
        raise SettingsError("a closed month is kept in a store: name one as SRC, or give no SRC and set jobs_dir")

    def draw_up() -> Bill:
        found = _draw_up(month, books, sources, settings)
        if sources and (absent := settings.queues.keys() - set(found.heading.queues)):
            raise SettingsError(f"a month is closed for all queues, and SRC lacks {some(sorted(absent))}: give no SRC")
        return found

    if not close_month(month, books, settings, draw_up, force):
        warn([f"{month} was closed by another run meanwhile, and stays as it is."], "Note")
        return books.read(month)
    closed = books.read(month)
    if unsettled := closed.heading.unsettled:
        warn([f"{month} was not settled. What comes later will be an adjustment. {' '.join(unsettled)}"])
    click.echo(f"Closed {month} in {books.folder(month)}", err=True)
    return closed


def refresh_bills(settings: Settings) -> None:
    """Materializes the stored bills that are out of date, as `backfill` does after the days."""
    from vov_assets.answers.bill.states import bill_states

    if not (due := [month for month, state in bill_states(settings).items() if not state.is_stored]):
        return
    from vov_assets.defs.bill import BILL_JOB
    from vov_assets.orchestration.backfill import run_job

    reasons = {month: run_job(settings, BILL_JOB, str(month)) for month in due}
    if done := [month for month, reason in reasons.items() if not reason]:
        click.echo(f"Refreshed the bill for {some(done)}")
    if failures := [f"the bill for {month} failed: {reason}" for month, reason in reasons.items() if reason]:
        raise DataError("\n".join(failures))
