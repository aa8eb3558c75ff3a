"""Totals by integer key, in memory that follows the number of keys and not the number of additions."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np

from vov_assets.utils.arrays import Array, differs_from_previous, stable_order

Label = TypeVar("Label")


class Ledger:
    def __init__(self, combine: np.ufunc = np.add) -> None:
        self._combine = combine
        self._parts: list[tuple[Array, Mapping[str, Array]]] = []
        self._settled = self._pending = 0

    def add(self, keys: Array, **columns: Array) -> None:
        """Keys may repeat. Every call gives the same columns."""
        self._parts.append((keys, columns))
        self._pending += len(keys)
        # Small parts are settled too: kept, they lie between the large arrays and stop the heap from being reused.
        if self._pending > self._settled // 4:
            self.totals()

    def count(self, keys: Array) -> None:
        """Adds 1 to the column `count` for each of the keys."""
        distinct, counts = np.unique(keys, return_counts=True)
        self.add(distinct, count=counts)

    def totals(self) -> tuple[Array, Mapping[str, Array]]:
        """The keys in ascending order, and the columns. Something must have been added, if only empty arrays."""
        keys = np.concatenate([keys for keys, _ in self._parts])
        order = stable_order(keys)
        keys = keys[order]
        firsts = np.flatnonzero(differs_from_previous(keys))
        columns = {
            name: self._combine.reduceat(np.concatenate([part[name] for _, part in self._parts])[order], firsts)
            for name in self._parts[0][1]
        }
        self._parts, self._settled, self._pending = [(keys[firsts], columns)], len(firsts), 0
        return self._parts[0]

    def at(self, keys: Array) -> dict[str, Array]:
        """The columns at these keys, with 0 for a key that was never added."""
        known, columns = self.totals()
        position = np.searchsorted(known, keys)
        position[np.append(known, -1)[position] != keys] = len(known)
        return {name: np.append(values, 0)[position] for name, values in columns.items()}


class Numbering(dict[Label, int]):
    """Numbers labels in the order in which they come, so that they can be a ledger's keys."""

    def numbers(self, labels: Iterable[Label]) -> Array:
        return np.array([self.setdefault(label, len(self)) for label in labels], np.int64)
