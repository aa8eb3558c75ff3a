"""The commands that write a folder for OpenDC."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from vov_assets.cli import options
from vov_assets.cli.output import progress, refuse_jobs_folder, warn
from vov_assets.config.settings import Settings
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import SettingsError

if TYPE_CHECKING:
    from vov_assets.exports.anonymize import Pseudonyms
    from vov_assets.store.folder import Folder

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
    from vov_assets.exports.convert import convert
    from vov_assets.history.sources import one_queue, with_stored_settings

    queue, folder = one_queue(sources, settings), _output_folder(out, sources, settings)
    settings = with_stored_settings(settings, [queue], warn)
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


def _factors(text: str) -> list[float]:
    try:
        return [float(factor) for factor in text.split(",")]
    except ValueError:
        raise ValueError(f"{text!r} is not a list of factors such as 0.8,1,1.2") from None


@click.command()
@options.sources
@_out
@click.option("--scale", type=_factors, metavar="0.8,1,1.2", help="Farm sizes to simulate; needs a host list.")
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
    from vov_assets.exports.workload import export_workload
    from vov_assets.history.sources import one_queue, with_stored_settings

    queue, folder = one_queue(sources, settings), _output_folder(out, sources, settings)
    settings = with_stored_settings(settings, [queue], warn)
    with progress("Reading", "B", queue.file_bytes(DayRange(days.first))) as on_bytes:
        written = export_workload(
            queue, folder, settings, days, scales=scale or (), pseudonyms=pseudonyms, on_bytes=on_bytes
        )
    warn(written.warnings)
    click.echo(written.summary)


def _output_folder(out: str, sources: tuple[str, ...], settings: Settings) -> Folder:
    from vov_assets.accelerator.files import day_of
    from vov_assets.store.days import is_store
    from vov_assets.store.folder import open_folder
    from vov_assets.tables.usage import DAILY_USAGE

    refuse_jobs_folder(out, sources, settings)
    folder = open_folder(out)
    names = folder.names()
    if is_store(names) or DAILY_USAGE.path in names:
        raise SettingsError(f"--out {out} is a store or one of its days: choose another folder")
    if any(map(day_of, names)):
        raise SettingsError(f"--out {out} holds jobs files, and such a folder is only ever read: choose another")
    return folder
