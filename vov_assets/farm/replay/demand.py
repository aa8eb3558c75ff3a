"""Collects the work that a farm was given, in the order in which it came, on disk for any number of replays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.figures.scan import Observer, Scan, View
from vov_assets.farm.figures.work import ORIGIN_COLUMNS, Work, combinations_of, work_of
from vov_assets.farm.history.history import EVIDENCE_COLUMNS, History
from vov_assets.farm.history.window import Window
from vov_assets.farm.replay.chains import Chains
from vov_assets.farm.replay.fairshare import Contests, FairShare
from vov_assets.farm.replay.holds import Holds
from vov_assets.farm.replay.host_speeds import HostSpeeds, kinds_timed_on
from vov_assets.farm.replay.outside import OutsideRequests, Refusals
from vov_assets.farm.replay.packing import Packing
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.farm.replay.unseen import UnseenLoads
from vov_assets.farm.waits.blame import WholeWaits
from vov_assets.farm.waits.like_jobs import kinds_of
from vov_assets.farm.waits.limits import Limit, counting_against
from vov_assets.farm.waits.model import FarmModel
from vov_assets.farm.waits.order import longest_holds
from vov_assets.farm.waits.outages import Outage, outages_within
from vov_assets.farm.waits.reservations import Reservations
from vov_assets.farm.waits.shortages import HostChoice
from vov_assets.farm.waits.speeds import host_speeds
from vov_assets.farm.waits.stretches import LIMIT_CODE, OTHER_CODE
from vov_assets.farm.waits.words import HostWords
from vov_assets.sources.lists.farm import Farm
from vov_assets.utils.arrays import (
    Array,
    PerAttempt,
    encode,
    factorize,
    fractions,
    pack,
    stable_order,
    to_numpy,
    with_columns,
)
from vov_assets.utils.spool import Spool
from vov_assets.utils.threads import read_ahead
from vov_assets.utils.totals import Numbering

COLUMNS = (*EVIDENCE_COLUMNS, "directory", "distributed", "license_counts")
"""Of the jobs table, for a history that is to be replayed."""

NEEDS = pa.list_(pa.struct({"resource": pa.int64(), "amount": pa.int64()}))
_KEPT = (
    "job_id",
    "queue",
    "serial",
    "wait_from",
    "start",
    "end",
    "previous_end",
    "started",
    "outcome",
    "cores",
    "gpus",
)


@dataclass(frozen=True)
class Arrivals:
    """The attempts whose wait began between two times, at which the farm was the same."""

    opens: int
    closes: int
    farm: Farm
    jobs: Callable[[], pa.Table]
    unseen: Callable[[], pa.Table]
    """What `UnseenLoads.record` gave for these times."""
    outages: list[Outage]


@dataclass
class Names:
    """What the numbers in the columns of the jobs stand for."""

    label: Numbering[str] = field(default_factory=Numbering)
    work: Numbering[Work] = field(default_factory=Numbering)
    origin: Numbering[tuple[str, ...]] = field(default_factory=Numbering)
    group: Numbering[tuple[int, str | None]] = field(default_factory=Numbering)
    user: Numbering[tuple[int, str | None, str | None]] = field(default_factory=Numbering)
    """With its queue and its group."""
    choice: Numbering[HostChoice] = field(default_factory=Numbering)
    """With all the words that were asked for."""
    resource: Numbering[str | Limit] = field(default_factory=Numbering)
    """Licences and limits."""
    used_licenses: set[str] = field(default_factory=set)
    """Those that some job held, listed or not."""


@dataclass(frozen=True)
class Demand:
    """All jobs of a history, with what was learned from them. Those that match the scan's filter are counted."""

    scan: Scan
    arrivals: list[Arrivals]
    names: Names
    running: dict[int, list[tuple[str, int, int, int]]]
    """By serial, for the attempts that ran when the range began: the cores, MB and GPUs on each host."""
    ignores_gpus: bool
    """Whether jobs held GPUs, though the host list does not say where there are any."""
    model: FarmModel
    """Of all the fixed windows that the history touches."""
    packing: Packing
    reservations: Reservations | None
    fairshare: FairShare
    chains: Chains
    holds: Holds
    unseen: UnseenLoads
    outside: OutsideRequests
    speeds: HostSpeeds

    @classmethod
    def collect(
        cls, scan: Scan, key: str | None = None, carried: Sequence[str] = (), others: Sequence[Observer] = ()
    ) -> "Demand":
        """Reads the history once, for the `others` too. Each job gets a label under the `key`, and keeps `carried`."""
        scan.run([collector := _Collector(scan, key, carried), *others])
        return collector.demand()

    @property
    def history(self) -> History:
        return self.scan.history

    @cached_property
    def words(self) -> HostWords:
        return HostWords(self.history.inventory, self.model.words)

    def refusals(self, scenario: Scenario) -> Refusals:
        licenses = {name: number for name, number in self.names.resource.items() if isinstance(name, str)}
        return Refusals(self.outside, licenses, scenario)


class _Collector:
    def __init__(self, scan: Scan, key: str | None, carried: Sequence[str]) -> None:
        self._scan, self._key, self._carried = scan, key, carried
        self._names, self._spool, self._waits = Names(), Spool(), WholeWaits()
        self._holds, self._packing, self._contests = Holds(), Packing(), Contests()
        self._unseen, self._outside = UnseenLoads(scan.history), OutsideRequests(scan.history)
        self._arrivals: list[Arrivals] = []
        self._running: dict[int, list[tuple[str, int, int, int]]] = {}
        self._ignores_gpus = False
        self._host_kinds = kinds_of(scan.history.inventory.hosts)
        self._model, self._modelled = FarmModel(), set[int]()

    def add(self, view: View) -> None:
        window, evidence = view.window, view.evidence
        if window.fixed.opens not in self._modelled:
            self._modelled.add(window.fixed.opens)
            self._model.add_earlier(view.model)
        group, user = self._owners(window)
        if window.inventory.hosts and window.closes > view.since:
            self._packing.add(evidence)
            self._ignores_gpus |= not window.inventory.has_gpus and bool(window["gpus"].any())
        self._contests.add(evidence, {"group": group, "user": user}, _competing_from(view))
        self._outside.add(window)

        rows = np.flatnonzero(window["end"] >= view.since)
        seconds = self._waits.settle(window, rows, _seconds_on_hold(view, rows))
        rows = rows[window.arriving[rows]]
        order = np.lexsort((window["job_id"][rows], window["wait_from"][rows]))
        rows, cycle = rows[order], evidence.dispatch.cycle
        least_hold, with_room = (np.maximum(seconds[name][order] - cycle + 1, 0) for name in ("at_first", "in_all"))
        (codes, kinds), (origin, origins) = work_of(window), combinations_of(window, ORIGIN_COLUMNS)
        work, started = self._names.work.numbers(kinds)[codes[rows]], window["started"][rows]
        most_hold = longest_holds(evidence, rows, least_hold)
        self._holds.add(work[started], least_hold[started], most_hold[started])
        self._note_running(window, rows[started & (window["start"][rows] < view.since)])
        # As in a report, a wait counts on the day of its start.
        starts_in_range = (view.since <= window["start"]) & (window["start"] < self._scan.history.until)

        jobs = with_columns(
            window.attempts.select(list(dict.fromkeys((*_KEPT, *self._carried)))).take(rows),
            ram_mb=window.ram_mb[rows],
            spread=window.spread[rows] if window.inventory.hosts else np.zeros(len(rows), bool),
            needs=self._needs(view).take(rows),
            choice=self._choices(view)[rows],
            timed_on=kinds_timed_on(window, self._host_kinds, self._scan.history.settings.advice.interactive)[rows],
            group=group[rows],
            user=user[rows],
            place=_places(window.attempts["directory"].take(rows), user[rows]),
            priority=to_numpy(window.attempts["scheduling_priority"], null=0)[rows],
            work=work,
            origin=self._names.origin.numbers(origins)[origin[rows]],
            least_hold=least_hold,
            most_hold=most_hold,
            hold=with_room,
            label=self._labels(window)[rows],
            counted=(view.selected & window["started"] & starts_in_range)[rows],
        )
        unseen = self._spool.keep(self._unseen.record(evidence, view.model.ceilings))
        outages = outages_within(window, view.model.outages)
        arrivals = Arrivals(window.opens, window.closes, window.farm, self._spool.keep(jobs), unseen, outages)
        self._arrivals.append(arrivals)

    def demand(self) -> Demand:
        """Adds what takes all of history to know. Chains are found forwards in time, so that is a pass of its own."""
        chains, spool = Chains(self._scan.history.since), self._spool
        oldest_first = self._arrivals[::-1]
        loaded = read_ahead((part.jobs(), part.closes) for part in oldest_first)
        neighbours = [spool.keep(pa.table(chains.add(jobs, closes))) for jobs, closes in loaded]
        pairs = zip(oldest_first, neighbours, strict=True)
        completed = read_ahead(self._completed(part.jobs(), found(), chains) for part, found in pairs)
        arrivals = [replace(part, jobs=spool.keep(jobs)) for part, jobs in zip(oldest_first, completed, strict=True)]
        fairshare = self._contests.best({"group": len(self._names.group), "user": len(self._names.user)})
        return Demand(
            self._scan,
            arrivals,
            self._names,
            self._running,
            self._ignores_gpus,
            self._model,
            self._packing,
            self._model.reservations,
            fairshare,
            chains,
            self._holds,
            self._unseen,
            self._outside,
            HostSpeeds(self._host_kinds, host_speeds(self._model.like_jobs, self._scan.history.inventory)),
        )

    def _completed(self, jobs: pa.Table, neighbours: pa.Table, chains: Chains) -> pa.Table:
        leader, strength = chains.link(jobs, neighbours)
        work, least, most, start = (to_numpy(jobs[name]) for name in ("work", "least_hold", "most_hold", "start"))
        ran, hold = np.flatnonzero(to_numpy(jobs["started"])), to_numpy(jobs["hold"]).copy()
        chance = fractions(pack(to_numpy(jobs["job_id"]), start % 2**20, bits=20)[ran], salt=1)
        hold[ran] = np.maximum(hold[ran], self._holds.draw(work[ran], least[ran], most[ran], chance))
        jobs = jobs.drop_columns(["place", "least_hold", "most_hold", "previous_end"])
        return with_columns(jobs, hold=hold, leader=leader, link_strength=strength)

    def _labels(self, window: Window) -> Array:
        if not self._key:
            return np.full(len(window), self._names.label.setdefault(NONE, 0))
        codes, names = self._scan.labeller.labels(window, self._key)
        numbers: Array = self._names.label.numbers(names)[codes]
        return numbers

    def _owners(self, window: Window) -> tuple[Array, Array]:
        (group, groups), (user, users) = (encode(window.attempts[name]) for name in ("fairshare_group", "user_name"))
        code, examples = factorize(window["queue"], group, user)
        triples = zip(*(values[examples].tolist() for values in (window["queue"], group, user)), strict=True)
        owners = [(queue, groups[group], users[user]) for queue, group, user in triples]
        return self._names.group.numbers(owner[:2] for owner in owners)[code], self._names.user.numbers(owners)[code]

    def _choices(self, view: View) -> Array:
        window, terms = view.window, view.terms
        code, examples = factorize(window["queue"], terms.word_code)
        choices = ((window.queues[window["queue"][row]], terms.words[terms.word_code[row]]) for row in examples)
        numbers: Array = self._names.choice.numbers(choices)[code]
        return numbers

    def _needs(self, view: View) -> pa.ListArray:
        """Returns for each attempt what it takes of the licences that can run out, and of limits."""
        window, resources = view.window, self._names.resource
        limits = [held.limit for held in view.model.limits if held.begin < window.closes and window.opens < held.end]
        parts = [
            (row, np.full(len(row), resources.setdefault(limit, len(resources))), amount)
            for limit, row, amount in counting_against(window, view.terms, limits)
        ]
        if window.farm.licenses:
            tokens = window.tokens
            listed = [
                resources.setdefault(n, len(resources)) if n in window.farm.licenses else -1 for n in tokens.names
            ]
            self._names.used_licenses.update(tokens.names[code] for code in np.flatnonzero(np.bincount(tokens.license)))
            resource = np.array(listed, np.int64)[tokens.license]
            kept = (resource >= 0) & (tokens.amount > 0)
            parts.append((tokens.row[kept], resource[kept], tokens.amount[kept]))
        row, *fields = (
            np.concatenate(column, dtype=np.int64) for column in zip(*parts, np.empty((3, 0), int), strict=True)
        )
        order, offsets = stable_order(row), np.append(0, np.cumsum(np.bincount(row, minlength=len(window))))
        entries = pa.StructArray.from_arrays([values[order] for values in fields], fields=list(NEEDS.value_type))
        return pa.ListArray.from_arrays(offsets.astype(np.int32), entries)

    def _note_running(self, window: Window, rows: Array) -> None:
        if len(rows) and window.inventory.hosts:
            slots = window.slots
            for slot in np.flatnonzero(np.isin(slots.row, rows)):
                cores, ram_mb, gpus = (int(values[slot]) for values in (slots.cores, slots.ram_mb, slots.gpus))
                held = self._running.setdefault(int(window["serial"][slots.row[slot]]), [])
                held.append((slots.names[slots.host[slot]], cores, ram_mb, gpus))


def _seconds_on_hold(view: View, rows: Array) -> dict[str, Array]:
    """Returns how long these attempts waited for nothing that a replay knows of: `at_first`, and `in_all`."""
    stretches, size = view.stretches, len(view.window)
    first_obstacle, obstacles = np.full(size, view.window.closes), ~stretches.on_hold
    np.minimum.at(first_obstacle, stretches.row[obstacles], stretches.begin[obstacles])
    chosen = {"at_first": stretches.begin < first_obstacle[stretches.row], "in_all": stretches.on_hold}
    return {
        name: np.bincount(stretches.row, stretches.seconds * own, size)[rows].astype(np.int64)
        for name, own in chosen.items()
    }


def _competing_from(view: View) -> PerAttempt:
    """Returns when each attempt was last on hold or at a limit, after which only its turn kept it waiting."""
    stretches, since = view.stretches, view.window["wait_from"].copy()
    aside = (stretches.cause == LIMIT_CODE) | (stretches.on_hold & (stretches.cause == OTHER_CODE))
    np.maximum.at(since, stretches.row[aside], stretches.end[aside])
    return since


def _places(directories: pa.ChunkedArray, user: Array) -> Array:
    """Returns a number for each user and directory, which is the same in every window."""
    codes, texts = encode(directories)
    hashes = (pd.util.hash_array(np.array([*texts[:-1], ""], object), categorize=False) // 4).astype(np.int64)
    places: Array = hashes[codes] + user
    return places
