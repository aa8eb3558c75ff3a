"""Turns CSV text or a workbook into grids of text, before anything is known of their columns."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import Any

_MOST_UNPACKED_MB = 200
_RANGE = re.compile(r"(?<=\w)\[[\d,\s-]*\]")
_COMMA_IN_RANGE = "\ue000"
_END = "\ue001"


@dataclass
class Grid:
    """One way to read a file: a worksheet, or the text as split at one delimiter."""

    lines: list[tuple[int, list[str]]] = field(default_factory=list)
    """Each row's line number and cells."""
    delimiter: str = ""
    title: str = ""
    is_hidden: bool = False
    open_quote: int | None = None
    """The line of a quote that swallows later rows."""


def text_grids(text: str) -> Iterator[Grid]:
    text = _RANGE.sub(lambda match: match[0].replace(",", _COMMA_IN_RANGE).replace(" ", ""), text)
    for delimiter in ",;\t| ":
        grid, line = Grid(delimiter=delimiter), 1
        rows = csv.reader(io.StringIO(f"{text}\n{_END}", newline=None), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in rows:
                if rows.line_num > line and any(_holds_rows(cell, delimiter, len(row)) for cell in row):
                    grid.open_quote = grid.open_quote or line
                grid.lines.append(
                    (line, [cell.replace(_COMMA_IN_RANGE, ",").strip(f"{_END}\0").strip() for cell in row])
                )
                line = rows.line_num + 1
        except csv.Error:  # A cell has outgrown the module's limit.
            grid.open_quote = grid.open_quote or line
        yield grid


def _holds_rows(cell: str, delimiter: str, columns: int) -> bool:
    """Tells rows that a stray quote has swallowed from a remark of several lines."""
    later = [line for line in cell.removesuffix(_END).split("\n")[1:] if line.strip()]
    if cell.endswith(_END):
        return bool(later)
    name_and_number = re.compile(rf"\S+{re.escape(delimiter)} ?\d+({re.escape(delimiter)}|$)")
    return any(line.count(delimiter) >= max(columns - 1, 2) or name_and_number.match(line) for line in later)


def workbook_grids(raw: bytes) -> list[Grid]:
    """Reads every worksheet. A formula with no stored result stays as it is written, beginning with `=`."""
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_MB * 2**20:
            raise ValueError(f"it unpacks to over {_MOST_UNPACKED_MB} MB")
        # Programs that cannot calculate ask for this, and some of them store 0 as every result.
        is_uncalculated = bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")))
    grids = []
    with warnings.catch_warnings(action="ignore"):  # It warns of styles and extensions that it cannot keep.
        results, formulas = (openpyxl.load_workbook(io.BytesIO(raw), True, data_only=only) for only in (True, False))
        for worksheet, as_written in zip(results.worksheets, formulas.worksheets, strict=True):
            cells = {(cell.row, cell.column): cell for cell in _stored_cells(worksheet)}
            texts = {place: _as_text(cell.value) for place, cell in cells.items()}
            with worksheet._get_source() as source:  # type: ignore[attr-defined]
                xml = source.read()  # When it streams, openpyxl tells of no merged cells.
            for cell in _stored_cells(as_written) if re.search(rb"[<:]f[ >]", xml) else ():
                result = cells[cell.row, cell.column]
                is_missing = result.data_type == "n" and (
                    result.value is None or (is_uncalculated and not result.value)
                )
                if cell.data_type == "f" and is_missing:
                    texts[cell.row, cell.column] = cell.value if isinstance(cell.value, str) else "=…"
            rows = _rows(texts)
            _fill_merged(rows, xml)
            grids.append(Grid(list(rows.items()), title=worksheet.title, is_hidden=worksheet.sheet_state != "visible"))
    return grids


def _stored_cells(worksheet: Any) -> Iterator[Any]:
    worksheet.reset_dimensions()  # The size that a sheet states may be wrong, and would cut its rows.
    return (cell for row in worksheet.iter_rows() for cell in row if hasattr(cell, "row"))


def _rows(texts: dict[tuple[int, int], str]) -> dict[int, list[str]]:
    rows: dict[int, list[str]] = {}
    for (line, column), text in texts.items():
        if text:
            _put(rows.setdefault(line, []), column, text)
    return rows


def _fill_merged(rows: dict[int, list[str]], xml: bytes) -> None:
    """Gives a cell that is merged downwards to each of its rows. One that is merged sideways is a title."""
    from openpyxl.utils import range_boundaries

    last_line = max(rows, default=0)
    for reference in re.findall(rb'mergeCell [^>]*?ref="([A-Z]+\d+:[A-Z]+\d+)"', xml):
        column, first, _, last = (bound or 0 for bound in range_boundaries(reference.decode()))
        for text in rows.get(first, [])[column - 1 : column]:
            for line in range(first + 1, min(last, last_line) + 1):
                if line in rows:
                    _put(rows[line], column, text)


def _put(row: list[str], column: int, text: str) -> None:
    row.extend("" for _ in range(len(row), column))
    row[column - 1] = text


def _as_text(value: object) -> str:
    if isinstance(value, date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else f"{value:.8f}"  # Three decimals could be taken for thousands.
    return "" if value is None else str(value).strip()
