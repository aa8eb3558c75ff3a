"""What every Parquet footer says about where its table came from."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from vov_assets.accelerator.reader import FileRead
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError

FOOTER_KEY = "vov_assets"
FORMAT = 1


class NewerFormatError(DataError):
    """The file must be neither trusted nor replaced by this release."""


@dataclass(frozen=True)
class Reading:
    """From which jobs folder, and when, a store's day was read."""

    folder: str
    stamp: str
    """Names, sizes and times of the day's files just before."""
    at: float
    final: bool
    """Whether the day was over."""


@dataclass(frozen=True)
class Provenance:
    content: str
    """The same in all tables that come from one read of the same content."""
    settings: dict[str, Any] | None = None
    """Those that shaped the table; none shape the jobs and rejects tables."""
    files: list[FileRead] = field(default_factory=list)
    reading: Reading | None = None
    format: int = FORMAT
    code_version: str = "1"

    @classmethod
    def of(cls, files: list[FileRead], reading: Reading | None = None) -> "Provenance":
        return cls(digest([(file.fingerprint, file.data_lines) for file in files]), None, files, reading)

    def derived(self, settings: dict[str, Any]) -> "Provenance":
        return Provenance(self.content, settings)

    def footer(self) -> dict[str, str]:
        return {FOOTER_KEY: json.dumps(asdict(self))}

    @classmethod
    def from_footer(cls, footer: dict[bytes, bytes] | None, where: str) -> "Provenance | None":
        """None for a file that another program wrote."""
        try:
            values = json.loads((footer or {})[FOOTER_KEY.encode()])
            if values["format"] > FORMAT:
                raise NewerFormatError(f"{where} has store format {values['format']}: upgrade vov-assets to read it")
            files = [FileRead(**file) for file in values["files"]]
            return cls(values["content"], values["settings"], files, values["reading"] and Reading(**values["reading"]))
        except (KeyError, TypeError, ValueError):
            return None
