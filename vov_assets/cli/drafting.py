"""The command that gives a new user lists to start from."""

from pathlib import Path

import click

from vov_assets.cli import options
from vov_assets.cli.invocation import Invocation
from vov_assets.cli.output import warn, write_file
from vov_assets.config.settings import Settings
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import DataError, SettingsError

_FILES = {"host_list": "hosts.csv", "license_list": "licenses.csv"}


@click.command()
@click.argument("sources", metavar="[SRC]...", nargs=-1)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=".", metavar="DIR", show_default=True)
@options.days
@options.settings
def draft(sources: tuple[str, ...], out: Path, days: DayRange, settings: Settings) -> None:
    """Draft hosts.csv and licenses.csv from history.

    Each figure is the most that jobs held at once, which is only a lower bound: correct them. SRC is as for report.
    """
    from vov_assets.answers.exports.draft import COLUMNS, draft_lists

    paths = {setting: out / name for setting, name in _FILES.items()}
    unlisted = settings.model_copy(update={**dict.fromkeys(_FILES), "license_logs": []})
    invocation = Invocation(sources, days, None, (), "table", None, unlisted)
    invocation.refuse_overwriting(*paths.values())
    if present := [str(path) for path in paths.values() if path.exists()]:
        raise SettingsError(f"{present[0]} exists, and a draft replaces no list: choose another --out")
    with invocation.history(COLUMNS) as history:
        texts = draft_lists(history)
    if not texts:
        raise DataError(f"no job from {history.days} names a host or a licence")
    warn(history.coverage.notes, "Note")
    click.echo("These are lower bounds: correct them. In the settings file they go above any [section].", err=True)
    for setting, text in texts.items():
        write_file(paths[setting], text.encode())
        click.echo(f'{setting} = "{paths[setting].absolute()}"')
