"""Turns bytes into text, for jobs files, licence logs and lists alike.

Kept licence lines are known by a hash of what comes out here, so it must stay the same for the same bytes.
"""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

# The five bytes that Windows-1252 leaves undefined keep their Latin-1 meaning, so that no line is undecodable.
_WINDOWS_1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_PIECE = re.compile(rb"(?s).{1,65536}[^\n]*\n?")  # So that a few odd lines leave the rest on the fast path.


def decoded(content: bytes) -> str:
    """Reads a whole file.

    >>> decoded("5 €".encode("utf-16")), decoded("für\\n".encode("utf-8-sig") + "5 €".encode("cp1252"))
    ('5 €', 'für\\n5 €')
    """
    return as_utf8(b"".join(narrowed([content]))).decode()


def narrowed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Recodes a file in UTF-16 or UTF-32 as UTF-8, so that it can be cut into lines. Any other passes as it is."""
    chunks = iter(chunks)
    chunks = chain([first := next(chunks, b"")], chunks)
    # UTF-32 counts only with a byte order mark: a crash or a truncated log leaves NULs at a file's beginning too.
    if (encoding := json.detect_encoding(first)).startswith("utf-16") or encoding == "utf-32":
        return map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
    return chunks


def as_utf8(lines: bytes) -> bytes:
    """Drops byte order marks, and reads each line that is not UTF-8 as Windows-1252."""
    if lines.isascii():
        return lines
    return b"".join(map(_piece_as_utf8, _PIECE.findall(lines)))


def _piece_as_utf8(lines: bytes) -> bytes:
    if lines.isascii():
        return lines
    lines = lines.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    if _is_utf8(lines):
        return lines
    return b"".join(line if _is_utf8(line) else _from_windows_1252(line) for line in io.BytesIO(lines))


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True


def _from_windows_1252(line: bytes) -> bytes:
    return codecs.charmap_decode(line, "strict", _WINDOWS_1252)[0].encode()
