"""Learns whether the scheduler spreads jobs evenly or fills one host after another, and which type it fills first."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from vov_assets.farm.replay import thresholds
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.like_jobs import HostKind, kind_of
from vov_assets.farm.waits.speeds import Speed
from vov_assets.sources.lists.farm import Host


class Packing:
    def __init__(self) -> None:
        self._observed = self._if_spread = 0.0
        self._free_choices, self._core_seconds = Counter[HostKind](), Counter[HostKind]()

    def add(self, evidence: Evidence) -> None:
        self._add_loads(evidence)
        self._add_choices(evidence)

    def in_order(self, hosts: Iterable[Host], speeds: Mapping[HostKind, Speed]) -> list[Host]:
        """Puts first the kinds that got the most jobs for their cores and speed. Hosts of one kind keep their order."""
        offered = {kind: seconds * speeds[kind].value for kind, seconds in self._core_seconds.items()}
        return sorted(hosts, key=lambda host: -self._free_choices[kind := kind_of(host)] / offered.get(kind, 1))

    def _add_choices(self, evidence: Evidence) -> None:
        """Counts the jobs that no word sent to their host."""
        window, slots = evidence.window, evidence.window.slots
        is_free = np.array([not words for _, words in evidence.sets.choices], bool)[evidence.sets.code]
        jobs = np.bincount(slots.host[(is_free & window.starts_here)[slots.row]], minlength=len(slots.names))
        for name, count in zip(slots.names, jobs.tolist(), strict=True):
            if host := window.farm.hosts.get(name):
                self._free_choices[kind_of(host)] += count
                self._core_seconds[kind_of(host)] += host.size.cores * (window.closes - window.opens)

    def _add_loads(self, evidence: Evidence) -> None:
        """Goes by load * (1 - load), which is 0 where each host is full or empty, and greatest where all are alike."""
        window, occupancy = evidence.window, evidence.occupancy
        hosts, edges = occupancy.hosts, occupancy.steps + 1
        load = np.clip(1 - hosts.amounts[0] / window.host_sizes.cores[hosts.owner], 0, 1)
        if not len(load):
            return
        changes = np.bincount(hosts.begin, load, edges) - np.bincount(hosts.end, load, edges)
        mean = np.cumsum(changes[:-1]) / len(window.farm.hosts)
        self._observed += float(load * (1 - load) @ (occupancy.times[hosts.end] - occupancy.times[hosts.begin]))
        self._if_spread += float(mean * (1 - mean) @ occupancy.seconds) * len(window.farm.hosts)

    @property
    def spreads(self) -> bool:
        return self._observed > thresholds.SPREAD_ABOVE * self._if_spread
