"""The commands that write a folder for OpenDC."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from vov_assets.cli import options
from vov_assets.cli.output import output_folder, progress, warn
from vov_assets.config.settings import Settings
from vov_assets.utils.days import DayRange

if TYPE_CHECKING:
    from vov_assets.answers.exports.anonymize import Pseudonyms

_out = click.option("--out", metavar="DIR", required=True, help="Folder to write.")


@click.command()
@options.sources
@_out
@click.option("--relative", is_flag=True, help="Count time from the first submission, as the simulator does.")
@click.option("--strict", is_flag=True, help="Fail on any rejected line.")
@options.days
@options.pseudonyms
@options.settings
def convert(
    sources: tuple[str, ...],
    out: str,
    relative: bool,
    strict: bool,
    days: DayRange,
    pseudonyms: Pseudonyms | None,
    settings: Settings,
) -> None:
    """Write one checked OpenDC run folder for all of SRC.

    SRC is jobs files of any name, folders of them, or a store. --from and --to choose files by their day. A job that is
    rerun on a later day is one task.
    """
    from vov_assets.answers.exports.convert import convert
    from vov_assets.farm.history.queues import one_queue

    queue, folder = one_queue(sources, settings), output_folder(out, sources, settings)
    with progress("Reading", "B", queue.file_bytes(days)) as on_bytes, progress("Writing", " rows") as on_rows:
        written = convert(
            queue,
            folder,
            settings,
            days,
            relative=relative,
            strict=strict,
            pseudonyms=pseudonyms,
            on_bytes=on_bytes,
            on_rows=on_rows,
        )
    warn(written.warnings)
    click.echo(written.summary)


@click.command()
@options.sources
@_out
@click.option("--scale", type=options.factors, metavar="0.8,1,1.2", help="Farm sizes to simulate; needs a host list.")
@options.days
@options.pseudonyms
@options.settings
def workload(
    sources: tuple[str, ...],
    out: str,
    scale: list[float] | None,
    days: DayRange,
    pseudonyms: Pseudonyms | None,
    settings: Settings,
) -> None:
    """Write a workload, topology and experiment for OpenDC to replay.

    SRC is jobs files, folders of them, or a store. Each attempt that ran between --from and --to becomes a task,
    whichever file it is in.
    """
    from vov_assets.answers.exports.workload import export_workload
    from vov_assets.farm.history.queues import one_queue

    queue, folder = one_queue(sources, settings), output_folder(out, sources, settings)
    with progress("Reading", "B", queue.file_bytes(DayRange(days.first))) as on_bytes:
        written = export_workload(
            queue, folder, settings, days, scales=scale or (), pseudonyms=pseudonyms, on_bytes=on_bytes
        )
    warn(written.warnings)
    click.echo(written.summary)
