"""Serves a jobs file or a licence log uncompressed and fingerprinted, as UTF-8 in blocks of whole lines."""

import bz2
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash

from vov_assets.config.settings import Limits
from vov_assets.utils.decoding import as_utf8, narrowed
from vov_assets.utils.errors import DataError, UnreachableError

BLOCK_BYTES = 16 * 2**20

_OPENERS: dict[bytes, tuple[str, Callable[[Any], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh[1-9]": ("bzip2", bz2.open),
    rb"\xfd7zXZ\x00": ("xz", lzma.open),
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": ("zstd", lambda raw: pa.CompressedInputStream(raw, "zstd")),
}
_UNREADABLE = {
    rb"PK\x03\x04": "a zip archive or a workbook",
    rb"\xd0\xcf\x11\xe0": "a workbook",
    rb"\x1f\x9d": "a compress (.Z) archive",
    rb"\x04\x22\x4d\x18": "an lz4 archive",
    rb"7z\xbc\xaf": "a 7z archive",
    rb"Rar!\x1a": "a rar archive",
    rb"LZIP\x01|\x89LZO|\x5d\x00\x00": "an lzip, lzop or lzma archive",
    rb"PAR1": "a Parquet file",
    rb"(?s).{257}ustar": "a tar archive",
}


@dataclass(frozen=True)
class Measure:
    """A file's uncompressed content, in brief."""

    fingerprint: str
    size: int


def measure(path: Path, limits: Limits, first_bytes: int | None = None) -> Measure:
    """Reads a file to its end, or only its `first_bytes`, without parsing it."""
    fingerprint, size = xxhash.xxh3_128(), 0
    for chunk in Content(path, limits).uncompressed(look_ahead=False):
        wanted = chunk if first_bytes is None else chunk[: first_bytes - size]
        fingerprint.update(wanted)
        size += len(wanted)
        if size == first_bytes:
            break
    return Measure(fingerprint.hexdigest(), size)


class Content:
    def __init__(self, path: Path, limits: Limits, progress: Callable[[int], object] = lambda _: None) -> None:
        self._path = path
        self._limits = limits
        self._progress = progress
        self._hash = xxhash.xxh3_128()

    @property
    def fingerprint(self) -> str:
        """A hash of the uncompressed bytes read so far."""
        return self._hash.hexdigest()

    def blocks(self) -> Iterator[bytes]:
        """Yields valid UTF-8. Only the last block, or one that is over the limit for a line, may lack a line end."""
        rest = b""
        for chunk in _with_line_feeds(narrowed(self._plain_text())):
            cut = chunk.rfind(b"\n") + 1
            if cut:
                yield as_utf8(b"".join((rest, memoryview(chunk)[:cut])))
                rest = b""
            rest += chunk[cut:]
            if len(rest) > self._limits.max_line_mb * 2**20:
                break
        if rest:
            yield as_utf8(rest)

    def uncompressed(self, look_ahead: bool = True) -> Iterator[bytes]:
        limit = self._limits.max_file_gb * 2**30
        try:
            raw = self._path.open("rb")
        except OSError as error:
            raise UnreachableError(f"{self._path}: cannot be read: {error.strerror}") from error
        with raw:
            size = os.fstat(raw.fileno()).st_size
            head = raw.peek(16)
            kind, opener = next((how for magic, how in _OPENERS.items() if re.match(magic, head)), (None, None))
            stream = opener(raw) if opener else raw
            total = done = 0
            while chunk := self._read(stream, kind):
                total += len(chunk)
                if max(total, 0 if kind else size) > limit:
                    raise DataError(
                        f"{self._path}: over {self._limits.max_file_gb:g} GB uncompressed; "
                        "raise limits.max_file_gb to read it"
                    )
                position = raw.tell() if raw.seekable() else 0
                if look_ahead and total * size > limit * position:
                    # At this rate it will pass the limit, and counting is far quicker than parsing.
                    measure(self._path, self._limits)
                    look_ahead = False
                self._hash.update(chunk)
                self._progress(position - done)
                done = position
                yield chunk
            if os.fstat(raw.fileno()).st_size < size or (not kind and total < size):
                raise UnreachableError(f"{self._path}: the file shrank while it was being read")

    def _read(self, stream: Any, kind: str | None) -> bytes:
        try:
            chunk: bytes = stream.read(BLOCK_BYTES)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            if getattr(error, "errno", None):
                raise UnreachableError(f"{self._path}: cannot be read: {error}") from error
            raise DataError(f"{self._path}: the {kind} archive is damaged or cut short ({error})") from None
        return chunk

    def _plain_text(self) -> Iterator[bytes]:
        chunks = self.uncompressed()
        head = next(chunks, b"")
        for magic, kind in (_UNREADABLE | dict.fromkeys(_OPENERS, "compressed twice")).items():
            if re.match(magic, head):
                raise DataError(
                    f"{self._path}: cannot be read, as it is {kind}; save it as plain text, gzip, bzip2, xz or zstd"
                )
        return chain([head], chunks)


def _with_line_feeds(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Mends a file whose first lines end in a lone CR."""
    lone_cr = False
    for index, chunk in enumerate(chunks):
        if index == 0:
            sample = chunk[:65_536]
            lone_cr = sample.count(b"\r") > 2 * sample.count(b"\n") + 1
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if lone_cr else chunk
