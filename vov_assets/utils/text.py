"""Keeps text from a jobs file harmless wherever it is shown."""

import re
from collections.abc import Iterable, Sequence

_ASCII_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def printable(text: object, limit: int | None = None) -> str:
    """One line with control characters spelt out, cut to `limit` characters."""
    whole = str(text)
    cut = whole if limit is None or len(whole) <= limit else whole[: limit - 1] + "…"
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in cut)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [list(header), ["---"] * len(header), *([_markdown_cell(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _markdown_cell(value: object) -> str:
    if value is None:
        return ""
    text = printable(value, 400)
    # Renderers link addresses even when their punctuation is escaped; a word joiner stops that.
    text = re.sub(r"(?i)(://|www(?=\.)|@)", lambda match: "\u2060".join(match[0]) + "\u2060", text)
    return _ASCII_PUNCTUATION.sub(r"\\\g<0>", text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[object], most: int = 8) -> str:
    """A list for a message, with the overflow counted."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
