"""Answers `inspect`: gathers the facts in one pass, and lays them out."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict, fields

import pandas as pd

from vov_assets.answers.answer import Answer
from vov_assets.answers.exports.anonymize import Pseudonyms
from vov_assets.answers.inputs import Inputs
from vov_assets.answers.inspect import assumptions, learned
from vov_assets.answers.inspect.fact import TOPICS, Fact
from vov_assets.answers.inspect.model_facts import model_facts
from vov_assets.answers.inspect.monitor_assumptions import monitor_facts
from vov_assets.answers.inspect.owned import owned_licenses
from vov_assets.answers.inspect.terms import TermCensus
from vov_assets.answers.questions import Inspect
from vov_assets.farm.figures.remarks import Remarks
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.replay import demand
from vov_assets.render.terminal import width
from vov_assets.utils.text import percent, printable

_MOST_LINES = 25
_NONE_FOUND = {
    "waiting": "No job waited.",
    "term": "No job has any.",
    "host_type": "Not judged: that needs a host list.",
    "speed": "Not judged: that needs a host list with several types.",
    "license": "None, by the licence list.",
    "limit": "None found. A limit shows only if jobs waited at it again and again.",
    "unavailable": "None found. They show only with a list, and while jobs queue or in the licence server's log.",
    "chain": "None found.",
}


def inspect(inputs: Inputs, question: Inspect) -> Answer:
    """With pseudonyms, nothing in the answer holds a name or a text."""
    pseudonyms = Pseudonyms.asked_for(question)
    with inputs.history(question, (*demand.COLUMNS, *assumptions.COLUMNS)) as history:
        scan = Scan(history, question.job_filter)
        facts = _facts(scan, remarks := Remarks(scan), pseudonyms)
    warnings, notes = list[str](), [f"The days are {history.days}."]
    if scan.where:
        notes.append("The filter chooses the jobs for the waiting, the assumptions and the terms. The rest is of all.")
    if pseudonyms:
        notes.append("Names are pseudonyms. The notes on the files and the licence logs are left out.")
    else:
        warnings, notes = remarks.warnings(), list(dict.fromkeys([*notes, *remarks.notes(), *history.inventory.notes]))
    rows = pd.DataFrame(map(asdict, facts), columns=[field.name for field in fields(Fact)], dtype=object)
    return Answer(rows, lambda: _text(facts), warnings, notes)


def _facts(scan: Scan, remarks: Remarks, pseudonyms: Pseudonyms | None) -> list[Fact]:
    def named(kind: str, name: str) -> str:
        if not pseudonyms:
            return printable(name, 80)
        return pseudonyms.name(kind, name.lower() if kind == "word" else name)

    terms, checks, seen = TermCensus(scan), assumptions.AssumptionCheck(scan), learned.Waiting()
    work = demand.Demand.collect(scan, others=[terms, checks, seen, remarks])
    facts = [
        *learned.waiting(work, seen),
        *checks.facts(),
        *(() if pseudonyms else monitor_facts(scan.history)),
        *terms.facts(work.words, named),
        *owned_licenses(scan.history.inventory, scan.history.last, named),
        *learned.unavailable(work, named, shows_logs=not pseudonyms),
        *model_facts(work.model, scan.history, work.arrivals[-1].farm, named),
        *learned.chains(work, named),
        *learned.scheduler(work),
    ]
    return sorted(facts, key=lambda fact: list(TOPICS).index(fact.topic))


def _text(facts: Sequence[Fact]) -> str:
    sections = []
    for topic, title in TOPICS.items():
        own = [fact for fact in facts if fact.topic == topic]
        lines = [_line(fact) for fact in own[:_MOST_LINES]] or [_NONE_FOUND[topic]]
        if len(own) > _MOST_LINES:
            lines.append(f"And {len(own) - _MOST_LINES:,} more, which --format csv lists.")
        wrapped = (
            textwrap.fill(line, min(width(), 120), initial_indent="  ", subsequent_indent="      ") for line in lines
        )
        sections.append("\n".join([title, *wrapped]))
    return "\n\n".join(sections)


def _line(fact: Fact) -> str:
    if fact.topic == "waiting" and fact.share is not None:
        return f"{percent(fact.share):>5}  {fact.finding.removeprefix('waited ')}: {fact.evidence}"
    share = f"{percent(fact.share):>5}  " if fact.topic == "term" and fact.share is not None else ""
    return f"{share}{fact.name}: {fact.finding}. {fact.evidence}"
