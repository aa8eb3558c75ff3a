"""Describes a what-if: how the farm, or the work that it is given, differs from history."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.replay.chains import NO_LEADER
from vov_assets.farm.replay.engine.types import UNLIMITED
from vov_assets.farm.replay.requests import RequestChange, with_requests
from vov_assets.sources.lists.farm import Farm
from vov_assets.sources.lists.scaling import scaled, with_counts
from vov_assets.utils.arrays import Array, encode, fractions, to_numpy, with_columns
from vov_assets.utils.text import printable

COPY_STRIDE = 10**12
"""An added job has the ID of the one that it copies, plus a multiple of this."""

_SERIAL_STRIDE = 2**56
_MOST_COPY_DELAY = 1800


@dataclass(frozen=True)
class Count:
    """How many tokens or hosts to own."""

    number: int
    relative: bool = False
    """Whether `number` is added to what was owned."""

    def instead_of(self, owned: int) -> int:
        return max(owned + self.number, 0) if self.relative else self.number

    def __str__(self) -> str:
        return f" {self.number:+}" if self.relative else f"={self.number}"


@dataclass(frozen=True)
class Scenario:
    tokens: Mapping[str, Count] = field(default_factory=dict)
    hosts: Mapping[str, Count] = field(default_factory=dict)
    """By type."""
    scale: float = 1
    demand: float = 1
    requests: Sequence[RequestChange] | None = None
    """The advised requests. There may be none, though they were asked for."""
    project_demand: Mapping[str, float] = field(default_factory=dict)
    """In place of `demand`. The jobs must have their `project`."""
    base: Farm | None = None
    """Stands for the farm of every day, and the changes are made to it. A study has only one."""

    @property
    def name(self) -> str:
        changes = [f"{printable(name)}{count}" for name, count in self.tokens.items()]
        changes += [f"{printable(name)} hosts{count}" for name, count in self.hosts.items()]
        changes += [
            f"{what} x{factor:g}" for what, factor in (("hosts", self.scale), ("demand", self.demand)) if factor != 1
        ]
        changes += [f"{printable(name)} x{factor:g}" for name, factor in self.project_demand.items()]
        if self.requests is not None:
            changes.append("advised requests")
        if self.base:
            changes.append("on every day")
        return ", ".join(changes) or "as it is"

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w.+=-]+", "-", self.name.replace(" +", "+"), flags=re.ASCII).strip(".-")[:100]

    def combined(self, other: "Scenario") -> "Scenario":
        return replace(
            self if self.requests is not None else other,
            tokens={**self.tokens, **other.tokens},
            hosts={**self.hosts, **other.hosts},
            scale=self.scale * other.scale,
            demand=self.demand * other.demand,
        )

    def tokens_of(self, license: str, owned: int) -> int:
        """Returns the tokens on a day on which so many were owned."""
        owned = self.base.token_limits.get(license, UNLIMITED) if self.base else owned
        return self.tokens[license].instead_of(owned) if license in self.tokens else owned

    def farm(self, farm: Farm, latest: Farm) -> Farm:
        """Returns a day's farm with the changes. What that day lacks altogether is like that of the `latest` day."""
        farm, latest = self.base or farm, self.base or latest
        licenses = dict(farm.licenses)
        for name, count in self.tokens.items():
            entry = licenses[name]
            price = entry.token_hour if entry.tokens else latest.licenses[name].token_hour
            if entry.counted or not count.relative:
                licenses[name] = replace(entry, tokens=count.instead_of(entry.tokens), token_hour=price, counted=True)
        if not self.hosts and self.scale == 1:
            return replace(farm, licenses=licenses)
        hosts = list(farm.hosts.values())
        if self.scale != 1:
            hosts = scaled(hosts, self.scale)
        if self.hosts:
            counts = {name: count.instead_of(sum(h.type == name for h in hosts)) for name, count in self.hosts.items()}
            hosts = with_counts(hosts, counts, list(latest.hosts.values()))
        return replace(farm, hosts={host.name: host for host in hosts}, licenses=licenses)

    def jobs(self, jobs: pa.Table, origins: Sequence[tuple[str, ...]], since: int) -> pa.Table:
        """Returns the jobs with the changes. Those that had started by `since` stay as they were."""
        open_to_change = to_numpy(jobs["start"]) >= since
        if self.requests:
            jobs = with_requests(jobs, self.requests, origins, open_to_change & ~to_numpy(jobs["spread"]))
        if self.demand == 1 and not self.project_demand:
            return jobs
        # Jobs are chosen by their ID, so that reruns go along.
        chance = fractions(to_numpy(jobs["job_id"]), salt=2)
        times = np.where(open_to_change, np.floor(self._growth_of(jobs) + chance), 1)
        copies = (_copied(jobs.filter(times > copy), copy) for copy in range(1, int(times.max(initial=1))))
        return pa.concat_tables([jobs.filter(times > 0), *copies])

    def _growth_of(self, jobs: pa.Table) -> Array | float:
        if not self.project_demand:
            return self.demand
        codes, projects = encode(jobs["project"])
        growth: Array = np.array([self.project_demand.get(name or NONE, self.demand) for name in projects])[codes]
        return growth


def _copied(jobs: pa.Table, copy: int) -> pa.Table:
    """A copy comes a little later than its job, so that the two are not in step."""
    job_id, leader = to_numpy(jobs["job_id"]), to_numpy(jobs["leader"])
    delay = (fractions(job_id, salt=2 + copy) * _MOST_COPY_DELAY).astype(np.int64)
    return with_columns(
        jobs,
        job_id=job_id + copy * COPY_STRIDE,
        serial=to_numpy(jobs["serial"]) + copy * _SERIAL_STRIDE,
        leader=np.where(leader == NO_LEADER, NO_LEADER, leader + copy * _SERIAL_STRIDE),
        **{name: to_numpy(jobs[name]) + delay for name in ("wait_from", "start", "end")},
    )
