"""Attempts as they count under some keys and a filter: once, once for each host or licence, or not at all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vov_assets.analysis.keys import COLUMNS_BY_KEY, NONE, Where
from vov_assets.history.history import History
from vov_assets.history.window import Window
from vov_assets.inventory.farm import HostNames
from vov_assets.model.placement import UNKNOWN_HOST
from vov_assets.utils.arrays import Array, differs_from_previous, encode, matches, stable_order
from vov_assets.utils.text import printable

Labels = tuple[Array, list[str]]
"""A code for each element, and the names that the codes stand for."""


@dataclass(frozen=True)
class Portions:
    """An element for each portion, in the order of the attempts."""

    row: Array
    cores: Array
    gpus: Array
    counted: Array
    """True for the one portion of an attempt's hosts in which it counts as a job, and waits."""
    tokens: Array | None = None
    license: Array | None = None
    """An index into the names of the window's tokens; one more for no licence."""
    host: Array | None = None
    """Likewise, into those of its slots."""

    def take(self, index: Array) -> "Portions":
        return Portions(*(None if values is None else values[index] for values in vars(self).values()))  # type: ignore[arg-type]


class Labeller:
    """Reads the keys of a history's attempts, and holds them to a filter."""

    def __init__(self, history: History, where: Where) -> None:
        self._queues = [printable(queue.name) for queue in history.queues]
        self._hosts = HostNames(history.inventory.host_names)
        self._inventory = history.inventory
        self.where = {key: [self.spelling(key, value) for value in values] for key, values in where.items()}

    def spelling(self, key: str, value: str) -> str:
        """The form in which a filter's value and a label are compared."""
        if key == "host":
            return self._hosts.resolve(value)
        if key == "license":
            return self._inventory.license_name(value)
        return value.lower() if key == "status" else value

    def labels(self, window: Window, key: str, portions: Portions | None = None) -> Labels:
        """Of the portions. Without them: of the attempts, or of all their tokens or slots."""
        if key == "license":
            own = portions.license if portions else None
            return window.tokens.license if own is None else own, [*window.tokens.names, NONE]
        if key == "host":
            own, slots = portions.host if portions else None, window.slots
            names = [NONE if name == UNKNOWN_HOST else name for name in slots.names]
            of_slots = np.where(window["started"][slots.row], slots.host, len(names)) if own is None else own
            return of_slots, [*names, NONE]
        if key == "queue":
            codes, names = window["queue"], self._queues
        else:
            codes, values = encode(window.attempts[COLUMNS_BY_KEY[key][0]])
            names = [NONE if value is None else str(value) for value in values]
        return codes[portions.row] if portions else codes, names

    def portions(self, window: Window, keys: Collection[str] = ()) -> Portions:
        portions = Portions(np.arange(len(window)), window["cores"], window["gpus"], np.ones(len(window), bool))
        for key in self.where.keys() - {"host", "license"}:
            portions = self._matching(window, portions, key)
        if "license" in keys or "license" in self.where:
            portions = self._matching(window, _by_license(window, portions), "license")
            portions = portions if "license" in keys else _one_per_attempt(portions)
        if "host" in keys or "host" in self.where:
            portions = self._by_host(window, portions)
        return portions

    def _wanted(self, key: str, names: Sequence[str]) -> Array:
        values = self.where.get(key)
        return np.array([values is None or self.spelling(key, name) in values for name in names], bool)

    def _matching(self, window: Window, portions: Portions, key: str) -> Portions:
        if key not in self.where:
            return portions
        codes, names = self.labels(window, key, portions)
        return portions.take(np.flatnonzero(self._wanted(key, names)[codes]))

    def _by_host(self, window: Window, portions: Portions) -> Portions:
        slots, (host, names) = window.slots, self.labels(window, "host")
        wanted = np.flatnonzero(self._wanted("host", names)[host])
        portion, slot = matches(portions.row, slots.row[wanted], len(window))
        slot, counted = wanted[slot], differs_from_previous(portion)
        return replace(
            portions.take(portion), cores=slots.cores[slot], gpus=slots.gpus[slot], counted=counted, host=host[slot]
        )


def _by_license(window: Window, portions: Portions) -> Portions:
    """An attempt with no licence keeps one portion, with no tokens."""
    tokens = window.tokens
    without = np.flatnonzero(np.bincount(tokens.row, minlength=len(window)) == 0)
    order = stable_order(rows := np.concatenate((tokens.row, without)))
    portion, entry = matches(portions.row, rows[order], len(window))
    entry = np.minimum(order[entry], len(tokens.row))
    amounts, licenses = np.append(tokens.amount, 0), np.append(tokens.license, len(tokens.names))
    return replace(portions.take(portion), tokens=amounts[entry], license=licenses[entry])


def _one_per_attempt(portions: Portions) -> Portions:
    assert portions.tokens is not None
    firsts = np.flatnonzero(differs_from_previous(portions.row))
    return replace(portions.take(firsts), tokens=np.add.reduceat(portions.tokens, firsts), license=None)
