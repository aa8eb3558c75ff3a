"""Finds the day files in a jobs folder, and chooses among the copies of a day."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from vov_assets.config.settings import Limits
from vov_assets.sources.accelerator.content import Measure, measure
from vov_assets.store.provenance import joint_fingerprint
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
    """The copies of a day that must be read, the fullest first."""

    paths: list[Path]
    warnings: list[str]
    measures: list[Measure]
    """Empty if the choice did not have to read the files."""


def day_of(name: str) -> date | None:
    match = _DAY_FILE.fullmatch(name)
    try:
        return date(*map(int, match.groups())) if match and 1970 <= int(match[1]) < 2100 else None
    except ValueError:
        return None


def stamp(copies: Sequence[DayFile]) -> str:
    """Returns a text that changes when any copy of a day appears, goes, grows or is touched."""
    return ";".join(f"{copy.name}:{copy.size}:{copy.modified_ns}" for copy in copies)


def find_day_files(folder: Path, only: date | None = None) -> dict[date, list[DayFile]]:
    """Returns each day's copies, the plain one first. Opens no file."""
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
        raise UnreachableError(f"the jobs folder {folder} cannot be read: {error.strerror}") from None
    return days


def choose(copies: Sequence[DayFile], limits: Limits) -> Choice:
    """Picks the fullest whole copy, and any with other content, as a file that the server began after archiving.

    An archive that is still being written is not whole.
    """
    if len(copies) == 1:
        return Choice([copies[0].path], [], [])
    whole: dict[DayFile, Measure] = {}
    errors: dict[DayFile, DataError] = {}
    for copy in copies:
        try:
            whole[copy] = measure(copy.path, limits)
        except DataError as error:
            errors[copy] = error
    if not whole or (errors and not any(found.size for found in whole.values())):
        raise next(iter(errors.values()))
    best, *others = sorted(whole, key=lambda copy: -whole[copy].size)
    chosen, warnings = [best], [f"{error}; read {best.name} instead" for error in errors.values()]
    for copy in others:
        found = whole[copy]
        if found in map(whole.get, chosen):
            continue
        if any(measure(fuller.path, limits, found.size) == found for fuller in chosen):
            warnings.append(f"{best.name} and {copy.name} differ; read {best.name}, which has no less content")
        else:
            chosen.append(copy)
            warnings.append(f"{best.name} and {copy.name} differ, and neither holds the other; read both")
    return Choice([copy.path for copy in chosen], warnings, [whole[copy] for copy in chosen])


def fingerprint_of(copies: Sequence[DayFile], limits: Limits) -> str:
    """Fingerprints the content that would be read. Damaged files are told apart by their sizes."""
    try:
        choice = choose(copies, limits)
        return joint_fingerprint(found.fingerprint for found in choice.measures or [measure(choice.paths[0], limits)])
    except DataError:
        return f"{DAMAGED}:{[copy.size for copy in copies]}"
