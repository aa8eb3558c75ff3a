"""Usage figures by any keys, gathered in a pass over a history. docs/usage.md says what each means."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from vov_assets.analysis.capacity import FarmFull, TokensAtLimit, offered
from vov_assets.analysis.gatherers import (
    CAUSE_COLUMNS,
    Causes,
    Columns,
    Gatherer,
    Peaks,
    QueuePeaks,
    Sums,
    Users,
    Waits,
)
from vov_assets.analysis.keys import CALENDAR_KEYS, TIME_KEYS
from vov_assets.analysis.periods import WEEKDAYS
from vov_assets.analysis.rows import Grouping, Rows
from vov_assets.analysis.scan import Scan, View
from vov_assets.utils.arrays import Array, ratio

WAIT_COLUMNS = ("wait_mean_s", "wait_p50_s", "wait_p95_s", "expansion_factor")
_ALWAYS = (
    *("jobs", "failed_jobs", "users", "core_hours", "cpu_hours", "gpu_hours", "cpu_efficiency", "failed_core_hours"),
    *("unused_ram_gb_hours", *WAIT_COLUMNS, "peak_cores", "peak_running_jobs"),
)
_FOR_THE_PAGE = ("hours", "cores_mean", "cores_offered", "cost_of_owning")
_COUNTS = ("jobs", "failed_jobs", "tokens_owned")


def figure_names(scan: Scan, keys: Collection[str]) -> list[str]:
    """The columns after the keys. Programs read CSV by position, so a new one goes at the end."""
    has_hosts = bool(scan.history.inventory.hosts)
    by_license, of_licenses = "license" in keys, "license" in keys or "license" in scan.where
    return [
        *_ALWAYS,
        *["utilization"] * has_hosts,
        *["token_hours", "peak_tokens", "p95_tokens"] * of_licenses,
        *["provisional"] * any(key in CALENDAR_KEYS for key in keys),
        *["utilization"] * (by_license and not has_hosts),
        *["tokens_owned", "hours_at_limit"] * of_licenses,
        *["token_cost", "wait_caused_hours"] * by_license,
        *("cost", "failure_rate", "wait_hours", *CAUSE_COLUMNS, "queue_mean", "queue_peak"),
        *["hours_full"] * (has_hosts and set(keys) <= {*TIME_KEYS, "queue"}),
    ]


class Tally:
    """Gathers the figures for each combination of the keys' values; with no key, for all jobs together."""

    def __init__(self, scan: Scan, keys: Sequence[str] = (), only: Collection[str] | None = None) -> None:
        """Figures beyond `only` are left out, which saves their work."""
        self._scan, self._rows = scan, Rows(scan, keys)
        self._names = [name for name in figure_names(scan, keys) if only is None or name in only]
        self._names += [name for name in _FOR_THE_PAGE if name in (only or ())]
        self._sums, inventory = Sums(self._names), scan.history.inventory
        families: list[tuple[Gatherer, Sequence[str]]] = [
            (Users(), ["users"]),
            (Waits(), WAIT_COLUMNS),
            (Peaks(self._rows), ["peak_cores", "peak_running_jobs", "peak_tokens", "p95_tokens"]),
            (QueuePeaks(), ["queue_peak"]),
            (Causes(), [*CAUSE_COLUMNS, "wait_caused_hours"] if scan.can_judge else []),
            (TokensAtLimit(self._rows), ["hours_at_limit"] if inventory.licenses else []),
            (FarmFull(self._rows), ["hours_full"]),
        ]
        self._gatherers = [self._sums, *(family for family, names in families if set(names) & set(self._names))]

    def add(self, view: View) -> None:
        grouping = Grouping(self._rows, view)
        for gatherer in self._gatherers:
            gatherer.add(grouping)

    def frame(self) -> pd.DataFrame:
        """A column for each key and each figure. What is unknown is NaN."""
        numbers = self._row_numbers()
        gathered: Columns = defaultdict(lambda: np.full(len(numbers), np.nan))
        for family in self._gatherers:
            gathered |= family.columns(numbers)
        figures = gathered | self._derived(gathered, numbers)
        frame = self._rows.frame(numbers).assign(**{name: figures[name] for name in self._names})
        frame = frame.astype(
            {name: "Int64" for name in _COUNTS if name in frame} | ({"size": int} if "size" in frame else {})
        )
        weight = gathered["token_hours" if "license" in self._rows.keys else "core_hours"]
        return frame.iloc[self._order(frame, numbers, weight)].reset_index(drop=True)

    def _row_numbers(self) -> Array:
        """Every period has a row, and so has a licence that is owned and never used."""
        rows, where = self._rows, self._scan.where
        always: list[tuple[str, ...]] = [] if rows.name_keys else [()]
        if rows.name_keys == ["license"] and where.keys() <= {"license"}:
            history = self._scan.history
            owned = [entry.name for entry in history.inventory.licenses if entry.days.overlaps(history.days)]
            always = [(name,) for name in owned if name in where.get("license", owned)]
        numbers = rows.number(rows.names.numbers(always)[:, None], np.arange(len(rows.times)))
        return np.union1d(self._sums.numbers(), numbers)

    def _derived(self, sums: Columns, numbers: Array) -> Columns:
        rows, history = self._rows, self._scan.history
        time, capacity = rows.split(numbers)[1], offered(rows, numbers)
        used = "token_hours" if "license" in rows.keys else "core_hours"
        unsettled = self._scan.periods.edges[1:] > history.midnight(history.coverage.provisional_from)
        hours = rows.seconds(np.ones(len(unsettled)))[time] / 3600
        derived = {
            "cpu_efficiency": ratio(sums["cpu_hours"], sums["measured_core_hours"]),
            "unused_ram_gb_hours": np.where(sums["sized_pieces"] > 0, sums["unused_ram_gb_hours"], np.nan),
            "failure_rate": ratio(sums["failed_jobs"], sums["jobs"]),
            "utilization": ratio(sums[f"{used}_in_ratios"], capacity[used]),
            "tokens_owned": capacity["tokens"],
            "hours": hours,
            "cost_of_owning": capacity["cost"],
            "cores_mean": sums["core_hours"] / hours,
            "cores_offered": capacity["core_hours"] / hours,
            "queue_mean": sums["wait_hours"] / hours,
            "provisional": rows.seconds(unsettled)[time] > 0,
            "expansion_factor": ratio(sums["wait_seconds"] + sums["run_seconds"], sums["run_seconds"]),
        }
        idle = sums["core_hours"] == 0
        known = {
            "cost": (sums["priced_hours"] > 0) | (idle & (capacity["priced_hours"] > 0)),
            "token_cost": sums["priced_token_pieces"] > 0,
            "hours_at_limit": ~np.isnan(capacity["tokens"]),
            "wait_caused_hours": ~np.isnan(capacity["tokens"]),
            "hours_full": capacity["core_hours"] > 0,
        }
        return derived | {name: np.where(known[name], sums[name], np.nan) for name in known}

    def _order(self, frame: pd.DataFrame, numbers: Array, weight: Array) -> Array:
        """By each key in turn: times and sizes ascend, and names go by their weight in all rows."""
        columns: list[Array] = []
        for key in self._rows.keys:
            codes, names = pd.factorize(frame[key], sort=True)
            if key in ("weekday", "hour_of_week"):
                columns += [np.array([WEEKDAYS.index(name[:3]) for name in names], int)[codes], codes]
            elif key == "hour":
                columns.append(self._rows.split(numbers)[1])  # When clocks go back, the labels are out of order.
            elif key in (*CALENDAR_KEYS, "size"):
                columns.append(codes)
            else:
                columns += [-np.bincount(codes, weight).round(9)[codes], codes]
        return np.lexsort(columns[::-1]) if columns else np.arange(len(frame))
