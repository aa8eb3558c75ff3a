"""The runs that touch a range of calendar days, and how far they can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.utils.arrays import Array, to_numpy
from vov_assets.utils.days import day_bounds

RUNS_PER_WINDOW = 500_000
RECENT_DAYS = 14
_PROVISIONAL_SHARE = 0.05


@dataclass(frozen=True)
class History:
    runs: pa.Table
    zone: ZoneInfo
    first: date
    last: date
    covered_from: date
    """Days before this lack the jobs of files that are not there."""
    provisional_from: date
    missing: list[date]
    notes: list[str]
    """What a reader of the figures must know."""
    warnings: list[str]
    """About lines of the files."""

    @property
    def bounds(self) -> tuple[int, int]:
        return day_bounds(self.first, self.zone)[0], day_bounds(self.last, self.zone)[1]

    def begin_of(self, day: date) -> int:
        return day_bounds(day, self.zone)[0]

    def windows(self, waiting: bool = False) -> Iterator[tuple[int, int, pa.Table]]:
        """Stretches of time with the runs that touch each, to bound memory. None straddles `covered_from`."""
        since, until = self.bounds
        start, end = to_numpy(self.runs["start"]), to_numpy(self.runs["end"])
        if waiting:
            start, end = start - to_numpy(self.runs["wait"]).view(np.uint32), start
        cuts = [
            since,
            until,
            self.begin_of(self.covered_from),
            *np.sort(end)[RUNS_PER_WINDOW::RUNS_PER_WINDOW].tolist(),
        ]
        for opens, closes in pairwise(sorted({cut for cut in cuts if since <= cut <= until})):
            yield opens, closes, self.runs.filter((start < closes) & (end >= opens)).combine_chunks()


class RunLengths:
    """How long recent jobs ran, which tells how much of a recent day has yet to reach a file."""

    def __init__(self) -> None:
        self._cores_by_half_hours: list[Array] = []

    def add(self, runs: pa.Table) -> None:
        seconds = to_numpy(pc.subtract(runs["end"], runs["start"])).astype(np.int64)
        cores = to_numpy(runs["cores"])
        self._cores_by_half_hours.append(np.bincount(seconds // 1800, cores))

    def unsettled_days(self) -> int:
        """The days, counted back from the last file's, that probably lack over 5 % of their core hours. At least 1."""
        cores = np.zeros(max(map(len, self._cores_by_half_hours), default=0))
        for part in self._cores_by_half_hours:
            cores[: len(part)] += part
        length = (np.arange(len(cores)) + 0.5) / 48
        # Of the cores in use at some moment, those of jobs with more than `lag` days to go are in no file yet.
        days = 1
        while np.mean([cores @ np.maximum(length - days - lag, 0) for lag in np.linspace(0, 1, 5)]) > (
            _PROVISIONAL_SHARE * (cores @ length)
        ):
            days += 1
        return days
