"""Learns which hosts were down: they ran nothing for long, while jobs that would have fitted waited for other hosts."""

from typing import NamedTuple

import numpy as np

from vov_assets.farm.waits.closures import kept_out_by, worth_testing
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.occupancy import Closures

_SHORTEST_SECONDS = 3600
_FEWEST_STARTS, _LEAST_SHARE_OF_STALLED = 10, 0.3


class Outage(NamedTuple):
    host: str
    begin: int
    end: int


def mark_outages(evidence: Evidence) -> list[Outage]:
    """Marks the moments that outages explain, and takes those hosts out of the evidence's occupancy."""
    if not worth_testing(evidence):
        return []
    window, occupancy, free = evidence.window, evidence.occupancy, evidence.occupancy.hosts
    begin, end = occupancy.times[free.begin], occupancy.times[free.end]
    idle = np.flatnonzero((free.amounts[0] == window.host_sizes.cores[free.owner]) & (end - begin >= _SHORTEST_SECONDS))
    spells = Closures(free.owner[idle], begin[idle], end[idle])
    if not len(idle) or not (lacks := kept_out_by(evidence, spells)):
        return []

    # A spare host is idle too. One that was down was so while many of the stalled jobs had nowhere else to go.
    stalled = np.flatnonzero(evidence.stalled())
    kept_out = stalled[(lacks[0] | lacks[1])[evidence.last_moment[stalled]]]
    of_all, explained = (
        np.diff(np.searchsorted(np.sort(window["start"][rows]), [spells.begin, spells.end]), axis=0)[0]
        for rows in (stalled, kept_out)
    )
    is_down = explained >= np.maximum(_FEWEST_STARTS, _LEAST_SHARE_OF_STALLED * of_all)
    down = Closures(*(values[is_down] for values in spells))
    if not is_down.any() or not (lacks := kept_out_by(evidence, down)):
        return []
    evidence.verdict.lacks_cores |= lacks[0]
    evidence.verdict.lacks_memory |= lacks[1]
    evidence.occupancy = occupancy.without(down)
    return [Outage(window.slots.names[host], int(begin), int(end)) for host, begin, end in zip(*down, strict=True)]
