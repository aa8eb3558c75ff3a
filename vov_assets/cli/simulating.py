"""The commands that replay history with other licences, hosts or work."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vov_assets.cli import options
from vov_assets.cli.output import Printer, write_page
from vov_assets.farm.figures.keys import REPLAY_KEYS

if TYPE_CHECKING:
    from vov_assets.api import Site
    from vov_assets.render.content import Page

_KEYS = ", ".join(REPLAY_KEYS)


@click.command()
@click.option("--tokens", multiple=True, metavar="NAME=N[,N...]", help="Tokens to own, or +N or -N; may be repeated.")
@click.option("--hosts", multiple=True, metavar="TYPE=N[,N...]", help="Hosts of one type, or +N or -N; likewise.")
@click.option("--scale", multiple=True, metavar="F[,F...]", help="Times the hosts' cores.")
@click.option("--demand", multiple=True, metavar="F[,F...]", help="Times the work.")
@click.option("--advised", is_flag=True, help="Jobs ask for the memory and cores that advise recommends.")
@click.option("--combine", is_flag=True, help="Make the changes together, not one at a time.")
@click.option("--by", metavar="KEY", help=f"Waits for each {_KEYS}.")
@click.option("--out", metavar="DIR", help="Write each replay as a run folder under DIR.")
@click.option("--html", type=options.FILE, help="Write a page with waiting against tokens and hosts.")
@options.of_history
def simulate(site: Site, output: Printer, html: Path | None, **given: Any) -> None:
    """Replay history with other licences, hosts or work.

    With no change named, it tries a tenth more and less of each licence and of the hosts, and ranks them by waiting
    saved for the money. SRC is as for report. All jobs are replayed; --where chooses whose waits are shown.
    """
    from vov_assets.answers.questions import Simulate

    output.show(answer := site.ask(Simulate(**given)))
    if answer.done:
        click.echo(answer.done, err=True)
    _write_page(html, answer.page)


@click.command()
@click.option("--target", metavar="p95=10m", help="The wait to keep to: p95, p50 or mean, and a time.")
@click.option("--demand", type=float, metavar="F", help="Times the work, such as 1.2 for a fifth more.")
@click.option("--by", metavar="KEY", help=f"Hold it for each {_KEYS}.")
@click.option("--starts", metavar="DAY", help="The first of the plan's 365 days; by default the day after the history.")
@click.option("--orders", is_flag=True, help="List what to buy, renew, let lapse or drop, and when.")
@click.option("--html", type=options.FILE, help="Write the plan as a document, with its orders and charts.")
@options.of_history
def plan(site: Site, output: Printer, html: Path | None, **given: Any) -> None:
    """Find the cheapest tokens and hosts that keep waiting to a target.

    It searches by replaying history, over all licences and types of host together. What no option says comes
    from [plan] in the settings. SRC is as for report.
    """
    from vov_assets.answers.questions import Plan

    output.show(answer := site.ask(Plan(**given), output.form(with_page=bool(html))))
    _write_page(html, answer.page)


def _write_page(html: Path | None, page: Page | None) -> None:
    if html and page:
        write_page(html, page)
        click.echo(f"Wrote {html}", err=True)
