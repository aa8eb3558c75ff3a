"""The sentences with which the farm's page opens: what it cost, how that changed, and what held jobs up."""

from datetime import timedelta

import pandas as pd

from vov_assets.analysis.causes import CAUSES
from vov_assets.report.farm_figures import FarmFigures
from vov_assets.utils.text import count, duration, money, number, percent, printable

_WEEK = timedelta(7)
_CAUSE_PHRASES = {
    "license": "for licences",
    "cores": "for cores",
    "memory": "for memory",
    "several": "for a licence and a host at once",
    "other": "for no reason that the files show",
}


def summary(figures: FarmFigures) -> list[str]:
    if not figures.total["jobs"] and not figures.total["core_hours"]:
        return ["No job ran in these days." if not figures.scan.where else "No job in these days matches the filter."]
    efficiency = figures.total["cpu_efficiency"]
    idle = [f"Jobs kept only {percent(efficiency)} of the cores that they held busy."] if efficiency < 0.5 else []
    return [" ".join([_use(figures), _change(figures), *_owning(figures)]), _waiting(figures), *idle]


def _owning(figures: FarmFigures) -> list[str]:
    """What is saved on idle tokens is part of this, and not of what jobs cost."""
    cost = figures.total["cost_of_owning"]
    if figures.scan.where or not cost > figures.total["cost"]:
        return []
    return [f"With what stood idle, all that is listed cost {money(cost, figures.history.settings.currency)}."]


def _use(figures: FarmFigures) -> str:
    total, coverage = figures.total, figures.history.coverage
    cost = "" if pd.isna(total["cost"]) else f"cost {money(total['cost'], figures.history.settings.currency)} and "
    share = "" if pd.isna(total.get("utilization")) else f", {percent(total['utilization'])} of what the hosts offered"
    incomplete = sum(day >= coverage.covered_from for day in coverage.days) - len(coverage.settled_days)
    low = f" That reads low, as {count(incomplete, 'day')} may lack jobs." if incomplete else ""
    return f"{count(int(total['jobs']), 'job')} {cost}held {number(total['core_hours'])} core hours{share}.{low}"


def _change(figures: FarmFigures) -> str:
    """Against the period before; where the files do not reach, the latest settled days against a week earlier."""
    history, earlier = figures.history, figures.earlier
    priced = history.inventory.priced_from <= ((earlier and earlier.days.first) or history.first)
    name, what = ("cost", "Cost") if priced and not pd.isna(figures.total["cost"]) else ("core_hours", "Core hours")
    if earlier and earlier.total[name] > 0:
        return f"{what} {_moved(figures.total[name] / earlier.total[name])} against {earlier.days}."
    by_day, settled = figures.by("day").set_index("day")[name], figures.history.coverage.settled_days
    recent = [day for day in settled[-7:] if day - _WEEK in settled and day > settled[-1] - _WEEK]
    now, then = (by_day[[str(day - back) for day in recent]].sum(skipna=False) for back in (timedelta(0), _WEEK))
    if not then > 0:
        return "The files cover no earlier period to compare with."
    return f"{what} {_moved(now / then)} in the last {count(len(recent), 'settled day')}, against a week earlier."


def _moved(ratio: float) -> str:
    return "stayed level" if abs(ratio - 1) < 0.005 else f"{'rose' if ratio > 1 else 'fell'} {percent(abs(ratio - 1))}"


def _waiting(figures: FarmFigures) -> str:
    total = figures.total
    if not total["wait_hours"]:
        return "No job waited." if figures.remarks.knows_waits else "The files do not say how long jobs waited."
    waited = f"Jobs waited {number(total['wait_hours'])} hours in all"
    if not pd.isna(total["wait_p95_s"]):
        waited += f", one in twenty for {duration(total['wait_p95_s'])} or more"
    if not figures.scan.can_judge:
        return f"{waited}. To tell why takes a host list or a licence list."
    shares = {cause: total[f"wait_{cause}_hours"] / total["wait_hours"] for cause in CAUSES}
    main = [cause for cause in sorted(CAUSES, key=shares.__getitem__, reverse=True) if shares[cause] >= 0.1][:3]
    phrases, caused = dict(_CAUSE_PHRASES), figures.by("license").set_index("license")["wait_caused_hours"]
    if caused.max() > 0:
        phrases["license"] += f" (most for {printable(caused.idxmax(), 40)})"
    return f"{waited}. As history shows it, that was {', '.join(f'{percent(shares[c])} {phrases[c]}' for c in main)}."
