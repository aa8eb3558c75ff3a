"""Learns limits on how much one user, class, group or `Limit:` term may run.

A limit shows as a number at which the running jobs stop again and again while more of them wait for no other reason.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.terms import AskedTerms
from vov_assets.utils.arrays import Array, encode, factorize, groups_of, matches, pack, stable_order, unpack
from vov_assets.utils.levels import Levels
from vov_assets.utils.totals import Numbering

TERM = "term"
SCOPES: Mapping[str, tuple[str, ...]] = {
    "user": ("user_name",),
    "user and class": ("user_name", "job_class"),
    "class": ("job_class",),
    "group": ("fairshare_group",),
}
"""What a limit that no term names can apply to, with the columns that tell whom."""


class Subject(NamedTuple):
    """Whom a limit holds for, such as `Subject(0, "user and class", ("ann", "regress"))` in the first queue."""

    queue: int
    scope: str
    names: tuple[str | None, ...]


@dataclass(frozen=True)
class Limit:
    subject: Subject
    most: int
    of_cores: bool
    """Whether it counts cores. Else it counts jobs, or the amounts of its term."""


@dataclass(frozen=True)
class Limited:
    """A time in which a limit held."""

    limit: Limit
    begin: int
    end: int
    jobs: int
    """Those that started under it."""
    stops: int
    """How often a job that had waited at the limit started, and brought the count back to it."""


@dataclass(frozen=True)
class _Counted:
    """The attempts that count against the subjects of one scope: an element for each attempt and subject."""

    row: Array
    subject: Array
    amount: Array
    subjects: list[Subject]
    of_cores: bool = False

    def of(self, wanted: Array) -> "_Counted":
        kept = np.flatnonzero(wanted[self.subject])
        return replace(self, row=self.row[kept], subject=self.subject[kept], amount=self.amount[kept])


def mark_limits(evidence: Evidence, known: Collection[Limit]) -> list[Limited]:
    """Finds the limits that held in the window, and marks the moments at them. A `known` one need only be kept to."""
    found: list[Limited] = []
    if known or evidence.stalled().sum() >= thresholds.FEWEST_STOPS:
        for counted in _scopes(evidence.window, evidence.terms):
            most = {limit.subject: limit.most for limit in known if limit.of_cores == counted.of_cores}
            found += _mark_scope(evidence, counted, np.array([most.get(one, 0) for one in counted.subjects], np.int64))
    return found


def counting_against(
    window: Window, terms: AskedTerms, limits: Collection[Limit]
) -> Iterator[tuple[Limit, Array, Array]]:
    """Yields each limit that bears on the window, with the attempts that count against it and how much each does."""
    for scope, of_cores in dict.fromkeys((limit.subject.scope, limit.of_cores) for limit in limits):
        counted = _by_term(window, terms) if scope == TERM else _by_columns(window, scope)
        amount = window["cores"].astype(np.int64) if of_cores else counted.amount
        known = {limit.subject: limit for limit in limits if limit.of_cores == of_cores}
        for code, own in groups_of(counted.subject):
            if limit := known.get(counted.subjects[code]):
                yield limit, counted.row[own], np.minimum(amount[own], limit.most)


def _scopes(window: Window, terms: AskedTerms) -> Iterator[_Counted]:
    if any(terms.limits):
        yield _by_term(window, terms)
    subjects: dict[str, int] = {}
    for scope in SCOPES:
        counted = _by_columns(window, scope)
        subjects[scope] = len(counted.subjects)
        if scope == "user and class" and subjects[scope] == subjects["user"]:
            continue  # Each user has one class.
        if scope in ("class", "group") and subjects[scope] == 1:
            continue  # A limit on all jobs cannot be told from a shortage.
        yield counted
        if window["cores"].max(initial=0) > 1:
            yield replace(counted, amount=window["cores"].astype(np.int64), of_cores=True)


def _by_columns(window: Window, scope: str) -> _Counted:
    columns = [encode(window.attempts[name]) for name in SCOPES[scope]]
    subject, examples = factorize(window["queue"], *(codes for codes, _ in columns))
    names = zip(*([texts[code] for code in codes[examples].tolist()] for codes, texts in columns), strict=True)
    subjects = [
        Subject(queue, scope, own) for queue, own in zip(window["queue"][examples].tolist(), names, strict=True)
    ]
    return _Counted(np.arange(len(window)), subject, np.ones(len(window), np.int64), subjects)


def _by_term(window: Window, terms: AskedTerms) -> _Counted:
    pair, examples = factorize(window["queue"], terms.limit_code)
    subjects = Numbering[Subject]()
    entries = [
        (code, subjects.setdefault(Subject(int(window["queue"][row]), TERM, (name,)), len(subjects)), amount)
        for code, row in enumerate(examples)
        for name, amount in terms.limits[terms.limit_code[row]]
    ]
    code, subject, amount = np.array(entries, np.int64).reshape(-1, 3).T
    row, entry = matches(pair, code, len(examples))
    return _Counted(row, subject[entry], amount[entry], list(subjects))


def _mark_scope(evidence: Evidence, counted: _Counted, known: Array) -> list[Limited]:
    """Takes the known limit of each subject, or 0."""
    window, stalled = evidence.window, evidence.stalled()
    counted = counted.of(
        (np.bincount(counted.subject, stalled[counted.row], len(known)) >= thresholds.FEWEST_STOPS) | (known > 0)
    )
    if not len(counted.row):
        return []
    row, subject, amount = counted.row, counted.subject, counted.amount
    running = Levels(subject, window["start"][row], evidence.released[row], amount * window["started"][row])
    most, stops = _limits_shown(evidence, counted, running, np.flatnonzero(stalled[row]))
    most = np.where(most > 0, most, known)
    if not most.any():
        return []

    starting = np.flatnonzero(window.starts_here[row] & (most[subject] > 0))
    is_above = running.at(subject[starting], window["start"][row[starting]]) > most[subject[starting]]
    most[np.bincount(subject[starting], is_above, len(most)) > thresholds.MOST_OVERSHOOTS_PER_STOP * stops] = 0

    counted, moments = counted.of(most > 0), evidence.verdict.moments
    order = stable_order(counted.row)
    moment, entry = matches(moments.row, counted.row[order], len(window))
    subject, amount = counted.subject[order[entry]], counted.amount[order[entry]]
    evidence.verdict.at_limit[moment[running.at(subject, moments.time[moment]) + amount > most[subject]]] = True
    return [
        Limited(
            Limit(counted.subjects[code], int(most[code]), counted.of_cores),
            window.opens,
            window.closes,
            int(window.starts_here[counted.row[own]].sum()),
            int(stops[code]),
        )
        for code, own in groups_of(counted.subject)
    ]


def _limits_shown(evidence: Evidence, counted: _Counted, running: Levels, stalled: Array) -> tuple[Array, Array]:
    """Returns each subject's limit, or 0, and its stops: the starts that reached the count at which they had waited."""
    window, size = evidence.window, len(counted.subjects)
    row, subject = counted.row[stalled], counted.subject[stalled]
    start = window["start"][row]
    reached = running.at(subject, start)
    midway = running.at(subject, (np.maximum(window["wait_from"][row], window.opens) + start) // 2)
    is_stop = (midway <= reached) & (midway + counted.amount[stalled] > reached)
    is_stop &= evidence.share_lacking[row] < thresholds.MOST_SHARE_LACKING
    most, stops = usual_stops(subject[is_stop], start[is_stop], reached[is_stop], size)
    _, instants = factorize(subject, start)
    most[
        stops
        < np.maximum(
            thresholds.FEWEST_STOPS, thresholds.LEAST_SHARE_OF_STOPS * np.bincount(subject[instants], minlength=size)
        )
    ] = 0
    stopped = np.flatnonzero(is_stop & (reached == most[subject]))
    for code, own in groups_of(subject[stopped]):
        if _is_a_shortage(evidence, counted.subjects[code], counted.row[counted.subject == code], row[stopped[own]]):
            most[code] = 0
    return most, np.where(most > 0, stops, 0)


def usual_stops(subject: Array, time: Array, reached: Array, subjects: int) -> tuple[Array, Array]:
    """Returns the count that each subject's starts most often reached, and how often. Those in one second count once.

    >>> usual_stops(np.array([0, 0, 0, 0]), np.array([5, 5, 8, 9]), np.array([4, 4, 4, 2]), subjects=1)
    (array([4]), array([2]))
    """
    _, instants = factorize(subject, time)
    pairs, counts = np.unique(pack(subject[instants], reached[instants]), return_counts=True)
    owner, level = unpack(pairs[order := np.argsort(counts, kind="stable")])
    usual, stops = np.zeros(subjects, np.int64), np.zeros(subjects, np.int64)
    usual[owner], stops[owner] = level, counts[order]  # Of an owner's several, the last and most frequent stays.
    return usual, stops


def _is_a_shortage(evidence: Evidence, subject: Subject, rows: Array, stopped: Array) -> bool:
    """Says whether nobody else had the same licence at those stops, so that its tokens explain them as well.

    For a class or a group, the same goes for the farm's hosts.
    """
    window, times = evidence.window, evidence.window["start"][stopped]
    is_other = np.ones(len(window), bool)
    is_other[rows] = False

    def were_alone(among: Array) -> bool:
        others = among[is_other[among]]
        running = (np.searchsorted(np.sort(window[name][others]), times, "right") for name in ("start", "end"))
        return bool(np.equal(*running).mean() >= thresholds.ALONE_SHARE)

    if subject.scope == TERM:
        return False
    if subject.scope in ("class", "group") and were_alone(np.arange(len(window))):
        return True
    if not window.farm.token_limits:
        return False
    tokens = window.tokens
    needed = np.bincount(tokens.license[matches(stopped, tokens.row, len(window))[1]]) >= thresholds.ALONE_SHARE * len(
        stopped
    )
    doubted = (code for code in np.flatnonzero(needed) if tokens.names[code] in window.farm.token_limits)
    return any(
        were_alone(tokens.row[tokens.license == code]) for code in doubted if tokens.names[code] not in window.outside
    )
