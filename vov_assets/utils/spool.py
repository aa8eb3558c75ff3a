"""Keeps tables on disk until they are needed again."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa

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
