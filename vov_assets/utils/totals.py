"""Running totals by integer key, in memory that follows the number of keys and not the number of additions."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np

from vov_assets.utils.arrays import Array, differs_from_previous, pack, stable_order, unpack

Label = TypeVar("Label")


class Totals:
    """Adds up columns by key, or combines them in another way, such as `np.maximum`.

    >>> totals = Totals()
    >>> totals.add(np.array([7, 3, 7]), hours=np.array([1, 2, 4]))
    >>> totals.add(np.array([3]), hours=np.array([10]))
    >>> totals.merged()
    (array([3, 7]), {'hours': array([12,  5])})
    >>> totals.at(np.array([7, 8]))
    {'hours': array([5, 0])}
    """

    def __init__(self, combine: np.ufunc = np.add) -> None:
        self._combine = combine
        self._parts: list[tuple[Array, Mapping[str, Array]]] = []
        self._merged = self._pending = 0

    def add(self, keys: Array, **columns: Array) -> None:
        """Takes a value of each column for each key. Keys may repeat, and every call gives the same columns."""
        self._parts.append((keys, columns))
        self._pending += len(keys)
        # Small parts are merged too: kept, they lie between the large arrays and stop the heap from being reused.
        if self._pending > self._merged // 4:
            self.merged()

    def count(self, keys: Array) -> None:
        """Adds 1 to the column `count` for each of the keys."""
        distinct, counts = np.unique(keys, return_counts=True)
        self.add(distinct, count=counts)

    def merged(self) -> tuple[Array, Mapping[str, Array]]:
        """The keys in ascending order, and the columns. Something must have been added, if only empty arrays."""
        keys = np.concatenate([keys for keys, _ in self._parts])
        order = stable_order(keys)
        keys = keys[order]
        firsts = np.flatnonzero(differs_from_previous(keys))
        columns = {
            name: self._combine.reduceat(np.concatenate([part[name] for _, part in self._parts])[order], firsts)
            for name in self._parts[0][1]
        }
        self._parts, self._merged, self._pending = [(keys[firsts], columns)], len(firsts), 0
        return self._parts[0]

    def at(self, keys: Array) -> dict[str, Array]:
        """The columns at these keys, with 0 for a key that was never added."""
        known, columns = self.merged()
        position = np.searchsorted(known, keys)
        position[np.append(known, -1)[position] != keys] = len(known)
        return {name: np.append(values, 0)[position] for name, values in columns.items()}


class Histograms:
    """Keeps, for each key, the weight of each whole value. Values above 2**27, four years in seconds, are cut to that.

    >>> histograms = Histograms()
    >>> histograms.add(keys=np.array([5, 5, 5, 8]), values=np.array([30, 10, 30, 20]))
    >>> values, weights, first, stop = histograms.of(np.array([5]))
    >>> values[first[0] : stop[0]], weights[first[0] : stop[0]]
    (array([10, 30]), array([1, 2]))
    """

    _VALUE_BITS = 27

    def __init__(self) -> None:
        self._weights = Totals()
        self._weights.count(np.empty(0, np.int64))

    def add(self, keys: Array, values: Array, weights: Array | None = None) -> None:
        """Adds the weights, or else 1, to each pair of a key and a value."""
        pairs = pack(keys, np.minimum(values, 2**self._VALUE_BITS - 1), self._VALUE_BITS)
        if weights is None:
            self._weights.count(pairs)
        else:
            self._weights.add(pairs, count=weights)

    def of(self, keys: Array) -> tuple[Array, Array, Array, Array]:
        """Gives all values and weights, in order of key and value, and where those of each key begin and stop."""
        pairs, columns = self._weights.merged()
        owners, values = unpack(pairs, self._VALUE_BITS)
        return values, columns["count"], np.searchsorted(owners, keys), np.searchsorted(owners, keys, "right")


class Numbering(dict[Label, int]):
    """Numbers labels in the order in which they come, so that they can be the keys of totals.

    >>> Numbering[str]().numbers(["bob", "ann", "bob"])
    array([0, 1, 0])
    """

    def numbers(self, labels: Iterable[Label]) -> Array:
        return np.array([self.setdefault(label, len(self)) for label in labels], np.int64)
