"""Compares how long like jobs took on different types of host.

Jobs are alike if the scheduler could not tell them apart, they used about as much memory, and they were submitted one
after another on one day. Only chance then decides which of them goes to which host. So big jobs that are sent to big
hosts, and work that has changed since a type was bought, make no host look slow.
"""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.sources.lists.farm import Host
from vov_assets.store.tables.opendc import COMPLETED, TERMINATED
from vov_assets.utils.arrays import (
    Array,
    PerAttempt,
    count_within,
    differs_from_previous,
    encode,
    factorize,
    matches,
    pack,
)
from vov_assets.utils.totals import Numbering


class HostKind(NamedTuple):
    """Hosts that are taken to be equally fast."""

    type: str
    listed_speed: float | None


def kind_of(host: Host) -> HostKind:
    return HostKind(host.type, host.speed)


def kinds_of(hosts: Iterable[Host]) -> list[HostKind]:
    return [HostKind(*pair) for pair in dict.fromkeys((host.type, host.speed) for host in hosts)]


class Comparison(NamedTuple):
    """Sums over the sets of like jobs that ran on both kinds.

    A set's gap is the mean logarithm of its run times on the `other`, less that on `one`. With n and m of its N jobs
    there, it weighs n * m / N.
    """

    one: HostKind
    other: HostKind
    weight: float
    gaps: float
    squared_gaps: float
    freedom: float
    """Its share of the degrees of freedom. A set that ran on k kinds has k - 1."""


class Tally(NamedTuple):
    kind: HostKind
    jobs: int
    compared: int
    """Those of which a like job ran on another kind."""


class LikeJobs(BaseModel):
    """What adds up over windows."""

    comparisons: list[Comparison] = []
    tallies: list[Tally] = []

    def add(self, more: "LikeJobs") -> None:
        self.comparisons = [Comparison(*row) for row in _added_up([*self.comparisons, *more.comparisons], keys=2)]
        self.tallies = [Tally(*row) for row in _added_up([*self.tallies, *more.tallies], keys=1)]


def _added_up(rows: Iterable[tuple[Any, ...]], keys: int) -> list[tuple[Any, ...]]:
    sums: dict[tuple[Any, ...], list[Any]] = {}
    for row in rows:
        before = sums.get(row[:keys], [0] * (len(row) - keys))
        sums[row[:keys]] = [sum(pair) for pair in zip(before, row[keys:], strict=True)]
    return [(*key, *values) for key, values in sums.items()]


class Runs:
    """Tells on which kind of host each attempt of a window ran, and whether that decided how long it took."""

    def __init__(self, window: Window, interactive: Sequence[str]) -> None:
        """`interactive` has patterns for classes and tools."""
        self._window, self._interactive = window, interactive
        self.seconds: PerAttempt = window["end"] - window["start"]
        slots, numbers = window.slots, Numbering[HostKind]()
        hosts = map(window.farm.hosts.get, slots.names)
        of_hosts = np.array([numbers.setdefault(kind_of(host), len(numbers)) if host else -1 for host in hosts], int)
        self.kinds = list(numbers)
        main_host = slots.host[differs_from_previous(slots.row)]
        self.kind: PerAttempt = np.where(window["started"], of_hosts[main_host], -1)
        """Of its main host: an index into `kinds`, or -1 if it ran on no listed host."""

    @cached_property
    def origin(self) -> PerAttempt:
        return factorize(*(encode(self._window.attempts[name])[0] for name in ("job_class", "tool", "user_name")))[0]

    @cached_property
    def by_the_clock(self) -> PerAttempt:
        """True where it would have taken as long on any host: a person or a timer ended it, or it mostly stood idle."""
        found: PerAttempt = (self._window["outcome"] == TERMINATED) | self._are_sessions() | self._stood_idle()
        return found | self._ended_by_timer()

    def _are_sessions(self) -> PerAttempt:
        pattern = re.compile("|".join(translate(one.strip()) for one in self._interactive) or "(?!)", re.IGNORECASE)
        found = np.zeros(len(self._window), bool)
        for codes, names in (encode(self._window.attempts[column]) for column in ("job_class", "tool")):
            found |= np.array([bool(name and pattern.match(name)) for name in names])[codes]
        return found

    def _stood_idle(self) -> PerAttempt:
        """Where most jobs seem to, CPUTIME misses their child processes and says nothing."""
        cpu_seconds = self._window["cpu_seconds"]
        idle: PerAttempt = (cpu_seconds > 0) & (cpu_seconds < thresholds.IDLE_BELOW_CORES * self.seconds)
        return idle if 2 * idle.sum() < (cpu_seconds > 0).sum() else np.zeros_like(idle)

    def _ended_by_timer(self) -> PerAttempt:
        """Finds the run times that are far commoner than those around them, on fast and slow hosts alike."""
        length = (np.log(self.seconds + 100) * 50).astype(np.int64)  # In steps of 2 %, and of 2 seconds at the least.
        keys, code, jobs = np.unique(pack(self.origin, length), return_inverse=True, return_counts=True)
        around = np.zeros_like(jobs)
        for near in (keys - 3, keys - 2, keys + 2, keys + 3):
            position = np.searchsorted(keys, near).clip(max=len(keys) - 1)
            around += jobs[position] * (keys[position] == near)
        stands_out = jobs >= thresholds.FEWEST_JOBS_AT_TIMER + around
        kinds = np.bincount(code[factorize(code, self.kind)[1]], minlength=len(keys))
        found: PerAttempt = (stands_out & (kinds > 1))[code]
        return found


def compare_like_jobs(evidence: Evidence, interactive: Sequence[str]) -> LikeJobs:
    window, runs = evidence.window, Runs(evidence.window, interactive)
    here, size = window.starts_here & (runs.kind >= 0), len(runs.kinds)
    jobs = np.bincount(runs.kind[here], minlength=size)
    comparisons, compared = list[Comparison](), np.zeros(size, np.int64)
    if np.count_nonzero(jobs) > 1:
        busiest = np.argsort(-jobs, kind="stable")[: thresholds.MOST_KINDS_COMPARED]
        rows = np.flatnonzero(here & np.isin(runs.kind, busiest) & _tell_of_their_host(window, runs))
        rows, like = _in_sets(evidence, runs, rows)
        comparisons, compared = _compared(runs.kinds, runs.kind[rows], like, np.log(runs.seconds[rows]))
    tallies = zip(runs.kinds, jobs.tolist(), compared.tolist(), strict=True)
    return LikeJobs(comparisons=comparisons, tallies=[Tally(*row) for row in tallies if row[1]])


def _tell_of_their_host(window: Window, runs: Runs) -> PerAttempt:
    """Where a limit cuts off the long jobs, the rest look quicker than they are, and the more so on a slow host."""
    ran = window["started"]
    cut_off = np.bincount(runs.origin, ran & runs.by_the_clock) / np.maximum(np.bincount(runs.origin, ran), 1)
    ran_through = (window["outcome"] == COMPLETED) & (window["held_share"] == 1) & (runs.seconds > 0)
    tell: PerAttempt = ran_through & ~runs.by_the_clock & ~window.spread
    return tell & (cut_off[runs.origin] <= thresholds.MOST_SHARE_BY_THE_CLOCK)


def _in_sets(evidence: Evidence, runs: Runs, rows: Array) -> tuple[Array, Array]:
    """Returns the rows in another order, and a number for each that is the same for like jobs."""
    window = evidence.window
    asked = [window["queue"], window["cores"], window["gpus"], evidence.terms.word_code, evidence.token_needs]
    memory = [np.log2(window.ram_mb + 1) * 4, np.log2(np.nan_to_num(window["max_ram_mb"]) + 1)]
    whose = [runs.origin, encode(window.attempts["project"])[0], (window["wait_from"] - window.fixed.opens) // 86_400]
    code, _ = factorize(*(values[rows].astype(np.int64) for values in (*asked, *memory, *whose)))
    order = np.lexsort((window["job_id"][rows], window["wait_from"][rows], code))
    return rows[order], np.cumsum(count_within(np.bincount(code)) % thresholds.MOST_JOBS_IN_A_SET == 0) - 1


def _compared(kinds: list[HostKind], kind: Array, like: Array, log_seconds: Array) -> tuple[list[Comparison], Array]:
    """Also returns how many jobs of each kind had a like one on another. A *cell* is the jobs of a set on one kind."""
    in_set = np.bincount(like)
    usual = np.bincount(like, log_seconds) / in_set
    reach = np.log(thresholds.MOST_TIMES_THE_USUAL)
    cells, cell, jobs = np.unique(like * len(kinds) + kind, return_inverse=True, return_counts=True)
    mean = np.bincount(cell, (log_seconds - usual[like]).clip(-reach, reach)) / jobs
    like, kind = np.divmod(cells, len(kinds))
    kinds_in_set = np.bincount(like)[like]
    counts = (kinds_in_set > 1) & (usual[like] >= np.log(thresholds.SHORTEST_COMPARED_SECONDS))
    one, other = matches(like, like, len(in_set))
    one, other = (side[(one < other) & counts[one]] for side in (one, other))
    weight, gap = jobs[one] * jobs[other] / in_set[like[one]], mean[other] - mean[one]
    pair, examples = factorize(kind[one], kind[other])
    sums = [np.bincount(pair, part).tolist() for part in (weight, weight * gap, weight * gap**2, 2 / kinds_in_set[one])]
    sides = ([kinds[code] for code in kind[side[examples]]] for side in (one, other))
    comparisons = [Comparison(*row) for row in zip(*sides, *sums, strict=True)]
    return comparisons, np.bincount(kind, jobs * counts, len(kinds)).astype(np.int64)
