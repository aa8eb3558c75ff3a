"""The families of figures. Each gathers from one window at a time, and at the end gives its columns for some rows."""

from collections.abc import Collection
from typing import Protocol

import numpy as np

from vov_assets.analysis.causes import CAUSES
from vov_assets.analysis.rows import Grouping, Rows
from vov_assets.utils.arrays import Array, differs_from_previous, encode, matches, ratio
from vov_assets.utils.ledger import Ledger, Numbering
from vov_assets.utils.sweep import Sweep

CAUSE_COLUMNS = tuple(f"wait_{cause}_hours" for cause in CAUSES)

# A ledger's key can hold a row's number and, in these low bits, a value: a wait of three years fits.
_VALUE_BITS = 27
_VALUE_MASK = (1 << _VALUE_BITS) - 1
_ONCE_PER_JOB = ("jobs", "failed_jobs", "run_seconds", "wait_hours")
_BY_SHARE_OF_CORES = (
    *("core_hours", "cpu_hours", "measured_core_hours", "failed_core_hours"),
    *("unused_ram_gb_hours", "sized_pieces", "cost"),
)
_INGREDIENTS = {
    "cpu_efficiency": ("cpu_hours", "measured_core_hours"),
    "unused_ram_gb_hours": ("sized_pieces",),
    "failure_rate": ("jobs", "failed_jobs"),
    "expansion_factor": ("run_seconds",),
    "queue_mean": ("wait_hours",),
}

Columns = dict[str, Array]


class Gatherer(Protocol):
    def add(self, grouping: Grouping) -> None: ...

    def columns(self, numbers: Array) -> Columns: ...


class Sums:
    """What adds up. Under `host`, an attempt's hours are shared out, and it counts as a job on its main host."""

    def __init__(self, figures: Collection[str]) -> None:
        self._ledger = Ledger()
        self._wanted = {"core_hours", *figures, *(name for figure in figures for name in _INGREDIENTS.get(figure, ()))}

    def add(self, grouping: Grouping) -> None:
        view, portions = grouping.view, grouping.portions
        names = [
            name
            for name in (*_ONCE_PER_JOB, *_BY_SHARE_OF_CORES, "gpu_hours")
            if name in view.measures.keys() & self._wanted
        ]
        values = {name: grouping.of_pieces(view.measures[name]) for name in names}
        if portions.host is not None:
            cores, gpus = (
                (getattr(portions, name) / np.maximum(view.window[name][portions.row], 1))[grouping.portion]
                for name in ("cores", "gpus")
            )
            weights = dict.fromkeys(_ONCE_PER_JOB, grouping.counted) | {"gpu_hours": gpus}
            values = {name: measure * weights.get(name, cores) for name, measure in values.items()}
        in_ratios = grouping.rows.in_ratios[grouping.period]
        if "utilization" in self._wanted:
            values["core_hours_in_ratios"] = values["core_hours"] * in_ratios * _was_offered_cores(grouping)
        if grouping.tokens is not None:
            values["token_hours"] = grouping.tokens * grouping.of_pieces(view.measures["hours"])
        if portions.license is not None:
            owned = np.array([name in view.window.farm.owned_licenses for name in (*view.window.tokens.names, None)])
            values["token_hours_in_ratios"] = (
                values["token_hours"] * in_ratios * owned[portions.license[grouping.portion]]
            )
            price = view.token_prices[portions.license[grouping.portion]]
            values["token_cost"] = values["token_hours"] * np.nan_to_num(price)
            values["priced_token_pieces"] = ~np.isnan(price)
        sums = {name: grouping.sums(measure) for name, measure in values.items()}
        self._ledger.add(grouping.group_numbers, **sums, priced_hours=sums["core_hours"] * view.window.farm.is_priced)

    def numbers(self) -> Array:
        """The rows in which anything waited, ran or ended."""
        return self._ledger.totals()[0]

    def columns(self, numbers: Array) -> Columns:
        return self._ledger.at(numbers)


def _was_offered_cores(grouping: Grouping) -> Array:
    """Use at a time for which the list has no host would be divided by the hosts of other times."""
    window, portions = grouping.view.window, grouping.portions
    if "host" in grouping.rows.keys and portions.host is not None:
        offered = np.array([name in window.farm.hosts for name in (*window.slots.names, None)])[portions.host]
    else:
        served = [any(host.serves(queue) for host in window.farm.hosts.values()) for queue in window.queues]
        offered = np.array(served)[window["queue"][portions.row]]
    of_members: Array = offered[grouping.portion]
    return of_members


class Causes:
    def __init__(self) -> None:
        self._ledger = Ledger()

    def add(self, grouping: Grouping) -> None:
        view, licenses = grouping.view, grouping.portions.license
        seconds = {
            name: grouping.of_pieces(view.verdict.seconds[c]) for name, c in zip(CAUSE_COLUMNS, CAUSES, strict=True)
        }
        if licenses is not None:
            member, blame = matches(grouping.piece, view.verdict.wait, len(view.pieces))
            own = view.verdict.license[blame] == licenses[grouping.portion[member]]
            seconds["wait_caused_hours"] = np.bincount(
                member, view.verdict.blocked_seconds[blame] * own, len(grouping.piece)
            )
        counted = True if grouping.portions.host is None else grouping.counted
        sums = {name: grouping.sums(values * counted) for name, values in seconds.items()}
        self._ledger.add(grouping.group_numbers, **sums)

    def columns(self, numbers: Array) -> Columns:
        return {name: seconds / 3600 for name, seconds in self._ledger.at(numbers).items()}


class Peaks:
    """The most held at one instant, and for tokens, the time spent at each level."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._peaks, self._token_levels = Ledger(np.maximum), Ledger()

    def add(self, grouping: Grouping) -> None:
        _, start, end = map(grouping.of_pieces, grouping.view.piece_times)
        sweep = Sweep(grouping.group, start, end)
        levels = {
            "peak_cores": sweep.levels(grouping.portions.cores[grouping.portion]),
            "peak_running_jobs": sweep.levels(grouping.counted | ("host" in self._rows.keys)),
        }
        if grouping.tokens is not None:
            levels["peak_tokens"] = tokens = sweep.levels(grouping.tokens)
            held = np.flatnonzero(tokens)
            # Pieces end with their period, so no level lasts from one period into the next.
            in_ratios = self._rows.in_ratios[self._rows.scan.periods.at(sweep.time[held])]
            keys = grouping.group_numbers[sweep.group[held]] << _VALUE_BITS | np.minimum(tokens[held], _VALUE_MASK)
            self._token_levels.add(keys, seconds=(sweep.time[held + 1] - sweep.time[held]) * in_ratios)
        _add_peaks(self._peaks, grouping, sweep, levels)

    def columns(self, numbers: Array) -> Columns:
        columns = self._peaks.at(numbers)
        return columns | ({"p95_tokens": self._p95_tokens(numbers)} if "peak_tokens" in columns else {})

    def _p95_tokens(self, numbers: Array) -> Array:
        """The fewest tokens that were enough for 95 % of the time, idle time included."""
        keys, columns = self._token_levels.totals()
        so_far = np.concatenate(([0], np.cumsum(columns["seconds"])))
        first, stop = np.searchsorted(keys, numbers << _VALUE_BITS), np.searchsorted(keys, numbers + 1 << _VALUE_BITS)
        allowed = self._rows.seconds(self._rows.in_ratios)[self._rows.split(numbers)[1]] / 20
        # The highest level at or above which more than the allowed time was spent.
        level = np.searchsorted(so_far, so_far[stop] - allowed, "left") - 1
        return np.where(level >= first, np.append(keys, 0)[level] & _VALUE_MASK, 0)


class QueuePeaks:
    def __init__(self) -> None:
        self._ledger = Ledger(np.maximum)

    def add(self, grouping: Grouping) -> None:
        wait_from, start, _ = map(grouping.of_pieces, grouping.view.piece_times)
        waiting = np.flatnonzero((wait_from < start) & grouping.counted)
        sweep = Sweep(grouping.group[waiting], wait_from[waiting], start[waiting])
        _add_peaks(self._ledger, grouping, sweep, {"queue_peak": sweep.levels(np.ones(len(waiting), bool))})

    def columns(self, numbers: Array) -> Columns:
        return self._ledger.at(numbers)


def _add_peaks(ledger: Ledger, grouping: Grouping, sweep: Sweep, levels: Columns) -> None:
    firsts = np.flatnonzero(differs_from_previous(sweep.group))
    peaks = {name: np.maximum.reduceat(level, firsts) for name, level in levels.items()}
    ledger.add(grouping.group_numbers[sweep.group[firsts]], **peaks)


class Users:
    def __init__(self) -> None:
        self._pairs, self._users = Ledger(), Numbering[str | None]()

    def add(self, grouping: Grouping) -> None:
        window, pieces = grouping.view.window, grouping.view.pieces
        codes, names = encode(window.attempts["user_name"])
        present = grouping.of_pieces(
            (window["start"][pieces.row] < pieces.closes) & (codes[pieces.row] < len(names) - 1)
        )
        users = grouping.of_pieces(self._users.numbers(names)[codes[pieces.row]])
        self._pairs.count((grouping.number << _VALUE_BITS | users)[present])

    def columns(self, numbers: Array) -> Columns:
        rows = self._pairs.totals()[0] >> _VALUE_BITS
        return {"users": np.searchsorted(rows, numbers, "right") - np.searchsorted(rows, numbers)}


class Waits:
    """Whole waits, in the period of their start. They are whole seconds, so counting each value is exact."""

    def __init__(self) -> None:
        self.counts = WaitCounts()

    def add(self, grouping: Grouping) -> None:
        window, scan, portions = grouping.view.window, grouping.rows.scan, grouping.portions
        start = window["start"]
        settled = window.arriving & window["started"] & (scan.history.since <= start) & (start < scan.history.until)
        portion = np.flatnonzero(settled[portions.row] & portions.counted)
        row = portions.row[portion]
        self.counts.add(grouping.numbers(portion, scan.periods.at(start[row])), start[row] - window["wait_from"][row])

    def columns(self, numbers: Array) -> Columns:
        return self.counts.columns(numbers)


class WaitCounts:
    """How often each wait came in each row."""

    def __init__(self) -> None:
        self._ledger = Ledger()
        self.add(np.empty(0, np.int64), np.empty(0, np.int64))

    def add(self, numbers: Array, seconds: Array) -> None:
        self._ledger.count(numbers << _VALUE_BITS | np.minimum(seconds, _VALUE_MASK))

    def columns(self, numbers: Array) -> Columns:
        keys, columns = self._ledger.totals()
        waits = np.append(keys & _VALUE_MASK, 0)
        first, stop = np.searchsorted(keys, numbers << _VALUE_BITS), np.searchsorted(keys, numbers + 1 << _VALUE_BITS)
        jobs, seconds = (np.concatenate(([0], np.cumsum(v))) for v in (columns["count"], columns["count"] * waits[:-1]))
        started, waited = jobs[stop] - jobs[first], seconds[stop] - seconds[first]

        def percentile(share: float) -> Array:
            rank = (started - 1) * share
            low, high = (waits[np.searchsorted(jobs, jobs[first] + f(rank), "right") - 1] for f in (np.floor, np.ceil))
            return np.where(started > 0, low + (high - low) * (rank % 1), np.nan)

        return {
            "started_jobs": started,
            "wait_seconds": waited,
            "wait_mean_s": ratio(waited, started),
            "wait_p50_s": percentile(0.5),
            "wait_p95_s": percentile(0.95),
        }
