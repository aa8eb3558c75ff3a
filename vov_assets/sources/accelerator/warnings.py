"""Counts oddities that cost no job, by kind and with a first example."""

from collections import Counter
from collections.abc import Callable

from vov_assets.utils.arrays import Array
from vov_assets.utils.text import count, printable


class Warnings:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, tuple[int, str]] = {}

    def add(self, kind: str, line: int, example: str = "", times: int = 1) -> None:
        self._counts[kind] += times
        self._first[kind] = min(self._first.get(kind, (line, example)), (line, example))

    def add_where(self, kind: str, odd: Array, lines: Array, example: Callable[[int], str] = lambda _: "") -> None:
        if odd.any():
            row = int(odd.argmax())
            self.add(kind, int(lines[row]), example(row), int(odd.sum()))

    def update(self, other: "Warnings") -> None:
        for kind, (line, example) in other._first.items():
            self.add(kind, line, example, other._counts[kind])

    def messages(self, file: str) -> list[str]:
        return [
            f"{file}, line {line}: {kind}"
            + (f": {printable(example, 80)}" if example else "")
            + (f" ({count(self._counts[kind], 'line')})" if self._counts[kind] > 1 else "")
            for kind, (line, example) in sorted(self._first.items(), key=lambda item: (item[1], item[0]))
        ]
