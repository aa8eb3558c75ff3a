"""Words the opening of a page for a manager: what the days cost, how that changed, and what held jobs up."""

from collections import Counter
from collections.abc import Iterator
from math import isnan, nan
from typing import NamedTuple

from vov_assets.answers.columns import describe
from vov_assets.answers.page.figures import Selection
from vov_assets.answers.page.waiting import waiting_by_cause
from vov_assets.utils.text import count, money, number, percent, printable

_LEAST_SHARE_NAMED = 0.05
_CAUSE_PHRASES = {
    "license": "for licences",
    "cores": "for free cores",
    "memory": "for free memory",
    "several": "for a licence and a host at once",
    "limit": "at a limit on how many jobs may run",
}


class Tile(NamedTuple):
    """One figure of the headline."""

    title: str
    value: str
    remark: str


def summary(selection: Selection) -> list[str]:
    total = selection.total
    if selection.is_empty:
        job = f"job of this {selection.key}" if selection.key else "job"
        return [
            f"No {job} in these days matches the filter."
            if selection.farm.scan.where
            else f"No {job} ran in these days."
        ]
    sentences = [" ".join(_use(selection)), _change(selection), _waiting(selection)]
    if total["cpu_efficiency"] < 0.5:
        sentences.append(f"Jobs kept only {percent(total['cpu_efficiency'])} of the cores that they held busy.")
    return sentences


def headline(selection: Selection) -> Iterator[Tile]:
    total, currency = selection.total, selection.farm.history.settings.currency
    if isnan(total["cost"]):
        yield Tile("Core hours", number(total["core_hours"]), "held by jobs")
    else:
        owning = _cost_of_owning(selection)
        remark = f"cost of owning: {money(owning, currency)}" if owning else "of what jobs held"
        yield Tile("Cost of use", money(total["cost"], currency), remark)
    if name := _measure_of_change(selection):
        title = "Change in cost" if name == "cost" else "Change in use"
        yield Tile(title, describe(f"{name}_change").readable(total[f"{name}_change"]), selection.farm.compared or "")
    if isnan(total.get("utilization", nan)):
        yield Tile("Jobs", f"{total['jobs']:,.0f}", f"by {count(int(total['users']), 'user')}")
    for name, title, remark in (
        ("utilization", "Cores in use", "of those owned, on average"),
        (
            "wait_p50_s",
            "Typical wait",
            f"1 in 20 waited {describe('wait_p95_s').readable(total['wait_p95_s'])} or more",
        ),
        ("cpu_efficiency", "CPU efficiency", "of the cores held were busy"),
        ("failure_rate", "Failure rate", "of the jobs failed"),
    ):
        if not isnan(total.get(name, nan)):
            yield Tile(title, describe(name).readable(total[name]), remark)


def _measure_of_change(selection: Selection) -> str | None:
    return next((name for name in ("cost", "core_hours") if not isnan(selection.total[f"{name}_change"])), None)


def _cost_of_owning(selection: Selection) -> float | None:
    """Only all jobs can be set against what the whole farm cost."""
    owning = selection.total["cost_of_owning"] if selection.has_all_jobs else 0
    return owning if owning > 0 else None


def _use(selection: Selection) -> Iterator[str]:
    total, history = selection.total, selection.farm.history
    currency, coverage, cost = history.settings.currency, history.coverage, selection.total["cost"]
    jobs, measure = count(int(total["jobs"]), "job"), "core_hours" if isnan(cost) else "cost"
    of_all = ""
    if selection.key and (whole := selection.farm.whole.total[measure]) > 0:
        of_all = (
            f", {percent(total[measure] / whole)} of what all {'chosen ' if selection.farm.scan.where else ''}jobs used"
        )
    if isnan(cost):
        yield f"{jobs} held {number(total['core_hours'])} core hours{of_all}."
    elif (owning := _cost_of_owning(selection)) and owning >= cost:
        yield f"Owning the {_what_is_listed(selection)} cost {money(owning, currency)} in these days."
        yield f"Jobs used {percent(cost / owning)} of that, or {money(cost, currency)}."
    else:
        yield f"{jobs} used {money(cost, currency)} worth of the farm{of_all}."
    if incomplete := sum(day >= coverage.covered_from for day in coverage.days) - len(coverage.settled_days):
        yield f"The true use may be higher, as the record of {count(incomplete, 'day')} is incomplete."


def _what_is_listed(selection: Selection, joint: str = "and") -> str:
    inventory = selection.farm.history.inventory
    return f" {joint} ".join(
        name for name, rows in (("hosts", inventory.hosts), ("licences", inventory.licenses)) if rows
    )


def _change(selection: Selection) -> str:
    if not (compared := selection.farm.compared):
        return "The files cover no earlier period to compare with."
    if not (name := _measure_of_change(selection)):
        before = selection.farm.days_before
        return f"There is no change to give: it is measured against {before}, when none of these jobs ran."
    what = "The cost of use" if name == "cost" else "Core hours"
    return f"{what} {_moved(selection.total[f'{name}_change'])} {compared}."


def _moved(change: float) -> str:
    return "stayed level" if abs(change) < 0.005 else f"{'rose' if change > 0 else 'fell'} {percent(abs(change))}"


def _waiting(selection: Selection) -> str:
    total = selection.total
    if isnan(total["wait_hours"]):
        return "The files do not say how long jobs waited."
    if not total["wait_hours"]:
        return "No job waited."
    waited = f"Jobs waited {number(total['wait_hours'])} hours in all"
    if not selection.farm.scan.can_judge:
        return f"{waited}. To tell why takes a list of the hosts or licences."
    return " ".join([f"{waited}.", *_causes(selection)])


def _causes(selection: Selection) -> Iterator[str]:
    parts = {cause: hours / selection.total["wait_hours"] for cause, hours in waiting_by_cause(selection.total).items()}
    unexplained, phrases = parts.pop("other"), dict(_CAUSE_PHRASES)
    caused = selection.by("license").set_index("license")["wait_caused_hours"]
    if (caused > 0).any():
        phrases["license"] += f" (most of all {printable(caused.idxmax(), 40)})"
    main = [(cause, part) for cause, part in Counter(parts).most_common(3) if part >= _LEAST_SHARE_NAMED]
    if main:
        *first, last = (f"{percent(part)} was {phrases[cause]}" for cause, part in main)
        yield f"Of that time, {', '.join(first)}{' and ' if first else ''}{last}."
    if unexplained >= _LEAST_SHARE_NAMED:
        inventory, listed = selection.farm.history.inventory, _what_is_listed(selection, "or")
        unjudged = (
            "" if inventory.hosts and inventory.licenses else "licences or for " if inventory.hosts else "hosts or for "
        )
        yield (
            f"For {percent(unexplained)} of that time, no lack of {listed} can be seen: those "
            f"jobs may have waited for {unjudged}other jobs to end, or been held back by the scheduler's rules."
        )
