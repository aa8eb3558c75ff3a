"""Where a command's words and files go."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vov_assets.config.settings import Settings
from vov_assets.utils.errors import SettingsError

if TYPE_CHECKING:
    from vov_assets.store.folder import Folder


def warn(messages: Iterable[str], label: str = "Warning") -> None:
    for message in dict.fromkeys(messages):
        click.echo(f"{label}: {message}", err=True)


@contextmanager
def progress(label: str, unit: str, total: int | None = None) -> Iterator[Callable[[float], object]]:
    """A bar on standard error, if that is a terminal and the work takes a while."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    look = "{l_bar}{bar}| {elapsed}<{remaining}" if total else None
    with tqdm(desc=label, unit=unit, total=total or None, bar_format=look, delay=0.2, leave=False) as bar:

        def advance(amount: float) -> None:
            if total and amount and bar.n > total - 1e-6:
                bar.reset()  # The work makes another pass.
            bar.update(min(amount, total - bar.n) if total else amount)

        yield advance


def refuse_jobs_folder(target: str | Path, sources: Iterable[str], settings: Settings) -> None:
    """Nothing may be written into a jobs folder, or over a source."""
    if "://" in str(target):
        return
    path, given = Path(target).resolve(), [Path(source).resolve() for source in sources]
    folders = [
        folder.resolve() for folder in (settings.jobs_dir, *(q.jobs_dir for q in settings.queues.values())) if folder
    ]
    folders += [folder for source in given for folder in (source, source.parent) if folder.name == "jobs"]
    if any(path.is_relative_to(folder) for folder in folders):
        raise SettingsError(f"{target} lies in the jobs folder, which is only ever read: choose another place")
    if path in given:
        raise SettingsError(f"{target} is also a source: choose another place")


def output_folder(out: str, sources: tuple[str, ...], settings: Settings) -> "Folder":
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


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
