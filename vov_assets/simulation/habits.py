"""What a jobs file hides about its scheduler, as far as history gives it away. docs/what-if.md has the method."""

from dataclasses import dataclass

import numpy as np

from vov_assets.analysis.occupancy import Occupancy
from vov_assets.history.window import Window
from vov_assets.utils.arrays import Array, differs_from_previous, stable_order
from vov_assets.utils.ledger import Ledger

_LONGEST_CYCLE = 300
_FEWEST_INSTANTS, _MOST_INSTANTS = 100, 5000
# Bins of holds, in seconds: none, and then each a quarter longer than the last, up to three years.
_EDGES = np.unique(np.concatenate(([0], np.ceil(1.25 ** np.arange(85))))).astype(np.int64)
_BINS = len(_EDGES) - 1
_ROUNDS = 300


@dataclass(frozen=True)
class Cycle:
    """Jobs start only at the times that leave `phase` when divided by `seconds`."""

    seconds: int = 1
    phase: int = 0


def find_cycle(window: Window) -> Cycle | None:
    """The longest that nearly all starts keep to and ends do not; None if there are too few starts to tell."""
    starts, ends = (np.unique(window[name][window["started"]])[-_MOST_INSTANTS:] for name in ("start", "end"))
    if len(starts) < _FEWEST_INSTANTS:
        return None
    for seconds in range(_LONGEST_CYCLE, 1, -1):
        phases = np.bincount(starts % seconds)
        if phases.max() >= 0.95 * len(starts) and np.bincount(ends % seconds).max() < 0.9 * len(ends):
            return Cycle(seconds, int(phases.argmax()))
    return Cycle()


class Packing:
    """Tells whether the scheduler fills one host after another, or spreads jobs over all, by how unequal loads were."""

    def __init__(self) -> None:
        self._observed = self._if_spread = 0.0

    def add(self, window: Window, occupancy: Occupancy) -> None:
        hosts = occupancy.hosts
        sizes = np.array([host.size.cores if (host := window.farm.hosts.get(n)) else 1 for n in window.slots.names])
        load = np.clip(1 - hosts.amounts[0] / sizes[hosts.owner], 0, 1)
        if not len(load):
            return
        # Were hosts either full or empty, load * (1 - load) would be 0; were they all alike, the same as of their mean.
        changes = np.bincount(hosts.begin, load, occupancy.steps + 1) - np.bincount(
            hosts.end, load, occupancy.steps + 1
        )
        mean = np.cumsum(changes[:-1]) / len(window.farm.hosts)
        self._observed += float(load * (1 - load) @ (occupancy.times[hosts.end] - occupancy.times[hosts.begin]))
        self._if_spread += float(mean * (1 - mean) @ occupancy.seconds) * len(window.farm.hosts)

    @property
    def spreads(self) -> bool:
        return self._observed > 0.65 * self._if_spread


def ready_in_order(bucket: Array, ready: Array, start: Array) -> Array:
    """A bucket is first in, first out, so a job was not ready before any of those that started ahead of it."""
    order = stable_order(bucket << 32 | start)
    apart = bucket[order] << 32
    latest = np.maximum.accumulate(apart | ready[order])
    begins_instant = differs_from_previous(apart | start[order])
    ahead = np.append(0, latest)[np.maximum.accumulate(np.arange(len(order)) * begins_instant)]
    found = np.empty_like(ready)
    found[order] = np.maximum(ahead - apart, ready[order])
    return found


class Holds:
    """How long jobs wait for reasons that no what-if changes.

    History bounds each hold: it lasted while the job was passed over or overtaken, and was over by its start. From
    those bounds this estimates the distribution of holds for each kind of work (Turnbull's method), and draws each
    job's hold within its own bounds.
    """

    def __init__(self) -> None:
        self._bounds = Ledger()
        self._cumulative: Array | None = None

    def add(self, work: Array, least: Array, most: Array) -> None:
        self._bounds.count((work * _BINS + _bin(least)) * _BINS + _bin(most))

    def draw(self, work: Array, least: Array, most: Array, chance: Array) -> Array:
        """`chance` is uniform in [0, 1). Call it only after the last `add`."""
        if self._cumulative is None:
            self._cumulative = self._estimate()
        so_far = self._cumulative
        low, high = work * _BINS + _bin(least), work * _BINS + _bin(most)
        drawn = so_far[low] + chance * (so_far[high + 1] - so_far[low])
        index = np.clip(np.searchsorted(so_far, drawn, "right") - 1, low, high) % _BINS
        holds: Array = np.clip((_EDGES[index] + _EDGES[index + 1]) // 2, least, most)
        return holds

    def _estimate(self) -> Array:
        """The running total of the probabilities of all bins, for one kind of work after another."""
        keys, columns = self._bounds.totals()
        work = keys // _BINS**2
        low, stop = keys // _BINS, work * _BINS + keys % _BINS + 1
        kinds = int(work.max(initial=0)) + 1
        mass = np.zeros((kinds, _BINS))
        mass.ravel()[low] = 1 / _BINS  # No length gets a share unless some hold is known to have lasted so long.
        for _ in range(_ROUNDS):
            so_far = np.concatenate(([0], np.cumsum(mass)))
            weight = columns["count"] / np.maximum(so_far[stop] - so_far[low], 1e-9)
            claims = np.bincount(low, weight, mass.size + 1) - np.bincount(stop, weight, mass.size + 1)
            mass *= np.maximum(np.cumsum(claims[:-1]), 0).reshape(mass.shape)
            mass[:, 0] += 1  # Where history cannot tell, there was no hold.
            mass /= mass.sum(axis=1, keepdims=True)
        return np.concatenate(([0], np.cumsum(mass)))


def _bin(seconds: Array) -> Array:
    bins: Array = np.minimum(np.searchsorted(_EDGES, seconds, "right") - 1, _BINS - 1)
    return bins
