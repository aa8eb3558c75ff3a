"""The few file operations that the store needs, and how a local folder does them."""

import errno
import os
import tempfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

import pyarrow as pa

from vov_assets.utils.errors import UnreachableError


class Folder(ABC):
    """Paths are relative and use `/`. A file that is not there raises FileNotFoundError."""

    location: str

    def __str__(self) -> str:
        return self.location

    @abstractmethod
    def __truediv__(self, name: str) -> "Folder":
        """Returns the folder of this name below it."""

    @abstractmethod
    def names(self) -> list[str]:
        """Lists what the folder holds directly, which is nothing if it does not exist."""

    @abstractmethod
    def versions(self) -> dict[str, str]:
        """Returns, for every file below the folder, a text that changes when the file does."""

    @abstractmethod
    def open(self, path: str) -> Any:
        """Returns a seekable binary file."""

    @abstractmethod
    def put(self, local: Path, path: str) -> None:
        """Makes a finished file, written in a `scratch` folder, appear whole or not at all, and outlast a power cut."""

    @abstractmethod
    def put_new(self, local: Path, path: str) -> bool:
        """Works as `put` does, but returns False if the file is there. Of several writers at once, one succeeds."""

    @abstractmethod
    def write_bytes(self, path: str, content: bytes) -> None:
        """Replaces a small file, whole or not at all."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Does nothing if the file is not there."""

    @abstractmethod
    def scratch(self) -> Path:
        """Returns a local folder from which `put` can take files."""

    def read_bytes(self, path: str) -> bytes:
        with self.open(path) as file:
            return bytes(file.read())


class LocalFolder(Folder):
    def __init__(self, root: Path, suffix: str = "") -> None:
        """`suffix` is added to the name of each file."""
        self._root = root
        self._suffix = suffix
        self.location = str(root)

    def __truediv__(self, name: str) -> "LocalFolder":
        return LocalFolder(Path(f"{self.location}/{name}"))

    def path(self, path: str) -> Path:
        return self._root / (path + self._suffix)

    def names(self) -> list[str]:
        return sorted(entry.name for entry in _entries(self.location))

    def versions(self) -> dict[str, str]:
        found, pending = {}, [""]
        while pending:
            prefix = pending.pop()
            for entry in _entries(f"{self.location}/{prefix}"):
                if entry.is_dir():
                    pending.append(f"{prefix}{entry.name}/")
                    continue
                try:
                    status = entry.stat()
                except FileNotFoundError:
                    continue
                found[prefix + entry.name] = f"{status.st_size}:{status.st_mtime_ns}"
        return found

    def open(self, path: str) -> Any:
        return pa.OSFile(os.fsencode(self.path(path)))

    def put(self, local: Path, path: str) -> None:
        with _durably(self.path(path)) as target:
            local.replace(target)

    def put_new(self, local: Path, path: str) -> bool:
        try:
            with _durably(self.path(path)) as target:
                target.hardlink_to(local)
        except FileExistsError:
            return False
        return True

    def write_bytes(self, path: str, content: bytes) -> None:
        target = self.path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        for leftover in target.parent.glob(f".{target.name}.*"):
            leftover.unlink(missing_ok=True)
        temporary = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
        temporary.write_bytes(content)
        temporary.replace(target)

    def remove(self, path: str) -> None:
        self.path(path).unlink(missing_ok=True)

    def scratch(self) -> Path:
        return self._root / "_staging"  # On the same file system, so that renaming is atomic.


def local_scratch() -> Path:
    """Returns this user's folder for temporary files on this machine."""
    return Path(tempfile.gettempdir(), f"vov-assets-{os.getuid()}")


@contextmanager
def _durably(target: Path) -> Iterator[Path]:
    """Makes the file's folders. Afterwards it syncs each that gained an entry, which syncing the file does not do."""
    new = list(takewhile(lambda folder: not folder.exists(), target.parents))
    target.parent.mkdir(parents=True, exist_ok=True)
    yield target
    for entry in (target, *new):
        descriptor = os.open(entry.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Some network file systems cannot sync a folder.
                raise
        finally:
            os.close(descriptor)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise UnreachableError(f"the folder {folder} cannot be read: {error.strerror}") from None
