"""Says in sentences what a plan is, what it reaches, and how far it can be trusted."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from vov_assets.answers.advice import thresholds as advice_thresholds
from vov_assets.answers.contracts import Action, amount_of
from vov_assets.answers.plan import thresholds
from vov_assets.answers.plan.goals import Goals
from vov_assets.answers.plan.planner import FarmPlan, Planner
from vov_assets.answers.plan.tables import item_rows, order_rows
from vov_assets.answers.what_if.table import span
from vov_assets.farm.replay import trust
from vov_assets.farm.replay.study import is_narrow
from vov_assets.farm.waits.limits import Limit
from vov_assets.utils.arrays import Array
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import count, duration, money, percent, printable, some

_MOST_NAMED = 6
_VERBS: dict[Action, str] = {"renew": "Renew", "buy": "Buy", "lapse": "Do not renew", "drop": "Drop"}


class PlanWords:
    def __init__(self, planner: Planner, plan: FarmPlan, goals: Goals, key: str | None) -> None:
        self.planner, self.plan, self.key = planner, plan, key
        self.rows, self.orders = item_rows(planner, plan), order_rows(plan)
        self._study, self._target, self._goals, self._year = planner.study, planner.target, goals, planner.stock.year
        self._history, names = planner.study.demand.history, planner.study.demand.names
        labels = [f"{key} {label}" if key else "all jobs" for label in names.label]
        self.groups = [printable(name, 70) for name in (*labels, *(f"{kind} {name}" for kind, name in names.work))]
        targets = planner.gauge.targets
        self.general = np.flatnonzero([target is self._target for target in targets[: len(labels)]])
        """The groups for which the general target holds."""
        self._own = [n for n in range(len(labels), len(targets)) if targets[n] is not self._target]

    def summary(self) -> list[str]:
        sentences = [*self._money(), *self._waiting(), *self._classes(), *self._refusals(), *self._losers()]
        return [self._purchases(), *sentences, *self._peak()]

    def longest(self, seconds: Array) -> float:
        """Returns the longest of the waits for which the general target holds."""
        return float(seconds[self.general].max(initial=0))

    def warnings(self) -> Iterator[str]:
        if not self._study.agrees:
            yield f"This plan cannot be relied on. {trust.assessment(self._study)}"
        elif not is_narrow(self._target.seconds, *self.wait_range):
            yield f"History leaves the wait under this plan open: it may be anything from {span(*self.wait_range)}."
        if (days := len(self._history.coverage.days)) < advice_thresholds.FEWEST_IDLE_DAYS:
            yield f"This plan rests on only {count(days, 'day')}, which may be a holiday or a lull: cut nothing on it."
        ample, targets = self.plan.ample.seconds, self.planner.gauge.targets
        if missed := [n for n in (*self.general, *self._own) if ample[n] > targets[n].seconds]:
            worst = max(missed, key=lambda n: ample[n] / targets[n].seconds)
            whom = f" for {some(self.groups[n] for n in missed)}" if self.key or missed != [0] else ""
            most = "the most that is allowed" if self.plan.capped else "ample tokens and hosts"
            yield (
                f"No purchase reaches the target{whom}: with {most}, {targets[worst].met_at(duration(ample[worst]))}. "
                f"{self._what_binds()} The plan is the cheapest that comes within "
                f"{thresholds.OUT_OF_REACH_FACTOR - 1:.0%} of that."
            )
        yield from self._stranded()
        yield from self._broken_rules()

    def _stranded(self) -> Iterator[str]:
        if self.plan.waits.stuck <= self._study.as_it_is.stuck:
            return
        stock, demand = self.planner.stock, self._study.demand
        used = demand.names.used_licenses & stock.today.token_limits.keys()
        types = {name for part in demand.arrivals for name in part.farm.host_counts}
        causes = []
        if gone := sorted_names((used | types).difference(stock.names)):
            causes.append(f"the lists no longer have {some(printable(name, 60) for name in gone)}")
        if self.plan.capped:
            causes.append(f"{some(printable(item.name, 60) for item in self.plan.capped)} may not exceed its max")
        yield (
            f"{count(self.plan.waits.stuck, 'job')} could not run on the planned farm, as "
            f"{' and '.join(causes) or 'it has no host that is fit for them'}. The plan's figures leave them out."
        )

    def _broken_rules(self) -> Iterator[str]:
        is_refused = self.plan.ample.refusals > self.planner.wanted.refusals
        for item, row, too_often in zip(self.plan.items, self.rows.to_dict("records"), is_refused, strict=True):
            name, most = printable(item.name, 60), item.rules.max
            if most is not None and row["recommended"] > most:
                yield f"{name} stays above its max of {most:,}: its contracts, packs and min leave no fewer."
            if item.rules.refusals is not None and row["refusals_today"] is None:
                yield f"No log shows requests for {name} from outside the farm, so its refusals cannot be limited."
            if too_often:
                yield f"No purchase that is allowed keeps the refusals of {name} low enough."

    def notes(self) -> Iterator[str]:
        days, rows = len(self._history.coverage.days), self.rows
        yield (
            f"The plan is for {self._year.first} to {self._year.last}, and for the jobs of {self._history.days}"
            f"{self.growth(', with ')}. Today is those jobs, with no growth, on what is owned on {self._year.today}."
        )
        if (starts := self._goals.given.starts) and starts < self._year.first:
            yield f"Its start, {starts}, is not after the history, so it begins on the day after that."
        elif self._year.first < self._history.settings.today():
            yield "That year has begun. For orders that can still be placed, give a later day with --starts."
        yield (
            f"No class of {thresholds.FEWEST_JOBS_OF_A_CLASS} jobs or more waits over "
            f"{thresholds.CLASS_WAIT_FACTOR} times the longer of the target and its wait today, unless it has a target "
            "of its own or no purchase would help it."
        )
        if advice_thresholds.FEWEST_IDLE_DAYS <= days < advice_thresholds.SHORT_HISTORY_DAYS:
            yield f"A year is judged by {count(days, 'day')}, which may miss a tape-out."
        for doubt, names in rows.groupby("doubt")["name"]:
            yield f"{some(map(printable, names))}: {doubt}"
        if unpriced := [printable(item.name) for item in self.plan.items if item.contracts.yearly_price is None]:
            if len(unpriced) == len(rows):
                yield "Nothing has a price, so each licence and type of host weighs the same, and cost is unknown."
            else:
                yield f"What has no price is in no sum, and none of it is dropped: {some(unpriced)}."
        if arriving := self.planner.stock.arriving:
            last = max(host.days.first or self._year.first for host in arriving)
            yield (
                f"The plan holds from its first day, so it does not rest on the {count(len(arriving), 'host')} that "
                f"the list adds later. To see what can go then, plan again with --starts {last}."
            )
        if len(self.planner.stock.today.hosts) == 1:
            yield "The host list has one host, and a plan buys whole ones. If it stands for a cluster, list its nodes."
        if self._study.demand.scan.where:
            yield "The target holds for the jobs that the filter chooses. The others may wait any time."
        if self._study.agrees:
            yield trust.assessment(self._study)
        yield from trust.notes(self._study, [self._study.as_it_is])

    def _purchases(self) -> str:
        """Names the orders for most money first."""
        pairs = zip(self.plan.items, self.plan.counts, strict=True)
        orders = [(item, order) for item, planned in pairs for order in item.contracts.schedule(planned).orders]
        orders.sort(key=lambda pair: -pair[1].number * (pair[1].yearly_price or 0))
        sentences = []
        for action, verb in _VERBS.items():
            if amounts := [
                amount_of(item.kind, item.name, order.number)
                + (f" on {order.day}" if order.day != self._year.first else "")
                for item, order in orders
                if order.action == action
            ]:
                sentences.append(f"{verb} {some(amounts, _MOST_NAMED)}.")
        return " ".join(sentences) or "Keep what is listed: there is nothing to order."

    def _money(self) -> Iterator[str]:
        if totals := yearly_totals(self.rows):
            cost, change = totals
            currency = self._history.settings.currency
            than = (
                f"{money(abs(change), currency)} {'more' if change > 0 else 'less'} than" if change else "the same as"
            )
            text = f"The year from {self._year.first} then costs {money(cost, currency)}, {than} with today's numbers."
            if paid := sum(item.contracts.contracted_cost for item in self.plan.items):
                text += f" Of that, {money(paid, currency)} is under contract already."
            yield text

    def growth(self, opening: str) -> str:
        planner = self.planner
        parts = [
            f"{factor:g} times the work of {printable(name, 60)}" for name, factor in planner.project_growth.items()
        ]
        if planner.growth != 1:
            parts.append(f"{planner.growth:g} times the {'other ' if parts else ''}work")
        return opening + some(parts, _MOST_NAMED) if parts else ""

    def _waiting(self) -> Iterator[str]:
        planner, each = self.planner, f" in each {self.key}" if self.key else ""
        if not self.plan.waits.jobs[self.general].any():
            return
        planned, today = (self.longest(waits.seconds) for waits in (self.plan.waits, planner.today))
        text = (
            f"In a replay{self.growth(' with ')}, {self._target.met_at(duration(planned))}{each} "
            f"(range: {span(*self.wait_range)}), against {duration(today)} today and a target of "
            f"{duration(self._target.seconds)}."
        )
        if self.growth(""):
            (unchanged,) = planner.read([tuple(item.owned for item in self.plan.items)])
            text += f" With that much work and nothing bought, it would be {duration(self.longest(unchanged.seconds))}."
        yield text

    def _classes(self) -> Iterator[str]:
        for group in self._own:
            target, planned = self.planner.gauge.targets[group], duration(self.plan.waits.seconds[group])
            if self.planner.today.jobs[group]:
                yield (
                    f"In {self.groups[group]}, {target.met_at(planned)}, against "
                    f"{duration(self.planner.today.seconds[group])} today and a target of {duration(target.seconds)}."
                )

    def _refusals(self) -> Iterator[str]:
        rows = self.rows[["name", "refusals_today", "refusals_planned"]].dropna().itertuples(index=False)
        if changes := [
            f"{planned:,} for {printable(name, 60)} (today {today:,})"
            for name, today, planned in rows
            if today or planned
        ]:
            yield f"Requests from outside the farm that find no token free, in a year: {some(changes, _MOST_NAMED)}."

    def _losers(self) -> Iterator[str]:
        """Names the classes that would wait over twice as long as today, and longer than half the target."""
        today, planned = self.planner.today.seconds, self.plan.waits.seconds
        longer = np.maximum(thresholds.LOSER_FACTOR * today, self._target.seconds / thresholds.LOSER_FACTOR)
        if len(worse := np.flatnonzero((planned > longer) & ~self.planner.gauge.has_target)):
            worst_first = sorted(worse, key=lambda group: -planned[group])
            changes = (f"{self.groups[n]} from {duration(today[n])} to {duration(planned[n])}" for n in worst_first)
            yield (
                f"Some jobs would wait much longer than today: {some(changes, _MOST_NAMED)}. "
                "`class_targets` under [plan] can prevent that."
            )

    def _peak(self) -> Iterator[str]:
        if peak := self.plan.peak:
            key = self.planner.gauge.period_key
            items, counts = self.plan.items, self.plan.counts
            needs = [
                f"{amount_of(items[index].kind, items[index].name, fewer)} instead of {counts[index]:,}"
                for index, fewer in peak.otherwise.items()
            ]
            yield (
                f"A peak in the {key} {' and '.join(peak.periods)} sets the numbers. The other {key}s need only "
                f"{some(needs, _MOST_NAMED)}, so the rest could be leased for the peak."
            )

    def _what_binds(self) -> str:
        demand, holds = self._study.demand, min(self.plan.ample.hold_share, 1)
        causes = [f"holds, for which the files show no reason ({percent(holds)} of it)"] if holds >= 0.05 else []
        if holds < 0.9:
            if self.plan.capped:
                causes.append(f"the max of {some(printable(item.name, 60) for item in self.plan.capped)}")
            if limits := [resource for resource in demand.names.resource if isinstance(resource, Limit)]:
                at_once = {count(limit.most, "core" if limit.of_cores else "job") for limit in limits}
                causes.append(f"limits on what may run at once ({some(sorted_names(at_once), 3)})")
            if most := demand.model.dispatch.most_starts:
                causes.append(f"the most jobs that a cycle starts ({most:,})")
            if demand.model.dispatch.cycle > 1:
                causes.append(f"the scheduler's cycle of {duration(demand.model.dispatch.cycle)}")
        return f"That waiting is for {' and '.join(causes) or 'bursts of jobs'}; `vov-assets inspect` has the details."

    @cached_property
    def wait_range(self) -> tuple[float, float]:
        """The least and the most that the target's statistic could be, for the label that waits longest."""
        labels, column = self.general, self._target.column
        (estimate,) = self._study.estimate([self.plan.scenario])
        low, high = self._study.range_of(estimate, lambda outcome: outcome.waits.columns(labels)[column])
        return float(np.nanmax(low, initial=0)), float(np.nanmax(high, initial=0))


def yearly_totals(rows: pd.DataFrame) -> tuple[float, float] | None:
    """Returns the yearly cost of a plan's rows and its change, unless nothing has a price."""
    if rows["yearly_cost"].isna().all():
        return None
    return float(rows["yearly_cost"].dropna().sum()), float(rows["yearly_change"].dropna().sum())
