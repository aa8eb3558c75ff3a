"""Finds the hosts that fail jobs far more often than the same work fails elsewhere."""

from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np
import pandas as pd

from vov_assets.advice.finding import Finding
from vov_assets.analysis.scan import Scan, View
from vov_assets.model.placement import UNKNOWN_HOST
from vov_assets.tables.opendc import FAILED
from vov_assets.utils.arrays import Array, differs_from_previous, encode, factorize
from vov_assets.utils.days import day_at
from vov_assets.utils.ledger import Ledger, Numbering
from vov_assets.utils.text import printable

_ALIKE = ("user_name", "job_class", "tool")
_FEWEST_ELSEWHERE, _FEWEST_FAILURES = 3, 10
_TIMES_EXPECTED, _LEAST_EXCESS_RATE, _DEVIATIONS = 3, 0.1, 6


class FailingHosts:
    """The same work is that of one user, class and tool at about the same time, so a bad script blames no host."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._hosts = Numbering[str]()
        self._all_days, self._bad_days, self._latest = Ledger(), Ledger(), Ledger(np.maximum)

    def add(self, view: View) -> None:
        window, slots = view.window, view.window.slots
        # All jobs are compared, whatever the filter, or that might leave nothing to compare with.
        ended = window["started"] & (window["end"] < window.closes) & (window["end"] >= view.since)
        slot = np.flatnonzero(ended[slots.row] & differs_from_previous(slots.row))
        row, host = slots.row[slot], self._hosts.numbers(slots.names)[slots.host[slot]]
        failed, end = window["outcome"][row] == FAILED, window["end"][row]
        work, _ = factorize(*(encode(window.attempts[name])[0][row] for name in _ALIKE))
        here, _ = factorize(work << 32 | host)
        others = np.bincount(work)[work] - np.bincount(here)[here]
        other_failures = np.bincount(work, failed)[work] - np.bincount(here, failed)[here]
        comparable = (others >= _FEWEST_ELSEWHERE) & view.selected[row]

        hours = (window["end"] - window["start"])[row] / 3600 * failed * comparable
        values = {
            "jobs": comparable,
            "failures": failed & comparable,
            "expected": (other_failures + 0.1) / (others + 0.2) * comparable,
            "core_hours": hours * window["cores"][row],
            "cost": hours * view.hourly_cost[row],
        }
        host_day, examples = factorize((end - view.since) // 86_400 << 32 | host)
        sums = {name: np.bincount(host_day, column, len(examples)) for name, column in values.items()}
        self._all_days.add(host[examples], **sums)
        # A host that was broken for a day must not hide in a year's figures.
        bad = _is_bad(sums)
        self._bad_days.add(host[examples][bad], **{name: column[bad] for name, column in sums.items()})
        self._latest.add(host[failed], end=end[failed])

    def findings(self) -> Iterator[Finding]:
        history, names = self._scan.history, list(self._hosts)
        codes, overall = self._all_days.totals()
        on_bad_days, always = self._bad_days.at(codes), _is_bad(overall)
        figures = pd.DataFrame({name: np.where(always, overall[name], on_bad_days[name]) for name in overall})
        figures["latest"] = self._latest.at(codes)["end"]
        retired = history.inventory.host_names - history.inventory.on(history.last).hosts.keys()
        for index in np.flatnonzero(figures["failures"]):
            if (name := names[codes[index]]) != UNKNOWN_HOST and name not in retired:
                found = figures.iloc[index]
                yield self._finding(name, found, always[index], day_at(int(found["latest"]), history.zone))

    def _finding(self, name: str, found: "pd.Series[float]", always: bool, latest: date) -> Finding:
        excess = 1 - found["expected"] / found["failures"]
        return Finding(
            "host",
            name,
            f"Take {printable(name, 60)} out of service and check it.",
            f"{'It' if always else 'On its bad days it'} failed {found['failures']:,.0f} of {found['jobs']:,.0f} jobs "
            f"({found['failures'] / found['jobs']:.0%}), the latest on {latest}. The same users' same work fails "
            f"{found['expected'] / found['jobs']:.0%} of the time elsewhere.",
            hours=excess * found["core_hours"],
            unit="core hours",
            weight=excess * found["failures"] / self._all_days.totals()[1]["jobs"].sum(),
            money=excess * found["cost"] if self._scan.history.inventory.has_prices else None,
        )


def _is_bad(sums: Mapping[str, Array]) -> Array:
    failures, expected = sums["failures"], sums["expected"]
    least_excess = np.maximum(_LEAST_EXCESS_RATE * sums["jobs"], _DEVIATIONS * np.sqrt(expected + 1))
    bad: Array = (failures >= np.maximum(_FEWEST_FAILURES, _TIMES_EXPECTED * expected)) & (
        failures - expected >= least_excess
    )
    return bad
