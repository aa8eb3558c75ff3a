"""Sees a block of text as lines, and finds the few that need a closer look."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.sources.accelerator.layout import Layout
from vov_assets.utils.arrays import Array, to_numpy

_BLANK = r'^(?:[\s,;|\x1a]|"[\s,;|]*")*$'
_MAYBE_NOT_DATA = r'(?i)^\s*"?\s*#|FIELDS|(?:END|START|SUBMIT)TIME'


class Lines:
    def __init__(self, block: bytes) -> None:
        """Takes a block that is valid UTF-8 and ends with a line end."""
        self.block = block
        self._bytes = np.frombuffer(block, np.uint8)
        self.offsets = np.concatenate(([0], np.flatnonzero(self._bytes == ord("\n")) + 1))
        self.array = pa.Array.from_buffers(
            pa.large_string(), len(self), [None, pa.py_buffer(self.offsets), pa.py_buffer(block)]
        )
        self._irregular: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> str:
        """Returns the line without its line end."""
        return self.block[self.offsets[index] : self.offsets[index + 1]].decode().rstrip("\r\n")

    def starting_at(self, first: int, most: int) -> Iterator[str]:
        return (self[index] for index in range(first, min(first + most, len(self))))

    @cached_property
    def blank(self) -> Array:
        """True for empty lines and a spreadsheet's empty rows."""
        blank = np.zeros(len(self), bool)
        blank[self._matching(self._not_led_by_digit, _BLANK)] = True
        return blank

    def irregular(self, layout: Layout) -> Array:
        """Finds the lines that Arrow must not see as they are: comments, headers, odd quotes, NULs, lone CRs."""
        if layout.delimiter not in self._irregular:
            quoted = self._holding(b'"')
            returns = self._positions(b"\r")
            found = np.concatenate(
                (
                    self._matching(self._not_led_by_digit, _MAYBE_NOT_DATA),
                    np.setdiff1d(quoted, self._matching(quoted, layout.strict_line), assume_unique=True),
                    self._line_of(returns[self._bytes[returns + 1] != ord("\n")]),
                    self._holding(b"\0"),
                )
            )
            self._irregular[layout.delimiter] = np.unique(found[~self.blank[found]])
        return self._irregular[layout.delimiter]

    @cached_property
    def _not_led_by_digit(self) -> Array:
        first = self._bytes[self.offsets[:-1]]
        return np.flatnonzero((first < ord("0")) | (first > ord("9")))

    def _matching(self, indices: Array, pattern: str) -> Array:
        matches: Array = indices[to_numpy(pc.match_substring_regex(self.array.take(indices), pattern))]
        return matches

    def _holding(self, byte: bytes) -> Array:
        if byte not in self.block:
            return np.empty(0, np.int64)
        return np.flatnonzero(np.logical_or.reduceat(self._bytes == ord(byte), self.offsets[:-1]))

    def _positions(self, byte: bytes) -> Array:
        return np.flatnonzero(self._bytes == ord(byte)) if byte in self.block else np.empty(0, np.int64)

    def _line_of(self, positions: Array) -> Array:
        return np.searchsorted(self.offsets, positions, "right") - 1
