"""The command that replays history with other licences, hosts or work."""

from pathlib import Path

import click

from vov_assets.analysis.keys import COLUMNS_BY_KEY
from vov_assets.cli import options
from vov_assets.cli.output import output_folder, progress, warn, write_file
from vov_assets.cli.reading import Reading, reads_history

_KEYS = [key for key in COLUMNS_BY_KEY if key not in ("host", "license")]


@click.command()
@click.option("--tokens", multiple=True, metavar="NAME=N[,N...]", help="Tokens to own, or +N or -N; may be repeated.")
@click.option("--scale", type=options.factors, multiple=True, metavar="F[,F...]", help="Times the hosts' cores.")
@click.option("--demand", type=options.factors, multiple=True, metavar="F[,F...]", help="Times the work.")
@click.option("--advised", is_flag=True, help="Jobs ask for the memory and cores that advise recommends.")
@click.option("--combine", is_flag=True, help="Make the changes together, not one at a time.")
@click.option("--by", type=click.Choice(_KEYS), metavar="KEY", help=f"Waits for each {', '.join(_KEYS)}.")
@click.option("--out", metavar="DIR", help="Write each replay as a run folder under DIR.")
@click.option("--html", type=options.FILE, help="Write a page with waiting against tokens and hosts.")
@reads_history
def simulate(
    tokens: tuple[str, ...],
    scale: tuple[list[float], ...],
    demand: tuple[list[float], ...],
    advised: bool,
    combine: bool,
    by: str | None,
    out: str | None,
    html: Path | None,
    reading: Reading,
) -> None:
    """Replay history with other licences, hosts or work.

    With no change named, it tries a tenth more and less of each licence and of the hosts, and ranks them by waiting
    saved for the money. SRC is as for report. All jobs are replayed; --where chooses whose waits are shown.
    """
    from vov_assets.report.terminal import as_table
    from vov_assets.report.what_if import WhatIf, answer
    from vov_assets.report.what_if_page import COLUMNS

    reading.refuse_overwriting(html)
    folder = output_folder(out, reading.sources, reading.settings) if out else None
    scales, demands = ([factor for factors in given for factor in factors] for given in (scale, demand))
    question = WhatIf(tokens, scales, demands, advised, combine, by, reading.where, folder)
    with reading.history(question.columns) as history, progress("Replaying", "replay") as on_replay:
        result = answer(history, question, on_replay)
    frame, notes = result.frame, [f"The replay is of {result.page.scope}.", *result.page.notes]
    required = [
        "scenario",
        *filter(None, [by]),
        *["never_ran"] * bool("never_ran" in frame and frame["never_ran"].any()),
    ]
    optional = [*COLUMNS[:3], *["cores"] * bool(scales), *COLUMNS[3:], *["agrees"] * bool(by)]
    warn(result.warnings)
    reading.show(frame, lambda: as_table(frame, required, list(dict.fromkeys(optional))), [result.verdict, *notes])
    warn([result.verdict], "Note" if result.agrees else "Warning")
    warn(notes, "Note")
    if html:
        write_file(html, result.page.html().encode())
    for place in filter(None, (folder, html)):
        click.echo(f"Wrote {place}", err=True)
