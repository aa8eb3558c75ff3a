"""Keeps tables on disk until they are needed again."""

import os
import tempfile
import weakref
from collections.abc import Callable

import pyarrow as pa


class Spool:
    """Its file has no name, so nothing is left behind, however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def keep(self, table: pa.Table) -> Callable[[], pa.Table]:
        """Returns the function that reads the table back."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)
        offset, size = self._file.tell(), self._file.write(sink.getvalue())
        self._file.flush()
        return lambda: pa.ipc.open_stream(os.pread(self._file.fileno(), size, offset)).read_all()
