"""Keeps tables on disk until they are needed again."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.utils.errors import UnreachableError


@contextmanager
def naming_temporary_folder() -> Iterator[None]:
    """Surrounds writes to temporary files. The system's error would not say which disk is full."""
    try:
        yield
    except OSError as error:
        raise UnreachableError(
            f"the temporary folder {tempfile.gettempdir()} cannot be written: {error.strerror}. "
            "Make room there, or name another in TMPDIR"
        ) from None


class Spool:
    """Keeps tables in a file that has no name, so nothing is left behind, however the process ends."""

    def __init__(self) -> None:
        self._descriptor, path = tempfile.mkstemp()
        os.unlink(path)  # noqa: PTH108
        weakref.finalize(self, os.close, self._descriptor)

    def keep(self, table: pa.Table) -> Callable[[], pa.Table]:
        """Returns the function that reads the table back."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)
        with naming_temporary_folder(), os.fdopen(self._descriptor, "ab", closefd=False) as file:
            offset, size = file.tell(), file.write(sink.getvalue())
        return lambda: pa.ipc.open_stream(os.pread(self._descriptor, size, offset)).read_all()


class SortedSpool:
    """Sorts more rows than memory holds. The last column of the order must tell all rows apart.

    >>> rows = SortedSpool([("n", "descending")], rows_per_chunk=2, rows_at_once=1)
    >>> rows.add(pa.table({"n": [1, 5, 3]}))
    >>> rows.add(pa.table({"n": [4, 2, 6]}))
    >>> [part["n"].to_pylist() for part in rows]
    [[6], [5, 4, 3, 2, 1]]
    """

    def __init__(
        self, order: Sequence[tuple[str, str]], rows_per_chunk: int = 1024, rows_at_once: int = 50_000
    ) -> None:
        self._order, self._rows_per_chunk, self._rows_at_once = list(order), rows_per_chunk, rows_at_once
        self._spool = Spool()
        self._chunks: list[Callable[[], pa.Table]] = []
        self._first_rows: list[pa.Table] = []

    def add(self, table: pa.Table) -> None:
        table, starts = table.sort_by(self._order), range(0, len(table), self._rows_per_chunk)
        self._chunks += [self._spool.keep(table.slice(start, self._rows_per_chunk)) for start in starts]
        if starts:
            self._first_rows.append(table.select([name for name, _ in self._order]).take(list(starts)))

    def __iter__(self) -> Iterator[pa.Table]:
        """Reads the chunks in the order of their first rows. What sorts before the latest of those is complete."""
        if not self._chunks:
            return
        unique = self._order[-1][0]
        waiting: list[pa.Table] = []
        new_rows = old_rows = 0
        for index in pc.sort_indices(pa.concat_tables(self._first_rows), self._order).to_pylist():
            waiting.append(chunk := self._chunks[index]())
            new_rows += len(chunk)
            if new_rows >= max(self._rows_at_once, old_rows):
                rows = pa.concat_tables(waiting).combine_chunks().sort_by(self._order)
                if complete := pc.index(rows[unique], chunk[unique][0]).as_py():
                    yield rows[:complete]
                waiting, new_rows, old_rows = [rows[complete:]], 0, len(rows) - complete
        yield pa.concat_tables(waiting).combine_chunks().sort_by(self._order)
