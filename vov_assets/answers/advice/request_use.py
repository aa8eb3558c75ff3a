"""Gathers what jobs asked for and what they used, of memory or of cores, by origin and size of request."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.origins import Origins, add_by_key, core_hours_in_range, hours_in_range
from vov_assets.farm.figures.scan import View
from vov_assets.farm.history.window import Window
from vov_assets.store.tables.opendc import COMPLETED, FAILED, TERMINATED
from vov_assets.utils.arrays import Array, factorize, pack, to_numpy, unpack
from vov_assets.utils.text import size
from vov_assets.utils.totals import Histograms, Totals

_KILL_CODES = (137, 9, -9)  # SIGKILL, as shells and as programs report it.
_BINS_PER_DOUBLING, _BINS_PER_UNIT, _BIN_BITS = 32, 128, 12


@dataclass(frozen=True)
class Resource:
    kind: Literal["memory", "cores"]
    column: Literal["ram_mb", "cores"]
    unit: str
    per_unit: int
    """Of the amounts in one of the unit's, as 1024 MB in a GB."""
    overuse: float
    """A job that uses this multiple of its request uses too much."""
    tolerated_share: float
    """Of the jobs that may do so."""

    def text(self, amount: float) -> str:
        if self.kind == "memory":
            return size(amount)
        return "1 core" if round(amount, 1) == 1 else f"{round(amount, 1):,g} cores"

    def rounded_up(self, amount: float) -> int:
        """Gives a request that a person would type."""
        step = 1 if self.kind == "cores" else 1024 if amount > 8192 else 128
        return max(math.ceil(amount / step), 1) * step


MEMORY = Resource(
    "memory", "ram_mb", "GB hours", 1024, thresholds.MEMORY_OVERUSE_FACTOR, thresholds.MEMORY_OVERUSE_SHARE
)
CORES = Resource("cores", "cores", "core hours", 1, thresholds.CORE_OVERUSE_FACTOR, thresholds.CORE_OVERUSE_SHARE)


def killed_for_memory(window: Window) -> Array:
    """Tells the attempts that were killed by signal when they had nearly all the memory that they asked for."""
    had_nearly_all = window["max_ram_mb"] >= thresholds.KILLED_AT_SHARE_OF_REQUEST * window.ram_mb
    killed: Array = _killed(window) & (window.ram_mb > 0) & had_nearly_all
    return killed


def _killed(window: Window) -> Array:
    killed: Array = np.isin(window["outcome"], (FAILED, TERMINATED)) & np.isin(window["exit_code"], _KILL_CODES)
    return killed


class RequestUse:
    """Keeps sums for each origin and request, and how much its jobs used.

    A run is *telling* if it went on for long enough to show what the job needs: to a good end, or for cores also for an
    hour. A crash after two minutes tells nothing. A telling run is *known* if its use was measured.
    """

    def __init__(self, resource: Resource, origins: Origins) -> None:
        self.resource, self._origins = resource, origins
        self._sums, self._most, self._least = Totals(), Totals(np.fmax), Totals(np.fmin)
        self._uses, self._overuses = Histograms(), Histograms()
        self.spread_jobs = 0
        self.farm_hours = self.unasked_hours = 0.0
        """Of the resource: what all jobs held, and the part of those with no request, which count with their peak."""

    def add(self, view: View) -> None:
        window, resource = view.window, self.resource
        asked = window.ram_mb if resource is MEMORY else window["cores"]
        ran = view.ending & window["started"]
        held_share = window["held_share"] if resource is CORES else 1  # A suspended job keeps its memory.
        used, hours = self._used(window), hours_in_range(view) * held_share
        chosen = ran & (asked > 0)
        unasked = np.nansum((used * hours)[ran & ~chosen])
        self.unasked_hours += unasked
        self.farm_hours += unasked + (asked * hours)[chosen].sum()
        # The peak and the CPU time of a job on several hosts may be those of its main host alone.
        spread = to_numpy(window.attempts["distributed"], null=False) | window.spread
        self.spread_jobs += int((chosen & spread).sum())
        rows = np.flatnonzero(chosen & ~spread)
        seconds, outcome = (window["end"] - window["start"])[rows], window["outcome"][rows]
        asked, used, hours = asked[rows], used[rows], hours[rows]

        telling = outcome == COMPLETED
        if resource is CORES:
            telling |= seconds >= thresholds.LONG_RUN_SECONDS
        known = telling & ~np.isnan(used)
        cost_per_unit = (view.costs.of_attempts(resource.kind) * hours_in_range(view))[rows] / asked
        beyond_hours = np.fmax(used - asked, 0) * hours
        keys = pack(self._origins.numbers(window)[rows], _bin(asked), _BIN_BITS)
        add_by_key(
            self._sums,
            keys,
            jobs=np.ones(len(rows)),
            brief=(outcome == COMPLETED) & ~known & (seconds < thresholds.SHORTEST_MEASURED_SECONDS),
            measured=~np.isnan(used),
            known=known,
            over=used > resource.overuse * asked,
            hours=hours,
            telling_hours=hours * telling,
            known_hours=hours * known,
            asked_hours=asked * hours,
            beyond_hours=beyond_hours,
            priced_hours=hours * ~view.costs.lacks_price(resource.kind)[rows],
            cost_per_unit=cost_per_unit,
            beyond_cost=cost_per_unit * np.fmax(used - asked, 0),
            **(_deaths(view, rows, hours) if resource is MEMORY else {}),
        )
        self._add_extremes(window, rows, keys, asked, used)
        self._uses.add(keys[known], _bin(used[known]))
        self._overuses.add(keys[used > asked], _bin(used[used > asked]))

    def table(self) -> pd.DataFrame:
        """Gives a row for each origin and request. Requests that round up to one power of two share a `size`."""
        keys, sums = self._sums.merged()
        origin, request = unpack(keys, _BIN_BITS)
        table = self._origins.table(origin, {**sums, **self._most.merged()[1], **self._least.merged()[1]})
        return table.assign(key=keys, size=-(-request // _BINS_PER_DOUBLING))

    def usual_use(self, rows: pd.DataFrame) -> float:
        """Gives the amount that 99 % of these rows' known runs stayed within."""
        return _all_but(self._uses, rows, rows["known"].sum() / 100)

    def enough(self, rows: pd.DataFrame) -> float:
        """Gives the amount to which smaller requests must be raised for 99 % of the measured jobs to have enough."""
        return _all_but(self._overuses, rows, rows["measured"].sum() / 100)

    def _used(self, window: Window) -> Array:
        if self.resource is MEMORY:
            return window["max_ram_mb"].astype(float)
        held = (window["end"] - window["start"]) * window["held_share"]
        # A long job with no CPU time at all more likely ran where the server cannot measure it, as in a container.
        measured = (held >= thresholds.SHORTEST_MEASURED_SECONDS) & (window["cpu_seconds"] > 0)
        return np.where(measured, window["cpu_seconds"] / np.maximum(held, 1), np.nan)

    def _add_extremes(self, window: Window, rows: Array, keys: Array, asked: Array, used: Array) -> None:
        codes, examples = factorize(keys)

        def extreme(choose: np.ufunc, values: Array) -> Array:
            found = np.full(len(examples), np.nan)
            choose.at(found, codes, values.astype(float))
            return found

        ran_on, largest_of_queue = self._host_sizes(window)
        self._most.add(keys[examples], largest_use=extreme(np.fmax, used), most_asked=extreme(np.fmax, asked))
        self._least.add(
            keys[examples],
            least_asked=extreme(np.fmin, asked),
            smallest_host=extreme(np.fmin, ran_on[rows]),
            largest_host=extreme(np.fmin, largest_of_queue[rows]),
        )

    def _host_sizes(self, window: Window) -> tuple[Array, Array]:
        """Gives for each attempt the size of its host, and of the largest of its queue. Unknown is infinite."""
        hosts, slots = window.farm.hosts, window.slots
        sizes = {name: getattr(host.size, self.resource.column) or math.inf for name, host in hosts.items()}
        largest = [
            max((sizes[name] for name, host in hosts.items() if host.serves(queue)), default=math.inf)
            for queue in window.queues
        ]
        smallest = min(sizes.values(), default=math.inf)
        ran_on = np.full(len(window), smallest, float)
        ran_on[slots.row] = np.array([sizes.get(name, smallest) for name in slots.names], float)[slots.host]
        return ran_on, np.array(largest, float)[window["queue"]]


def _deaths(view: View, rows: Array, hours: Array) -> dict[str, Array]:
    """Marks the jobs that may have died for lack of memory: by their exit code, or else only by their peak."""
    window = view.window
    share_used = window["max_ram_mb"][rows] / window.ram_mb[rows]
    least, most = thresholds.AT_THE_REQUEST_SHARES
    at_request = (share_used >= least) & (share_used <= most)
    failed, killed = np.isin(window["outcome"][rows], (FAILED, TERMINATED)), killed_for_memory(window)[rows]
    died = killed | (failed & at_request)
    return {
        "failed": failed,
        "killed": _killed(window)[rows],
        "killed_for_memory": killed,
        "at_request": at_request | killed,
        "died": died,
        "lived_beyond": ~failed & (share_used > most),
        "died_core_hours": died * core_hours_in_range(view)[rows],
        "died_cost": died * hours * view.hourly_cost[rows],
    }


def _bin(amounts: Array) -> Array:
    """Puts amounts in bins that are about 2 % wide, and end at each power of two.

    >>> _bin(np.array([1, 1.01, 2, 4]))
    array([224, 225, 256, 288])
    """
    bins: Array = np.ceil(np.log2(np.maximum(amounts * float(_BINS_PER_UNIT), 1)) * _BINS_PER_DOUBLING).astype(np.int64)
    return bins


def _all_but(uses: Histograms, rows: pd.DataFrame, jobs_left_out: float) -> float:
    """Gives the least amount that no more than so many of these rows' uses exceed."""
    bins, counts, firsts, stops = uses.of(rows["key"].to_numpy())
    own = np.concatenate([np.arange(first, stop) for first, stop in zip(firsts, stops, strict=True)])
    at_least = np.cumsum(np.bincount(bins[own], counts[own])[::-1])[::-1]
    within = np.flatnonzero(at_least > jobs_left_out)
    if not len(within):
        return 0.0
    return float(min(2 ** (within[-1] / _BINS_PER_DOUBLING) / _BINS_PER_UNIT, rows["largest_use"].max()))
