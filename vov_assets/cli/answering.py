"""The commands that say why a job waited, and what to change."""

import click

from vov_assets.analysis.keys import parse_key
from vov_assets.cli.output import warn
from vov_assets.cli.reading import Reading, reads_history
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import some

_TOP_ON_A_TERMINAL = 20
_MOST_CARDS = 5
_JOB_COLUMNS = ("user", "wait_s", "why", "class", "status", "run_s", "cores", "queued", "name", "queue")


@click.command()
@click.option("--id", "ids", type=click.IntRange(0, 10**15), multiple=True, metavar="ID", help="May be repeated.")
@click.option("--name", metavar="NAME", help="In any case; * and ? are wildcards.")
@click.option("--user", "users", multiple=True, metavar="USER", help="The same as --where user=USER.")
@click.option(
    "--sort", type=parse_key, default="wait_s", metavar="COLUMN", show_default=True, help="The largest first."
)
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help=f"[default: {_TOP_ON_A_TERMINAL} in a table, else all]"
)
@reads_history
def jobs(
    ids: tuple[int, ...], name: str | None, users: tuple[str, ...], sort: str, top: int | None, reading: Reading
) -> None:
    """Find jobs, and show why each attempt waited.

    SRC is as for report. With no job named, it lists the longest waits.
    """
    from vov_assets.analysis import attempts
    from vov_assets.analysis.remarks import Remarks, causes_caveat
    from vov_assets.analysis.scan import Scan
    from vov_assets.report import terminal

    if sort not in (known := (*attempts.SORT_COLUMNS, *attempts.SORT_TIMES)):
        raise SettingsError(f"--sort takes one of {', '.join(known)}")
    where = {**reading.where, "user": [*reading.where.get("user", ()), *users]} if users else reading.where
    top = top or (_TOP_ON_A_TERMINAL if reading.for_terminal and not ids else None)
    with reading.history(attempts.SOURCE_COLUMNS) as history:
        scan = Scan(history, where)
        scan.run([found := attempts.AttemptList(scan, ids, name, sort, top), remarks := Remarks(scan)])
    frame, warnings = found.frame(), remarks.warnings()
    if absent := sorted(set(ids) - found.ids):
        message = (
            f"no job with the ID {some(absent)} {'matches and ' * bool(where or name)}ran or ended from {history.days}"
        )
        if frame.empty:
            raise DataError(f"{message}. A job is filed only once it has ended")
        warnings.append(message)
    elif name and frame.empty:
        warnings.append(f"no job that ran from {history.days} has that name; * stands for any text")
    notes = [
        *remarks.notes(),
        causes_caveat(scan) if scan.can_judge else "Why jobs waited takes a host or licence list.",
    ]
    notes += [f"These are the first {len(frame):,} of {found.count:,} attempts."] * (found.count > len(frame))

    def table() -> str:
        if ids and len(frame) <= _MOST_CARDS:
            idle_causes = [column for column in attempts.CAUSE_SECONDS if not frame[column].any()]
            return terminal.as_cards(frame.drop(columns=idle_causes).sort_values("end"))
        required = ["job_id", *[sort] * (sort not in ("job_id", "wait_s"))]
        return terminal.as_table(frame.assign(why=terminal.why_waited(frame)), required, _JOB_COLUMNS)

    warn(warnings)
    reading.show(frame, table, [*warnings, *notes])
    warn(notes, "Note")


@click.command()
@reads_history
def advise(reading: Reading) -> None:
    """List what is worth changing, the most valuable first.

    It looks at memory and core requests, at hosts that fail jobs, and at licences that are short or idle. SRC is as for
    report.
    """
    from vov_assets.advice import adviser
    from vov_assets.analysis.remarks import Remarks
    from vov_assets.analysis.scan import Scan
    from vov_assets.report.terminal import as_paragraphs

    with reading.history(adviser.COLUMNS) as history:
        scan = Scan(history, reading.where)
        scan.run([advice := adviser.Adviser(scan), remarks := Remarks(scan, ["class"])])
        findings = advice.findings()
    notes = [f"The days are {history.days}.", *remarks.notes(), *advice.notes()]
    warn(remarks.warnings())
    reading.show(adviser.as_frame(findings), lambda: as_paragraphs(findings, history.settings.currency), notes)
    warn(notes, "Note")
