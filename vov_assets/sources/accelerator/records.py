"""Cuts a jobs file into stretches of records that Arrow can parse, each with its true line number.

Ordinary lines pass through untouched. Python looks only at the irregular ones, and skips, rewrites or rejects each.
"""

import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.config.settings import Limits
from vov_assets.sources.accelerator import thresholds
from vov_assets.sources.accelerator.layout import COMMENT, DELIMITERS, EPOCH, VERSION_1, Header, Layout, read_header
from vov_assets.sources.accelerator.lines import Lines
from vov_assets.sources.accelerator.warnings import Warnings
from vov_assets.utils.arrays import Array
from vov_assets.utils.errors import DataError
from vov_assets.utils.text import printable

OPEN_QUOTE = "a quote is opened and never closed"
NUL_BYTES = "cut off by NUL bytes, as a crash leaves them"
NO_HEADER = "no header stands above this line, and it lacks the 27 fields of version 1"


class Reject(NamedTuple):
    line: int
    reason: str
    text: str


@dataclass
class Records:
    """Consecutive records under one header."""

    layout: Layout
    csv: pa.Array
    """Well-formed CSV, a record to an element."""
    written: pa.Array
    """The same records as the file has them."""
    lines: Array
    rejects: list[Reject]


@dataclass
class _Decisions:
    """What was decided about the irregular lines of a stretch, by index in the block."""

    skipped: list[int] = field(default_factory=list)
    rewritten: dict[int, tuple[str, str]] = field(default_factory=dict)


class _UnfinishedError(Exception):
    """The record or header goes on in the next block."""


class RecordSplitter:
    def __init__(self, path: Path, limits: Limits, growing: bool, warnings: Warnings) -> None:
        self._path = path
        self._limits = limits
        self._growing = growing
        self._warnings = warnings
        self._header: Header | None = None
        self._header_line = 0
        self._layout: Layout | None = None
        self._titles: list[Reject] = []
        self._rejects: list[Reject] = []
        self._lines_before = 0
        self._at_end = False
        self._not_data = 0
        self.held_back = False
        """Whether the unfinished end of a growing file was left for a later read."""

    @property
    def data_lines(self) -> int:
        """Lines that must become a job or a reject. Counted apart from those, so that a lost line shows."""
        return self._lines_before - self._not_data

    def split(self, blocks: Iterable[bytes]) -> Iterator[Records]:
        rest = b""
        for block in blocks:
            if block.endswith(b"\n"):
                rest = yield from self._split_block(rest + block)
            else:
                self._refuse_long(len(block), self._lines_before + rest.count(b"\n") + 1)
                self.held_back = self._growing
                rest += b"" if self._growing else block + b"\n"
        self._at_end = True
        if rest and (yield from self._split_block(rest)):
            self.held_back = True
        if not self._layout and (self._header or self._titles):
            self._usable_header()
        if self._rejects:
            nothing = pa.array([], pa.large_string())
            yield Records(Layout.sniff(VERSION_1, []), nothing, nothing, np.empty(0, np.int64), self._rejects)

    def _split_block(self, block: bytes) -> Generator[Records, None, bytes]:
        """Yields the block's records, and returns its end if that must wait for the next."""
        lines = Lines(block)
        lengths = np.diff(lines.offsets) - 1
        self._refuse_long(int(lengths.max()), self._number(int(lengths.argmax())))
        position, unfinished = 0, False
        while position < len(lines) and not unfinished:
            if self._layout:
                position, unfinished = yield from self._read_stretch(lines, position, self._layout)
            else:
                position, unfinished = self._find_layout(lines, position)
        self._lines_before += position
        return block[lines.offsets[position] :]

    def _find_layout(self, lines: Lines, first: int) -> tuple[int, bool]:
        """Passes titles, comments and headers up to the first data line, which shows the dialect."""
        position, unfinished = len(lines), False
        skip_to = first
        for index in map(int, np.flatnonzero(~lines.blank[first:]) + first):
            if index < skip_to:
                continue
            text = lines[index]
            try:
                found = self._header_at(lines, index)
            except _UnfinishedError:
                position, unfinished = index, True
                break
            if found:
                self._header, self._header_line, skip_to = found[0], self._number(index), index + found[1]
                self._settle_titles(data_only=True)
            elif self._begins_data(lines, index):
                position = index
                break
            elif not self._header and not COMMENT.match(text):
                self._titles.append(Reject(self._number(index), NO_HEADER, text))
                if len(self._titles) > thresholds.MOST_TITLE_LINES:
                    self._usable_header()
        self._not_data += position - first
        return position, unfinished

    def _begins_data(self, lines: Lines, index: int) -> bool:
        text = lines[index]
        if COMMENT.match(text) and (not self._header or self._header.problem()):
            return False
        layout = Layout.sniff(
            self._usable_header() if self._header else VERSION_1,
            [line[:10_000] for line in lines.starting_at(index, thresholds.SNIFFED_LINES)],
        )
        if (not self._header or COMMENT.match(text)) and not layout.holds_job(text, ["ENDTIME"]):
            return False
        if not self._header:
            self._warnings.add("no header: read as format version 1", self._number(index))
            self._settle_titles(data_only=False)
        if "STARTTIME" not in layout.header.names:
            self._warnings.add("the header lacks STARTTIME, so its jobs count as never started", self._header_line)
        self._layout = layout
        return True

    def _settle_titles(self, data_only: bool) -> None:
        """Skips the lines above the first header or job as titles, unless they may be what is left of a job."""
        for title in self._titles:
            delimited = any(delimiter in title.text for delimiter in DELIMITERS)
            if "\0" in title.text or (delimited and (EPOCH.search(title.text) or not data_only)):
                self._rejects.append(title)
                self._not_data -= 1
            else:
                self._warnings.add("skipped as a title", title.line, title.text)
        self._titles = []

    def _usable_header(self) -> Header:
        if not self._header:
            first = self._titles[0]
            raise DataError(
                f"{self._path}, line {first.line}: not a jobs file: no header names the fields (ID and ENDTIME are "
                f"required), and no line has the 27 fields of version 1: {printable(first.text, 120)}"
            )
        if problem := self._header.problem():
            raise DataError(f"{self._path}, line {self._header_line}: {printable(problem, 500)}")
        return self._header

    def _header_at(self, lines: Lines, index: int) -> tuple[Header, int] | None:
        following = lines.starting_at(index + 1, thresholds.MOST_HEADER_LINES)
        found = read_header(lines[index].rpartition("\0")[2], following)
        if found and index + found[1] == len(lines) and not self._at_end:
            raise _UnfinishedError
        return found

    def _read_stretch(self, lines: Lines, first: int, layout: Layout) -> Generator[Records, None, tuple[int, bool]]:
        """Reads up to the next header or the end of the block."""
        decided, stop, unfinished = _Decisions(), len(lines), False
        irregular = lines.irregular(layout)
        skip_to = first
        for index in map(int, irregular[np.searchsorted(irregular, first) :]):
            if index < skip_to:
                continue
            try:
                if self._header_at(lines, index):
                    stop, self._layout = index, None
                    self._reject_before_header(lines[index], self._number(index))
                    break
                skip_to = index + self._settle(lines, index, layout, decided)
            except _UnfinishedError:
                stop, unfinished = index, True
                break
        yield self._records(lines, first, stop, layout, decided)
        return stop, unfinished

    def _reject_before_header(self, text: str, number: int) -> None:
        """Rejects what a crash left, right after which a restarted server may write its header."""
        if "\0" in text:
            self._rejects.append(Reject(number, NUL_BYTES, text.rpartition("\0")[0].rstrip("\0") + "\0"))
            self._not_data -= 1

    def _settle(self, lines: Lines, index: int, layout: Layout, decided: _Decisions) -> int:
        """Decides on one irregular record, and returns the number of lines that it takes."""
        text, number, used = lines[index], self._number(index), 1
        if "\0" in text:
            before, _, after = text.rpartition("\0")
            if not layout.holds_job(after):
                return self._reject(decided, index, NUL_BYTES, re.sub("\0{17,}", "\0" * 16, text))
            if before.strip("\0"):
                self._rejects.append(Reject(number, NUL_BYTES, before.strip("\0")))
                self._not_data -= 1
            self._warnings.add("NUL bytes before the job: a crash may have lost lines here", number)
            text = after
        elif COMMENT.match(text) and not layout.holds_job(text, ["ENDTIME"]):
            decided.skipped.append(index)
            self._not_data += 1
            return 1
        fields = layout.split(text)
        if fields is None:
            if not (joined := self._join_lines(lines, index, layout)):
                return self._reject(decided, index, OPEN_QUOTE, text)
            fields, text = joined
            used += text.count("\n")
            decided.skipped += range(index + 1, index + used)
            self._not_data += used - 1 - int(lines.blank[index + 1 : index + used].sum())
        decided.rewritten[index] = (layout.join(fields), text)
        return used

    def _reject(self, decided: _Decisions, index: int, reason: str, text: str) -> int:
        decided.skipped.append(index)
        self._rejects.append(Reject(self._number(index), reason, text))
        return 1

    def _join_lines(self, lines: Lines, index: int, layout: Layout) -> tuple[list[str], str] | None:
        """Returns the fields and text of a record whose quote closes on a later line, if no whole job lies between."""
        parts = [lines[index]]
        for text in lines.starting_at(index + 1, thresholds.MOST_LINES_IN_A_RECORD):
            if "\0" in text or layout.holds_job(text):
                return None
            parts.append(text)
            if '"' in text.replace('""', ""):
                record = "\n".join(parts)
                self._refuse_long(len(record), self._number(index))
                if fields := layout.split(record):
                    return (fields, record) if len(fields) == layout.width else None
                if layout.split(f'{record}"') is None:
                    return None  # The quote closed in mid-field, so it was another line's opening quote.
        within_limits = len(parts) <= thresholds.MOST_LINES_IN_A_RECORD and sum(map(len, parts)) <= self._longest_line
        if within_limits and (not self._at_end or self._growing):
            raise _UnfinishedError
        return None

    def _records(self, lines: Lines, first: int, stop: int, layout: Layout, decided: _Decisions) -> Records:
        keep = ~lines.blank[first:stop]
        self._not_data += int((~keep).sum())
        keep[np.array(decided.skipped, int) - first] = False
        indices = np.flatnonzero(keep) + first
        csv = written = lines.array[first:stop] if keep.all() else lines.array.take(indices)
        if decided.rewritten:
            changed = pa.array(np.isin(indices, list(decided.rewritten)))
            csv, written = (
                pc.replace_with_mask(written, changed, pa.array(texts, written.type))
                for texts in zip(*decided.rewritten.values(), strict=True)
            )
        rejects, self._rejects = self._rejects, []
        return Records(layout, csv, written, indices + self._lines_before + 1, rejects)

    def _number(self, index: int) -> int:
        return self._lines_before + index + 1

    @property
    def _longest_line(self) -> float:
        return self._limits.max_line_mb * 2**20

    def _refuse_long(self, length: int, number: int) -> None:
        if length > self._longest_line:
            raise DataError(
                f"{self._path}, line {number}: the line is longer than {self._limits.max_line_mb:g} MB; "
                "raise limits.max_line_mb to read it"
            )
