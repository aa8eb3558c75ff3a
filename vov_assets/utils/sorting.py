"""Sorts more rows than memory holds, in a temporary SQLite database."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa

from vov_assets.utils.errors import UnreachableError

_DIRECTIONS = {"ascending": "ASC", "descending": "DESC"}


class SortedRows:
    """Takes tables with the same columns of numbers and texts. Nulls come last in a descending order.

    >>> rows = SortedRows([("n", "descending")])
    >>> rows.add(pa.table({"n": [1, None, 3]}))
    >>> rows.add(pa.table({"n": [4, 2]}))
    >>> [table["n"].to_pylist() for table in rows.tables(rows_per_table=3)]
    [[4, 3, 2], [1, None]]
    """

    def __init__(self, order: Sequence[tuple[str, str]]) -> None:
        self._order = ", ".join(f'"{name}" {_DIRECTIONS[direction]}' for name, direction in order)
        self._database = sqlite3.connect("", check_same_thread=False)  # Its file has no name, so none is left behind.
        self._schema = pa.schema([])

    def add(self, table: pa.Table) -> None:
        self._schema = table.schema
        names, places = ", ".join(f'"{name}"' for name in table.column_names), ", ".join("?" * table.num_columns)
        with _saying_what_is_full():
            self._database.execute(f"CREATE TABLE IF NOT EXISTS unsorted ({names})")
            for batch in table.to_batches(max_chunksize=5000):
                rows = zip(*(column.to_pylist() for column in batch.columns), strict=True)
                self._database.executemany(f"INSERT INTO unsorted VALUES ({places})", rows)

    def tables(self, rows_per_table: int, limit: int | None = None) -> Iterator[pa.Table]:
        """Yields the first `limit` rows in order; at least one table, if only for its columns."""
        with _saying_what_is_full():
            cursor = self._database.execute(f"SELECT * FROM unsorted ORDER BY {self._order} LIMIT ?", [limit or -1])
            yield self._table(cursor.fetchmany(rows_per_table))
            while rows := cursor.fetchmany(rows_per_table):
                yield self._table(rows)

    def _table(self, rows: list[tuple[object, ...]]) -> pa.Table:
        if not rows:
            return self._schema.empty_table()
        return pa.table(list(zip(*rows, strict=True)), names=self._schema.names).cast(self._schema)


@contextmanager
def _saying_what_is_full() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise UnreachableError(
            f"the temporary folder cannot be written: {error}. Make room there, or name another in TMPDIR"
        ) from None
