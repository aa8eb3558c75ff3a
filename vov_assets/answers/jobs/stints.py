"""Sums up any set of jobs, such as a regression: when it ran, what it waited for, who held that, and what ended last.

A stint is a time in which some of the set's jobs waited or ran, with no pause of four hours. So a regression that runs
each night has a stint for each, and none is cut at midnight.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from vov_assets.answers.jobs.attempts import JobChoice
from vov_assets.farm.figures.gatherers import CAUSE_COLUMNS
from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.history import History
from vov_assets.farm.waits.blame import CAUSES
from vov_assets.store.tables.opendc import FAILED
from vov_assets.utils.arrays import Array, encode, stable_order
from vov_assets.utils.days import DayRange
from vov_assets.utils.sweep import Sweep
from vov_assets.utils.text import percent, printable

PAUSE_SECONDS = 4 * 3600
THEMSELVES = "these jobs themselves"
_MOST_HOLDERS = 3

COLUMNS = (
    *("first_queued", "last_queued", "last_start", "last_end", "span_s", "jobs", "failed_jobs"),
    *("wait_hours", *CAUSE_COLUMNS, "waited_for", "held_by"),
    *("last_job_id", "last_job_name", "last_job_wait_s", "last_job_run_s", "last_job_alone_s"),
)


class Shortage(NamedTuple):
    """What jobs waited for."""

    cause: str
    name: str
    """That of the licence, or else the cause again."""


class LastJob(NamedTuple):
    end: int
    job_id: int
    name: str | None
    wait_s: int
    run_s: int


@dataclass
class Stint:
    begin: int
    end: int
    last_queued: int = 0
    last_start: int = 0
    jobs: int = 0
    failed_jobs: int = 0
    wait_seconds: int = 0
    last_jobs: list[LastJob] = field(default_factory=list)
    """The two that ended last, the latest first."""
    causes: Counter[str] = field(default_factory=Counter)
    shortages: Counter[Shortage] = field(default_factory=Counter)
    """Seconds of waiting. A job that lacked two licences at once counts for each."""
    holders: defaultdict[Shortage, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By user, the token, core or MB seconds that were held while the stint's jobs waited for them."""

    def join(self, other: "Stint") -> None:
        self.begin, self.end = min(self.begin, other.begin), max(self.end, other.end)
        self.last_queued = max(self.last_queued, other.last_queued)
        self.last_start = max(self.last_start, other.last_start)
        self.jobs += other.jobs
        self.failed_jobs += other.failed_jobs
        self.wait_seconds += other.wait_seconds
        self.last_jobs = sorted([*self.last_jobs, *other.last_jobs], key=lambda job: -job.end)[:2]
        self.causes += other.causes
        self.shortages += other.shortages
        for shortage, holders in other.holders.items():
            self.holders[shortage] += holders

    def main_holders(self, shortage: Shortage) -> str:
        """Names those who held most of something, each with their share."""
        holders = self.holders[shortage]
        return ", ".join(
            f"{printable(name, 40)} {percent(held / holders.total())}"
            for name, held in holders.most_common(_MOST_HOLDERS)
        )


def with_adjoining_days(history: History) -> History:
    """Adds the day before and the day after, into which a night at either end of the range reaches."""
    return history.within(DayRange(history.first - timedelta(1), history.last + timedelta(1)))


class Stints:
    """Finds the stints of the chosen jobs in each window, and joins those that go on in the next."""

    def __init__(self, scan: Scan, choice: JobChoice) -> None:
        self._scan, self._choice = scan, choice
        self._parts: list[Stint] = []

    def add(self, view: View) -> None:
        window, history = view.window, self._scan.history
        chosen = self._choice.attempts(view)
        rows = np.flatnonzero(chosen & (window["end"] >= history.since))
        begin, end = np.maximum(window["wait_from"][rows], window.opens), window["end"][rows]
        for group in without_pauses(begin, end):
            stint = Stint(int(begin[group].min()), int(end[group].max()))
            own = rows[group]
            _add_whole_attempts(stint, view, own[window.arriving[own]])
            if self._scan.can_judge and len(view.pieces):
                _add_causes(stint, view, own, chosen)
            self._parts.append(stint)

    def touching(self, since: int, until: int) -> list[Stint]:
        """Lists the stints that lie at least partly between these times, the latest first."""
        begin, end = (np.array([getattr(part, name) for part in self._parts], int) for name in ("begin", "end"))
        stints = []
        for group in without_pauses(begin, end):
            stints.append(stint := Stint(int(begin[group[0]]), int(end[group[0]])))
            for index in group:
                stint.join(self._parts[index])
        return [stint for stint in reversed(stints) if stint.end >= since and stint.begin < until]

    def frame(self, stints: list[Stint]) -> pd.DataFrame:
        return pd.DataFrame([self._row(stint) for stint in stints], columns=list(COLUMNS))

    def _row(self, stint: Stint) -> dict[str, object]:
        def time(seconds: int) -> str | None:
            return datetime.fromtimestamp(seconds, self._scan.history.zone).isoformat() if seconds else None

        last, *earlier = stint.last_jobs
        main = next((shortage for shortage, _ in stint.shortages.most_common(1)), None)
        causes = {f"wait_{cause}_hours": stint.causes[cause] / 3600 for cause in CAUSES}
        return {
            "first_queued": time(stint.begin),
            "last_queued": time(stint.last_queued),
            "last_start": time(stint.last_start),
            "last_end": time(stint.end),
            "span_s": stint.end - stint.begin,
            "jobs": stint.jobs,
            "failed_jobs": stint.failed_jobs,
            "wait_hours": stint.wait_seconds / 3600,
            **(causes if self._scan.can_judge else {}),
            "waited_for": main.name if main else None,
            "held_by": (stint.main_holders(main) or None) if main else None,
            **{f"last_job_{name}": getattr(last, name) for name in ("name", "wait_s", "run_s")},
            "last_job_id": last.job_id,
            "last_job_alone_s": last.end - earlier[0].end if earlier else None,
        }


def without_pauses(begin: Array, end: Array) -> list[Array]:
    """Groups spans of time so that no group has a pause.

    >>> without_pauses(begin=np.array([50_000, 0, 100]), end=np.array([50_001, 30_000, 200]))
    [array([1, 2]), array([0])]
    """
    if not len(begin):
        return []
    order = stable_order(begin)
    reached = np.maximum.accumulate(end[order])
    return np.split(order, np.flatnonzero(begin[order][1:] - reached[:-1] >= PAUSE_SECONDS) + 1)


def _add_whole_attempts(stint: Stint, view: View, rows: Array) -> None:
    window = view.window
    queued, start, end = (window[name][rows] for name in ("wait_from", "start", "end"))
    stint.jobs, stint.failed_jobs = len(rows), int((window["outcome"][rows] == FAILED).sum())
    stint.wait_seconds = int((start - queued).sum())
    stint.last_queued = int(queued.max(initial=0))
    stint.last_start = int(start[window["started"][rows]].max(initial=0))
    for index in stable_order(-end)[:2]:
        job_id, name = (window.attempts[column][rows[index]].as_py() for column in ("job_id", "job_name"))
        wait, run = int(start[index] - queued[index]), int(end[index] - start[index])
        stint.last_jobs.append(LastJob(int(end[index]), job_id, name, wait, run))


def _add_causes(stint: Stint, view: View, rows: Array, chosen: Array) -> None:
    window, blame = view.window, view.blame
    own = np.isin(view.pieces.row, rows)
    stint.causes.update({cause: int(blame.seconds[cause][own].sum()) for cause in CAUSES})

    def add_shortage(shortage: Shortage, seconds: Array, pieces: Array, holders: Array, amounts: Array) -> None:
        if seconds.any():
            stint.shortages[shortage] += int(seconds.sum())
            held = amounts * _time_while_waiting(view, pieces[seconds > 0], holders)
            stint.holders[shortage] += _by_user(view, holders, held, chosen)

    for cause, amounts in (("cores", window["cores"]), ("memory", window.ram_mb)):
        add_shortage(
            Shortage(cause, cause), blame.seconds[cause][own], np.flatnonzero(own), np.arange(len(window)), amounts
        )
    blamed = own[blame.span] & (blame.blocked_seconds > 0)
    for code in np.unique(blame.license[blamed]):
        tokens, blocked = window.tokens, blamed & (blame.license == code)
        holders, amounts = tokens.row[tokens.license == code], tokens.amount[tokens.license == code]
        shortage = Shortage("license", tokens.names[code])
        add_shortage(shortage, blame.blocked_seconds[blocked], blame.span[blocked], holders, amounts)


def _time_while_waiting(view: View, pieces: Array, rows: Array) -> Array:
    """Gives the seconds that each of these attempts ran while any of the pieces waited."""
    wait_from, start, _ = view.piece_times
    sweep = Sweep(np.zeros(len(pieces), int), wait_from[pieces], start[pieces])
    is_waiting = sweep.levels(np.ones(len(pieces), int))[:-1] > 0
    so_far = np.concatenate(([0], np.cumsum(np.diff(sweep.time) * is_waiting)))
    by_start, by_end = (np.interp(view.window[name][rows], sweep.time, so_far) for name in ("start", "end"))
    seconds: Array = by_end - by_start
    return seconds


def _by_user(view: View, rows: Array, amounts: Array, chosen: Array) -> Counter[str]:
    codes, users = encode(view.window.attempts["user_name"])
    names = [*(user or NONE for user in users), THEMSELVES]
    totals = np.bincount(np.where(chosen[rows], len(users), codes[rows]), amounts)
    return Counter({names[code]: round(totals[code]) for code in np.flatnonzero(totals)})
