"""Estimates holds: the waiting that nothing in history explains, such as for a dependency or a person.

A hold lasted at least the seconds in which its job had room, and at most until equal jobs came that stayed behind it.
During a backlog that leaves it open. The distribution of holds in each kind of work follows from all those bounds
together (Turnbull, 1976, "The empirical distribution function with arbitrarily grouped, censored and truncated data"),
and each job's hold is drawn from it within its own bounds.
"""

from functools import cached_property

import numpy as np

from vov_assets.utils.arrays import Array
from vov_assets.utils.totals import Totals

# Bins of holds, in seconds: none, and then each a quarter longer than the last, up to three years.
_EDGES = np.unique(np.concatenate(([0], np.ceil(1.25 ** np.arange(85))))).astype(np.int64)
_BINS = len(_EDGES) - 1
_TOLERANCE, _MOST_ROUNDS = 1e-4, 1000


class Holds:
    """
    >>> holds = Holds()
    >>> work, least, most = np.zeros(3, int), np.array([0, 60, 0]), np.array([0, 60, 900])
    >>> holds.add(work, least, most)
    >>> holds.draw(work, least, most, chance=np.array([0.5, 0.5, 0.1]))
    array([ 0, 60,  0])
    """

    def __init__(self) -> None:
        self._bounds = Totals()
        self.has_converged = True
        """Whether the estimate had stopped changing within the most rounds that it may take."""

    def add(self, work: Array, least: Array, most: Array) -> None:
        self._bounds.count((work * _BINS + _bin(least)) * _BINS + _bin(most))

    def draw(self, work: Array, least: Array, most: Array, chance: Array) -> Array:
        """Draws a hold for each job from a `chance` that is uniform in [0, 1). Call it only after the last `add`."""
        so_far = self._cumulative
        low, high = work * _BINS + _bin(least), work * _BINS + _bin(most)
        drawn = so_far[low] + chance * (so_far[high + 1] - so_far[low])
        index = np.clip(np.searchsorted(so_far, drawn, "right") - 1, low, high) % _BINS
        holds: Array = np.clip((_EDGES[index] + _EDGES[index + 1]) // 2, least, most)
        return holds

    @cached_property
    def _cumulative(self) -> Array:
        """The running total of the probabilities of all bins, for one kind of work after another."""
        keys, columns = self._bounds.merged()
        work = keys // _BINS**2
        low, stop = keys // _BINS, work * _BINS + keys % _BINS + 1
        mass = np.zeros((int(work.max(initial=0)) + 1, _BINS))
        mass.ravel()[low] = 1 / _BINS  # No length gets a share unless some hold is known to have lasted so long.
        for _ in range(_MOST_ROUNDS):
            so_far = np.append(0, np.cumsum(mass))
            weight = columns["count"] / np.maximum(so_far[stop] - so_far[low], 1e-9)
            claims = np.bincount(low, weight, mass.size + 1) - np.bincount(stop, weight, mass.size + 1)
            expected = mass * np.maximum(np.cumsum(claims[:-1]), 0).reshape(mass.shape)
            expected[:, 0] += 1  # Where history cannot tell, there was no hold.
            before, mass = mass, expected / expected.sum(axis=1, keepdims=True)
            if np.abs(mass - before).max() < _TOLERANCE:
                break
        else:
            self.has_converged = False
        return np.append(0, np.cumsum(mass))


def _bin(seconds: Array) -> Array:
    bins: Array = np.minimum(np.searchsorted(_EDGES, seconds, "right") - 1, _BINS - 1)
    return bins
