"""Where a command's words and files go."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from vov_assets.config.settings import Settings
from vov_assets.utils.errors import SettingsError


def warn(messages: Iterable[str], label: str = "Warning") -> None:
    for message in messages:
        click.echo(f"{label}: {message}", err=True)


@contextmanager
def progress(label: str, unit: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """A bar on standard error, if that is a terminal and the work takes a while."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=label, unit=unit, total=total or None, unit_scale=unit != "day", delay=0.2, leave=False) as bar:
        yield bar.update


def refuse_jobs_folder(target: str | Path, sources: Iterable[str], settings: Settings) -> None:
    """Nothing may be written into a jobs folder, or over a source."""
    if "://" in str(target):
        return
    path, given = Path(target).resolve(), [Path(source).resolve() for source in sources]
    folders = [settings.jobs_dir.resolve()] if settings.jobs_dir else []
    folders += [folder for source in given for folder in (source, source.parent) if folder.name == "jobs"]
    if any(path.is_relative_to(folder) for folder in folders):
        raise SettingsError(f"{target} lies in the jobs folder, which is only ever read: choose another place")
    if path in given:
        raise SettingsError(f"{target} is also a source: choose another place")
