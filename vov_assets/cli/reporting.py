"""The commands that only read, and tell what they find."""

from pathlib import Path

import click

from vov_assets.analysis.where import KEYS, parse_where
from vov_assets.cli import options
from vov_assets.cli.output import progress, refuse_jobs_folder, warn
from vov_assets.config.settings import Settings
from vov_assets.utils.days import DayRange


@click.command()
@options.sources
@click.option("--by", type=click.Choice(KEYS), metavar="KEY", help=f"A row for each {', '.join(KEYS)}.")
@click.option("--where", "filters", multiple=True, metavar="KEY=VALUE", help="Only such jobs; may be repeated.")
@click.option("--format", "style", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)
@click.option("--html", type=options.FILE, help="Write a self-contained page with charts.")
@options.days
@options.settings
def report(
    sources: tuple[str, ...],
    by: str | None,
    filters: tuple[str, ...],
    style: str,
    html: Path | None,
    days: DayRange,
    settings: Settings,
) -> None:
    """Show where the farm's cores, memory and licences went.

    SRC is jobs files, folders of them, or stores, one for each queue. --from and --to are calendar days: later files
    are read for the jobs that ran in them. With neither --by nor --html, the rows are days.
    """
    from vov_assets.analysis.figures import LICENSE_CAVEAT, figures
    from vov_assets.analysis.keys import REPORT_KEYS, columns_for
    from vov_assets.history.loading import load_history
    from vov_assets.history.sources import find_queues, with_stored_settings
    from vov_assets.report import formats

    by = by or (None if html else "day")
    where, days = parse_where(filters, days)
    if html:
        refuse_jobs_folder(html, sources, settings)
    queues = find_queues(sources)
    settings = with_stored_settings(settings, queues, warn)
    columns = columns_for([*where, *([by] if by else []), *(REPORT_KEYS if html else [])])
    with progress("Reading", "B", sum(queue.file_bytes(DayRange(days.first)) for queue in queues)) as on_bytes:
        history = load_history(queues, days, columns, settings, on_bytes)
    warn(history.warnings)
    if by:
        write = {"table": formats.as_table, "csv": formats.as_csv, "json": formats.as_json}[style]
        click.echo(write(figures(history, by, settings, where)))
    warn(history.notes + ([LICENSE_CAVEAT] if "license" in (by, *where) else []), "Note")
    if html:
        from vov_assets.report.content import build_report

        html.parent.mkdir(parents=True, exist_ok=True)
        html.write_text(build_report(history, settings, where).html(), "utf-8")
        click.echo(f"Wrote the report for {history.first} to {history.last} to {html}", err=bool(by))
