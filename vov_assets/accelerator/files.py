"""Finds the day files in a jobs folder, and chooses among the copies of a day."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from vov_assets.accelerator.content import Measure, measure
from vov_assets.config.settings import Limits
from vov_assets.utils.errors import DataError, UnreachableError

# Archives that cannot be read are listed too, so that their day fails with a reason instead of going missing.
_DAY_FILE = re.compile(r"(\d{4})\.(\d\d)\.(\d\d)(?:\.(?:gz|gzip|bz2|xz|zst|zstd|z|zip|lz4|lzma|lz|7z))?", re.I | re.A)

DAMAGED = "damaged"


@dataclass(frozen=True)
class DayFile:
    folder: Path
    name: str
    size: int
    modified_ns: int

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def has_suffix(self) -> bool:
        return len(self.name) > len("YYYY.MM.DD")


@dataclass(frozen=True)
class Choice:
    path: Path
    warnings: list[str]
    measure: Measure | None = None
    """Known if the choice had to read the file."""


def day_of(name: str) -> date | None:
    match = _DAY_FILE.fullmatch(name)
    try:
        return date(*map(int, match.groups())) if match and 1970 <= int(match[1]) < 2100 else None
    except ValueError:
        return None


def stamp(copies: Sequence[DayFile]) -> str:
    """Changes when any copy of a day appears, goes, grows or is touched."""
    return ";".join(f"{copy.name}:{copy.size}:{copy.modified_ns}" for copy in copies)


def find_day_files(folder: Path, only: date | None = None) -> dict[date, list[DayFile]]:
    """Each day's copies, the plain one first. Opens no file."""
    days: dict[date, list[DayFile]] = {}
    prefix = f"{only:%Y.%m.%d}" if only else ""
    try:
        with os.scandir(folder) as listing:
            entries = sorted((entry for entry in listing if entry.name.startswith(prefix)), key=lambda e: e.name)
        for entry in entries:
            if (day := day_of(entry.name)) and not entry.is_dir():
                try:
                    status = entry.stat()
                except FileNotFoundError:
                    continue  # Compressed or pruned just now.
                days.setdefault(day, []).append(DayFile(folder, entry.name, status.st_size, status.st_mtime_ns))
    except OSError as error:
        raise UnreachableError(f"the jobs folder {folder} (VOV_JOBS_DIR) cannot be read: {error.strerror}") from None
    return days


def choose(copies: Sequence[DayFile], limits: Limits) -> Choice:
    """The whole copy with the most content. An archive that is still being written is not whole."""
    if len(copies) == 1:
        return Choice(copies[0].path, [])
    whole: dict[DayFile, Measure] = {}
    errors: dict[DayFile, DataError] = {}
    for copy in copies:
        try:
            whole[copy] = measure(copy.path, limits)
        except DataError as error:
            errors[copy] = error
    if not whole or (errors and not any(found.size for found in whole.values())):
        raise next(iter(errors.values()))
    best = max(whole, key=lambda copy: whole[copy].size)
    warnings = [f"{error}; read {best.name} instead" for error in errors.values()] + [
        f"{best.name} and {copy.name} differ; read {best.name}, which has no less content"
        for copy, found in whole.items()
        if found != whole[best]
    ]
    return Choice(best.path, warnings, whole[best])


def fingerprint_of(copies: Sequence[DayFile], limits: Limits) -> str:
    """Of the content that would be read. Damaged files are told apart by their sizes."""
    try:
        choice = choose(copies, limits)
        return (choice.measure or measure(choice.path, limits)).fingerprint
    except DataError:
        return f"{DAMAGED}:{[copy.size for copy in copies]}"
