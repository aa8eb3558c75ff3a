"""The page on a study: whether to trust it, what each what-if buys, and waiting against tokens and hosts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from vov_assets.report import charts
from vov_assets.report.content import Chart, Page, Section, Table
from vov_assets.report.farm_page import scope
from vov_assets.simulation.outcome import Outcome
from vov_assets.simulation.scenario import Scenario
from vov_assets.simulation.study import Study
from vov_assets.utils.text import duration, money, number, printable

COLUMNS = (
    "wait_mean_s",
    "wait_p95_s",
    "wait_saved_hours",
    "extra_cost",
    "cost_per_hour_saved",
    "utilization",
    "wait_p50_s",
    "cost",
    "cores",
)

_ASSUMPTIONS = [
    "Jobs come when they came, and run as long as they ran. People who wait less may submit more.",
    "FairShare weights and the dispatch cycle are estimated. Limits, dependencies and preemption are not known.",
    "Waiting that has no visible cause is kept as a hold, which no what-if changes.",
    "A job may run on any host of its queue that has the cores, memory and GPUs, and takes as long on each.",
    "Read a what-if against the replay of the farm as it is, not against history.",
]


def what_if_page(study: Study, ranked: bool, notes: list[str]) -> Page:
    history, frame = study.demand.history, study.frame(ranked=ranked)
    figures = [*COLUMNS, *["never_ran"] * bool(frame["never_ran"].any())]
    text = "Hours saved and extra cost are against the replay of the farm as it is, over these days."
    sections = [Section("What each change buys", text, table=Table.from_frame(frame, ["scenario"], figures))]
    if shown := list(_responses(study)):
        sections.append(Section("Waiting against tokens and hosts", "Each point is one replay of all jobs.", shown))
    summary = [*_best(study, frame), study.verdict()]
    return Page("What if", scope(history, study.demand.scan.where), summary, sections, notes, _ASSUMPTIONS)


def _best(study: Study, frame: pd.DataFrame) -> Iterator[str]:
    """Less work saves waiting too, but is nothing to buy."""
    on_offer = {outcome.name for outcome in study.outcomes[1:] if outcome.scenario.demand >= 1}
    saving = frame[frame["scenario"].isin(on_offer) & (frame["wait_saved_hours"] > study.noise_hours)]
    if saving.empty:
        yield from ["None of these changes clearly saves waiting."] * bool(on_offer)
        return
    if saving["cost_per_hour_saved"].notna().all():
        opening, best = "The cheapest way to cut waiting is", saving.sort_values("cost_per_hour_saved").iloc[0]
    else:
        opening, best = "The most waiting is cut by", saving.sort_values("wait_saved_hours").iloc[-1]
    currency = study.demand.history.settings.currency
    price = f", for {money(best['extra_cost'], currency)} more" if best["extra_cost"] > 0 else ""
    yield (
        f"{opening} {best['scenario']}: the mean wait goes from {duration(frame['wait_mean_s'][1])} to "
        f"{duration(best['wait_mean_s'])}, which saves {number(best['wait_saved_hours'])} hours{price}."
    )


def _responses(study: Study) -> Iterator[Chart]:
    """A chart for each thing that some what-ifs change alone."""
    base, *others = study.outcomes
    for name in dict.fromkeys(name for outcome in others for name in outcome.scenario.tokens):
        own = [
            o for o in others if name in (tokens := o.scenario.tokens) and o.scenario == Scenario({name: tokens[name]})
        ]
        tokens_owned = [outcome.farm.licenses[name].tokens for outcome in (base, *own) if outcome.farm]
        yield from _chart(printable(name, 60), [base, *own], tokens_owned, "Tokens")
    own = [outcome for outcome in others if outcome.scenario == Scenario(scale=outcome.scenario.scale)]
    yield from _chart("Hosts", [base, *own], [outcome.farm.cores for outcome in (base, *own) if outcome.farm], "Cores")


def _chart(title: str, outcomes: list[Outcome], amounts: list[int], unit: str) -> Iterator[Chart]:
    if len(outcomes) > 1:
        waits = np.array([outcome.total("wait_mean_s") for outcome in outcomes])
        yield Chart(title, charts.response(amounts, waits, [outcome.name for outcome in outcomes], unit), small=True)
