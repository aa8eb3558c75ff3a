"""Sorts names as people do, and more rows than memory holds."""

import heapq
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count, islice, repeat
from operator import itemgetter

import numpy as np
import pyarrow as pa

from vov_assets.utils.arrays import Array
from vov_assets.utils.spool import Spool

_ROWS_PER_CHUNK = 1024
"""Memory holds one chunk of each table."""
_NUMBER = re.compile(r"0*([0-9]+)")
_SIGNS = {"ascending": 1, "descending": -1}

_Row = tuple[tuple[float, ...], pa.Table, int]
"""Its key, its chunk, and its position there."""


def natural_key(name: object) -> tuple[str, str]:
    """Orders the numbers in names by value. Letter case and leading zeros only break ties."""
    text = str(name)
    return _NUMBER.sub(lambda number: f"{len(number[1]):09}{number[1]}", text.casefold()), text


def sorted_names(names: Iterable[str]) -> list[str]:
    """
    >>> sorted_names(["group10", "Group3", "group2", "group02", "group"])
    ['group', 'group02', 'group2', 'Group3', 'group10']
    """
    return sorted(names, key=natural_key)


def natural_ranks(names: Sequence[object]) -> Array:
    """Gives each name its place among the distinct ones.

    >>> natural_ranks(["n10", "n9", "n10"])
    array([1, 0, 1])
    """
    ranks = {name: rank for rank, name in enumerate(sorted(set(names), key=natural_key))}
    return np.fromiter(map(ranks.__getitem__, names), np.int64, len(names))


class SortedRows:
    """Takes tables with the same columns, and orders them by columns of numbers. Nulls come last.

    Arrow sorts each table, and `heapq.merge` merges them from disk.

    >>> rows = SortedRows([("n", "descending")])
    >>> rows.add(pa.table({"n": [1, None, 3]}))
    >>> rows.add(pa.table({"n": [4, 2]}))
    >>> [table["n"].to_pylist() for table in rows.tables(rows_per_table=3)]
    [[4, 3, 2], [1, None]]
    """

    def __init__(self, order: Sequence[tuple[str, str]]) -> None:
        self._order = list(order)
        self._first_chunks: list[pa.Table] = []
        self._later_chunks: list[list[Callable[[], pa.Table]]] = []

    def add(self, table: pa.Table) -> None:
        table = table.sort_by(self._order)
        first = table.take(np.arange(min(len(table), _ROWS_PER_CHUNK)))  # A slice would keep all rows in memory.
        starts = range(_ROWS_PER_CHUNK, len(table), _ROWS_PER_CHUNK)
        self._first_chunks.append(first)
        self._later_chunks.append([self._spool.keep(table.slice(start, _ROWS_PER_CHUNK)) for start in starts])

    def tables(self, rows_per_table: int, limit: int | None = None) -> Iterator[pa.Table]:
        """Yields the first `limit` rows in order; at least one table, if only for its columns."""
        each_sorted = map(self._rows, self._first_chunks, self._later_chunks)
        rows = islice(heapq.merge(*each_sorted, key=itemgetter(0)), limit or None)
        yield self._table(islice(rows, rows_per_table))
        while table := self._table(islice(rows, rows_per_table)):
            yield table

    @cached_property
    def _spool(self) -> Spool:
        return Spool()

    def _rows(self, first: pa.Table, later: Iterable[Callable[[], pa.Table]]) -> Iterator[_Row]:
        for chunk in chain([first], (read() for read in later)):
            keys = (
                [math.inf if value is None else _SIGNS[direction] * value for value in chunk[name].to_pylist()]
                for name, direction in self._order
            )
            yield from zip(zip(*keys, strict=True), repeat(chunk), count())

    def _table(self, rows: Iterable[_Row]) -> pa.Table:
        """Of each chunk it gets consecutive rows, which one slice holds."""
        taken: dict[int, tuple[pa.Table, list[int]]] = {}
        for _, chunk, position in rows:
            taken.setdefault(id(chunk), (chunk, []))[1].append(position)
        slices = (chunk.slice(positions[0], len(positions)) for chunk, positions in taken.values())
        return pa.concat_tables([self._first_chunks[0][:0], *slices]).combine_chunks().sort_by(self._order)
