"""The command that looks back on each change of tokens or hosts."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vov_assets.cli import options
from vov_assets.cli.output import Printer, write_page

if TYPE_CHECKING:
    from vov_assets.api import Site


@click.command()
@click.option("--html", type=options.FILE, help="Write the record as a page.")
@options.of_history
def review(site: Site, output: Printer, html: Path | None, **given: Any) -> None:
    """Show whether each purchase or cut of tokens or hosts worked.

    For each change in the lists it gives the wait that simulate would have predicted, the real one, and the wait
    without the change. SRC is as for report. The range chooses the changes; the days around them are read too.
    """
    from vov_assets.answers.questions import Review

    output.show(answer := site.ask(Review(**given), output.form()))
    if html and answer.page:
        write_page(html, answer.page)
        click.echo(f"Wrote {html}", err=True)
