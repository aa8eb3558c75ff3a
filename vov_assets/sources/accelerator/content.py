"""Serves a jobs file or a licence log uncompressed and fingerprinted, as UTF-8 in blocks of whole lines."""

import bz2
import codecs
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import xxhash

from vov_assets.config.settings import Limits
from vov_assets.utils.errors import DataError, UnreachableError

BLOCK_BYTES = 16 * 2**20
_PIECE_BYTES = 2**16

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
# The five bytes that Windows-1252 leaves undefined keep their Latin-1 meaning, so that no line is undecodable.
_WINDOWS_1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0xA0)}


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
        for chunk in self._as_lines(self.uncompressed()):
            cut = chunk.rfind(b"\n") + 1
            if cut:
                yield _valid_utf8(b"".join((rest, memoryview(chunk)[:cut])))
                rest = b""
            rest += chunk[cut:]
            if len(rest) > self._limits.max_line_mb * 2**20:
                break
        if rest:
            yield _valid_utf8(rest)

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

    def _as_lines(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Undoes what the start of the file shows: UTF-16, and lines that end in a lone CR."""
        decoder, lone_cr = None, False
        for index, chunk in enumerate(chunks):
            if index == 0:
                self._refuse_other_formats(chunk)
                if encoding := _wide_encoding(chunk):
                    decoder = codecs.getincrementaldecoder(encoding)("replace")
            text = decoder.decode(chunk).encode() if decoder else chunk
            if index == 0:
                sample = text[:65_536]
                lone_cr = sample.count(b"\r") > 2 * sample.count(b"\n") + 1
            yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if lone_cr else text
        if decoder:
            yield decoder.decode(b"", final=True).encode()

    def _refuse_other_formats(self, head: bytes) -> None:
        twice = dict.fromkeys(_OPENERS, "compressed twice")
        for magic, kind in (_UNREADABLE | twice).items():
            if re.match(magic, head):
                raise DataError(
                    f"{self._path}: cannot be read, as it is {kind}; save it as plain text, gzip, bzip2, xz or zstd"
                )


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if re.match(rb"(?:[^\0]\0){3}", head):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[^\0]){3}", head) else None


def _valid_utf8(block: bytes) -> bytes:
    """Drops byte order marks, and reads each line that is not UTF-8 as Windows-1252."""
    if block.isascii():
        return block
    pieces, begin = [], 0
    while begin < len(block):  # In pieces, so that a few odd lines leave the rest on the fast path.
        end = block.find(b"\n", begin + _PIECE_BYTES) + 1 or len(block)
        pieces.append(_valid_piece(block[begin:end]))
        begin = end
    return b"".join(pieces)


def _valid_piece(lines: bytes) -> bytes:
    if lines.isascii():
        return lines
    lines = lines.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    try:
        lines.decode()
    except UnicodeDecodeError:
        return b"\n".join(map(_valid_line, lines.split(b"\n")))
    return lines


def _valid_line(line: bytes) -> bytes:
    try:
        line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1").translate(_WINDOWS_1252).encode()
    return line
