"""Works out what a closed month would cost now, less all that was billed for it.

Each hour of use is paid once, by its user. So what can be read again is read again, and what cannot stays as billed:

1. Jobs are as their files have them now. For a file that is gone, they are as they were billed.
2. Use off the farm, and what jobs took beyond their lines, is as the logs have it now, on days that have all their jobs
   and their log. On any other day it is as it was billed, less the jobs that have been filed since and had
   passed for it. Read in another zone, use off the farm never grows.
3. All of it has today's names, departments and prices, and lies between the midnights that the month was closed with.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

from vov_assets.answers.bill.charges import NOT_YET, OF_JOBS, TOKENS, Account, Kind, joined, negated, summed
from vov_assets.answers.bill.owning import Owned
from vov_assets.answers.bill.queues import billed_names
from vov_assets.answers.bill.reading import MonthOfUse

_FILE = ["queue", "filed"]
_DAY_AND_LICENSE = ["day", "license"]


class Adjustment(NamedTuple):
    charges: pd.DataFrame
    known_days: list[str]
    queues: dict[str, str]
    pruned: pd.DataFrame
    """The billed use that stands in for jobs files that are gone, at today's prices."""
    retired_queues: list[str]
    """Those that were billed, and of which no file is left."""


def adjustment(billed: pd.DataFrame, accounts: Sequence[Account], reading: MonthOfUse, owned: Owned) -> Adjustment:
    """Takes the month's charges and accounts from all closed bills, and what is read of it now."""
    then = owned.renamed(billed)
    jobs_then = _of(Kind.USE, then)
    recorded = {folder: name for account in accounts for folder, name in account.queues.items()}
    names = billed_names(jobs_then, recorded, reading)
    of_jobs = reading.use[reading.use["kind"].isin(OF_JOBS)]
    files = zip(of_jobs["queue"], of_jobs["filed"], strict=True)
    of_jobs = of_jobs.assign(queue=pd.Series([names[reading.folder_of(*x)] for x in files], of_jobs.index, "str"))
    jobs_read = _of(Kind.USE, of_jobs)
    present = {*_rows(jobs_read, _FILE), *((names[folder], day) for (_, day), folder in reading.files.items())}
    pruned = jobs_then[~_is_in(jobs_then, _FILE, present)]
    late = jobs_read[~_is_in(jobs_read, _FILE, _rows(jobs_then, _FILE))]

    retired = set(pruned["queue"]).difference(names.values())
    # The files of the queues that are left say nothing of whether a retired one's were whole.
    known_days = known_to(accounts).union(() if retired else reading.known_days)
    with_all_jobs = known_days.difference(pruned["day"])
    awaited, late_tokens = then[then["filed"] == NOT_YET], late[late["item"] == TOKENS]
    outside = _less(_of(Kind.OUTSIDE, then), joined([late_tokens, negated(awaited)]))
    logged_then = joined([_less(awaited, late_tokens), outside, _of(Kind.TAKEN, then)])
    logged_now = joined([reading.use[~reading.use["kind"].isin(OF_JOBS)], _of(Kind.TAKEN, of_jobs)])
    logged_read, logged_kept = _from_logs(logged_then, logged_now, reading, with_all_jobs, owned)

    pruned = owned.repriced(pruned)
    use = joined([jobs_read, logged_read, pruned, owned.repriced(logged_kept)])
    changes = summed(joined([owned.balanced(use, known_days), negated(billed)]))
    return Adjustment(
        changes,
        sorted(known_days),
        names,
        pruned.assign(cost=pruned["hours"] * pruned["rate"].fillna(0)),
        sorted(retired),
    )


def known_to(accounts: Sequence[Account]) -> set[str]:
    return {day for account in accounts for day in account.known_days}


def whole_until(accounts: Sequence[Account]) -> str | None:
    return max((account.whole_until for account in accounts if account.whole_until), default=None)


def _less(charges: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Takes off the others' hours of the same day and licence, as far as both are above 0."""
    taken_off = _hours_like(charges, others).clip(lower=0) * _shares(charges)
    return charges.assign(hours=(charges["hours"] - taken_off).clip(lower=0))


def _from_logs(
    billed: pd.DataFrame, read: pd.DataFrame, reading: MonthOfUse, with_all_jobs: Collection[str], owned: Owned
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the use that only the logs tell, returns that which is read again, and that which stays as billed."""
    read = read[read["day"].isin(with_all_jobs)]
    logged = [key for key, share in reading.covered.items() if share == 1]
    is_told = _is_in(billed, _DAY_AND_LICENSE, logged) | ~billed["license"].isin(owned.licenses)
    is_logged = billed["day"].isin(with_all_jobs) & is_told
    # Logs that cover a part of a day may still tell of more than was billed.
    kept = billed[~is_logged & (_hours_like(billed, billed) > _hours_like(billed, read))]
    read = read[~_is_in(read, _DAY_AND_LICENSE, _rows(kept, _DAY_AND_LICENSE))]
    if reading.timezone == owned.calendar.zone.key:
        return read, kept
    # If that zone is wrong for this month's logs, the farm's own checkouts miss their jobs and pass for outside use.
    change = joined([read, kept, negated(billed)])
    growth = change[change["kind"] != Kind.TAKEN].groupby("license")["hours"].sum()
    grown = growth.index[growth > 0]
    as_billed = billed[billed["license"].isin(grown)]
    return read[~read["license"].isin(grown)], joined([kept[~kept["license"].isin(grown)], as_billed])


def _hours_like(charges: pd.DataFrame, others: pd.DataFrame) -> "pd.Series[float]":
    """Gives, for each charge, the hours of the others that have its day and licence."""
    hours = others.groupby(_DAY_AND_LICENSE)["hours"].sum().to_dict()
    keys = zip(charges["day"], charges["license"], strict=True)
    return pd.Series([hours.get(key, 0.0) for key in keys], charges.index, float)


def _shares(charges: pd.DataFrame) -> "pd.Series[float]":
    return charges["hours"] / _hours_like(charges, charges)


def _of(kind: Kind, charges: pd.DataFrame) -> pd.DataFrame:
    return charges[charges["kind"] == kind]


def _rows(charges: pd.DataFrame, columns: list[str]) -> list[tuple[str, str]]:
    return list(charges[columns].drop_duplicates().itertuples(index=False, name=None))


def _is_in(charges: pd.DataFrame, columns: list[str], pairs: Collection[tuple[str, str]]) -> "pd.Series[bool]":
    return pd.Series(pd.MultiIndex.from_frame(charges[columns]).isin(set(pairs)), charges.index, bool)
