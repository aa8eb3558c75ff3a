"""Usage figures by key. Sums are gathered window by window; peaks and percentiles come from the runs themselves."""

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
import pandas as pd
import pyarrow as pa

from vov_assets.analysis.keys import labels, select
from vov_assets.analysis.pieces import Pieces, calendar, measures
from vov_assets.analysis.where import TIME_KEYS, Where
from vov_assets.config.settings import Settings
from vov_assets.history.history import History
from vov_assets.inventory.lists import load_inventory
from vov_assets.utils.arrays import Array, differs_from_previous, encode, to_numpy
from vov_assets.utils.sweep import Sweep

EVERYTHING: Where = MappingProxyType({})
LICENSE_CAVEAT = "Licence figures cover farm jobs only, each taken to hold its licences for its whole run."


def figures(history: History, key: str | None, settings: Settings, where: Where = EVERYTHING) -> pd.DataFrame:
    """A row for each value of the key, in a column named after it; one row in all without a key."""
    tally = _Tally(history, key)
    for opens, closes, runs in history.windows():
        tally.add(select(runs, key, where), opens, closes)
    return tally.frame(settings, where)


def jobs_waiting(history: History, key: str, where: Where = EVERYTHING) -> Array:
    """The mean number of jobs in the queue during each hour, day or month."""
    _, edges = calendar(key, history.first, history.last, history.zone)
    hours = np.zeros(len(edges) - 1)
    for opens, closes, window in history.windows(waiting=True):
        runs = select(window, None, where)
        runs = runs.filter(runs["counted"]) if "counted" in runs.column_names else runs
        start = to_numpy(runs["start"]).astype(np.int64)
        pieces, period = _cut(start - to_numpy(runs["wait"]), start, edges, opens, closes)
        hours += np.bincount(period, pieces.hours, len(hours))
    mean: Array = hours * 3600 / np.diff(edges)
    return mean


def _cut(start: Array, end: Array, edges: Array, opens: int, closes: int) -> tuple[Pieces, Array]:
    """The pieces within a window, and the period of each among all `edges`."""
    pieces = Pieces.cut(start, end, np.array([opens, *edges[(opens < edges) & (edges < closes)], closes]))
    return pieces, pieces.period + np.searchsorted(edges, opens, "right") - 1


class _Codes(dict[object, int]):
    """Numbers labels in the order in which windows bring them."""

    def of(self, values: Sequence[object]) -> Array:
        return np.array([self.setdefault(value, len(self)) for value in values], np.int64)


class _Tally:
    def __init__(self, history: History, key: str | None) -> None:
        self._history = history
        self._key = key
        self._covered_from = history.begin_of(history.covered_from)
        self._by_time = key in TIME_KEYS
        self._groups, self._users = _Codes(), _Codes()
        self._edges = np.array(history.bounds)
        if key in TIME_KEYS:
            periods, self._edges = calendar(key, history.first, history.last, history.zone)
            self._groups.of(periods)
        self._sums: list[pd.DataFrame] = []
        self._peaks: list[pd.DataFrame] = []
        self._token_levels: list[pd.Series[int]] = []
        # Each is a group in the high half of an int64, and a user or a wait in the low half.
        self._group_users: list[Array] = []
        self._group_waits: list[Array] = []

    def add(self, runs: pa.Table, opens: int, closes: int) -> None:
        pieces, group = _cut(to_numpy(runs["start"]), to_numpy(runs["end"]), self._edges, opens, closes)
        if not self._by_time:
            codes, names = labels(runs, self._key) if self._key else (np.zeros(len(runs), int), ["all"])
            group = self._groups.of(names)[codes[pieces.row]]
        # Time before the first file is mostly missing, so it is left out of ratios, unless a period has no other.
        covered = np.full(len(self._groups), opens >= self._covered_from)
        if self._by_time:
            covered |= self._edges[1:] <= self._covered_from

        def of_pieces(name: str) -> Array:
            return to_numpy(runs[name])[pieces.row]

        sums = measures(runs, pieces)
        sums |= {"pieces": np.ones(len(group)), "covered_core_hours": sums["core_hours"] * covered[group]}
        once = of_pieces("counted") if "counted" in runs.column_names else np.ones(len(group), bool)
        held = {"peak_cores": of_pieces("cores"), "peak_running_jobs": once | (self._key == "host")}
        if "tokens" in runs.column_names:
            held["peak_tokens"] = of_pieces("tokens") * once
            sums["token_hours"] = held["peak_tokens"] * pieces.hours
        self._sums.append(
            pd.DataFrame({n: np.bincount(group, values, len(self._groups)) for n, values in sums.items()})
        )

        sweep = Sweep(group, pieces.start, pieces.end)
        firsts = np.flatnonzero(differs_from_previous(sweep.group))
        levels = {name: sweep.levels(amount) for name, amount in held.items()}
        peaks = {name: np.maximum.reduceat(level, firsts) for name, level in levels.items()}
        self._peaks.append(pd.DataFrame(peaks, sweep.group[firsts]))
        if "peak_tokens" in levels:
            seconds = pd.Series(np.diff(sweep.time, append=0) * (levels["peak_tokens"] > 0) * covered[sweep.group])
            self._token_levels.append(seconds.groupby([sweep.group, levels["peak_tokens"]]).sum())

        codes, users = encode(runs["user_name"])
        named = codes[pieces.row] < len(users) - 1
        self._group_users.append(pd.unique((group << 32 | self._users.of(users)[codes[pieces.row]])[named]))
        self._group_waits.append((group << 32 | of_pieces("wait"))[sums["started_jobs"]])

    def frame(self, settings: Settings, where: Where) -> pd.DataFrame:
        sums = pd.concat(self._sums).groupby(level=0).sum()
        peaks = pd.concat(self._peaks).groupby(level=0).max().reindex(sums.index, fill_value=0).astype(int)
        users = pd.unique(np.concatenate(self._group_users)) >> 32
        waits = np.concatenate(self._group_waits)
        self._group_waits.clear()
        waits.sort()
        begin, end = self._edges[:-1], self._edges[1:]
        begin = np.where(end > self._covered_from, np.maximum(begin, self._covered_from), begin)
        seconds = np.broadcast_to(end - begin, len(sums))
        names = list(self._groups)

        frame = pd.DataFrame(
            {
                **{name: sums[name].astype(int) for name in ("jobs", "failed_jobs")},
                "users": np.bincount(users, minlength=len(sums)),
                **{name: sums[name] for name in ("core_hours", "cpu_hours", "gpu_hours")},
                "cpu_efficiency": _ratio(sums["cpu_hours"], sums["measured_core_hours"]),
                **{name: sums[name] for name in ("failed_core_hours", "unused_ram_gb_hours")},
                "wait_mean_s": _ratio(sums["wait_seconds"], sums["started_jobs"]),
                "wait_p50_s": _percentile(waits, len(sums), 0.5),
                "wait_p95_s": _percentile(waits, len(sums), 0.95),
                "expansion_factor": _ratio(sums["wait_seconds"] + sums["run_seconds"], sums["run_seconds"]),
                **{name: peaks[name] for name in ("peak_cores", "peak_running_jobs")},
            }
        )
        if load_inventory(settings).host_sizes():
            cores = _cores(settings, where.get("host"))
            capacity = np.array([_cores(settings, [str(name)]) for name in names]) if self._key == "host" else cores
            frame["utilization"] = _ratio(sums["covered_core_hours"], pd.Series(capacity * seconds / 3600))
        if "token_hours" in sums:
            frame["token_hours"], frame["peak_tokens"] = sums["token_hours"], peaks["peak_tokens"]
            frame["p95_tokens"] = self._tokens_p95(seconds)
        if not self._key:
            return frame
        frame.insert(0, self._key, pd.Series(names, dtype=object))
        if self._by_time:
            return frame.assign(provisional=self._edges[1:] > self._history.begin_of(self._history.provisional_from))
        return _in_order(frame[sums["pieces"] > 0], self._key)

    def _tokens_p95(self, seconds: Array) -> Array:
        """The fewest tokens that were enough for 95 % of the time, idle time included."""
        at_level = pd.concat(self._token_levels).groupby(level=[0, 1]).sum().sort_index(ascending=False)
        at_or_above = at_level.groupby(level=0).cumsum().to_numpy()
        group, level = (at_level.index.get_level_values(n).to_numpy(np.int64) for n in (0, 1))
        needed = np.zeros(len(seconds), np.int64)
        np.maximum.at(needed, group, level * (20 * at_or_above > seconds[group]))
        return needed


def _cores(settings: Settings, hosts: Sequence[str] | None) -> int:
    names = load_inventory(settings).host_sizes() if hosts is None else {name.lower() for name in hosts}
    return sum(
        load_inventory(settings).host_sizes()[name].cores
        for name in names
        if name in load_inventory(settings).host_sizes()
    )


def _ratio(above: "pd.Series[float]", below: "pd.Series[float]") -> "pd.Series[float]":
    return above / below.where(below > 0)


def _percentile(group_values: Array, groups: int, share: float) -> Array:
    """Of each group's sorted values, with linear interpolation; NaN for a group with none."""
    bounds = np.searchsorted(group_values, np.arange(groups + 1) << 32)
    found, filled = np.full(groups, np.nan), np.diff(bounds) > 0
    rank = (np.diff(bounds)[filled] - 1) * share
    low, high = (group_values[bounds[:-1][filled] + f(rank).astype(int)] & 0xFFFFFFFF for f in (np.floor, np.ceil))
    found[filled] = low + (high - low) * (rank % 1)
    return found


def _in_order(frame: pd.DataFrame, key: str) -> pd.DataFrame:
    if key == "size":
        return frame.astype({key: int}).sort_values(key, ignore_index=True)
    weight = "token_hours" if key == "license" else "core_hours"
    return frame.sort_values([weight, key], ascending=[False, True], ignore_index=True)
