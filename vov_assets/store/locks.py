"""Keeps processes on one machine from doing the same thing at once."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The kernel frees the lock of a killed process. The file is removed on release, so none is left lying."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not os.fstat(file.fileno()).st_nlink:
                continue  # Its holder removed it while this process waited.
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
            return
