"""The commands that write files: lists to start from, and folders for OpenDC."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vov_assets.cli import options
from vov_assets.cli.output import warn

if TYPE_CHECKING:
    from vov_assets.api import Site

_out = click.option("--out", metavar="DIR", required=True, help="Folder to write.")


@click.command()
@options.optional_sources
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=".", metavar="DIR", show_default=True)
@options.day_options
@options.site
def draft(site: Site, **given: Any) -> None:
    """Draft hosts.csv and licenses.csv from history.

    Each figure is the most that jobs held at once, which is only a lower bound: correct them. SRC is as for report.
    """
    from vov_assets.answers.questions import Draft

    answer = site.ask(Draft(**given))
    warn(answer.notes, "Note")
    click.echo("These are lower bounds: correct them. In the settings file they go above any [section].", err=True)
    click.echo(answer.text())


@click.command()
@options.sources
@_out
@click.option("--relative", is_flag=True, help="Count time from the first submission, as the simulator does.")
@click.option("--strict", is_flag=True, help="Fail on any rejected line.")
@options.day_options
@options.anonymize
@options.key_file
@options.site
def convert(site: Site, **given: Any) -> None:
    """Write one checked OpenDC run folder for all of SRC.

    SRC is jobs files of any name, folders of them, or a store. --from and --to choose files by their day. A job that is
    rerun on a later day is one task. The folder has task.parquet, host.parquet, service.parquet and meta/.
    """
    from vov_assets.answers.questions import Convert

    answer = site.ask(Convert(**given))
    warn(answer.warnings)
    click.echo(answer.text())


@click.command()
@options.sources
@_out
@click.option("--scale", metavar="0.8,1,1.2", help="Farm sizes to simulate; needs a host list.")
@options.day_options
@options.anonymize
@options.key_file
@options.site
def workload(site: Site, **given: Any) -> None:
    """Write a workload, topology and experiment for OpenDC to replay.

    SRC is jobs files, folders of them, or a store. Each attempt that ran between --from and --to becomes a task,
    whichever file it is in.
    """
    from vov_assets.answers.questions import Workload

    answer = site.ask(Workload(**given))
    warn(answer.warnings)
    click.echo(answer.text())
