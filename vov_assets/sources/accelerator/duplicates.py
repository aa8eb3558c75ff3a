"""Finds attempts that an earlier line already gave, without holding the jobs in memory."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vov_assets.utils.arrays import Array, differs_from_previous, epoch_seconds, pack, to_numpy

DUPLICATE = "duplicate: an earlier line has the same ID, STARTTIME and ENDTIME"
KEY_COLUMNS = ("job_id", "start_time", "end_time")

_ODD = np.uint64(0x9E3779B97F4A7C15)


class _Seen(NamedTuple):
    earliest: int
    latest: int
    ids: Array
    times: Array


def find_repeats(ids: Array, times: Array) -> Array:
    """Gives the rows whose ID and times an earlier row has too. `times` are the ends and starts, packed.

    >>> find_repeats(ids=np.array([7, 8, 7, 7]), times=pack(np.array([60, 60, 90, 60]), 10))
    array([3])
    """
    hashes = ids.astype(np.uint64) * _ODD ^ times.view(np.uint64)
    ordered = np.sort(hashes)
    suspects = np.flatnonzero(np.isin(hashes, ordered[~differs_from_previous(ordered)]))
    suspects = suspects[np.lexsort((ids[suspects], times[suspects]))]
    repeats: Array = suspects[~(differs_from_previous(ids[suspects]) | differs_from_previous(times[suspects]))]
    return repeats


class DuplicateFinder:
    """Finds repeats in a stream of tables."""

    def __init__(self) -> None:
        self._seen: list[_Seen] = []

    def repeats(self, jobs: pa.Table) -> Array:
        """Tells for each row whether it was seen before, in this table or an earlier one."""
        repeated = np.zeros(len(jobs), bool)
        if not len(jobs):
            return repeated
        start, end = (epoch_seconds(jobs[name]) for name in KEY_COLUMNS[1:])
        new = _Seen(int(end.min()), int(end.max()), to_numpy(jobs["job_id"]), pack(end, start))
        # Files are nearly in order of ENDTIME, so few earlier batches can hold a twin.
        near = [seen for seen in self._seen if seen.earliest <= new.latest and new.earliest <= seen.latest] + [new]
        ids, times = np.concatenate([seen.ids for seen in near]), np.concatenate([seen.times for seen in near])
        repeated[find_repeats(ids, times) - (len(ids) - len(jobs))] = True
        if not repeated.all():
            self._seen.append(new._replace(ids=new.ids[~repeated], times=new.times[~repeated]))
        return repeated
