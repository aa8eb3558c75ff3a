"""The commands that show what happened on the farm, and what to change."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vov_assets.cli import options
from vov_assets.cli.output import Printer, progress, warn, write_file, write_page
from vov_assets.farm.figures.keys import KEYS
from vov_assets.utils.text import count

if TYPE_CHECKING:
    from vov_assets.api import Site
    from vov_assets.render.content import Page

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.option("--by", multiple=True, metavar="KEY", help=f"May be repeated: {', '.join(KEYS)}.")
@click.option("--compare", is_flag=True, help="Add the change against the period before.")
@click.option("--columns", multiple=True, metavar="A,B", help="Only these figures, or `all`.")
@click.option("--sort", metavar="COLUMN", help="The largest first.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the first rows.")
@click.option("--html", type=options.FILE, help="Write the farm's page, one file with findings and charts.")
@click.option("--pages", type=_FOLDER, help="Write a page for each project and department into this folder.")
@options.of_history
def report(site: Site, output: Printer, html: Path | None, pages: Path | None, **given: Any) -> None:
    """Show what the farm cost, how it was used and why jobs waited.

    SRC is jobs files, folders of them, or stores, one for each queue; with none, the queues of the settings. --from and
    --to are calendar days: later files are read for the jobs that ran in them. With no --by the rows are days, or with
    --compare there is one for the whole range.
    """
    from vov_assets.answers.questions import Report

    if pages:
        site.inputs.output_folder(str(pages), "--pages")
    answer = site.ask(Report(**given), output.form(with_page=bool(html or pages)))
    output.show(answer)
    has_rows = answer.rows is not None
    if answer.page and html:
        write_page(html, answer.page)
        click.echo(f"Wrote the report for {answer.period} to {html}", err=has_rows)
    if answer.page and pages:
        _write_subpages(answer.page, pages, site)
        click.echo(f"Wrote {count(len(answer.page.subpages), 'page')} for {answer.period} to {pages}", err=has_rows)


def _write_subpages(page: Page, folder: Path, site: Site) -> None:
    """The index comes last, so that it names only pages which are there."""
    from vov_assets.answers.page.files import INDEX, file_names, index

    names = file_names(page.subpages)
    site.inputs.refuse_overwriting(*(folder / name for name in (*names, INDEX)))
    if not names:
        warn(["no job in the report has a project or a department, so there is no page to write"])
    with progress("Writing", "page", len(names)) as advance:
        for subpage, name in zip(page.subpages, names, strict=True):
            write_page(folder / name, subpage.page)
            advance(1)
    write_file(folder / INDEX, index(page.subpages, names).encode())


@click.command()
@click.option("--id", type=click.IntRange(0, 10**15), multiple=True, metavar="ID", help="May be repeated.")
@click.option("--name", metavar="NAME", help="In any case; * and ? are wildcards.")
@click.option("--user", multiple=True, metavar="USER", help="The same as --where user=USER.")
@click.option("--sort", default="wait_s", metavar="COLUMN", show_default=True, help="The largest first.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="[default: 20 in a table, else all]")
@click.option("--summary", is_flag=True, help="Sum the jobs up: how long they took, and what they waited for.")
@options.of_history
def jobs(site: Site, output: Printer, **given: Any) -> None:
    """Find jobs, and show why each attempt waited.

    SRC is as for report. With no job named, it lists the longest waits.
    """
    from vov_assets.answers.questions import Jobs

    output.show(site.ask(Jobs(**given), output.form()))


@click.command()
@click.option("--top", type=click.IntRange(1), metavar="N", help="[default: 10 in a table, else all]")
@options.of_history
def advise(site: Site, output: Printer, **given: Any) -> None:
    """List what is worth changing, the most valuable first.

    It looks at memory and core requests, failed work, interactive jobs left idle, hosts that fail jobs or are too few,
    and licences that are short or idle. SRC is as for report.
    """
    from vov_assets.answers.questions import Advise

    output.show(site.ask(Advise(**given), output.form()))


@click.command()
@options.anonymize
@options.key_file
@options.of_history
def inspect(site: Site, output: Printer, **given: Any) -> None:
    """Show how the files were read, and what they say about the farm.

    It lists each resource term, the assumptions that the files contradict, host types, limits, tokens that the farm
    never gets, chains of jobs and the scheduler's habits. SRC is as for report.
    """
    from vov_assets.answers.questions import Inspect

    output.show(site.ask(Inspect(**given)))
