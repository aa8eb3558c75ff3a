"""Learns which hosts were down: they ran nothing for long, while jobs that would have fitted waited for other hosts."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.closures import kept_out_by, worth_testing
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.occupancy import Closures, Occupancy


class Outage(NamedTuple):
    host: str
    begin: int
    end: int


def outages_within(window: Window, outages: Iterable[Outage]) -> list[Outage]:
    cut = (Outage(host, max(begin, window.opens), min(end, window.closes)) for host, begin, end in outages)
    return [outage for outage in cut if outage.begin < outage.end]


def without_outages(occupancy: Occupancy, window: Window, outages: Iterable[Outage]) -> Occupancy:
    if not (within := outages_within(window, outages)):
        return occupancy
    hosts, begin, end = map(np.array, zip(*within, strict=True))
    return occupancy.without(Closures(np.searchsorted(window.slots.names, hosts), begin, end))


def mark_outages(evidence: Evidence) -> list[Outage]:
    """Marks the moments that outages explain, and takes those hosts out of the evidence's occupancy."""
    if not worth_testing(evidence):
        return []
    window, occupancy, free = evidence.window, evidence.occupancy, evidence.occupancy.hosts
    begin, end = occupancy.times[free.begin], occupancy.times[free.end]
    idle = np.flatnonzero(
        (free.amounts[0] == window.host_sizes.cores[free.owner]) & (end - begin >= thresholds.SHORTEST_OUTAGE_SECONDS)
    )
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
    is_down = explained >= np.maximum(
        thresholds.FEWEST_KEPT_OUT_BY_OUTAGE, thresholds.LEAST_SHARE_KEPT_OUT_BY_OUTAGE * of_all
    )
    down = Closures(*(values[is_down] for values in spells))
    if not is_down.any() or not (lacks := kept_out_by(evidence, down)):
        return []
    evidence.verdict.lacks_cores |= lacks[0]
    evidence.verdict.lacks_memory |= lacks[1]
    evidence.occupancy = occupancy.without(down)
    return [Outage(window.slots.names[host], int(begin), int(end)) for host, begin, end in zip(*down, strict=True)]
