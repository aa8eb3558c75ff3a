"""Estimates the FairShare weights, which no jobs file holds, from who was served first.

When a job started while an equal job of another group was left waiting, its group was no further above its share than
the other. The weights are those that best keep to all such contests. Whether a share is of running jobs or of cores is
told by which keeps to more of them.
"""

from dataclasses import dataclass

import numpy as np

from vov_assets.history.window import Window
from vov_assets.utils.arrays import Array, stable_order
from vov_assets.utils.sweep import Sweep

_MOST_CONTESTS, _FEWEST_CONTESTS = 20_000, 50
_PLACES_BEHIND = (1, 2, 4, 8, 16)
_SOFTNESS, _ROUNDS = 0.1, 300
_UNEXPLAINED = 0.1  # A loser may have been on hold, so no contest that is far off may pull at the weights.


@dataclass(frozen=True)
class Shares:
    weights: Array
    """By group."""
    of_cores: bool = False


class Contests:
    def __init__(self) -> None:
        self._parts: list[tuple[Array, ...]] = []
        self._count = 0

    def add(self, window: Window, group: Array, rows: Array, shape: Array, ready: Array) -> None:
        """`group` is of all attempts. The rest is of some `rows`: what they need, and when any hold was over."""
        if self._count >= _MOST_CONTESTS or len(window) == 0 or group.min() == group.max():
            return
        start = window["start"][rows]
        order = stable_order(shape * 2**32 + start)
        first = np.concatenate([order[:-places] for places in _PLACES_BEHIND])
        later = np.concatenate([order[places:] for places in _PLACES_BEHIND])
        contest = (shape[first] == shape[later]) & (group[rows[first]] != group[rows[later]])
        contest &= (ready[later] < start[first]) & (start[first] < np.minimum(start[later], window.closes))
        chosen = np.flatnonzero(contest & (start[first] < window["end"][rows[first]]))
        if not len(chosen := chosen[:: len(chosen) // _MOST_CONTESTS + 1]):
            return
        winner, loser = rows[first[chosen]], rows[later[chosen]]
        sweep = Sweep(group, window["start"], window["end"])
        keys = np.append(-1, sweep.group << 32 | sweep.time)
        at = [np.searchsorted(keys, group[row] << 32 | window["start"][winner], "right") - 1 for row in (winner, loser)]
        leads = []
        for amount in (np.ones(len(window), np.int64), window["cores"]):
            held = np.append(0, sweep.levels(amount))
            leads.append(np.log(held[at[0]] - amount[winner] + 0.5) - np.log(held[at[1]] + 0.5))
        self._parts.append((group[winner], group[loser], *leads))
        self._count += len(winner)

    def shares(self, groups: int) -> Shares:
        if self._count < _FEWEST_CONTESTS:
            return Shares(np.ones(groups))
        winner, loser, *leads = map(np.concatenate, zip(*self._parts, strict=True))
        (by_jobs, job_upsets), (by_cores, core_upsets) = (_fit(winner, loser, lead, groups) for lead in leads)
        return Shares(np.exp(by_cores), True) if core_upsets < 0.8 * job_upsets else Shares(np.exp(by_jobs))


def _fit(winner: Array, loser: Array, lead: Array, groups: int) -> tuple[Array, int]:
    """The logarithms of the weights, and the contests that they fail to explain. `lead` is the winner's, in logs."""
    weights = np.zeros(groups)
    contests = np.bincount(winner, minlength=groups) + np.bincount(loser, minlength=groups) + 10
    for softness in np.geomspace(1, _SOFTNESS, _ROUNDS):
        upset = (1 + np.tanh((lead - weights[winner] + weights[loser]) / softness)) / 2
        surprise = upset * (1 - upset) / (1 - upset + _UNEXPLAINED)
        pull = np.bincount(winner, surprise, groups) - np.bincount(loser, surprise, groups)
        weights += 2 * softness * (pull - weights) / contests  # A group with few contests stays near the others.
    return weights, int((lead > weights[winner] - weights[loser] + _SOFTNESS).sum())
