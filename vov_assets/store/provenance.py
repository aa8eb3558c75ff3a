"""What every Parquet footer says about where its table came from."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError

FOOTER_KEY = "vov_assets"
FORMAT = 1

Span = tuple[int, int]


class NewerFormatError(DataError):
    """The file must be neither trusted nor replaced by this release."""


@dataclass(frozen=True)
class FileRead:
    """What one read of one jobs file saw."""

    name: str
    fingerprint: str
    data_lines: int
    held_back: bool
    warnings: list[str]


def joint_fingerprint(fingerprints: Iterable[str]) -> str:
    """Makes a day's fingerprint from those of the copies that were read."""
    return "+".join(fingerprints)


class _Footer(BaseModel):
    """Keys that a later release adds are kept, at any depth."""

    model_config = ConfigDict(frozen=True, extra="allow")


class ReadRecord(_Footer):
    """Says from which jobs folder a store's day was read, and when."""

    folder: str
    stamp: str
    """The names, sizes and times that the day's files had just before."""
    at: float
    final: bool
    """Whether the day was over."""


class Provenance(_Footer):
    content: str
    """This is the same in all tables that come from one read of the same content."""
    settings: dict[str, Any] | None = None
    """The settings under which the table was derived. The jobs and rejects tables have none."""
    files: list[FileRead] = []
    reading: ReadRecord | None = None
    format: int = FORMAT
    code_version: str = "1"
    """The writer sets it from the table's declaration."""
    jobs_code_version: str = "1"
    """The code version of the jobs table that this one was derived from."""
    ran: Span | None = None
    """The first start and the last end of the jobs, in epoch seconds, if the hosts of that time shaped the table."""

    @classmethod
    def of(cls, files: list[FileRead], reading: ReadRecord | None = None) -> "Provenance":
        content = digest([(file.fingerprint, file.data_lines) for file in files])
        return cls(content=content, files=files, reading=reading)

    def derived(self, settings: dict[str, Any], ran: Span | None = None) -> "Provenance":
        """Returns the provenance of a table that is computed from these jobs."""
        return Provenance(content=self.content, settings=settings, jobs_code_version=self.code_version, ran=ran)

    def footer(self, code_version: str) -> dict[str, str]:
        files = [vars(file) for file in self.files]  # A dataclass would be dumped without its unknown keys.
        return {FOOTER_KEY: json.dumps(self.model_dump() | {"code_version": code_version, "files": files})}

    @classmethod
    def from_footer(cls, footer: dict[bytes, bytes] | None, where: str) -> "Provenance | None":
        """Returns None for a file that another program wrote."""
        try:
            values = json.loads((footer or {})[FOOTER_KEY.encode()])
            if values["format"] > FORMAT:
                raise NewerFormatError(f"{where} has store format {values['format']}: upgrade vov-assets to read it")
            return cls.model_validate(values)
        except (KeyError, TypeError, ValueError):
            return None
