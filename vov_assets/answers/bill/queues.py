"""Finds the queues that a closed month was billed for among those that are read now. Names prove nothing of that."""

from collections import Counter
from collections.abc import Mapping

import pandas as pd

from vov_assets.answers.bill.charges import summed
from vov_assets.answers.bill.reading import MonthOfUse
from vov_assets.utils.text import unused_name

_OF_A_JOB = ["user", "project", "group", "class", "tool"]


def billed_names(billed: pd.DataFrame, recorded: Mapping[str, str], reading: MonthOfUse) -> dict[str, str]:
    """Gives, for each jobs folder that is read now, the name under which its jobs are or will be in the closed month.

    Takes the billed jobs, and the folders' names as the closed bills have `recorded` them. A folder is known by its
    jobs, else by its path, and only if no bill has recorded a path, by the name of its queue.
    """
    names = {folder: recorded[folder] for folder in reading.queues if folder in recorded}
    for folder, votes in _files_in_common(billed, reading).items():
        usual = names.get(folder, reading.queues[folder])
        names[folder] = max(sorted(votes), key=lambda name: (votes[name], name == usual))
    # A new folder may go by a billed queue's name, unless their files could then be taken for each other.
    billed_files = set(zip(billed["queue"], billed["filed"], strict=True))
    clashing = {folder for file, folder in reading.files.items() if file in billed_files}
    taken = {*recorded.values(), *names.values()}
    return {x: unused_name(name, taken) if x in clashing else name for x, name in reading.queues.items()} | names


def _files_in_common(billed: pd.DataFrame, reading: MonthOfUse) -> dict[str, Counter[str]]:
    """Counts, for each folder and billed queue, the files in which most payers have the same core hours."""
    then, now = (_core_hours(charges) for charges in (billed, reading.use))
    shared = then.merge(now, on=["filed", *_OF_A_JOB, "hours"], suffixes=("", "_now"))
    payers = Counter(zip(then["queue"], then["filed"], strict=True))
    common: dict[str, Counter[str]] = {}
    pairs_of_files = Counter(zip(shared["queue"], shared["filed"], shared["queue_now"], strict=True))
    for (name, day, name_now), alike in pairs_of_files.items():
        if 2 * alike > payers[name, day]:
            common.setdefault(reading.folder_of(name_now, day), Counter())[name] += 1
    return common


def _core_hours(charges: pd.DataFrame) -> pd.DataFrame:
    return summed(charges[charges["item"] == "cores"], ["queue", "filed", *_OF_A_JOB]).round({"hours": 5})
