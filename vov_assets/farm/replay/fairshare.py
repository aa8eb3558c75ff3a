"""Learns how FairShare is set up, which no jobs file says, from who was served first.

A *contest* is a job that started while an equal one of somebody else's was left waiting. The winner was then no further
above its share than the loser. Of the possible setups, with the weights that suit each best, the one that is upset by
the fewest contests is taken.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vov_assets.farm.replay import thresholds
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.utils.arrays import Array, factorize, pack, stable_order, to_numpy
from vov_assets.utils.levels import Levels

Level = Literal["user", "group", "none"]

_PLACES_BEHIND = (1, 2, 4, 8, 16, 64)
_SOFTNESSES, _TOLERANCE, _MOST_ROUNDS = (1, 0.5, 0.25, 0.1), 2e-3, 100


@dataclass(frozen=True)
class FairShare:
    level: Level = "user"
    """Who has a share: each user within a group, each group, or nobody, so that jobs go by priority and age."""
    of_cores: bool = False
    """Whether use is counted in cores. Else it is in jobs."""
    memory: float = 0
    """What the use of the last two hours weighs, beside that of the moment."""
    weights: Array | None = None
    """By the number of the user or the group; None for equal ones."""
    contests: int = 0
    upsets: float = 0


class Contests:
    def __init__(self) -> None:
        self._parts: list[dict[tuple[str, ...], Array]] = []
        self._count = 0

    def add(self, evidence: Evidence, owners: dict[Level, Array], ready: Array) -> None:
        """Takes each attempt's user and group by number, and the time from which it surely competed."""
        window = evidence.window
        if self._count >= thresholds.MOST_CONTESTS or not len(pair := _contests(evidence, owners["user"], ready)):
            return
        winner, loser = pair.T
        time = window["start"][winner]
        since = np.maximum(time - thresholds.FAIRSHARE_MEMORY_SECONDS, window.opens - 1)
        priority = to_numpy(window.attempts["scheduling_priority"], null=0)
        higher, same = priority[winner] > priority[loser], priority[winner] == priority[loser]
        part: dict[tuple[str, ...], Array] = {
            ("in turn",): higher | (same & (window["wait_from"][winner] <= window["wait_from"][loser]))
        }
        for level, owner in owners.items():
            part["owner", level] = owner[pair]
            for unit, amount in (("jobs", np.ones(len(window), np.int64)), ("cores", window["cores"])):
                held = Levels(owner, window["start"], window["end"], amount)
                now = held.at(owner[pair], time[:, None]) - amount[winner, None] * (owner[pair] == owner[winner, None])
                used = held.summed_until(owner[pair], time[:, None]) - held.summed_until(owner[pair], since[:, None])
                part["now", level, unit], part["recent", level, unit] = now, used / (time - since)[:, None]
        self._parts.append(part)
        self._count += len(winner)

    def best(self, owners: dict[Level, int]) -> FairShare:
        """Returns the setup that history keeps to best. It takes how many users and groups there are."""
        if self._count < thresholds.FEWEST_CONTESTS:
            return FairShare()
        table = {name: np.concatenate([part[name] for part in self._parts]) for name in self._parts[0]}

        def better(best: FairShare, rival: FairShare) -> FairShare:
            rival = _fitted(rival, table, owners[rival.level])
            return rival if rival.upsets < thresholds.BETTER_SETUP_RATIO * best.upsets else best

        best = FairShare("none", contests=self._count, upsets=float((~table["in turn",]).sum()))
        for level in ("group", "user"):
            setup = _fitted(FairShare(level, contests=self._count), table, owners[level])
            setup = better(setup, replace(setup, of_cores=True))
            for memory in thresholds.FAIRSHARE_MEMORY_WEIGHTS:
                setup = better(setup, replace(setup, memory=memory))
            best = setup if setup.upsets < thresholds.BETTER_SETUP_RATIO * best.upsets else best
        return best


def _contests(evidence: Evidence, user: Array, ready: Array) -> Array:
    """Returns rows of a winner and a loser."""
    window, start = evidence.window, evidence.window["start"]
    rows = np.flatnonzero(window["started"])
    needs, _ = factorize(evidence.sets.code[rows], evidence.token_needs[rows], window["cores"][rows])
    order = stable_order(pack(needs, start[rows]))
    rows, needs = rows[order], needs[order]
    started, waiting_since = start[rows], ready[rows]
    winners, losers = [], []
    for places in _PLACES_BEHIND:
        first, later = slice(None, -places), slice(places, None)
        was_waiting = (waiting_since[later] < started[first]) & (started[first] < started[later])
        position = np.flatnonzero(was_waiting & (needs[first] == needs[later]))
        winners.append(rows[position])
        losers.append(rows[position + places])
    winner, loser = np.concatenate(winners), np.concatenate(losers)
    is_contest = user[winner] != user[loser]
    is_contest &= window.starts_here[winner] & (start[winner] < window["end"][winner])
    chosen = np.flatnonzero(is_contest & (window.ram_mb[loser] <= window.ram_mb[winner]))
    chosen = chosen[:: len(chosen) // thresholds.MOST_CONTESTS_PER_WINDOW + 1]
    return np.column_stack((winner[chosen], loser[chosen]))


def _fitted(setup: FairShare, table: dict[tuple[str, ...], Array], owners: int) -> FairShare:
    unit = "cores" if setup.of_cores else "jobs"
    use = np.log(table["now", setup.level, unit] + setup.memory * table["recent", setup.level, unit] + 0.5)
    (winner, loser), lead = table["owner", setup.level].T, use[:, 0] - use[:, 1]
    rivals = winner != loser

    def upsets(weights: Array) -> float:
        is_ahead = lead > weights[winner] - weights[loser] + _SOFTNESSES[-1]
        return float(np.where(rivals, is_ahead, ~table["in turn",]).sum())

    weights = _log_weights(winner[rivals], loser[rivals], lead[rivals], owners)
    # Each free weight could explain away about one contest by chance.
    if_equal, if_fitted = upsets(np.zeros(owners)), upsets(weights) + len(np.union1d(winner[rivals], loser[rivals]))
    if if_equal <= if_fitted:
        return replace(setup, weights=None, upsets=if_equal)
    return replace(setup, weights=np.exp(weights), upsets=if_fitted)


def _log_weights(winner: Array, loser: Array, lead: Array, owners: int) -> Array:
    """Finds the logarithms of the weights that best keep to the contests. `lead` is the winner's use, in logs.

    >>> weights = _log_weights(np.tile([0, 1], 99), np.tile([1, 0], 99), np.tile([1.0, -1.2], 99), owners=2)
    >>> round(np.exp(weights[0] - weights[1]))
    3
    """
    weights = np.zeros(owners)
    contests = np.bincount(winner, minlength=owners) + np.bincount(loser, minlength=owners) + 10
    for softness in _SOFTNESSES:
        for _ in range(_MOST_ROUNDS):
            upset = (1 + np.tanh((lead - weights[winner] + weights[loser]) / softness)) / 2
            surprise = upset * (1 - upset) / (1 - upset + thresholds.UNEXPLAINED_CONTESTS_SHARE)
            pull = np.bincount(winner, surprise, owners) - np.bincount(loser, surprise, owners)
            step = 2 * softness * (pull - weights) / contests  # An owner with few contests stays near the others.
            weights += step
            if np.abs(step).max(initial=0) < _TOLERANCE * softness:
                break
    return weights
