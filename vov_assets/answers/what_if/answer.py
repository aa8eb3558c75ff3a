"""Answers `simulate`: replays history under each what-if."""

from collections.abc import Iterator, Sequence

import pandas as pd

from vov_assets.answers.advice.requests import REQUEST_COLUMNS, Requests
from vov_assets.answers.answer import Answer
from vov_assets.answers.columns import UNRELIABLE
from vov_assets.answers.contracts import PlanYear
from vov_assets.answers.exports.replays import CARRIED_COLUMNS, ReplayWriter
from vov_assets.answers.inputs import Advance, Inputs
from vov_assets.answers.questions import Simulate
from vov_assets.answers.what_if.page import what_if_page
from vov_assets.answers.what_if.savings import still_owed
from vov_assets.answers.what_if.table import as_text, rows_by_key, what_if_rows
from vov_assets.farm.figures.keys import columns_for
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Observer, Scan
from vov_assets.farm.history.history import History
from vov_assets.farm.replay import trust
from vov_assets.farm.replay.demand import COLUMNS, Demand
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.farm.replay.study import AS_IT_IS, Estimate, Study, replayable
from vov_assets.farm.replay.what_ifs import Changes, Shortages, usual_scenarios
from vov_assets.store.folder import Folder
from vov_assets.utils.text import count, duration, percent, printable, some


def simulate(inputs: Inputs, question: Simulate) -> Answer:
    out = inputs.output_folder(question.out) if question.out else None
    columns = [*COLUMNS, *columns_for([question.by or ""]), "exec_host"]
    columns += [*(REQUEST_COLUMNS if question.advised else ()), *(CARRIED_COLUMNS if out else ())]
    with inputs.history(question, columns) as history, inputs.progress("Replaying", "replay", None) as on_replay:
        return _replay(history, question, out, on_replay)


def _replay(history: History, question: Simulate, out: Folder | None, on_replay: Advance) -> Answer:
    """With no change named, it tries a little less of everything and more of what is short, and ranks those."""
    changes = Changes(question.tokens, question.hosts, question.scale, question.demand, question.combine)
    year = PlanYear.after(history.last, history.settings.plan.starts)
    history, notes = replayable(history)
    farm = history.inventory.on(history.last)
    # A wrong value, or too much work, is refused before the history is read.
    scenarios = changes.scenarios(history.inventory, farm)
    if question.advised:
        scenarios = changes.scenarios(history.inventory, farm, _advised(history))
    is_ranked, scenarios = not scenarios, scenarios or usual_scenarios(farm)

    scan = Scan(history, question.job_filter)
    remarks = Remarks(scan, filter(None, [question.by]))
    shortages = Shortages(scan)
    observers: list[Observer] = [remarks, shortages] if is_ranked else [remarks]
    study = Study(Demand.collect(scan, question.by, ReplayWriter.KEPT if out else (), observers), on_replay)
    if is_ranked:
        scenarios = shortages.without_needless(scenarios)
    notes += remarks.notes()
    if out:
        writer = ReplayWriter(out, history)
        study.replay([AS_IT_IS, *scenarios], writer.write)
        notes += writer.notes()
    estimates = study.estimate(scenarios)

    rows, warnings = what_if_rows(study, estimates, year, is_ranked), remarks.warnings()
    by_key = rows_by_key(study, estimates, rows, question.by) if question.by else None
    frame = rows.reset_index(drop=True) if by_key is None else by_key
    if question.by and (labels := trust.disagreeing_labels(study)):
        warnings.append(f"the replay disagrees with history too much to rely on for {some(map(printable, labels))}")
    notes = [*_on_figures(study, estimates, frame, year), *notes]
    page = what_if_page(study, estimates, rows, by_key, notes)
    notes = [*([trust.assessment(study)] if study.agrees else []), f"The replay is of {page.scope}.", *notes]
    return Answer(
        frame,
        lambda: as_text(frame, question.by),
        [*page.warnings, *warnings],
        notes,
        page=page,
        done=f"Wrote {out}" if out else "",
    )


def _advised(history: History) -> Scenario:
    """Judges the requests of all jobs: a filter chooses whose waits are shown, and must not change the replay."""
    scan = Scan(history)
    scan.run([requests := Requests(scan)])
    return requests.scenario()


def _on_figures(study: Study, estimates: Sequence[Estimate], frame: pd.DataFrame, year: PlanYear) -> list[str]:
    history, notes = study.demand.history, []
    if frame["reliable"].eq(False).any():
        notes.append(f"A wait marked {UNRELIABLE} cannot be relied on: go by its range.")
    bought = (one for one in estimates if one.likely.scenario.demand != 1 and one.likely is not one.baseline)
    for baseline in {one.baseline.name: one.baseline for one in bought if one.baseline.total("started_jobs")}.values():
        notes.append(
            f"Savings under {baseline.name} are against that demand with nothing bought, where the mean wait is "
            f"{duration(baseline.mean_wait)}."
        )
    if (share := percent(study.real_share)) != percent(1):
        notes.append(f"History had {share} of the replay's waiting, so only that part of each saving counts.")
    notes += _on_refusals(study, estimates)
    if owed := [one.likely.name for one in estimates if still_owed(study.demand, one.likely.scenario, year)]:
        notes.append(f"Tokens save nothing while a contract pays for them, and stay in the cost of {some(owed, 4)}.")
    notes += trust.notes(study, [study.as_it_is, *(one.likely for one in estimates)])
    if study.demand.scan.where:
        notes.append("The filter chooses among the waits. Utilization and cost are the whole farm's.")
    if history.inventory.has_prices:
        currency = f" in {printable(history.settings.currency)}," if history.settings.currency else ""
        notes.append(
            f"Cost is that of owning all that has a price, used or not:{currency} for {history.days} unless its "
            "heading says a year."
        )
    return notes


def _on_refusals(study: Study, estimates: Sequence[Estimate]) -> Iterator[str]:
    """A table may have no room for them, and a cut that only desktops pay for would then look free."""
    real = study.refusals(study.as_it_is) or 0
    predicted = {one.likely.name: study.refusals(one.likely) or 0 for one in estimates}
    if more := [f"{refusals:,} under {name}" for name, refusals in predicted.items() if refusals > real]:
        yield f"Requests from outside the farm were refused {count(real, 'time')}. That would rise to {some(more, 4)}."
