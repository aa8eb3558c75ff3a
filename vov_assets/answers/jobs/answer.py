"""Answers `jobs`: with a list of attempts, or a summary of them."""

from collections import Counter

import numpy as np
import pandas as pd

from vov_assets.answers.answer import Answer, Form
from vov_assets.answers.columns import CAUSE_TITLES, describe
from vov_assets.answers.inputs import Inputs
from vov_assets.answers.jobs.attempts import (
    CAUSE_SECONDS,
    SORT_COLUMNS,
    SORT_TIMES,
    SOURCE_COLUMNS,
    AttemptList,
    JobChoice,
)
from vov_assets.answers.jobs.stints import PAUSE_SECONDS, Stints, with_adjoining_days
from vov_assets.answers.jobs.story import story
from vov_assets.answers.questions import Jobs
from vov_assets.farm.figures.gatherers import CAUSE_COLUMNS
from vov_assets.farm.figures.remarks import Remarks, causes_caveat
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.waits.blame import CAUSES
from vov_assets.render import terminal
from vov_assets.utils.arrays import Array
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets.utils.text import count, duration, percent, some

_TOP_ON_A_TERMINAL = 20
_MOST_CARDS = 5
_JOB_COLUMNS = ("user", "wait_s", "why", "class", "status", "run_s", "cores", "queued", "name", "queue")
_STINT_COLUMNS = ("span_s", "jobs", "wait_hours", "waited_for", "last_job_alone_s", "failed_jobs", "last_end")


def jobs(inputs: Inputs, question: Jobs, form: Form) -> Answer:
    return (_sum_up if question.summary else _list_attempts)(inputs, question, form)


def _list_attempts(inputs: Inputs, question: Jobs, form: Form) -> Answer:
    choice, sort = JobChoice(question.id, question.name), question.sort
    if sort not in (known := (*SORT_COLUMNS, *SORT_TIMES)):
        raise SettingsError(f"--sort takes one of {', '.join(known)}")
    top = question.top or (_TOP_ON_A_TERMINAL if form.for_terminal and not choice.ids else None)
    with inputs.history(question, SOURCE_COLUMNS) as history:
        scan = Scan(history, question.job_filter)
        scan.run([found := AttemptList(scan, choice, sort, top), remarks := Remarks(scan)])
    warnings, notes = remarks.warnings(), _notes(scan, remarks)
    if absent := sorted(set(choice.ids) - found.ids):
        matches = "matches and " if scan.where or choice.name else ""
        message = f"no job with the ID {some(absent)} {matches}ran or ended from {history.days}"
        if not found.matching:
            raise DataError(f"{message}. A job is filed only once it has ended")
        warnings.append(message)
    elif choice.name and not found.matching:
        warnings.append(f"no job that ran from {history.days} has that name; * stands for any text")
    if found.matching > len(found):
        notes.insert(0, f"These are the first {len(found):,} of {found.matching:,} attempts; --summary sums up all.")

    def table() -> str:
        frame = pd.concat(list(found), ignore_index=True)
        if choice.ids and len(frame) <= _MOST_CARDS:
            idle_causes = [column for column in CAUSE_SECONDS if not frame[column].any()]
            return terminal.as_cards(frame.drop(columns=idle_causes).sort_values("end"), describe)
        required = ["job_id"] if sort in ("job_id", "wait_s") else ["job_id", sort]
        return terminal.as_table(frame.assign(why=_why_waited(frame)), describe, required, _JOB_COLUMNS)

    return Answer(found, table, warnings, notes, timezone=history.zone.key)


def _sum_up(inputs: Inputs, question: Jobs, form: Form) -> Answer:
    with inputs.history(question, ["job_name"]) as history:
        scan = Scan(with_adjoining_days(history), question.job_filter)
        scan.run([gathered := Stints(scan, JobChoice(question.id, question.name)), remarks := Remarks(scan)])
    stints = gathered.touching(history.since, history.until)
    shown = stints[: question.top or (_TOP_ON_A_TERMINAL if form.for_terminal else None)]
    frame, warnings, notes = gathered.frame(shown), remarks.warnings(), _notes(scan, remarks)
    if not stints:
        warnings.append(f"no such job ran from {history.days}; in a name, * stands for any text")
    elif stints[-1].begin < scan.history.since < history.since or history.until < scan.history.until <= stints[0].end:
        notes.insert(0, f"Such jobs go on beyond {scan.history.days}, and only those of these days are counted.")
    if len(stints) > 1:
        pause = duration(PAUSE_SECONDS)
        notes.insert(
            0, f"Pauses of {pause} or more divide these jobs into {count(len(stints), 'group')}, a row for each."
        )

    def table() -> str:
        latest = terminal.as_lines(story(shown[0], history.zone)) if shown else "No jobs."
        if len(shown) < 2:
            return latest
        return f"{terminal.as_table(frame, describe, ['first_queued'], _STINT_COLUMNS)}\n\nThe latest: {latest}"

    return Answer(frame, table, warnings, notes, timezone=history.zone.key)


def _notes(scan: Scan, remarks: Remarks) -> list[str]:
    if not scan.can_judge:
        return [*remarks.notes(["wait_hours"]), "Why jobs waited takes a host or licence list."]
    return [*remarks.notes(CAUSE_COLUMNS), causes_caveat(scan)]


def _why_waited(attempts: pd.DataFrame) -> Array:
    """Puts each attempt's causes in a few words, the largest first."""
    reasons = []
    for attempt in attempts.to_dict("records"):
        seconds = {cause: attempt[f"wait_{cause}_s"] or 0 for cause in CAUSES}
        largest = [cause for cause, own in Counter(seconds).most_common() if own > attempt["wait_s"] / 10]
        shares = (f"{CAUSE_TITLES[cause].lower()} {percent(seconds[cause] / attempt['wait_s'])}" for cause in largest)
        reasons.append(", ".join(shares) or None)
    return np.array(reasons, object)
