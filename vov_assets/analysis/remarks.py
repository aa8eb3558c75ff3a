"""Notices, in a pass over a history, what would make its figures mislead."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from vov_assets.analysis.gatherers import CAUSE_COLUMNS
from vov_assets.analysis.keys import COLUMNS_BY_KEY, NONE
from vov_assets.analysis.scan import Scan, View
from vov_assets.model.attempts import unmapped_statuses
from vov_assets.model.placement import UNKNOWN_HOST
from vov_assets.utils.arrays import Array, count_texts
from vov_assets.utils.text import count, printable, some

LICENSE_CAVEAT = "Licence figures cover farm jobs only, each taken to hold its licences for its whole run."
CAUSES_CAVEAT = "The causes of waits are inferred from finished jobs; holds, limits and dependencies show as other."


class Remarks:
    def __init__(self, scan: Scan, keys: Iterable[str] = ()) -> None:
        self._scan, self._inventory = scan, scan.history.inventory
        self._names: dict[str, set[str]] = {key: set() for key in (*keys, *scan.where) if key in COLUMNS_BY_KEY}
        self._statuses = [Counter[str]() for _ in scan.history.queues]
        self._unlisted_hosts: set[str] = set()
        self._unlisted_licenses: set[str] = set()
        self._overused_hosts: set[str] = set()
        self._overused_licenses: set[str] = set()
        self._lapsed_licenses: set[str] = set()
        self._jobs = self._unknown_waits = self._unknown_outcomes = 0
        self._unpriced: set[str] = set()
        self._suspended = False

    def add(self, view: View) -> None:
        window = view.window
        if window.closes <= self._scan.history.since:
            return
        for key, names in self._names.items():
            names |= _present(*self._scan.labeller.labels(window, key))
        for code, statuses in enumerate(self._statuses):
            statuses += count_texts(window.attempts["status"].filter(view.ending & (window["queue"] == code)))
        self._jobs += int(view.ending.sum())
        self._unknown_waits += int((view.ending & ~window["wait_known"]).sum())
        self._unknown_outcomes += int((view.ending & ~window["outcome_known"]).sum())
        self._suspended |= bool((window["held_share"] < 1).any())
        ran = window["started"] & (window["start"] < window.closes) & (window["end"] > window.opens)
        if self._inventory.hosts:
            slots, free = window.slots, view.occupancy.hosts
            self._unlisted_hosts |= _present(slots.host[ran[slots.row]], slots.names) - window.farm.hosts.keys()
            self._overused_hosts |= _present(free.owner[free.amounts[0] < 0], slots.names)
        if self._inventory.licenses:
            tokens, free = window.tokens, view.occupancy.tokens
            self._unlisted_licenses |= _present(tokens.license, tokens.names) - window.farm.licenses.keys()
            overused = _present(free.owner[free.amounts[0] < 0], tokens.names)
            self._overused_licenses |= overused & window.farm.owned_licenses.keys()
            self._lapsed_licenses |= overused - window.farm.owned_licenses.keys()
        if self._inventory.has_prices:
            self._unpriced.update(self._without_price(view))

    def warnings(self) -> list[str]:
        """About lines of the files, and about the filter."""
        history = self._scan.history
        pairs = zip(self._statuses, history.status_maps, strict=True)
        statuses = [warning for found, status_map in pairs for warning in unmapped_statuses(found, status_map)]
        unmatched = [
            f"no job in these days has the {key} {printable(value, 60)!r}"
            + (f"; did you mean {' or '.join(map(printable, near))}?" if near else "")
            for key, value, near in self._unmatched()
        ]
        return list(dict.fromkeys([*history.coverage.warnings, *statuses, *unmatched]))

    @property
    def filter_is_mistyped(self) -> bool:
        """Whether it matches nothing under some key, though a name is close to it."""
        near_misses = Counter(key for key, _, near in self._unmatched() if near)
        return any(misses == len(self._scan.where[key]) for key, misses in near_misses.items())

    @property
    def knows_waits(self) -> bool:
        return self._unknown_waits < self._jobs or not self._jobs

    @property
    def knows_outcomes(self) -> bool:
        return self._unknown_outcomes < self._jobs or not self._jobs

    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self._scan.history.notes, *self._on_lists(), *self._on_jobs(), *self._on_names()]))

    def _without_price(self, view: View) -> Iterator[str]:
        prices, selected = view.window.farm.prices, view.selected[view.pieces.row]
        for what, measure in (("cores", "core_hour"), ("memory", "ram_gb_hour"), ("GPUs", "gpu_hour")):
            if getattr(prices, measure, None) is None and view.measures[f"{measure}s"][selected].any():
                yield what
        if self._inventory.licenses:
            tokens = view.window.tokens
            unpriced = np.isnan(view.token_prices[tokens.license]) & view.selected[tokens.row]
            yield from (f"the licence {printable(name)}" for name in _present(tokens.license[unpriced], tokens.names))
        else:
            yield "any licences"

    def _unmatched(self) -> Iterator[tuple[str, str, list[str]]]:
        listed = {"host": self._inventory.host_names, "license": {entry.name for entry in self._inventory.licenses}}
        for key, values in self._scan.where.items():
            names = self._names[key].union(listed.get(key, ()))
            known = {self._scan.labeller.spelling(key, name) for name in names}
            by_lower_case = {name.lower(): name for name in sorted(names)}
            for value in (value for value in values if value not in known and value != NONE):
                near = [] if key == "size" else difflib.get_close_matches(value.lower(), by_lower_case, 3)
                yield key, value, [by_lower_case[name] for name in near]

    def _on_lists(self) -> Iterator[str]:
        history = self._scan.history
        for names, note in (
            (
                self._unlisted_hosts - {UNKNOWN_HOST},
                "Jobs ran on hosts that the host list lacks, so it understates the farm: {}.",
            ),
            (self._unlisted_licenses, "The licence list lacks {}, so no wait is put down to those."),
            (
                self._overused_hosts,
                "Jobs held more cores than the host list gives {}. Likely, suspended jobs count as running, "
                "or the list has too few cores.",
            ),
            (
                self._overused_licenses,
                "Jobs held more tokens than the licence list gives {}. Likely, suspended jobs count as running, "
                "jobs hold tokens for only part of their run, or the list has too few.",
            ),
            (self._lapsed_licenses, "Jobs held {} on days for which the licence list has no tokens: check its dates."),
            (self._unpriced, "Cost leaves out what had no price on some or all of the days: {}."),
        ):
            if names:
                yield note.format(some(map(printable, sorted(names))))
        if self._inventory.hosts:
            hostless = [queue for queue in history.listed_queues if not self._inventory.has_hosts_for(queue)]
            if hostless:
                yield f"The host list's queue column gives no host to {some(map(printable, hostless))}."

    def _on_jobs(self) -> Iterator[str]:
        if self._unknown_waits:
            yield f"Taken as not having waited: {count(self._unknown_waits, 'job')} with neither SUBMITTIME nor QUEUE."
        if self._unknown_outcomes:
            yield f"Taken as not having failed: {count(self._unknown_outcomes, 'job')} with neither STATUS nor EXIT."
        if self._suspended:
            yield "Core and GPU hours leave out SUSPTIME. Peaks and causes count a suspended job as running."

    def _on_names(self) -> Iterator[str]:
        for key, names in self._names.items():
            spellings: dict[str, list[str]] = {}
            for name in sorted(names):
                spellings.setdefault(name.lower(), []).append(printable(name, 40))
            if twins := [" and ".join(found) for found in spellings.values() if len(found) > 1]:
                yield f"These {key} names differ only by letter case, and count apart: {some(twins, 4)}."


def notes_on_figures(frame: pd.DataFrame, scan: Scan) -> Iterator[str]:
    """What must stand beside the columns of this frame."""

    def over_1(name: str) -> bool:
        return name in frame and bool((frame[name] > 1.000001).any())

    if over_1("utilization"):
        yield "Utilization is over 100 %: likely, suspended jobs count as running, or a list lacks hosts or tokens."
    if over_1("cpu_efficiency"):
        yield "CPU efficiency is over 1: likely, jobs run more threads than the cores that they ask for."
    if "license" in frame or "license" in scan.where:
        yield LICENSE_CAVEAT
    if scan.can_judge and any(name in frame for name in (*CAUSE_COLUMNS, "wait_caused_hours")):
        yield causes_caveat(scan)


def causes_caveat(scan: Scan) -> str:
    inventory = scan.history.inventory
    lacking = "" if inventory.hosts and inventory.licenses else "licence" if inventory.hosts else "host"
    return CAUSES_CAVEAT + (f" With no {lacking} list, so does waiting for {lacking}s." if lacking else "")


def _present(codes: Array, names: list[str]) -> set[str]:
    return {names[code] for code in np.flatnonzero(np.bincount(codes))}
