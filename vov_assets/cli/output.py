"""Where a command's words and files go."""

import os
import shutil
import signal
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from vov_assets.utils.errors import UnreachableError
from vov_assets.utils.text import count

if TYPE_CHECKING:
    from vov_assets.answers.answer import Answer, Form
    from vov_assets.render.content import Page


@dataclass(frozen=True)
class Printer:
    """The format and the files in which a command was asked to give its rows."""

    style: str
    workbook: Path | None
    parquet: Path | None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.workbook, self.parquet) if path]

    def form(self, with_page: bool = False) -> "Form":
        from vov_assets.answers.answer import Form

        return Form(self.style == "table" and not self.files, with_page, with_rows=bool(self.files) or not with_page)

    def show(self, answer: "Answer") -> None:
        """Prints the rows or writes them to the files, and then prints the warnings and the notes."""
        if answer.rows is not None:
            self._write_files(answer, len(answer.rows))
            self._print_rows(answer)
        warn(answer.warnings)
        warn(answer.notes, "Note")

    def _write_files(self, answer: "Answer", rows: int) -> None:
        from vov_assets.answers.columns import describe
        from vov_assets.render import formats

        said = [*answer.warnings, *answer.notes] if answer.notes_for_files is None else answer.notes_for_files
        notes = list(dict.fromkeys(said))
        if self.workbook:
            formats.check_sheet_size(rows)
            with tidying_up_on_signals():
                write_file(self.workbook, formats.as_workbook(answer.frames(), describe, notes))
        if self.parquet:
            with replacing(self.parquet) as file:
                formats.write_parquet(file, answer.frames(), describe, notes)
        for path in self.files:
            click.echo(f"Wrote {count(rows, 'row')} to {path}", err=self.style != "table")

    def _print_rows(self, answer: "Answer") -> None:
        from vov_assets.render.formats import as_csv, as_json

        if self.style != "table":
            for text in (as_csv if self.style == "csv" else as_json)(answer.frames()):
                click.echo(text, nl=False)
        elif not self.files:
            click.echo(answer.text())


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
