"""Finds the hosts that fail jobs far more often than the same work fails elsewhere, and tells whether they still do."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets.answers.advice.origins import Origins, add_by_key, core_hours_in_range, hours_in_range, name, shares_of
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.figures.work import ORIGIN_COLUMNS
from vov_assets.pipeline.attempts.placement import UNKNOWN_HOST
from vov_assets.store.tables.opendc import FAILED
from vov_assets.utils.arrays import Array, differs_from_previous, encode, factorize, pack, unpack
from vov_assets.utils.text import count, percent
from vov_assets.utils.totals import Numbering, Totals


class FailingHosts:
    """The same work is that of one user, class and tool at about the same time, so a bad script blames no host."""

    def __init__(self, scan: Scan, origins: Origins) -> None:
        self._history, self._origins = scan.history, origins
        self._midnights = np.array([scan.history.midnight(day) for day in scan.history.coverage.days])
        self._hosts = Numbering[str]()
        self._by_host_and_day, self._by_host_and_origin = Totals(), Totals()
        self._runs = 0

    def add(self, view: View) -> None:
        window, slots = view.window, view.window.slots
        # All jobs are compared, whatever the filter, or that might leave nothing to compare with.
        ended = window["started"] & (window["end"] < window.closes) & (window["end"] >= view.since)
        named = np.array([host != UNKNOWN_HOST for host in slots.names], bool)[slots.host]
        slot = np.flatnonzero((ended & window["outcome_known"])[slots.row] & differs_from_previous(slots.row) & named)
        row, host = slots.row[slot], self._hosts.numbers(slots.names)[slots.host[slot]]
        failed = window["outcome"][row] == FAILED
        work, _ = factorize(*(encode(window.attempts[column])[0][row] for column in ORIGIN_COLUMNS))
        here, _ = factorize(work, host)
        others = np.bincount(work)[work] - np.bincount(here)[here]
        other_failures = np.bincount(work, failed)[work] - np.bincount(here, failed)[here]
        expected = (other_failures + 0.1) / (others + 0.2)  # Work that never failed elsewhere still might.
        # That of a difference between two rates: the fewer jobs ran elsewhere, the less their rate can be relied on.
        jobs = np.bincount(work)[work]
        pooled_rate = np.bincount(work, failed)[work] / jobs
        variance = pooled_rate * (1 - pooled_rate) * jobs / np.maximum(others, 1)

        self._runs += int((view.ending & window["started"]).sum())
        comparable = (others >= thresholds.FEWEST_JOBS_ELSEWHERE) & view.selected[row]
        row, host, failed = row[comparable], host[comparable], failed[comparable]
        lost = {
            "core_hours": core_hours_in_range(view)[row] * failed,
            "cost": (hours_in_range(view) * view.hourly_cost)[row] * failed,
        }
        add_by_key(
            self._by_host_and_day,
            pack(host, np.searchsorted(self._midnights, window["end"][row], "right") - 1),
            jobs=np.ones(len(row)),
            failures=failed,
            expected=expected[comparable],
            variance=variance[comparable],
            **lost,
        )
        keys = pack(host, self._origins.numbers(window)[row])[failed]
        add_by_key(self._by_host_and_origin, keys, **{name: amounts[failed] for name, amounts in lost.items()})

    def conclusion(self) -> Conclusion:
        keys, sums = self._by_host_and_day.merged()
        host, day = unpack(keys)
        table = pd.DataFrame({**sums, "host": host, "day": day})
        if table.empty:
            gap = "Failing hosts are not judged: that takes the same work, with its outcome, on several named hosts."
            return Conclusion(gaps=[gap])
        history, names = self._history, list(self._hosts)
        retired = history.inventory.host_names - history.inventory.on(history.last).hosts.keys()
        # A day scores above 0 if its failures lie nearer to those of a bad host than to those of a good one.
        halfway = np.maximum(
            (thresholds.HOST_FAILURE_FACTOR - 1) * table["expected"] / 2,
            thresholds.LEAST_EXCESS_RATE * table["jobs"] / 2,
        )
        table["score"] = table["failures"] - table["expected"] - halfway
        on_bad_days = table["failures"].where(table["score"] > 0, 0).groupby(host).transform("sum")
        suspect = on_bad_days >= thresholds.FEWEST_HOST_FAILURES
        jobs_by_day, conclusion = table.groupby("day")["jobs"].sum(), Conclusion(judged=["failing hosts"])
        for _, days in table[suspect].groupby("host"):
            if (host_name := names[days["host"].iloc[0]]) not in retired and (spells := _bad_spells(days)):
                conclusion.findings.append(self._finding(host_name, days, spells, jobs_by_day).for_every_lead())
        if (share := 1 - table["jobs"].sum() / self._runs) >= thresholds.UNCOMPARED_SHARE_NOTED:
            conclusion.gaps.append(
                f"Hosts are judged without {percent(share)} of the jobs, whose like did not run on other hosts."
            )
        return conclusion

    def _finding(
        self, host: str, days: pd.DataFrame, spells: list[pd.DataFrame], jobs_by_day: "pd.Series[float]"
    ) -> Finding:
        bad = pd.concat(spells)
        since = days[days["day"] > bad["day"].max()]
        if len(relapse := _relapse(since, rate=bad["failures"].sum() / bad["jobs"].sum())):
            spells, bad, since = [*spells, relapse], pd.concat([bad, relapse]), since[:0]
        first, last, total = self._date(bad["day"].min()), self._date(bad["day"].max()), bad.sum()
        rate, excess = total["failures"] / total["jobs"], 1 - total["expected"] / total["failures"]
        was_well = _has_worked(days[days["day"] < bad["day"].min()], rate)
        bad_days = f"its bad days, the first {first} and the last {last}," if was_well else f"its bad days up to {last}"
        evidence = (
            f"On {bad_days} it failed {total['failures']:,.0f} of {total['jobs']:,.0f} jobs ({rate:.0%}). "
            f"The same users' same work fails {total['expected'] / total['jobs']:.0%} of the time elsewhere."
        )
        if not was_well:
            evidence += f" It was already failing on {first}: these days do not show when that began."
        if len(spells) > 1:
            evidence += f" It went bad {len(spells)} times, most lately on {self._date(spells[-1]['day'].min())}."
        lost = self._losses_on(self._hosts[host])
        broken = Finding(
            "host",
            host,
            f"Take {name(host)} out of service and check it.",
            evidence,
            hours=excess * total["core_hours"],
            unit="core hours",
            days=JudgedDays.of(self._history, first),
            weight=excess * total["failures"] / jobs_by_day[jobs_by_day.index >= bad["day"].min()].sum(),
            money=excess * total["cost"] if self._history.inventory.has_prices else None,
            shares=shares_of(lost, lost["core_hours"]),
            money_shares=shares_of(lost, lost["cost"]),
        )
        if _has_worked(since, rate):
            action = f"Keep {name(host)} in service: it failed jobs until {last}, and works now."
            evidence += f" Since then it has failed {since['failures'].sum():,.0f} of {since['jobs'].sum():,.0f}."
        elif (idle_days := (jobs_by_day.index > days["day"].max()).sum()) >= thresholds.OUT_OF_SERVICE_DAYS:
            action = f"Check {name(host)} before it returns to service."
            evidence += f" It has run no such work on the last {count(int(idle_days), 'day')}."
        else:
            return broken
        over = JudgedDays.of(self._history, first, last)
        return replace(broken, action=action, evidence=evidence, days=over, money=None, lead_in="It lost", is_over=True)

    def _losses_on(self, host: int) -> pd.DataFrame:
        keys, columns = self._by_host_and_origin.merged()
        hosts, origins = unpack(keys)
        return self._origins.table(
            origins[hosts == host], {name: sums[hosts == host] for name, sums in columns.items()}
        )

    def _date(self, day: int) -> date:
        return self._history.first + timedelta(int(day))


def _bad_spells(days: pd.DataFrame) -> list[pd.DataFrame]:
    """Finds a host's runs of bad days, in order of time. So one bad day cannot hide in a year of good ones."""
    first, stop = _best_run(days["score"].to_numpy())
    spell = days.iloc[first:stop]
    failures, expected, variance, jobs = spell[["failures", "expected", "variance", "jobs"]].sum()
    least_excess = max(thresholds.LEAST_EXCESS_RATE * jobs, thresholds.EXCESS_DEVIATIONS * np.sqrt(variance + 1))
    least = max(thresholds.FEWEST_HOST_FAILURES, thresholds.HOST_FAILURE_FACTOR * expected, expected + least_excess)
    if failures < least:
        return []
    # A good day that had a failure or two by chance is not where the trouble began or ended.
    typical = np.flatnonzero(spell["failures"] >= failures / jobs / 2 * spell["jobs"])
    spell = spell.iloc[typical[0] : typical[-1] + 1]
    return [*_bad_spells(days.iloc[:first]), spell, *_bad_spells(days.iloc[stop:])]


def _has_worked(days: pd.DataFrame, bad_rate: float) -> bool:
    """Tells whether clearly fewer jobs failed on these days than would have on bad ones."""
    return bool(bad_rate * days["jobs"].sum() - days["failures"].sum() >= thresholds.FEWEST_SPARED_JOBS)


def _relapse(since: pd.DataFrame, rate: float) -> pd.DataFrame:
    """Gives the latest days, if on them a host fails as it did before. One that was bad needs less proof."""
    latest = since.iloc[::-1][["failures", "expected", "jobs"]].cumsum()
    least = np.maximum(thresholds.FEWEST_RELAPSE_FAILURES, thresholds.HOST_FAILURE_FACTOR * latest["expected"])
    bad = np.flatnonzero(latest["failures"] >= np.maximum(least, rate / 2 * latest["jobs"]))
    return since.iloc[len(since) - bad[0] - 1 :] if len(bad) else since.iloc[:0]


def _best_run(scores: Array) -> tuple[int, int]:
    """Gives the start and the stop of the run of scores with the largest sum.

    >>> _best_run(np.array([-2, 3, -1, 4, -5, 1]))
    (1, 4)
    """
    sums = np.concatenate(([0], np.cumsum(scores)))
    stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return int(np.argmin(sums[: stop + 1])), stop
