"""Notices, in a pass over a history, what would make its figures mislead."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pandas as pd

from vov_assets.farm.figures.gatherers import CAUSE_COLUMNS
from vov_assets.farm.figures.keys import JOB_KEYS, NONE
from vov_assets.farm.figures.registry import Basis, find_figure
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.log_doubts import LogDoubts
from vov_assets.farm.waits.misfits import Misfit
from vov_assets.pipeline.attempts.placement import UNKNOWN_HOST
from vov_assets.pipeline.attempts.rules import unmapped_statuses
from vov_assets.utils.arrays import count_texts, present_names
from vov_assets.utils.days import ALL_DAYS, DayRange, as_ranges
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import count, printable, some

LICENSE_CAVEAT = "Licence figures cover farm jobs only, each taken to hold its licences for its whole run."
LOGGED_LICENSE_CAVEAT = (
    "Token hours, peaks and utilization are of farm jobs. Each holds the licences in its line for its whole run, and "
    "any more that the licence server's logs show. The peak on the server and outside use are from those logs."
)
CAUSES_CAVEAT = "The causes of waits are inferred from finished jobs; holds and limits count as other."

_EVERY_BASIS = ~Basis(0)
_MISFITS: dict[Misfit, tuple[Basis, str]] = {
    "unlisted host": (Basis.HOSTS, "Jobs ran on hosts that the host list lacks, so it understates the farm: {}."),
    "unlisted licence": (Basis.LICENSES, "The licence list lacks {}, so no wait is put down to those."),
    "overused host": (
        Basis.HOSTS,
        "Jobs held more cores than the host list gives {}. Likely, suspended jobs count as running, "
        "or the list has too few cores.",
    ),
    "overused licence": (
        Basis.LICENSES,
        "Jobs held more tokens than the licence list gives {}. Likely, suspended jobs count as running, "
        "jobs hold tokens for only part of their run, or the list has too few.",
    ),
    "lapsed licence": (
        Basis.LICENSES | Basis.PRICES,
        "Jobs held {} on days for which the licence list has no tokens: check its dates.",
    ),
}


class Remarks:
    """Observes a scan, and then gives warnings and notes."""

    def __init__(self, scan: Scan, keys: Iterable[str] = ()) -> None:
        self._scan, self._inventory = scan, scan.history.inventory
        self._names: dict[str, set[str]] = {key: set() for key in (*keys, *scan.where) if key in JOB_KEYS}
        self._statuses = [Counter[str]() for _ in scan.history.queues]
        self._misfits: set[tuple[Misfit, str]] = set()
        self._jobs = self._unknown_waits = self._unknown_outcomes = 0
        self._unpriced: set[str] = set()
        self._projects_without_department: set[str] = set()
        self._suspended = False
        self._log_doubts = LogDoubts()

    def add(self, view: View) -> None:
        window = view.window
        if window.closes <= self._scan.history.since:
            return
        for key, names in self._names.items():
            names |= present_names(*self._scan.labeller.labels(window, key))
        for code, statuses in enumerate(self._statuses):
            statuses += count_texts(window.attempts["status"].filter(view.ending & (window["queue"] == code)))
        self._jobs += int(view.ending.sum())
        self._unknown_waits += int((view.ending & ~window["wait_known"]).sum())
        self._unknown_outcomes += int((view.ending & ~window["outcome_known"]).sum())
        self._suspended |= bool((window["held_share"] < 1).any())
        self._misfits |= view.misfits
        if "license" in self._names:
            self._log_doubts.add(window)
        if "department" in self._names and self._inventory.departments:
            codes, departments = self._scan.labeller.labels(window, "department")
            lacking = view.selected & np.array([name == NONE for name in departments], bool)[codes]
            codes, projects = self._scan.labeller.labels(window, "project")
            self._projects_without_department |= present_names(codes[lacking], projects)
        if self._inventory.has_prices:
            self._unpriced |= view.unpriced if self._inventory.licenses else view.unpriced | {"any licences"}

    def warnings(self) -> list[str]:
        """Lists what is wrong with the files, their lines, the filter or the licence logs."""
        history = self._scan.history
        pairs = zip(self._statuses, history.status_maps, strict=True)
        statuses = [warning for found, status_map in pairs for warning in unmapped_statuses(found, status_map)]
        unmatched = [
            f"no job in these days has the {key} {printable(value, 60)!r}"
            + (f"; did you mean {' or '.join(map(printable, near))}?" if near else "")
            for key, value, near in self._unmatched()
        ]
        return list(dict.fromkeys([*history.coverage.warnings, *statuses, *unmatched, *self._log_doubts.warnings()]))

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

    def notes(self, shown: Collection[str] | None = None) -> list[str]:
        """Lists what a reader must know; if the columns that are `shown` are given, only what bears on those."""
        history, bases = self._scan.history, _bases(shown)
        found = [(_EVERY_BASIS, note) for note in history.notes if note not in self._inventory.doubts]
        found += [(Basis.HOSTS | Basis.LICENSES | Basis.PRICES, n) for n in self._inventory.doubts]
        found += [(Basis.LICENSES, note) for note in self._log_doubts.notes()]
        found += [*self._on_lists(), *self._on_jobs(), *((_EVERY_BASIS, note) for note in self._on_names())]
        return list(dict.fromkeys(note for about, note in found if about == _EVERY_BASIS or about & bases))

    def notes_for_leads(self) -> list[str]:
        """Lists the notes that anyone may see. The others can name users or projects, or quote a line."""
        history = self._scan.history
        faults = [pair for queue in history.queues for pair in queue.faults(DayRange(history.first)).items()]
        notes = [note for note in history.coverage.notes if not any(fault in note for _, fault in faults)]
        if days := sorted({day for day, _ in faults}):
            notes.insert(0, f"The record of {some(as_ranges(days))} could not be read, so jobs may be missing.")
        return [*notes, *(note for _, note in (*self._on_lists(), *self._on_jobs()))]

    def _unmatched(self) -> Iterator[tuple[str, str, list[str]]]:
        for key, values in self._scan.where.items():
            names = self._names[key].union(JOB_KEYS[key].listed(self._inventory, ALL_DAYS))
            known = {self._scan.labeller.spelling(key, name) for name in names}
            by_lower_case = {name.lower(): name for name in sorted(names)}
            for value in (value for value in values if value not in known and value != NONE):
                near = [] if key == "size" else difflib.get_close_matches(value.lower(), by_lower_case, 3)
                yield key, value, [by_lower_case[name] for name in near]

    def _on_lists(self) -> Iterator[tuple[Basis, str]]:
        for misfit, (basis, note) in _MISFITS.items():
            if names := sorted_names(name for kind, name in self._misfits if kind == misfit and name != UNKNOWN_HOST):
                yield basis, note.format(some(map(printable, names)))
        if unpriced := some(map(printable, sorted_names(self._unpriced))):
            yield Basis.PRICES, f"Cost leaves out what had no price on some or all of the days: {unpriced}."
        if "department" in self._names and not self._inventory.departments:
            yield _EVERY_BASIS, f"With no department list (department_list), every job's department is {NONE}."
        if self._inventory.hosts:
            hostless = [queue for queue in self._scan.history.listed_queues if not self._inventory.has_hosts_for(queue)]
            if hostless:
                yield Basis.HOSTS, f"The host list's queue column gives no host to {some(map(printable, hostless))}."

    def _on_jobs(self) -> Iterator[tuple[Basis, str]]:
        if self._unknown_waits:
            jobs = count(self._unknown_waits, "job")
            yield Basis.WAITS, f"Taken as not having waited: {jobs} with neither SUBMITTIME nor QUEUE."
        if self._unknown_outcomes:
            jobs = count(self._unknown_outcomes, "job")
            yield Basis.OUTCOMES, f"Taken as not having failed: {jobs} with neither STATUS nor EXIT."
        if self._suspended:
            yield (
                _EVERY_BASIS,
                "Core and GPU hours leave out SUSPTIME. Peaks and causes count a suspended job as running.",
            )

    def _on_names(self) -> Iterator[str]:
        if projects := sorted_names(self._projects_without_department):
            yield f"Projects with jobs in no department, which count as {NONE}: {some(map(printable, projects))}."
        for key, names in self._names.items():
            spellings: dict[str, list[str]] = {}
            for name in sorted(names):
                spellings.setdefault(name.lower(), []).append(printable(name, 40))
            if twins := [" and ".join(found) for found in spellings.values() if len(found) > 1]:
                yield f"These {key} names differ only by letter case, and count apart: {some(twins, 4)}."


def notes_on_figures(frame: pd.DataFrame, scan: Scan) -> Iterator[str]:
    """Yields what must stand beside the columns of this frame."""

    def over_1(name: str) -> bool:
        return name in frame and bool((frame[name] > 1.000001).any())

    if over_1("utilization"):
        yield "Utilization is over 100 %: likely, suspended jobs count as running, or a list lacks hosts or tokens."
    if over_1("cpu_efficiency"):
        yield "CPU efficiency is over 1: likely, jobs run more threads than the cores that they ask for."
    if "license" in frame or "license" in scan.where:
        yield LOGGED_LICENSE_CAVEAT if scan.history.logs and scan.history.logs.features else LICENSE_CAVEAT
    if scan.can_judge and any(name in frame for name in (*CAUSE_COLUMNS, "wait_caused_hours")):
        yield causes_caveat(scan)


def causes_caveat(scan: Scan) -> str:
    inventory = scan.history.inventory
    lacking = "" if inventory.hosts and inventory.licenses else "licence" if inventory.hosts else "host"
    return CAUSES_CAVEAT + (f" With no {lacking} list, so does waiting for {lacking}s." if lacking else "")


def _bases(shown: Collection[str] | None) -> Basis:
    """Finds what these columns rest on."""
    if shown is None:
        return _EVERY_BASIS
    bases = Basis(0)
    for name in shown:
        if figure := find_figure(name.removesuffix("_before").removesuffix("_change")):
            bases |= figure.rests_on
        if name.startswith("utilization"):
            bases |= Basis.LICENSES if "license" in shown else Basis.HOSTS
    return bases
