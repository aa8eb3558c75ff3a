"""Reads a list as people keep it, in CSV or a workbook, into rows by column."""

import csv
import io
import json
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import printable, some

Lines = list[tuple[int, list[str]]]
Spellings = Mapping[str, Sequence[str]]
"""Each column's headings, the likeliest first, in lower case and without spaces or punctuation.

The first two columns are required. A list with no headings has the columns in this order.
"""

DRAFT_MARK = "# Draft"
_MOST_MB = 20
_TOTAL = re.compile(
    r"(?i)(?:grand |sub ?-?)?(?:totals?|sum|summe|gesamt|all hosts)(?:[\s:(].*)?|.* (?:sub ?-?)?total:?"
)
_UNIT = re.compile(r"(?:in)?([kmgt]i?b|[mg]hz)$")
_RANGE = re.compile(r"(?<=\w)\[[\d,\s-]*\]")
_COMMA_IN_RANGE = "\ue000"


class ListError(SettingsError):
    """A host list or a licence list cannot be used."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


@dataclass
class Sheet:
    where: str
    decimal_mark: str
    units: dict[str, str] = field(default_factory=dict)
    """By column, where its heading names one."""
    has_headings: bool = False
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def error(self, line: int, cause: object) -> ListError:
        return ListError(f"{self.where}, line {line}: {printable(cause, 400)}")


def read_sheet(setting: str, path: Path, spellings: Spellings) -> Sheet:
    """Titles, comments, empty rows, totals and unknown columns are passed over."""
    where = f"{setting}: {path}"
    try:
        if path.stat().st_size > _MOST_MB * 2**20:
            raise ListError(f"{where} is over {_MOST_MB} MB, which no list is")
        raw = path.read_bytes()
        readings = list(_worksheets(raw) if raw.startswith(b"PK\x03\x04") else _splittings(raw))
    except OSError as error:
        raise ListError(f"{setting}: cannot read {path}: {error.strerror or error}") from None
    except (csv.Error, zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise ListError(f"{where} is neither CSV nor an .xlsx workbook: {printable(error, 200)}") from None
    delimiter, lines = max(readings, key=lambda reading: _fit(reading[1], spellings))
    sheet = Sheet(where, "," if delimiter == ";" else ".")
    if any(cells and cells[0].startswith(f"{DRAFT_MARK}: lower bounds") for _, cells in lines[:3]):
        sheet.notes.append(f"{where} is still a draft of lower bounds, so the farm looks fuller than it was.")
    _read_rows(sheet, lines, spellings)
    if not sheet.rows:
        raise ListError(f"{where} lists nothing")
    return sheet


def _splittings(raw: bytes) -> Iterator[tuple[str, Lines]]:
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("save this .xls workbook as one of those")
    text = unicodedata.normalize("NFKC", raw.decode(json.detect_encoding(raw), "replace"))
    text = _RANGE.sub(lambda match: match[0].replace(",", _COMMA_IN_RANGE).replace(" ", ""), text)
    for delimiter in ",;\t| ":
        rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        yield delimiter, [(rows.line_num, [cell.replace(_COMMA_IN_RANGE, ",").strip() for cell in row]) for row in rows]


def _worksheets(raw: bytes) -> Iterator[tuple[str, Lines]]:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # It warns of styles and extensions that it cannot keep.
        for worksheet in openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True).worksheets:
            rows = enumerate(worksheet.iter_rows(values_only=True), 1)
            yield "", [(line, [_as_text(value) for value in row]) for line, row in rows if any(row)]


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.8f}"  # Three decimals could be taken for thousands.
    return "" if value is None else str(value).strip()


def _fit(lines: Lines, spellings: Spellings) -> tuple[bool, int]:
    """How well a delimiter or a worksheet fits: headings count most, and else rows with a number in second place."""
    if _heading_index(lines, spellings) is not None:
        return True, 0
    return False, sum(len(cells) > 1 and bool(re.fullmatch(r"\d[\d.,]*( ?\w+)?", cells[1])) for _, cells in lines)


def _heading_index(lines: Lines, spellings: Spellings) -> int | None:
    """The first row that names the second column and another. A comment's prose names no more than that."""
    for index, (_, cells) in enumerate(lines[:100]):
        named = {found[0] for cell in cells if (found := _column_of(cell, spellings))}
        if list(spellings)[1] in named and len(named) > 1:
            return index
    return None


def _column_of(heading: str, spellings: Spellings) -> tuple[str, int, str] | None:
    """The column, how unlikely this spelling of it is, and the unit that it names."""
    word = re.sub(r"[\W_]", "", heading.lower())
    unit = _UNIT.search(word)
    for candidate in (word, word[: unit.start()] if unit else word):
        for column, words in spellings.items():
            if candidate in words:
                return column, words.index(candidate), unit[1] if unit else ""
    return None


def _read_headings(sheet: Sheet, line: int, cells: list[str], spellings: Spellings) -> list[str]:
    """The column at each position; empty for one that is passed over."""
    columns, found = [""] * len(cells), [_column_of(cell, spellings) for cell in cells]
    for column in spellings:
        rivals = sorted(
            (entry[1], index, entry[2]) for index, entry in enumerate(found) if entry and entry[0] == column
        )
        if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
            raise sheet.error(line, f"two columns are headed {cells[rivals[0][1]]!r}")
        if rivals:
            _, index, sheet.units[column] = rivals[0]
            columns[index] = column
    if "name" not in columns:
        raise sheet.error(line, f"no column is headed name; the columns are {', '.join(spellings)}")
    if unknown := [printable(cell, 40) for cell, column in zip(cells, columns, strict=True) if cell and not column]:
        sheet.notes.append(f"{sheet.where}: these columns are not used: {some(unknown)}.")
    return columns


def _read_rows(sheet: Sheet, lines: Lines, spellings: Spellings) -> None:
    columns, headings = list(spellings), None
    if (index := _heading_index(lines, spellings)) is not None:
        headings, sheet.has_headings = lines[index][1], True
        columns, lines = _read_headings(sheet, *lines[index], spellings), lines[index + 1 :]
    for line, cells in lines:
        filled = [cell for cell in cells if cell]
        if not filled or filled[0].startswith("#") or cells == headings or not re.search(r"\w", "".join(filled)):
            continue
        values = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
        if _TOTAL.fullmatch(values.get("name") or filled[0]):
            continue
        if len(filled) == 1 and re.search(r"[^\W\d]{2}:? ", filled[0]):
            sheet.notes.append(f"{sheet.where}, line {line}: passed over as a remark: {printable(filled[0], 60)}")
        elif any(cells[len(columns) :]):
            raise sheet.error(line, f"there are more values than the columns {', '.join(filter(None, columns))}")
        else:
            sheet.rows.append(Row(line, dict.fromkeys(spellings, "") | values))
