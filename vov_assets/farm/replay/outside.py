"""Puts each request from outside the farm to a replayed farm, and counts those that find no token free.

What desktops really got stays theirs in every replay, as if those who are refused came back until they are served.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vov_assets.farm.history.history import History
from vov_assets.farm.history.refusals import outside_requests
from vov_assets.farm.history.window import Window
from vov_assets.farm.replay.engine.types import NOT_YET
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.utils.arrays import Array, groups_of, stable_order, to_numpy
from vov_assets.utils.days import day_at


class Requests(NamedTuple):
    """Of one licence, in order of time."""

    time: Array
    needed: Array
    """The tokens that it asks for, and those that others outside the farm hold."""
    owned: Array
    was_refused: Array


class OutsideRequests:
    """Collects them from the logs, for the licences that can run out."""

    def __init__(self, history: History) -> None:
        # On other days, the jobs that are in no file look like desktops.
        self._days, self._zone = set(history.coverage.settled_days or history.coverage.days), history.zone
        self._parts: dict[str, list[Requests]] = defaultdict(list)

    def add(self, window: Window) -> None:
        if not window.server:
            return
        license, time, tokens, was_refused = outside_requests(window.server)
        hours, hour = np.unique(time // 900, return_inverse=True)  # Every zone's midnight is a whole quarter hour.
        counts = np.array([day_at(900 * one, self._zone) in self._days for one in hours.tolist()], bool)[hour]
        for code, own in groups_of(license):
            name = window.tokens.names[code]
            if name in window.outside and name in window.farm.token_limits:
                needed = tokens[own] + window.outside[name].at(np.maximum(time[own] - 1, window.opens))
                owned = np.full(len(own), window.farm.token_limits[name])
                if (kept := counts[own] & ~np.isnan(needed)).any():
                    columns = time[own], needed, owned, was_refused[own]
                    self._parts[name].append(Requests(*(values[kept] for values in columns)))

    @cached_property
    def by_license(self) -> dict[str, Requests]:
        joined = {name: Requests(*map(np.concatenate, zip(*parts, strict=True))) for name, parts in self._parts.items()}
        return {name: Requests(*(values[stable_order(own.time)] for values in own)) for name, own in joined.items()}

    @property
    def refused(self) -> dict[str, int]:
        """How many really were."""
        return {name: int(own.was_refused.sum()) for name, own in self.by_license.items()}


class Refusals:
    """Takes the attempts of one replay, in any order."""

    def __init__(self, requests: OutsideRequests, resources: dict[str, int], scenario: Scenario) -> None:
        self._requests, self._scenario = requests.by_license, scenario
        self._numbers = {name: resources[name] for name in self._requests if name in resources}
        self._changes = {name: np.zeros(len(own.time) + 1) for name, own in self._requests.items()}
        """In the tokens that jobs hold, from one request to the next."""

    def add(self, jobs: pa.Table) -> None:
        if not self._numbers:
            return
        needs, start = jobs["needs"].combine_chunks(), to_numpy(jobs["new_start"])
        end = start + to_numpy(jobs["end"]) - to_numpy(jobs["start"])
        job = np.repeat(np.arange(len(jobs)), to_numpy(needs.value_lengths()))
        resource, amount = (to_numpy(values) for values in needs.flatten().flatten())
        ran = ((start != NOT_YET) & (end > start))[job]
        for name, number in self._numbers.items():
            own, times = np.flatnonzero(ran & (resource == number)), self._requests[name].time
            # A request in the second of a start is ahead of it, and one in the second of an end is behind it.
            np.add.at(self._changes[name], np.searchsorted(times, start[job[own]], "right"), amount[own])
            np.add.at(self._changes[name], np.searchsorted(times, end[job[own]]), -amount[own])

    def counts(self) -> dict[str, int]:
        refused = {}
        for name, own in self._requests.items():
            owned, code = np.unique(own.owned, return_inverse=True)
            limit = np.array([self._scenario.tokens_of(name, tokens) for tokens in owned.tolist()])[code]
            refused[name] = int((np.cumsum(self._changes[name])[:-1] + own.needed > limit).sum())
        return refused


def corrected(replayed: float, as_it_is: float, real: float) -> float:
    """Returns a what-if's refusals, less the error of the replay of the farm as it is.

    Refusals that the replay lacks stay, as a reservation or a maximum may have caused them.

    >>> corrected(80, as_it_is=40, real=30), corrected(5, as_it_is=0, real=30)
    (60.0, 35)
    """
    return replayed * real / as_it_is if 0 < real < as_it_is else max(replayed + real - as_it_is, 0)
