"""Write, audit, publish: files are written out of sight, and appear under their names only when told to."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
from filelock import FileLock

from vov_assets.store.folder import Folder, LocalFolder, local_scratch
from vov_assets.store.parquet import TableWriter
from vov_assets.store.provenance import Provenance
from vov_assets.store.tables.spec import TableSpec
from vov_assets.utils.digest import digest


class Staging:
    def __init__(self, scratch: Path, target: Folder) -> None:
        self.target = target
        self.folder = LocalFolder(scratch, suffix=".tmp")
        """The staged files, for checks to read. The suffix hides them from those who search for Parquet."""
        self.paths: list[str] = []

    def writer(self, spec: TableSpec, keep_arrow_types: bool = False) -> TableWriter:
        if spec.path not in self.paths:  # A read may be tried twice.
            self.paths.append(spec.path)
        return TableWriter(self.folder.path(spec.path), spec, keep_arrow_types)

    def write(self, spec: TableSpec, batches: Iterable[pa.Table], provenance: Provenance) -> None:
        with self.writer(spec) as writer:
            for batch in batches:
                writer.write(batch)
            writer.finish(provenance)

    def write_text(self, path: str, text: str) -> None:
        self.write_bytes(path, text.encode())

    def write_bytes(self, path: str, content: bytes) -> None:
        self.paths.append(path)
        self.folder.write_bytes(path, content)
        with self.folder.path(path).open("rb") as file:
            os.fsync(file.fileno())

    def publish(self, *paths: str) -> None:
        """Publishes the named files, or all of them."""
        for path in paths or self.paths:
            self.target.put(self.folder.path(path), path)


@contextmanager
def stage(target: Folder, scratch: Path, lock: Path | None = None) -> Iterator[Staging]:
    """Waits for other writers of `target`, and clears what a killed one left.

    The lock file is never deleted: on NFS, a waiter would take the deleted file's lock while a newcomer took another.
    """
    with FileLock(lock or scratch.with_name(f"{scratch.name}.lock")):
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            yield Staging(scratch, target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def stage_export(target: Folder) -> Iterator[Staging]:
    """Works as `stage` does, but leaves no lock in a folder that is to be handed on, and no empty folder on failure."""
    scratch = target.scratch()
    is_new = not scratch.parent.exists()
    try:
        with stage(target, scratch, lock=local_scratch() / f"{digest(scratch.resolve())}.lock") as staging:
            yield staging
    finally:
        if is_new:
            with suppress(OSError):
                scratch.parent.rmdir()
