"""Learns which jobs were submitted because another had ended, so that a replay keeps the pause and not the time.

By chance, a submission is as likely to come just before one of its user's ends as just after one. Where far more come
just after, those jobs follow each other. Ends in the same directory are tried first.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vov_assets.farm.replay import thresholds
from vov_assets.pipeline.attempts.rules import interrupted
from vov_assets.utils.arrays import Array, differs_from_previous, factorize, pack, stable_order, to_numpy, unpack
from vov_assets.utils.totals import Totals

NO_LEADER = -1
RERUN = 2.0
"""The strength of the link from a rerun to the attempt before it, which is above any other."""
STRENGTHS = {"least": 0.8, "likely": 0.5, "most": 0.25}
"""The weakest link that is believed, for the fewest chains, the likely ones and the most."""

_BINS = thresholds.LONGEST_PAUSE_SECONDS.bit_length() + 1
_KEYS = ("place", "user")


class _Ends(NamedTuple):
    key: Array
    time: Array
    serial: Array

    def take(self, index: Array) -> "_Ends":
        return _Ends(*(values[index] for values in self))


class Neighbours:
    """Finds, for each submission, the nearest ends under the same key. It takes jobs in the order of their arrival."""

    def __init__(self) -> None:
        self._kept = _Ends(*(np.empty(0, np.int64) for _ in _Ends._fields))

    def around(self, jobs: pa.Table, key: Array, can_lead: Array, until: int) -> tuple[Array, Array, Array]:
        """Returns the serial of the last job that had ended, the seconds since, and those to the next end of another.

        Where there is none, they are more than the longest pause. No later call may have jobs from before `until`.
        """
        queued, serial = to_numpy(jobs["wait_from"]), to_numpy(jobs["serial"])
        new = _Ends(key, to_numpy(jobs["end"]), serial).take(np.flatnonzero(can_lead))
        ends = _Ends(*map(np.concatenate, zip(self._kept, new, strict=True)))
        code, _ = factorize(np.concatenate((key, ends.key)))
        own, code = code[: len(key)], code[len(key) :]
        order = stable_order(pack(code, ends.time))
        ends, code = ends.take(order), code[order]
        is_last = np.roll(differs_from_previous(pack(code, ends.time >= until, bits=1)), -1)
        self._kept = ends.take(
            np.flatnonzero((ends.time >= until) | (is_last & (ends.time >= until - thresholds.LONGEST_PAUSE_SECONDS)))
        )

        # Entries of no key stand at both ends, so that every position has a neighbour.
        keys = np.concatenate(([-1], pack(code, ends.time), np.full(2, np.iinfo(np.int64).max)))
        serials = np.concatenate(([NO_LEADER], ends.serial, [NO_LEADER] * 2))
        # A job that ended in the second of its own submission could otherwise lead the one that leads it.
        is_instant = to_numpy(jobs["end"]) == queued
        before = np.searchsorted(keys, pack(own, queued - is_instant), "right") - 1
        after = before + 1 + (serials[before + 1] == serial)

        def seconds_to(position: Array) -> Array:
            found, time = unpack(keys[position])
            return np.where(found == own, np.abs(time - queued), 2 * thresholds.LONGEST_PAUSE_SECONDS)

        # An end in the second of the submission counts as before it, so the next second counts as no time after.
        return serials[before], seconds_to(before), seconds_to(after) - 1


@dataclass(frozen=True)
class Habit:
    """For each kind of submitter: the longest pause after which its jobs follow an end, and how surely they do."""

    submitter: Array
    longest_pause: Array
    strength: Array
    """The share of those submissions that chance does not account for."""

    def strength_of(self, submitter: Array, pause: Array) -> Array:
        index = np.searchsorted(self.submitter, submitter)
        follows = (np.append(self.submitter, -1)[index] == submitter) & (
            pause <= np.append(self.longest_pause, 0)[index]
        )
        return np.where(follows, np.append(self.strength, 0)[index], 0)


class Chains:
    """Goes through all jobs once with `add`, and can then `link` each to its leader."""

    def __init__(self, since: int) -> None:
        """The jobs are those that ended from `since` on."""
        self._since = since
        self._neighbours = {name: Neighbours() for name in (*_KEYS, "job")}
        self._counts = {name: Totals() for name in _KEYS}

    def add(self, jobs: pa.Table, until: int) -> dict[str, Array]:
        """Returns the columns of the `neighbours` that `link` needs."""
        started, queued = to_numpy(jobs["started"]), to_numpy(jobs["wait_from"])
        job = pack(to_numpy(jobs["job_id"]), to_numpy(jobs["queue"]), bits=10)
        cut_short = started & interrupted(to_numpy(jobs["outcome"]))
        earlier, pause, _ = self._neighbours["job"].around(jobs, job, cut_short, until)
        is_rerun = (pause <= thresholds.LONGEST_PAUSE_SECONDS) & (queued - pause == to_numpy(jobs["previous_end"]))
        columns = {"leader_job": np.where(is_rerun, earlier, NO_LEADER)}
        for name, counts in self._counts.items():
            key = to_numpy(jobs[name])
            leader, since, until_next = self._neighbours[name].around(jobs, key, started, until)
            columns |= {f"leader_{name}": leader, f"pause_{name}": since}
            firsts = np.flatnonzero(~is_rerun)
            rows = firsts[factorize(key[firsts], queued[firsts])[1]]  # An array of jobs is one submission.
            # Both sides are looked at equally far: no further than the ends are known on either.
            reach = np.minimum(until - queued[rows], queued[rows] - self._since)
            pauses = [
                np.where(side[rows] < reach, side[rows], thresholds.LONGEST_PAUSE_SECONDS + 1)
                for side in (since, until_next)
            ]
            for submitter in _submitters(jobs):
                counts.count(np.concatenate([_cell(submitter[rows], pause, side) for side, pause in enumerate(pauses)]))
        return columns

    def link(self, jobs: pa.Table, neighbours: pa.Table) -> tuple[Array, Array]:
        """Returns the serial of the job that each follows, and the strength of that link: from 0 to 1, or RERUN."""
        leader = to_numpy(neighbours["leader_job"])
        strength = np.where(leader != NO_LEADER, RERUN, 0)
        submitters = _submitters(jobs)
        for name, habit in self.habits.items():
            pause = to_numpy(neighbours[f"pause_{name}"])
            own, of_its_work = (habit.strength_of(submitter, pause) for submitter in submitters)
            has_own = np.isin(submitters[0], self._judged[name])
            found = np.where(has_own, own, of_its_work)
            is_stronger = (found > strength) & (strength < STRENGTHS["least"])
            leader = np.where(is_stronger, to_numpy(neighbours[f"leader_{name}"]), leader)
            strength = np.where(is_stronger, found, strength)
        return leader, strength

    @cached_property
    def habits(self) -> dict[str, Habit]:
        """Those that were found, by what a job shares with its leader."""
        habits = {name: _habit(*self._table(name)) for name in _KEYS}
        return {name: habit for name, habit in habits.items() if len(habit.submitter)}

    @cached_property
    def _judged(self) -> dict[str, Array]:
        """The submitters with enough jobs to be judged by their own. The others go by their kind of work."""
        tables = {name: self._table(name) for name in _KEYS}
        return {
            name: who[counts[:, :, 0].sum(axis=1) >= 2 * thresholds.FEWEST_LINKS]
            for name, (who, counts) in tables.items()
        }

    def _table(self, name: str) -> tuple[Array, Array]:
        """Returns the submitters, and their counts by length of pause, after an end and before one."""
        cells, columns = self._counts[name].merged()
        submitters, index = np.unique(cells // (2 * _BINS + 2), return_inverse=True)
        counts = np.zeros((len(submitters), 2 * _BINS + 2))
        counts[index, cells % (2 * _BINS + 2)] = columns["count"]
        return submitters, counts.reshape(-1, _BINS + 1, 2)


def _submitters(jobs: pa.Table) -> tuple[Array, Array]:
    """Numbers each job's user and kind of work together, and its kind of work alone."""
    work = to_numpy(jobs["work"])
    return pack(to_numpy(jobs["user"]) + 1, work, bits=24), work


def _cell(submitter: Array, pause: Array, side: int) -> Array:
    """Bin k has the pauses below 2**k seconds, and the last bin those that are too long."""
    length = np.where(pause > thresholds.LONGEST_PAUSE_SECONDS, _BINS, np.frexp(pause)[1])
    cell: Array = (submitter * (_BINS + 1) + length) * 2 + side
    return cell


def _habit(submitters: Array, counts: Array) -> Habit:
    """Takes, for each submitter, the pause up to which submissions after an end most outnumber those before one."""
    so_far = np.cumsum(counts[:, :_BINS], axis=1)
    longest = np.argmax(so_far[:, :, 0] - so_far[:, :, 1], axis=1)
    after, before = so_far[np.arange(len(longest)), longest].T
    is_real = after - before >= np.maximum(
        thresholds.FEWEST_LINKS, thresholds.LINKS_BEYOND_CHANCE * np.sqrt(after + before)
    )
    is_real &= after - before >= STRENGTHS["most"] * after
    is_real &= after - before >= thresholds.LEAST_SHARE_LINKED * counts[:, :, 0].sum(axis=1)
    longest_pause = np.minimum(2 ** longest[is_real] - 1, thresholds.LONGEST_PAUSE_SECONDS)
    return Habit(submitters[is_real], longest_pause, 1 - before[is_real] / after[is_real])
