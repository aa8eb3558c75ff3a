"""Where a command's words and files go."""

import os
import shutil
import signal
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from vov_assets.config.settings import Settings
from vov_assets.utils.errors import SettingsError, UnreachableError

if TYPE_CHECKING:
    from vov_assets.render.content import Page
    from vov_assets.store.folder import Folder


def warn(messages: Iterable[str], label: str = "Warning") -> None:
    """Prints to standard error each message that this command has not printed yet."""
    context = click.get_current_context(silent=True)
    said: set[str] = context.meta.setdefault(__name__, set()) if context else set()
    for message in messages:
        if message not in said:
            said.add(message)
            click.echo(f"{label}: {message}", err=True)


@contextmanager
def progress(label: str, unit: str, total: int | None = None) -> Iterator[Callable[[float], object]]:
    """Shows a bar on standard error, if that is a terminal and the work takes a while."""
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
    """Refuses to write into a jobs folder, or over a source."""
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


def output_folder(out: str, sources: tuple[str, ...], settings: Settings, flag: str = "--out") -> "Folder":
    from vov_assets.sources.accelerator.files import day_of
    from vov_assets.store.days import is_store
    from vov_assets.store.locations import open_folder
    from vov_assets.store.tables.usage import DAILY_USAGE

    refuse_jobs_folder(out, sources, settings)
    folder = open_folder(out)
    names = folder.names()
    if is_store(names) or DAILY_USAGE.path in names:
        raise SettingsError(f"{flag} {out} is a store or one of its days: choose another folder")
    if any(map(day_of, names)):
        raise SettingsError(f"{flag} {out} holds jobs files, and such a folder is only ever read: choose another")
    return folder


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_page(path: Path, page: "Page") -> None:
    from vov_assets.render.renderers import as_html

    write_file(path, as_html(page).encode())


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file that takes the place of `path` once it is whole. If anything fails, the old one stays."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout.
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_name(f".vov-assets-{uuid.uuid4().hex}")
    with tidying_up_on_signals():
        try:
            with unfinished.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, unfinished)
            unfinished.replace(target)
        except OSError as error:
            raise UnreachableError(f"{path} cannot be written, and is unchanged: {error.strerror or error}") from None
        finally:
            with suppress(OSError):
                unfinished.unlink()


@contextmanager
def tidying_up_on_signals() -> Iterator[None]:
    """Has SIGTERM and SIGHUP end the process as an exception does, so that temporary files are removed."""
    numbers = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
