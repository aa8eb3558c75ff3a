"""Who could ask for less, and for which tool."""

import numpy as np
import pandas as pd

from vov_assets.analysis.keys import labels, select
from vov_assets.analysis.where import Where
from vov_assets.history.history import History
from vov_assets.utils.arrays import to_numpy

_SUMS = ["hours", "asked", "used", "unused"]


def savings(history: History, where: Where, most: int = 10) -> pd.DataFrame:
    """Mean amounts `asked` and `used` by the jobs that asked for too much, and the `unused` core or GB hours.

    Cores and memory are ranked together by `share`: the part of all that was asked for that this would free.
    """
    parts, totals = [], {"cores": 0.0, "memory": 0.0}
    for opens, closes, window in history.windows():
        runs = select(window, None, where)
        start, end = (to_numpy(runs[name]).astype(np.int64) for name in ("start", "end"))
        hours = (np.minimum(end, closes) - np.maximum(start, opens)) / 3600
        hours *= to_numpy(runs["share"]) if "share" in runs.column_names else 1
        busy_cores = to_numpy(runs["cpu_seconds"]) / np.maximum(end - start, 1)
        asked_gb, peak_gb = (to_numpy(runs[name]) / 1024 for name in ("requested_ram_mb", "max_ram_mb"))
        who = {key: np.array(names, object)[codes] for key in ("user", "tool") for codes, names in [labels(runs, key)]}
        for resource, asked, used, needed in (
            ("cores", to_numpy(runs["size"]), busy_cores, np.maximum(np.ceil(busy_cores), 1)),  # Cores come whole.
            ("memory", asked_gb, peak_gb, peak_gb),
        ):
            totals[resource] += np.nansum(asked * hours)
            sums = dict(zip(_SUMS, (hours, asked * hours, used * hours, (asked - needed) * hours), strict=True))
            frame = pd.DataFrame(who | sums)[sums["unused"] > 0]
            parts.append(frame.groupby(["user", "tool"], as_index=False).sum().assign(resource=resource))
    found: pd.DataFrame = pd.concat(parts).groupby(["user", "tool", "resource"], as_index=False).sum()
    found = found.assign(
        asked=found["asked"] / found["hours"],
        used=found["used"] / found["hours"],
        share=found["unused"] / found["resource"].map(totals).astype(float),
    )
    return found.sort_values("share", ascending=False, kind="stable").head(most)
