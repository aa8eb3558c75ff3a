"""Answers a what-if from its question to its files. The command and the Dagster job both call it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from vov_assets.advice.adviser import advised_requests
from vov_assets.advice.requests import Requests
from vov_assets.analysis.keys import Where, columns_for
from vov_assets.analysis.remarks import Remarks
from vov_assets.analysis.scan import Observer, Scan
from vov_assets.exports.replays import CARRIED_COLUMNS, ReplayWriter
from vov_assets.history.history import History
from vov_assets.report.content import Page
from vov_assets.report.what_if_page import what_if_page
from vov_assets.simulation.demand import COLUMNS, Demand
from vov_assets.simulation.study import Study, replayable
from vov_assets.simulation.what_ifs import named_scenarios, usual_scenarios
from vov_assets.store.folder import Folder
from vov_assets.utils.text import printable, some


@dataclass(frozen=True)
class WhatIf:
    tokens: Sequence[str] = ()
    scale: Sequence[float] = ()
    demand: Sequence[float] = ()
    advised: bool = False
    combine: bool = False
    key: str | None = None
    where: Where = field(default_factory=dict)
    out: Folder | None = None

    @property
    def columns(self) -> list[str]:
        """Of the jobs table, for its history."""
        keys = columns_for([*self.where, self.key or ""])
        return [*COLUMNS, *keys, "exec_host", *(CARRIED_COLUMNS if self.out else ())]


@dataclass(frozen=True)
class Result:
    frame: pd.DataFrame
    page: Page
    verdict: str
    agrees: bool
    warnings: list[str]


def answer(history: History, question: WhatIf, on_replay: Callable[[int], object] = lambda _: None) -> Result:
    """With no change named, it tries a little more and less of everything, and ranks the results."""
    history, notes = replayable(history)
    changes = (history.inventory, question.tokens, question.scale, question.demand)
    named_scenarios(*changes)  # A wrong value is told before the history is read.
    scan, requests = Scan(history, question.where), Requests()
    remarks = Remarks(scan, filter(None, [question.key]))
    observers: list[Observer] = [remarks, requests] if question.advised else [remarks]
    work = Demand(scan, question.key, ReplayWriter.KEPT if question.out else (), observers)
    scenarios = named_scenarios(*changes, advised_requests(requests) if question.advised else None, question.combine)
    writer = question.out and ReplayWriter(question.out, history)
    study = Study(work, writer.write if writer else None)
    study.run(scenarios or usual_scenarios(history.inventory.on(history.last)), on_replay)
    notes = [*notes, *remarks.notes(), *study.notes(), *(writer.notes() if writer else [])]
    frame, page = study.frame(question.key, ranked=not scenarios), what_if_page(study, not scenarios, notes)
    warnings = remarks.warnings()
    if question.key and (labels := study.disagreeing_labels()):
        warnings.append(f"the replay disagrees with history too much to rely on for {some(map(printable, labels))}")
    return Result(frame, page, study.verdict(), study.agrees, warnings)
