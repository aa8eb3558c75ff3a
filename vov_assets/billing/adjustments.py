"""Works out what a closed month would cost now, less all that was billed for it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import pandas as pd

from vov_assets.billing.charges import Heading, Kind, joined, negated, summed
from vov_assets.billing.owning import Owned
from vov_assets.billing.reading import MonthOfUse


class Adjustment(NamedTuple):
    charges: pd.DataFrame
    known_days: list[str]
    pruned_days: list[str]
    """Those of the jobs files that the billed use stands in for."""


def adjustment(billed: pd.DataFrame, headings: Sequence[Heading], reading: MonthOfUse, owned: Owned) -> Adjustment:
    """Takes the month's charges and the headings of all closed bills that have any, and what is read of it now."""
    pruned = _of_pruned_files(billed, reading, {name for heading in headings for name in heading.queues})
    rotated, still_told = _of_rotated_logs(billed, reading)
    known_days = reading.known_days.union(*(heading.accounts[str(owned.month)].known_days for heading in headings))
    now = owned.balanced(joined([still_told, owned.repriced(joined([pruned, rotated]))]), known_days)
    return Adjustment(summed(joined([now, negated(billed)])), sorted(known_days), sorted(pruned["filed"].unique()))


def _of_pruned_files(billed: pd.DataFrame, reading: MonthOfUse, queues_then: Collection[str]) -> pd.DataFrame:
    """Picks the billed use whose jobs files are gone. It happened all the same, so it is not to be refunded."""
    use, fresh = billed[billed["kind"] == Kind.USE], reading.use[reading.use["kind"] == Kind.USE]
    files = reading.files.union(fresh[["queue", "filed"]].drop_duplicates().itertuples(index=False, name=None))
    # A queue that is missing may be here under a new name, and must not be charged twice.
    renamed = set(queues_then) - {queue for queue, _ in files}
    files |= {(old, day) for queue, day in files if queue not in queues_then for old in renamed}
    return use[~pd.MultiIndex.from_frame(use[["queue", "filed"]]).isin(files)]


def _of_rotated_logs(billed: pd.DataFrame, reading: MonthOfUse) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Picks the billed outside use of which the logs now tell only a part. Also gives the fresh use less that part."""
    outside = billed[billed["kind"] == Kind.OUTSIDE].set_index(["day", "license"], drop=False)
    fresh = reading.use.set_index(["day", "license"], drop=False)
    is_outside = fresh["kind"] == Kind.OUTSIDE
    told = fresh.loc[is_outside, "hours"].reindex(outside.index, fill_value=0)
    kept = outside[~outside.index.isin(reading.logged) & (outside["hours"] > told)]
    return kept, fresh[~(is_outside & fresh.index.isin(kept.index))]
