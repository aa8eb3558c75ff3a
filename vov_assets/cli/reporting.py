"""The command that shows where the farm's cores, memory, licences and money went."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from vov_assets.cli import options
from vov_assets.cli.invocation import Invocation, reads_history
from vov_assets.cli.output import output_folder, progress, warn, write_file, write_page
from vov_assets.farm.figures.keys import KEYS, columns_for, parse_key
from vov_assets.utils.text import count

if TYPE_CHECKING:
    from vov_assets.render.content import Page

_FOLDER = click.Path(file_okay=False, path_type=Path)


def _keys(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [click.Choice(list(KEYS)).convert(name, option, context) for name in options.names(context, option, texts)]


@click.command()
@click.option("--by", multiple=True, callback=_keys, metavar="KEY", help=f"May be repeated: {', '.join(KEYS)}.")
@click.option("--compare", is_flag=True, help="Add the change against the period before.")
@click.option("--columns", multiple=True, callback=options.names, metavar="A,B", help="Only these figures, or `all`.")
@click.option("--sort", type=parse_key, metavar="COLUMN", help="The largest first.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the first rows.")
@click.option("--html", type=options.FILE, help="Write the farm's page, one file with findings and charts.")
@click.option("--pages", type=_FOLDER, help="Write a page for each project and department into this folder.")
@reads_history
def report(
    by: list[str],
    compare: bool,
    columns: list[str],
    sort: str | None,
    top: int | None,
    html: Path | None,
    pages: Path | None,
    invocation: Invocation,
) -> None:
    """Show what the farm cost, how it was used and why jobs waited.

    SRC is jobs files, folders of them, or stores, one for each queue; with none, the queues of the settings. --from and
    --to are calendar days: later files are read for the jobs that ran in them. With no --by the rows are days, or with
    --compare there is one for the whole range.
    """
    from vov_assets.answers.usage import Question, answer

    invocation.refuse_overwriting(html)
    if pages:
        output_folder(str(pages), invocation.sources, invocation.settings, "--pages")
    wants_page = bool(html or pages)
    keys = by or ([] if compare else ["day"])
    wants_table = bool(by or compare or columns or invocation.files or not wants_page)
    needed = columns_for(keys)
    if wants_page:
        from vov_assets.answers.page.farm_page import farm_page
        from vov_assets.answers.page.figures import COLUMNS

        needed += COLUMNS
    with invocation.history(needed) as history:
        question = Question(keys, invocation.where, columns, sort, top, compare)
        table = answer(history, question, invocation.for_terminal) if wants_table else None
        page = farm_page(history, invocation.where) if wants_page else None
    if table:
        notes = [f"The days are {history.days}.", *table.warnings, *table.notes]
        invocation.show(table.frame, lambda: table.table, notes)
        warn(table.warnings)
        warn(table.notes, "Note")
    if page and not table:
        warn(history.coverage.warnings)
        warn(page.notes, "Note")
    if page and html:
        write_page(html, page)
        click.echo(f"Wrote the report for {history.days} to {html}", err=wants_table)
    if page and pages:
        _write_subpages(page, pages, invocation)
        click.echo(f"Wrote {count(len(page.subpages), 'page')} for {history.days} to {pages}", err=wants_table)


def _write_subpages(page: "Page", folder: Path, invocation: Invocation) -> None:
    """The index comes last, so that it names only pages which are there."""
    from vov_assets.answers.page.files import INDEX, file_names, index

    names = file_names(page.subpages)
    invocation.refuse_overwriting(*(folder / name for name in (*names, INDEX)))
    if not names:
        warn(["no job in these days has a project or a department, so there is no page to write"])
    with progress("Writing", "page", len(names)) as advance:
        for subpage, name in zip(page.subpages, names, strict=True):
            write_page(folder / name, subpage.page)
            advance(1)
    write_file(folder / INDEX, index(page.subpages, names).encode())
