"""Rounds amounts to cents so that every subtotal is the sum of what stands above it."""

import numpy as np

from vov_assets.utils.arrays import Array, count_within

_DIGITS = 5  # Of a cent. Beyond them lies only the noise of floating point.


def shares_of(total: int, cents: Array) -> Array:
    """Rounds exact amounts so that they add up to the total.

    >>> shares_of(4, np.array([1.2, 1.4, 1.4]))
    array([1, 2, 1])
    """
    return _apportioned(cents, np.zeros(len(cents), np.int64), np.array([total]))


def rounded_table(cents: Array, row: Array, column: Array, column_totals: Array) -> Array:
    """Rounds amounts that each lie in a cell of a table, so that every column has its total.

    A row that was rounded down in one column is the first to be rounded up in the next:

    >>> row, column = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
    >>> rounded_table(np.array([0.5, 0.5, 0.5, 0.5]), row, column, column_totals=np.array([1, 1]))
    array([1, 0, 0, 1])
    """
    result, owed = np.zeros(len(cents), np.int64), np.zeros(row.max(initial=-1) + 1)
    for code, total in enumerate(column_totals):
        here = column == code
        rows, cell = np.unique(row[here], return_inverse=True)
        exact = np.bincount(cell, cents[here])
        cells = _apportioned(exact, np.zeros(len(rows), np.int64), np.array([total]), owed[rows])
        owed[rows] += exact - cells
        result[here] = _apportioned(cents[here], cell, cells)
    return result


def _apportioned(cents: Array, group: Array, totals: Array, owed: Array | float = 0) -> Array:
    """Rounds down, and gives the cents that each group's total then lacks to the largest remainders plus `owed`.

    >>> _apportioned(np.array([1.2, 1.4, 1.4, -0.5]), group=np.array([0, 0, 0, 1]), totals=np.array([4, 0]))
    array([1, 2, 1, 0])
    """
    cents = cents.round(_DIGITS)
    whole = np.floor(cents).astype(np.int64)
    sizes = np.bincount(group, minlength=len(totals))
    lacking = totals - np.bincount(group, whole, len(totals)).astype(np.int64)
    rank = np.empty(len(cents), np.int64)
    rank[np.lexsort((-(cents - whole + owed).round(_DIGITS), cents == whole, group))] = count_within(sizes)
    each, rest = np.divmod(lacking[group], sizes[group])
    shares: Array = whole + each + (rank < rest)
    return shares
