"""The commands that say why a job waited, and what to change."""

from dataclasses import replace

import click

from vov_assets.cli.invocation import Invocation, reads_history
from vov_assets.cli.output import warn
from vov_assets.farm.figures.keys import parse_key

_FINDINGS_ON_A_TERMINAL = 10


@click.command()
@click.option("--id", "ids", type=click.IntRange(0, 10**15), multiple=True, metavar="ID", help="May be repeated.")
@click.option("--name", metavar="NAME", help="In any case; * and ? are wildcards.")
@click.option("--user", "users", multiple=True, metavar="USER", help="The same as --where user=USER.")
@click.option(
    "--sort", type=parse_key, default="wait_s", metavar="COLUMN", show_default=True, help="The largest first."
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="[default: 20 in a table, else all]")
@click.option("--summary", is_flag=True, help="Sum the jobs up: how long they took, and what they waited for.")
@reads_history
def jobs(
    ids: tuple[int, ...],
    name: str | None,
    users: tuple[str, ...],
    sort: str,
    top: int | None,
    summary: bool,
    invocation: Invocation,
) -> None:
    """Find jobs, and show why each attempt waited.

    SRC is as for report. With no job named, it lists the longest waits.
    """
    from vov_assets.answers.jobs.attempts import JobChoice
    from vov_assets.cli.jobs import list_attempts, sum_up

    invocation = replace(invocation, filters=(*invocation.filters, *(f"user={user}" for user in users)))
    if summary:
        sum_up(invocation, JobChoice(ids, name), top)
    else:
        list_attempts(invocation, JobChoice(ids, name), sort, top)


@click.command()
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help=f"[default: {_FINDINGS_ON_A_TERMINAL} in a table, else all]"
)
@reads_history
def advise(top: int | None, invocation: Invocation) -> None:
    """List what is worth changing, the most valuable first.

    It looks at memory and core requests, failed work, interactive jobs left idle, hosts that fail jobs or are too few,
    and licences that are short or idle. SRC is as for report.
    """
    from vov_assets.answers.advice import adviser
    from vov_assets.farm.figures.remarks import Remarks
    from vov_assets.farm.figures.scan import Scan
    from vov_assets.render.terminal import as_paragraphs

    with invocation.history(adviser.COLUMNS) as history:
        scan = Scan(history, invocation.where)
        scan.run([advice := adviser.Adviser(scan), remarks := Remarks(scan, ["class"])])
        findings = advice.findings()
    shown = findings[: top or (_FINDINGS_ON_A_TERMINAL if invocation.for_terminal else None)]
    notes = [f"The days are {history.days}.", *remarks.notes(), *advice.notes()]
    if len(shown) < len(findings):
        notes.insert(0, f"These are the first {len(shown)} of {len(findings):,} findings: --top shows more.")
    invocation.show(
        adviser.as_frame(shown),
        lambda: as_paragraphs(shown, history.settings.currency) or advice.nothing_found(),
        notes,
    )
    warn(remarks.warnings())
    warn(notes, "Note")
