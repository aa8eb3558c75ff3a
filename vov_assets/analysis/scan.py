"""One pass over a history, in which any number of observers share the work on each window."""

from collections.abc import Collection, Iterable
from functools import cached_property
from types import MappingProxyType
from typing import Protocol

import numpy as np

from vov_assets.analysis.causes import Verdict, judge
from vov_assets.analysis.keys import Where
from vov_assets.analysis.occupancy import Occupancy
from vov_assets.analysis.periods import Periods
from vov_assets.analysis.pieces import Pieces, measures
from vov_assets.analysis.portions import Labeller, Portions
from vov_assets.config.settings import Prices
from vov_assets.history.history import History
from vov_assets.history.window import Window
from vov_assets.utils.arrays import Array, matches

EVERYTHING: Where = MappingProxyType({})


class Observer(Protocol):
    def add(self, view: "View") -> None: ...


class Scan:
    def __init__(self, history: History, where: Where = EVERYTHING, hourly: bool = False) -> None:
        """Only an `hourly` scan can tell hours apart."""
        self.history = history
        self.labeller = Labeller(history, where)
        self.where = self.labeller.where
        self.periods = Periods(history.first, history.last, history.zone, hourly)
        self.can_judge = bool(history.inventory.hosts or history.inventory.licenses)

    def run(self, observers: Iterable[Observer]) -> None:
        observers = list(observers)
        for window in self.history.windows():
            view = View(self, window)
            for observer in observers:
                observer.add(view)


class View:
    """A window, and what observers need of it. Each part is worked out when it is first asked for."""

    def __init__(self, scan: Scan, window: Window) -> None:
        self._scan = scan
        self._portions: dict[frozenset[str], Portions] = {}
        self._members: dict[int, tuple[Array, Array]] = {}
        self.window, self.since = window, scan.history.since

    def portions(self, keys: Collection[str] = ()) -> Portions:
        if (splitting := frozenset({"host", "license"}.intersection(keys))) not in self._portions:
            self._portions[splitting] = self._scan.labeller.portions(self.window, splitting)
        return self._portions[splitting]

    def members(self, keys: Collection[str]) -> tuple[Array, Array]:
        """Each pair of a piece and a portion of one attempt."""
        if id(portions := self.portions(keys)) not in self._members:
            self._members[id(portions)] = matches(self.pieces.row, portions.row, len(self.window))
        return self._members[id(portions)]

    @cached_property
    def selected(self) -> Array:
        """True for the attempts that match the filter."""
        return np.bincount(self.portions().row, minlength=len(self.window)) > 0

    @cached_property
    def ending(self) -> Array:
        """True for the selected attempts that end in this window and in the range. That holds once for each."""
        end = self.window["end"]
        ending: Array = self.selected & (end < self.window.closes) & (end >= self.since)
        return ending

    def cut(self, begin: Array, end: Array) -> Pieces:
        """The pieces of these spans that lie in the window and in the range."""
        periods = self._scan.periods
        edges = periods.edges_within(self.window.opens, self.window.closes)
        return Pieces.cut(begin, end, edges, int(periods.at(edges[:1]).sum()))

    @cached_property
    def pieces(self) -> Pieces:
        """Of each attempt, from the beginning of its wait to its end."""
        return self.cut(self.window["wait_from"], self.window["end"])

    @cached_property
    def piece_times(self) -> tuple[Array, Array, Array]:
        """Within each piece: when its wait began, when it started, and when it ended."""
        wait_from, start, end = (self.pieces.clip(self.window[name]) for name in ("wait_from", "start", "end"))
        return wait_from, start, end

    @cached_property
    def measures(self) -> dict[str, Array]:
        """For each piece."""
        found = measures(self.window.attempts, self.pieces)
        wait_from, start, _ = self.piece_times
        found["wait_hours"] = (start - wait_from) / 3600
        if self._scan.history.inventory.has_prices:
            found["cost"] = found["hours"] * self.hourly_cost[self.pieces.row]
        return found

    @cached_property
    def hourly_cost(self) -> Array:
        """For each attempt, of all that it holds and that has a price."""
        window, prices = self.window, self.window.farm.prices or Prices()
        processors = window["cores"] * (prices.core_hour or 0) + window["gpus"] * (prices.gpu_hour or 0)
        cost: Array = processors * window["held_share"] + window.ram_mb / 1024 * (prices.ram_gb_hour or 0)
        if window.farm.licenses:
            tokens = window.tokens
            cost += np.bincount(
                tokens.row, tokens.amount * np.nan_to_num(self.token_prices)[tokens.license], len(window)
            )
        return cost

    @cached_property
    def token_prices(self) -> Array:
        """For each of the names of the window's tokens, and then for no licence; NaN where there is none."""
        listed = [self.window.farm.licenses.get(name) for name in self.window.tokens.names]
        return np.array([entry and entry.token_hour for entry in (*listed, None)], float)

    @cached_property
    def occupancy(self) -> Occupancy:
        return Occupancy(self.window)

    @cached_property
    def verdict(self) -> Verdict:
        """On the wait of each piece. That of an attempt which the filter leaves out counts as none."""
        wait_from, start, _ = self.piece_times
        start = np.where(self.selected[self.pieces.row], start, wait_from)
        return judge(self.window, self.occupancy, self.pieces.row, wait_from, start)
