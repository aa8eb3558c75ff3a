"""Makes the page on some what-ifs: whether to trust them, what each buys, and waiting against tokens and hosts."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from vov_assets.answers.columns import describe
from vov_assets.answers.scope import scope
from vov_assets.answers.what_if.chart import response
from vov_assets.answers.what_if.table import DOUBTED, for_people, span
from vov_assets.farm.replay import trust
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.farm.replay.study import Estimate, Study
from vov_assets.render import charts
from vov_assets.render.content import Chart, Page, Section, Table
from vov_assets.sources.lists.farm import Farm
from vov_assets.utils.text import count, duration, money, number, printable

ASSUMPTIONS = [
    "Jobs run as long as they ran, or shorter on a faster host. Speeds are as listed, or else learned from like jobs.",
    "Jobs come when they came, or after the job that they followed.",
    "Limits, FairShare, the hosts that a job may use, and use outside the farm are learned from history, and stay.",
    "Waiting for which the files show no reason is kept as a hold, which no purchase shortens.",
    "People who wait less may submit more work. That is not included.",
    "A range is what history leaves open. It does not cover next year being different.",
]

_ENOUGH_SAVED_SHARE = 0.75
_DOUBT = "Cannot be relied on: the replay is far from history, or history explains too little. Go by the range."


def what_if_page(
    study: Study, estimates: Sequence[Estimate], rows: pd.DataFrame, by_key: pd.DataFrame | None, notes: list[str]
) -> Page:
    history = study.demand.history
    currency = history.settings.currency
    text = "Savings and extra cost are against the same demand with nothing bought."
    sections = [Section("What each change buys", text, table=_table(rows, ["scenario"], currency))]
    if shown := list(_responses(study, estimates)):
        text = "Each point is one replay of all jobs, and the band is its range."
        sections.append(Section("Waiting against tokens and hosts", text, shown))
    if by_key is not None:
        labels = list(by_key.columns[:2])
        sections.append(Section(f"Waits by {labels[1]}", "", table=_table(by_key, labels, currency)))
    assessment, best = trust.assessment(study), list(_best(study, estimates, rows))
    return Page(
        "What if",
        scope(history, study.demand.scan.where),
        [*best, assessment] if study.agrees else best,
        sections,
        notes,
        ASSUMPTIONS,
        currency=currency,
        warnings=[] if study.agrees else [assessment],
    )


def _table(rows: pd.DataFrame, labels: list[str], currency: str) -> Table:
    frame, figures = for_people(rows)
    doubts = [_DOUBT if is_unreliable else None for is_unreliable in frame["reliable"].eq(False)]
    doubted = dict.fromkeys(DOUBTED, doubts)
    return Table.from_frame(frame, describe, labels, figures, currency, doubts=doubted, is_long=len(labels) > 1)


def _best(study: Study, estimates: Sequence[Estimate], rows: pd.DataFrame) -> Iterator[str]:
    """Names the cheapest change that saves most of what any does. Other demand is nothing to buy."""
    on_offer = [2 + n for n, one in enumerate(estimates) if one.likely.scenario != one.baseline.scenario]
    saving = rows.loc[on_offer].query(f"wait_saved_hours > {study.noise_hours}")
    if saving.empty:
        if on_offer:
            yield "None of these changes clearly saves waiting." if study.agrees else "No saving can be shown."
        return
    enough = saving[saving["wait_saved_hours"] >= _ENOUGH_SAVED_SHARE * saving["wait_saved_hours"].max()]
    by_price = len(enough) > 1 and enough["extra_cost"].notna().all()
    index = int(enough["extra_cost"].idxmin() if by_price else enough["wait_saved_hours"].idxmax())
    best, estimate = rows.loc[[index]].to_dict("records")[0], estimates[index - 2]
    opening = "The cheapest change that saves most of the waiting" if by_price else "The change that saves the most"
    before, between = duration(estimate.baseline.mean_wait), span(best["wait_mean_low_s"], best["wait_mean_high_s"])
    if best["reliable"]:
        effect = f"The mean wait goes from {before} to {duration(best['wait_mean_s'])} ({between})"
        effect += f", which saves {number(best['wait_saved_hours'])} hours of waiting."
        yield f"{opening} of those tried: {_purchase(estimate)}. {effect}"
    else:
        effect = f"The mean wait of {before} could then be anything from {between}."
        yield f"{opening} may be: {_purchase(estimate)}. {effect}"
    if best["extra_cost"] > 0:
        currency, days = study.demand.history.settings.currency, study.demand.history.days
        yearly = money(best["extra_cost_per_year"], currency)
        yield f"That costs {yearly} more a year, or {money(best['extra_cost'], currency)} for {days}."


def _purchase(estimate: Estimate) -> str:
    scenario, before, after = estimate.likely.scenario, estimate.baseline.farm, estimate.likely.farm
    assert before
    assert after
    parts = [
        f"{count(after.licenses[name].tokens, 'token')} of {printable(name, 60)} "
        f"instead of {before.licenses[name].tokens:,}"
        for name in scenario.tokens
    ]
    parts += [
        f"{count(after.host_counts[name], 'host')} of type {printable(name, 60)} "
        f"instead of {before.host_counts[name]:,}"
        for name in scenario.hosts
    ]
    if scenario.scale != 1:
        parts.append(f"{after.cores:,} cores instead of {before.cores:,}")
    if scenario.requests is not None:
        parts.append("the advised requests")
    return " and ".join(parts) + (f", at {scenario.demand:g} times the work" if scenario.demand != 1 else "")


def _responses(study: Study, estimates: Sequence[Estimate]) -> Iterator[Chart]:
    """Yields a chart for each thing that some what-ifs change alone, under each demand."""
    alone: dict[tuple[str, str, float], list[Estimate]] = {}
    for estimate in estimates:
        scenario = estimate.likely.scenario
        changed = [*(("Tokens", name) for name in scenario.tokens), *(("Hosts", name) for name in scenario.hosts)]
        if scenario.scale != 1:
            changed.append(("Cores", "All hosts"))
        if len(changed) == 1 and scenario.requests is None:
            alone.setdefault((*changed[0], scenario.demand), []).append(estimate)
    for (unit, name, demand), own in alone.items():
        title = printable(name, 60) + (f", {Scenario(demand=demand).name}" if demand != 1 else "")
        yield Chart(title, _response(study, own, unit, name), small=True)


def _response(study: Study, estimates: Sequence[Estimate], unit: str, name: str) -> charts.Spec:
    amount_of: dict[str, Callable[[Farm], int]] = {
        "Tokens": lambda farm: farm.licenses[name].tokens,
        "Hosts": lambda farm: farm.host_counts[name],
        "Cores": lambda farm: farm.cores,
    }
    baseline = estimates[0].baseline
    points = [Estimate(baseline, [], baseline), *estimates]
    points = [point for point in points if point.likely.total("started_jobs")] or points[:1]
    low, high = zip(*(map(float, study.range_of(point)) for point in points), strict=True)
    outcomes = [point.likely for point in points]
    amounts = [amount_of[unit](outcome.farm) for outcome in outcomes if outcome.farm]
    waits, names = [outcome.mean_wait for outcome in outcomes], [outcome.name for outcome in outcomes]
    return response(amounts, waits, names, unit, low, high, owned=amounts[0])
