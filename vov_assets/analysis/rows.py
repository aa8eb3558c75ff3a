"""Numbers the rows of an answer: one for each combination of the keys' values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from vov_assets.analysis.keys import TIME_KEYS
from vov_assets.analysis.portions import Portions
from vov_assets.analysis.scan import Scan, View
from vov_assets.utils.arrays import Array, differs_from_previous, factorize
from vov_assets.utils.ledger import Numbering


class Rows:
    """A row's number is made of that of its names, such as user and project, and that of its time, such as a month."""

    def __init__(self, scan: Scan, keys: Sequence[str]) -> None:
        self.scan, self.keys = scan, keys
        self.name_keys = [key for key in keys if key not in TIME_KEYS]
        self.time_keys = [key for key in keys if key in TIME_KEYS]
        self.names = Numbering[tuple[str, ...]]()
        self.time_of_period, self.times = scan.periods.labelled(self.time_keys)
        edges = scan.periods.edges
        covered_from = scan.history.midnight(scan.history.coverage.covered_from)
        covered = edges[1:] > covered_from
        partly_covered = np.bincount(self.time_of_period, covered) > 0
        self.in_ratios: Array = covered | ~partly_covered[self.time_of_period]
        """For each period. Time before the first file is mostly missing, so it counts only in a row with no other."""

    def number(self, names: Array | int, time: Array) -> Array:
        numbers: Array = names * len(self.times) + time
        return numbers

    def split(self, numbers: Array) -> tuple[Array, Array]:
        """The numbers of the rows' names and of their times."""
        return numbers // len(self.times), numbers % len(self.times)

    def names_of(self, view: View, portions: Portions) -> Array:
        labels = [self.scan.labeller.labels(view.window, key, portions) for key in self.name_keys]
        if not labels:
            return np.full(len(portions.row), self.names.setdefault((), 0))
        codes, examples = factorize(*(codes for codes, _ in labels))
        columns = [[names[code] for code in codes[examples].tolist()] for codes, names in labels]
        numbers: Array = self.names.numbers(zip(*columns, strict=True))[codes]
        return numbers

    def labels(self) -> list[dict[str, str]]:
        """For each number of names, the names by key."""
        return [dict(zip(self.name_keys, names, strict=True)) for names in self.names]

    def seconds(self, periods: Array) -> Array:
        """For each time, the seconds of those of its periods that are chosen."""
        return np.bincount(self.time_of_period, np.diff(self.scan.periods.edges) * periods, len(self.times))

    def frame(self, numbers: Array) -> pd.DataFrame:
        """A column for each key."""
        columns: dict[str, Array] = {}
        for keys, labels, codes in zip(
            (self.name_keys, self.time_keys), (list(self.names), self.times), self.split(numbers), strict=True
        ):
            columns |= {key: np.array([label[i] for label in labels], object)[codes] for i, key in enumerate(keys)}
        return pd.DataFrame({key: columns[key] for key in self.keys}, range(len(numbers)), dtype=object)


@dataclass(eq=False)
class Grouping:
    """Assigns the pieces of one window to rows. A piece comes once for each of its attempt's portions."""

    rows: Rows
    view: View

    def __post_init__(self) -> None:
        self.portions = self.view.portions(self.rows.keys)
        self._names = self.rows.names_of(self.view, self.portions)
        self.piece, self.portion = self.view.members(self.rows.keys)
        self.period = self.of_pieces(self.view.pieces.period)
        self.number = self.numbers(self.portion, self.period)
        self.group, examples = factorize(self.number)
        self.group_numbers: Array = self.number[examples]
        """`group` numbers the rows of this window from 0, and this gives each one's number in the answer."""

    def numbers(self, portion: Array, period: Array) -> Array:
        return self.rows.number(self._names[portion], self.rows.time_of_period[period])

    def of_pieces(self, values: Array) -> Array:
        return values if self._one_for_one else values[self.piece]

    @cached_property
    def _one_for_one(self) -> bool:
        return len(self.piece) == len(self.view.pieces) and bool(differs_from_previous(self.piece).all())

    def sums(self, values: Array) -> Array:
        if len(self._stretches) * 8 > len(values):
            return np.bincount(self.group, values, len(self.group_numbers))
        sums = np.add.reduceat(values, self._stretches, dtype=float)
        return np.bincount(self.group[self._stretches], sums, len(self.group_numbers))

    @cached_property
    def _stretches(self) -> Array:
        """Where the group changes. Under keys of time that is seldom, and summing whole stretches is quicker."""
        return np.flatnonzero(differs_from_previous(self.group))

    @cached_property
    def counted(self) -> Array:
        counted: Array = self.portions.counted[self.portion]
        return counted

    @cached_property
    def tokens(self) -> Array | None:
        return None if self.portions.tokens is None else self.portions.tokens[self.portion] * self.counted
