"""The command that replays history with other licences, hosts or work."""

from pathlib import Path

import click

from vov_assets.cli import options
from vov_assets.cli.invocation import Invocation, reads_history
from vov_assets.cli.output import output_folder, progress, warn, write_page
from vov_assets.farm.figures.keys import KEYS, keys_per

JOB_KEYS = keys_per("attempt", KEYS)
"""Those under which a job has one value, wherever a replay runs it."""


@click.command()
@click.option("--tokens", multiple=True, metavar="NAME=N[,N...]", help="Tokens to own, or +N or -N; may be repeated.")
@click.option("--hosts", multiple=True, metavar="TYPE=N[,N...]", help="Hosts of one type, or +N or -N; likewise.")
@click.option("--scale", type=options.factors, multiple=True, metavar="F[,F...]", help="Times the hosts' cores.")
@click.option("--demand", type=options.factors, multiple=True, metavar="F[,F...]", help="Times the work.")
@click.option("--advised", is_flag=True, help="Jobs ask for the memory and cores that advise recommends.")
@click.option("--combine", is_flag=True, help="Make the changes together, not one at a time.")
@click.option("--by", type=click.Choice(JOB_KEYS), metavar="KEY", help=f"Waits for each {', '.join(JOB_KEYS)}.")
@click.option("--out", metavar="DIR", help="Write each replay as a run folder under DIR.")
@click.option("--html", type=options.FILE, help="Write a page with waiting against tokens and hosts.")
@reads_history
def simulate(
    tokens: tuple[str, ...],
    hosts: tuple[str, ...],
    scale: tuple[list[float], ...],
    demand: tuple[list[float], ...],
    advised: bool,
    combine: bool,
    by: str | None,
    out: str | None,
    html: Path | None,
    invocation: Invocation,
) -> None:
    """Replay history with other licences, hosts or work.

    With no change named, it tries a tenth more and less of each licence and of the hosts, and ranks them by waiting
    saved for the money. SRC is as for report. All jobs are replayed; --where chooses whose waits are shown.
    """
    from vov_assets.answers.columns import describe
    from vov_assets.answers.what_if.answer import WhatIf, answer
    from vov_assets.answers.what_if.table import marked_for_terminal
    from vov_assets.farm.replay.what_ifs import Changes
    from vov_assets.render.terminal import as_table

    invocation.refuse_overwriting(html)
    folder = output_folder(out, invocation.sources, invocation.settings) if out else None
    scales, demands = ([factor for factors in given for factor in factors] for given in (scale, demand))
    question = WhatIf(Changes(tokens, hosts, scales, demands, combine), advised, by, invocation.where, folder)
    with invocation.history(question.columns) as history, progress("Replaying", "replay") as on_replay:
        result = answer(history, question, on_replay)
    notes = [f"The replay is of {result.page.scope}.", *result.page.notes]
    shown, figures = marked_for_terminal(result.frame)
    labels = ["scenario", by] if by else ["scenario"]
    warnings = [*result.page.warnings, *result.warnings]
    if result.agrees:
        notes.insert(0, result.assessment)
    invocation.show(
        result.frame, lambda: as_table(shown, describe, [*labels, *figures[:3]], figures), [*warnings, *notes]
    )
    warn(warnings)
    warn(notes, "Note")
    if html:
        write_page(html, result.page)
    for place in filter(None, (folder, html)):
        click.echo(f"Wrote {place}", err=True)
