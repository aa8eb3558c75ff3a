"""The three ways in which a figure comes about: a sum, a gatherer's column, or a formula over other figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vov_assets.farm.figures.rows import Entries, RowIndex
from vov_assets.utils.arrays import Array

Columns = dict[str, Array]


class Gatherer:
    """Takes in one window at a time, and at the end gives columns that are no plain sums, such as peaks."""

    def __init__(self, rows: RowIndex) -> None:
        self.rows = rows

    def add(self, entries: Entries) -> None:
        """Takes in a window. A gatherer that needs no jobs leaves this as it is."""

    def further_rows(self) -> Array:
        """Lists the numbers of rows for which it has a figure, though no attempt may have entered them."""
        return np.empty(0, np.int64)

    def columns(self, numbers: Array) -> Columns:
        """Gives its columns for the rows with these numbers. One that it leaves out is unknown."""
        raise NotImplementedError


@dataclass(frozen=True)
class Sum:
    """Adds up a value of each entry. A function that gives None must do so in every window: the sum is unknown."""

    of: Callable[[Entries], Array | None]


@dataclass(frozen=True)
class Gathered:
    """Takes the column of the figure's name from a gatherer, which all its figures share."""

    by: type[Gatherer]


@dataclass(frozen=True)
class Formula:
    """Works a column out from those of its inputs, once they are complete."""

    function: Callable[..., Array]
    inputs: Sequence[str]


Rule = Sum | Gathered | Formula
