"""Labels attempts by the keys of jobs, filters them, and splits them by host or licence where a key calls for it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from vov_assets.farm.figures.keys import JOB_KEYS, NONE, JobKey, Where, keys_per
from vov_assets.farm.history.history import History
from vov_assets.farm.history.tokens import HeldTokens
from vov_assets.farm.history.window import Window
from vov_assets.pipeline.attempts.placement import UNKNOWN_HOST
from vov_assets.sources.lists.farm import HostNames
from vov_assets.utils.arrays import Array, PerPortion, differs_from_previous, encode, factorize, matches, stable_order
from vov_assets.utils.text import printable

Labels = tuple[Array, list[str]]
"""A code for each element, and the names that the codes stand for. Several codes may have one name."""


@dataclass(frozen=True)
class Portions:
    """Attempts as they count in a table: each whole, or once for each of its hosts or licences, or not at all.

    Of three attempts, the first holds two licences, the second none and the third one:

    >>> whole = Portions.whole(cores=np.array([4, 1, 2]), gpus=np.zeros(3, int))
    >>> split = whole.by_license(np.array([0, 0, 2]), license=np.array([0, 1, 1]), tokens=np.array([3, 1, 5]), none=2)
    >>> split.row, split.cores, split.license, split.tokens
    (array([0, 0, 1, 2]), array([4, 4, 1, 2]), array([0, 1, 2, 1]), array([3, 1, 0, 5]))
    """

    row: PerPortion
    """The attempt, in ascending order."""
    cores: PerPortion
    gpus: PerPortion
    main: PerPortion
    """False on all but the first of an attempt's hosts. Only there does it count as a job, wait and hold tokens."""
    tokens: PerPortion | None = None
    license: PerPortion | None = None
    """An index into the names of the window's tokens; one more for no licence."""
    host: PerPortion | None = None
    """Likewise, into those of its slots."""

    @classmethod
    def whole(cls, cores: Array, gpus: Array) -> "Portions":
        return cls(np.arange(len(cores)), cores, gpus, np.ones(len(cores), bool))

    def take(self, index: Array) -> "Portions":
        return replace(self, **{name: values[index] for name, values in vars(self).items() if values is not None})

    def by_license(self, row: Array, license: Array, tokens: Array, none: int) -> "Portions":
        """Repeats each portion for every licence of its attempt. One with no licence stays, under the code `none`."""
        without = np.flatnonzero(np.bincount(row, minlength=self.row.max(initial=-1) + 1) == 0)
        order = stable_order(rows := np.concatenate((row, without)))
        portion, entry = matches(self.row, rows[order], rows.max(initial=-1) + 1)
        entry = np.minimum(order[entry], len(row))
        return replace(self.take(portion), tokens=np.append(tokens, 0)[entry], license=np.append(license, none)[entry])

    def with_licenses_joined(self) -> "Portions":
        """Makes one portion of each attempt again, with the tokens of all its licences."""
        assert self.tokens is not None
        firsts = np.flatnonzero(differs_from_previous(self.row))
        return replace(self.take(firsts), tokens=np.add.reduceat(self.tokens, firsts), license=None)


class Labeller:
    """Reads the keys of a history's attempts, and holds them to a filter."""

    def __init__(self, history: History, where: Where) -> None:
        self._queues = [printable(queue.name) for queue in history.queues]
        self._hosts = HostNames(history.inventory.host_names)
        self._inventory = history.inventory
        self.where = {key: [self.spelling(key, value) for value in values] for key, values in where.items()}

    def spelling(self, key: str, value: str) -> str:
        """Gives the form in which a filter's value and a label are compared."""
        if key == "host":
            return self._hosts.resolve(value)
        if key == "license":
            return self._inventory.license_name(value)
        return value.lower() if JOB_KEYS[key].any_case else value

    def labels(self, window: Window, key: str, portions: Portions | None = None) -> Labels:
        """Labels the portions. With none, it labels the window's attempts, tokens or slots, whichever have the key."""
        entry = JOB_KEYS[key]
        if entry.per == "license":
            codes = portions.license if portions and portions.license is not None else window.tokens.license
            return codes, [*(_text(entry.label(window.farm, name)) for name in window.tokens.names), NONE]
        if entry.per == "host":
            codes = portions.host if portions and portions.host is not None else _hosts_of_slots(window)
            names = (None if name == UNKNOWN_HOST else entry.label(window.farm, name) for name in window.slots.names)
            return codes, [*map(_text, names), NONE]
        codes, texts = (window["queue"], self._queues) if key == "queue" else _labels_of_attempts(window, entry)
        return codes[portions.row] if portions else codes, texts

    def portions(self, window: Window, keys: Collection[str] = (), tokens: HeldTokens | None = None) -> Portions:
        """Gives the attempts that match the filter, split as these keys need them, by their own tokens or these."""
        portions = Portions.whole(window["cores"], window["gpus"])
        for key in keys_per("attempt", self.where):
            portions = portions.take(np.flatnonzero(self._matches(window, key, portions)))
        if keys_per("license", [*keys, *self.where]):
            tokens = tokens or window.tokens
            portions = portions.by_license(tokens.row, tokens.license, tokens.amount, len(tokens.names))
            for key in keys_per("license", self.where):
                portions = portions.take(np.flatnonzero(self._matches(window, key, portions)))
            if not keys_per("license", keys):
                portions = portions.with_licenses_joined()
        if keys_per("host", [*keys, *self.where]):
            portions = self._by_host(window, portions)
        return portions

    def _matches(self, window: Window, key: str, portions: Portions | None = None) -> Array:
        codes, names = self.labels(window, key, portions)
        wanted: Array = np.array([self.spelling(key, name) in self.where[key] for name in names], bool)[codes]
        return wanted

    def _by_host(self, window: Window, portions: Portions) -> Portions:
        """Repeats each portion for every host of its attempt that matches the filter."""
        slots = window.slots
        wanted = np.ones(len(slots.row), bool)
        for key in keys_per("host", self.where):
            wanted &= self._matches(window, key)
        portion, slot = matches(portions.row, slots.row[wanted], len(window))
        slot = np.flatnonzero(wanted)[slot]
        return replace(
            portions.take(portion),
            cores=slots.cores[slot],
            gpus=slots.gpus[slot],
            main=differs_from_previous(portion),
            host=_hosts_of_slots(window)[slot],
        )


def _text(label: object) -> str:
    return NONE if label is None else str(label)


def _hosts_of_slots(window: Window) -> Array:
    """Gives each slot's host. An attempt that never started has none, which is one past the last."""
    slots = window.slots
    return np.where(window["started"][slots.row], slots.host, len(slots.names))


def _labels_of_attempts(window: Window, key: JobKey) -> Labels:
    """Calls the key's `label` once for each distinct value of its columns."""
    encoded = [encode(window.attempts[column]) for column in key.columns]
    columns: Sequence[Sequence[object]]
    if len(encoded) == 1:
        codes, columns = encoded[0][0], [encoded[0][1]]
    else:
        codes, examples = factorize(*(own for own, _ in encoded))
        columns = [[values[code] for code in own[examples].tolist()] for own, values in encoded]
    return codes, [_text(key.label(window.farm, *values)) for values in zip(*columns, strict=True)]
