"""The command that shows where the farm's cores, memory, licences and money went."""

from pathlib import Path

import click

from vov_assets.analysis.keys import KEYS, columns_for, parse_key
from vov_assets.cli import options
from vov_assets.cli.output import warn, write_file
from vov_assets.cli.reading import Reading, reads_history


def _names(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(parse_key(name) for text in texts for name in text.split(",") if name.strip()))


def _keys(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    return [click.Choice(KEYS).convert(name, option, context) for name in _names(context, option, texts)]


@click.command()
@click.option("--by", multiple=True, callback=_keys, metavar="KEY", help=f"May be repeated: {', '.join(KEYS)}.")
@click.option("--compare", is_flag=True, help="Add the change against the period before.")
@click.option("--columns", multiple=True, callback=_names, metavar="A,B", help="Only these figures, or `all`.")
@click.option("--sort", type=parse_key, metavar="COLUMN", help="The largest first.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Only the first rows.")
@click.option("--html", type=options.FILE, help="Write the farm's page, one file with findings and charts.")
@reads_history
def report(
    by: list[str],
    compare: bool,
    columns: list[str],
    sort: str | None,
    top: int | None,
    html: Path | None,
    reading: Reading,
) -> None:
    """Show what the farm cost, how it was used and why jobs waited.

    SRC is jobs files, folders of them, or stores, one for each queue; with none, the queues of the settings. --from and
    --to are calendar days: later files are read for the jobs that ran in them. With no --by the rows are days, or with
    --compare there is one for the whole range.
    """
    from vov_assets.report.usage import Question, answer

    reading.refuse_overwriting(html)
    keys = by or ([] if compare else ["day"])
    wants_table = bool(by or compare or columns or reading.workbook or not html)
    needed = columns_for(keys)
    if html:
        from vov_assets.report.farm_figures import COLUMNS
        from vov_assets.report.farm_page import farm_page

        needed += COLUMNS
    with reading.history(needed) as history:
        question = Question(keys, reading.where, columns, sort, top, compare)
        table = answer(history, question, reading.for_terminal) if wants_table else None
        page = farm_page(history, reading.where) if html else None
    if table:
        warn(table.warnings)
        reading.show(table.frame, lambda: table.table, [f"The days are {history.days}.", *table.warnings, *table.notes])
        warn(table.notes, "Note")
    if page and html:
        warn([] if table else page.notes, "Note")
        write_file(html, page.html().encode())
        click.echo(f"Wrote the report for {history.days} to {html}", err=wants_table)
