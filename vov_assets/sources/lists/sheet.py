"""Reads a list as people keep it, in CSV or a workbook, into rows by column."""

import re
import unicodedata
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from vov_assets.sources.lists import thresholds
from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.grids import Grid, text_grids, workbook_grids
from vov_assets.utils.decoding import decoded
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import as_seen, printable, some

DRAFT_MARK = "# Draft"
DAY_HEADINGS = {
    "from": "from validfrom fromdate since start startdate begin added installed inservice commissioned",
    "until": "until validuntil untildate to validto end enddate expires expiry expirydate expiration expirationdate "
    "removed retired decommissioned",
}
SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|#+)")

_TOTAL = re.compile(
    r"(?i)(?:grand |sub ?-?)?(?:totals?|sum|summe|gesamt|all hosts)(?:[\s:(].*)?|.* (?:sub ?-?)?total:?"
)
_UNIT = re.compile(r"(?:in)?([kmgt]i?b|[mg]hz)$")
_UNIT_CELL = re.compile(r"(?i)[(\[]\D*[)\]]|(in )?([kmgt]i?b|[mg]hz)|count|number|cores|tokens|seats|pcs\.?|units?")


class ListError(SettingsError):
    """A host list, a licence list or a department list cannot be used."""


@dataclass(frozen=True)
class Form:
    """The columns of a kind of list."""

    setting: str
    headings: Mapping[str, str]
    """Each column's headings, the likeliest first, in lower case and without punctuation. A list with no headings
    has the columns in this order."""
    names: tuple[str, ...]
    """The columns that say what a row is about. A list must have one of them."""
    required: str
    """The other column that it must have."""
    instead: tuple[str, ...] = ()
    """One of these will do in its place, where no row or worksheet has that heading."""
    has_numbers: bool = True
    """Only then can a list have totals and units, or be recognised without headings."""

    def column_of(self, heading: str) -> tuple[str, int, str] | None:
        """Returns the column, how unlikely this spelling of it is, and the unit that it names."""
        word = _plain(heading)
        unit = _UNIT.search(word)
        found = self._spellings.get(word) or (unit and self._spellings.get(word[: unit.start()]))
        return (*found, unit[1] if unit else "") if found else None

    def may_mean(self, heading: str) -> set[str]:
        """Finds the columns of which an unknown heading is a misspelling, a longer form or a shorter one."""
        word = _plain(heading)
        alike = get_close_matches(word, self._spellings, cutoff=thresholds.MISSPELT_LIKENESS)
        for known in self._spellings:
            shorter, longer = sorted((word, known), key=len)
            if len(shorter) >= thresholds.FEWEST_TELLING_LETTERS and longer.startswith(shorter):
                alike.append(known)
        return {self._spellings[known][0] for known in alike}

    @cached_property
    def _spellings(self) -> dict[str, tuple[str, int]]:
        return {word: (col, rank) for col, words in self.headings.items() for rank, word in enumerate(words.split())}


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]
    unused: tuple[str, ...] = ()
    """What its other columns hold, which may tell two purchases apart."""


@dataclass(eq=False)
class Sheet:
    setting: str
    path: Path
    decimal_mark: str = "."
    units: dict[str, str] = field(default_factory=dict)
    """By column, where its heading or a row of units names one."""
    has_headings: bool = False
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def where(self) -> str:
        return f"{self.setting}: {self.path}"

    def error(self, line: int, cause: object) -> ListError:
        return ListError(f"{self.where}, line {line}: {printable(cause, 400)}")

    def note(self, line: int, text: str) -> None:
        note = f"{self.where}, line {line}: {printable(text, 400)}"
        self.notes.append(Doubt(note) if isinstance(text, Doubt) else note)

    @cached_property
    def day_comes_first(self) -> bool | None:
        """How to read `3/4/2026`, if other days of the list, such as `25/4/2026`, agree on it."""
        texts = {row.cells[column] for row in self.rows for column in DAY_HEADINGS}
        pairs = [(int(m[1]), int(m[2])) for text in texts if (m := re.match(r"(\d\d?)[/-](\d\d?)[/-]\d\d", text))]
        orders = {first > 12 for first, second in pairs if max(first, second) > 12}
        return orders.pop() if len(orders) == 1 else None


def read_content(setting: str, path: Path) -> str | bytes:
    """Returns the file's text, or the bytes of a workbook."""
    try:
        if path.stat().st_size > thresholds.MOST_FILE_MB * 2**20:
            raise ListError(f"{setting}: {path} is over {thresholds.MOST_FILE_MB} MB, which no list is")
        raw = path.read_bytes()
    except OSError as error:
        raise ListError(f"{setting}: cannot read {path}: {error.strerror or error}") from None
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise ListError(f"{setting}: {path} is an .xls workbook, or has a password: save it as CSV or plain .xlsx")
    if raw.startswith(b"PK\x03\x04"):
        return raw
    return unicodedata.normalize("NFKC", as_seen(decoded(raw)))


def read_sheet(form: Form, path: Path, content: str | bytes) -> Sheet:
    """Finds the list in the content. Titles, comments, empty rows, totals and unknown columns are passed over."""
    sheet = Sheet(form.setting, path)
    if isinstance(content, str):
        grid = max(text_grids(content), key=lambda grid: _fit(grid, form))
    else:
        grid = _choose_worksheet(sheet, content, form)
    if grid.open_quote:
        raise sheet.error(grid.open_quote, 'a quote (") is not closed on this line, and would swallow the next rows')
    if grid.delimiter == ";":
        sheet.decimal_mark = ","
    if any(cells and cells[0].startswith(f"{DRAFT_MARK}: lower bounds") for _, cells in grid.lines[:3]):
        sheet.notes.append(
            Doubt(f"{sheet.where} is still a draft of lower bounds, so the farm looks fuller than it was.")
        )
    _read_rows(sheet, grid, form)
    if not sheet.rows:
        raise ListError(f"{sheet.where} lists nothing")
    return sheet


def _choose_worksheet(sheet: Sheet, raw: bytes, form: Form) -> Grid:
    """Takes the first visible one that fits, and names any other that holds such a list."""
    try:
        grids = workbook_grids(raw)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, TypeError, ValueError, SyntaxError) as error:
        raise ListError(f"{sheet.where} is neither CSV nor an .xlsx workbook: {printable(error, 200)}") from None
    chosen = max((grid for grid in grids if not grid.is_hidden), key=lambda grid: _fit(grid, form), default=Grid())
    others = [grid for grid in grids if grid is not chosen and _looks_like_a_list(grid, form)]
    titles = some(printable(repr(grid.title)) + (" (hidden)" if grid.is_hidden else "") for grid in others)
    if others and not any(_fit(chosen, form)):
        raise ListError(f"{sheet.where} has a list only on the sheet {titles}: unhide it")
    if others:
        sheet.notes.append(
            Doubt(
                f"{sheet.where}: only the sheet {printable(repr(chosen.title))} is read, not {titles}. "
                "Rows that should count must be on that sheet."
            )
        )
    return chosen


def _looks_like_a_list(grid: Grid, form: Form) -> bool:
    has_headings, numbered_rows = _fit(grid, form)
    return has_headings or numbered_rows > len(grid.lines) / 2


def _fit(grid: Grid, form: Form) -> tuple[bool, int]:
    """Rates a delimiter or a worksheet: headings count most, and else rows with a number in second place."""
    if (index := _heading_index(grid, form)) is not None:
        return True, int(form.required in _columns_named(grid.lines[index][1], form))
    seconds = (cells[1] for _, cells in grid.lines if len(cells) > 1 and form.has_numbers)
    return False, sum(bool(re.fullmatch(r"(?i)\d[\d.,]*( ?\w+)?|uncounted", text)) for text in seconds)


def _heading_index(grid: Grid, form: Form) -> int | None:
    """Finds the first row that names the required column and another. A comment's prose names no more than that."""
    rows = [_columns_named(cells, form) for _, cells in grid.lines[: thresholds.MOST_ROWS_TO_THE_HEADINGS]]
    for wanted in ({form.required}, set(form.instead)):
        for index, named in enumerate(rows):
            if wanted & named and len(named) > 1:
                return index
    return None


def _columns_named(cells: list[str], form: Form) -> set[str]:
    return {found[0] for cell in cells if (found := form.column_of(cell))}


def _read_headings(sheet: Sheet, line: int, cells: list[str], form: Form) -> list[str]:
    """Returns the column at each position; empty for one that is passed over."""
    columns, found = ["" for _ in cells], [form.column_of(cell) for cell in cells]
    for column in form.headings:
        rivals = sorted(
            (entry[1], index, entry[2]) for index, entry in enumerate(found) if entry and entry[0] == column
        )
        if len(rivals) > 1 and rivals[0][0] == rivals[1][0]:
            raise sheet.error(line, f"two columns are headed {cells[rivals[0][1]]!r}")
        if rivals:
            _, index, sheet.units[column] = rivals[0]
            columns[index] = column
    if not set(form.names) & set(columns):
        raise sheet.error(
            line, f"no column is headed {' or '.join(form.names)}; the columns are {some(form.headings, 20)}"
        )
    if unknown := [printable(cell, 40) for cell, column in zip(cells, columns, strict=True) if cell and not column]:
        note = f"{sheet.where}: these columns are not used: {some(unknown)}."
        may_be_needed = any(form.may_mean(heading).difference(columns) for heading in unknown)
        sheet.notes.append(Doubt(note) if may_be_needed else note)
    return columns


def _read_rows(sheet: Sheet, grid: Grid, form: Form) -> None:
    columns, headings, lines = list(form.headings), None, grid.lines
    if (index := _heading_index(grid, form)) is not None:
        headings, sheet.has_headings = lines[index][1], True
        columns, lines = _read_headings(sheet, *lines[index], form), lines[index + 1 :]
    elif not form.has_numbers:
        raise ListError(f"{sheet.where} needs a row of headings: {' or '.join(form.names)}, and {form.required}")
    for line, cells in lines:
        filled = [cell for cell in cells if re.search(r"[^\W_]|#", cell)]
        if not filled or cells == headings or (filled[0].startswith("#") and not SPREADSHEET_ERROR.match(filled[0])):
            continue
        values = {column: cell for column, cell in zip(columns, cells, strict=False) if column}
        if form.has_numbers and _TOTAL.fullmatch(values.get("name") or filled[0]):
            continue
        if form.has_numbers and headings and not sheet.rows and _is_row_of_units(values, form):
            _read_units(sheet, values)
        elif len(filled) == 1 and re.search(r"[^\W\d]{2}:? ", filled[0]):
            note = f"passed over as a remark: {printable(filled[0], 60)}"
            advice = Doubt(f"{note}. If it is a row, divide it into columns; if not, begin it with #.")
            sheet.note(line, advice if _may_be_a_row(filled[0].split(), len(columns), form) else note)
        elif any(cells[len(columns) :]) and not grid.title:
            raise sheet.error(line, f"there are more values than the columns {', '.join(filter(None, columns))}")
        else:
            unused = [cell for at, cell in enumerate(cells) if cell and (at >= len(columns) or not columns[at])]
            sheet.rows.append(Row(line, dict.fromkeys(form.headings, "") | values, tuple(unused)))
    if len(sheet.rows) > 2 and form.has_numbers and not sheet.rows[-1].cells["name"]:
        last, note = sheet.rows.pop(), "passed over as a total, since it has no name."
        advice = Doubt(f"{note} But it has fewer {form.required} than the rows above: name it, or call it Total.")
        sheet.note(last.line, advice if _is_below_the_sum(last, sheet.rows, form.required) else note)


def _may_be_a_row(words: list[str], columns: int, form: Form) -> bool:
    return len(words) <= columns and (not form.has_numbers or any(word.isdecimal() for word in words))


def _is_below_the_sum(row: Row, others: list[Row], column: str) -> bool:
    counts = (float(other.cells[column]) for other in others if other.cells[column].isdecimal())
    return row.cells[column].isdecimal() and float(row.cells[column]) < sum(counts)


def _is_row_of_units(values: dict[str, str], form: Form) -> bool:
    others = [text for column, text in values.items() if column not in form.names]
    return not re.search(r"\d", "".join(values.values())) and any(map(_UNIT_CELL.fullmatch, others))


def _read_units(sheet: Sheet, values: dict[str, str]) -> None:
    for column, text in values.items():
        if unit := _UNIT.search(re.sub(r"\W", "", text.lower())):
            sheet.units[column] = unit[1]
