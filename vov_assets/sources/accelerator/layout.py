"""Finds which field stands where: headers in all their forms, and the CSV dialect of the lines under them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from vov_assets.store.tables.jobs import FIELDS

DELIMITERS = ",;\t|"
REQUIRED = ("ID", "ENDTIME")

EPOCH = re.compile(r"(?<![\d.])\d{9,10}(?!\d)")
COMMENT = re.compile(r'\s*"?\s*#')
_FIELDS_LABEL = re.compile(r'[\s"#]*FIELDS\s*(?::|=|\s(?=\w+[,;\t|]))', re.IGNORECASE)
_NUMBER = re.compile(r"\d[\d.,]*(?:[eE]\+?\d+)?")


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    padding: int = 0
    """Empty cells after the names: a spreadsheet pads every row to its widest."""

    def problem(self) -> str | None:
        if missing := [name for name in REQUIRED if name not in self.names]:
            return f"the header lacks {' and '.join(missing)}, which every job needs; it names {', '.join(self.names)}"
        if twice := [name for name in FIELDS if self.names.count(name) > 1]:
            return f"the header names {twice[0]} twice"
        return None


VERSION_1 = Header(tuple(FIELDS))


def read_header(line: str, following: Iterable[str]) -> tuple[Header, int] | None:
    """Returns the header that begins on this line, if one does, and the number of lines that it takes."""
    if _begins_job(line):
        return None
    label = _FIELDS_LABEL.match(line)
    cells = _cells(line[label.end() :] if label else line.replace("# FIELDS:", ""))  # A spreadsheet can move the label.
    known = {cell.upper() for cell in cells} & FIELDS.keys()
    if not label:
        prose = COMMENT.match(line) and (" " in "".join(cells) or not re.search(f"[{DELIMITERS}]", line))
        if prose or (len(known) < 3 and not known.issuperset(REQUIRED)):
            return None
    used = 1
    for text in following:
        more = _cells(text)
        new = {cell.upper() for cell in more if cell}
        dangling = line.rstrip().endswith("\\") or (len(cells) > 1 and not cells[-1] and cells[-2])
        only_names = new and all(re.fullmatch(r"[A-Z_]\w*", name) for name in new) and not new & known
        if _begins_job(text) or not only_names or not (dangling or not more[0] or new & FIELDS.keys()):
            break
        cells = _unpadded(cells) + (more if more[0] else more[1:])
        known |= new & FIELDS.keys()
        line, used = text, used + 1
    names = [cell.upper() if cell.upper() in FIELDS else cell for cell in _unpadded(cells)]
    return Header(tuple(names), len(cells) - len(names)), used


def _begins_job(line: str) -> bool:
    """Tells whether it has a time, or a quoted field that goes on in the next line."""
    return bool(EPOCH.search(line) or line.count('"') % 2)


def _cells(text: str) -> list[str]:
    text = text.rstrip(" \r\n").removesuffix("\\").lstrip('" ').lstrip("# ")
    cells = re.split(f"[{DELIMITERS}]", text)
    return [cell.strip(' "') for cell in cells] if len(cells) > 1 else text.split() or [""]


def _unpadded(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


@dataclass(frozen=True)
class Layout:
    header: Header
    delimiter: str
    width: int
    """Fields on a line, padding included."""

    @classmethod
    def sniff(cls, header: Header, sample: Sequence[str]) -> "Layout":
        """Picks the dialect in which most of the sample has the header's number of fields."""
        widths = {len(header.names), len(header.names) + header.padding}
        options = [cls(header, delimiter, width) for delimiter in DELIMITERS for width in sorted(widths)]
        return max(
            options,
            key=lambda option: (
                sum(len(option.split(line) or ()) == option.width for line in sample),
                sum(line.count(option.delimiter) for line in sample),
            ),
        )

    def split(self, record: str) -> list[str] | None:
        """Returns the fields of one record, or None if a quote is left open. A quote inside a bare field is text."""
        if '"' not in record:
            return record.split(self.delimiter)
        field = _field_pattern(self.delimiter)
        fields, position = [], 0
        while position <= len(record):
            match = field.match(record, position)
            if not match:
                return None
            fields.append(match["bare"] if match["quoted"] is None else match["quoted"].replace('""', '"'))
            position = match.end() + 1
        return fields

    def join(self, fields: Iterable[str]) -> str:
        return self.delimiter.join('"' + field.replace('"', '""') + '"' for field in fields) + "\n"

    def holds_job(self, line: str, required: Iterable[str] = REQUIRED) -> bool:
        """Tells whether the line has the right number of fields, and numbers in the required ones."""
        fields = self.split(line)
        return (
            fields is not None
            and len(fields) == self.width
            and all(_NUMBER.fullmatch(fields[self.header.names.index(name)].strip()) for name in required)
        )

    @property
    def strict_line(self) -> str:
        """An RE2 pattern for the lines that Arrow splits just as `split` does."""
        d = _escaped(self.delimiter)
        field = rf'(?:"(?:[^"\r\n]|"")*"| *(?:[^" {d}\r\n][^{d}\r\n]*)?)'
        return rf"^{field}(?:{d}{field})*\r?\n$"


def _escaped(delimiter: str) -> str:
    return f"\\x{ord(delimiter):02x}"


@cache
def _field_pattern(delimiter: str) -> re.Pattern[str]:
    d = _escaped(delimiter)
    inside, end = r'(?:[^"]++|"")*+', rf"(?={d}|\Z)"
    return re.compile(rf' *"(?P<quoted>{inside})" *{end}|(?! *"{inside}\Z)(?P<bare>[^{d}\n]*+){end}')
