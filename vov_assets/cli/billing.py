"""The command that draws up a month's bill, and closes it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vov_assets.cli import options
from vov_assets.cli.output import Printer, warn, write_file
from vov_assets.farm.figures.keys import BILL_KEYS

if TYPE_CHECKING:
    from vov_assets.api import Site


@click.command()
@options.optional_sources
@click.option("--month", default="last-month", show_default=True, metavar="MONTH", help="As 2026-04, or this-month.")
@click.option("--by", multiple=True, metavar="KEY", help=f"{', '.join(BILL_KEYS)}.  [default: project]")
@click.option(
    "--idle",
    type=click.Choice(["row", "spread"]),
    default="row",
    show_default=True,
    help="Show what nobody used as a row, or share it among the users of each resource.",
)
@click.option("--lines", is_flag=True, help="Give flat rows for a finance system, with quantities, rates and reasons.")
@click.option("--restated", is_flag=True, help="Show a closed month as it would come out today, beside its bill.")
@click.option("--close", is_flag=True, help="Keep the month in the store. From then on it never changes.")
@click.option("--force", is_flag=True, help="Close it even if it is not settled. What comes later is an adjustment.")
@options.style
@click.option("--xlsx", type=options.FILE, help="Write the bill for finance, with quantities and rates.")
@options.parquet
@options.site
def bill(site: Site, style: str, xlsx: Path | None, parquet: Path | None, **given: Any) -> None:
    """Share out what the farm cost to own in a month.

    SRC is as for report. The totals add up, to the cent, to the cost of all that was owned. What changes in a closed
    month is the adjustment of the first open month after it.
    """
    from vov_assets.answers.questions import Bill

    site.inputs.refuse_overwriting(xlsx, parquet)
    answer = site.ask(Bill(**given))
    warn(answer.warnings)
    if answer.done:
        click.echo(answer.done, err=True)
    if xlsx and answer.workbook:
        write_file(xlsx, answer.workbook())
        click.echo(f"Wrote the bill for {answer.period} to {xlsx}", err=True)
    Printer(style, None, parquet).show(answer)
