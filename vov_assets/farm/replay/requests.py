"""Changes what some jobs ask for, as the advice recommends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from vov_assets.utils.arrays import Array, to_numpy, with_columns


@dataclass(frozen=True)
class RequestChange:
    """Jobs of some origins, whose request lies from `least` to `most`, ask for `amount` instead."""

    column: Literal["ram_mb", "cores"]
    origins: frozenset[tuple[str, ...]]
    """Each is a class, a tool and a user."""
    least: int
    most: int
    amount: int
    is_cut: bool
    """A cut never raises a request, and a raise never cuts one."""


def with_requests(
    jobs: pa.Table, changes: Sequence[RequestChange], origins: Sequence[tuple[str, ...]], open_to_change: Array
) -> pa.Table:
    """Applies the changes to jobs whose column `origin` is an index into `origins`. No job is changed twice."""
    present, origin = np.unique(to_numpy(jobs["origin"]), return_inverse=True)
    changed = {name: to_numpy(jobs[name]).copy() for name in ("ram_mb", "cores")}
    for change in changes:
        asked = to_numpy(jobs[change.column])
        of_origins = np.array([origins[code] in change.origins for code in present.tolist()], bool)[origin]
        covered = open_to_change & of_origins & (asked >= change.least) & (asked <= change.most)
        bound = np.minimum if change.is_cut else np.maximum
        changed[change.column][covered] = bound(asked[covered], change.amount)
    return with_columns(jobs, **changed)
