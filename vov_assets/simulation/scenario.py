"""A what-if: how the farm, or the work that it is given, differs from history."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from vov_assets.analysis.work import Work
from vov_assets.inventory.farm import Farm
from vov_assets.inventory.scaling import scaled
from vov_assets.utils.arrays import fractions, to_numpy, with_columns
from vov_assets.utils.text import printable

COPY_STRIDE = 10**12
"""An added job has the ID of the one that it copies, plus a multiple of this."""

_MOST_COPY_DELAY = 1800


@dataclass(frozen=True)
class Tokens:
    count: int
    relative: bool = False
    """Whether `count` is added to what was owned."""

    def __str__(self) -> str:
        return f"{self.count:+}" if self.relative else f"={self.count}"


@dataclass(frozen=True)
class Scenario:
    tokens: Mapping[str, Tokens] = field(default_factory=dict)
    scale: float = 1
    demand: float = 1
    ram_mb: Mapping[Work, tuple[int, bool]] | None = None
    cores: Mapping[Work, tuple[int, bool]] | None = None
    """With `ram_mb`, by kind of work: the request, and whether it is a ceiling or else a floor."""

    @property
    def name(self) -> str:
        changes = [f"{printable(name)} {tokens}".replace(" =", "=") for name, tokens in self.tokens.items()]
        changes += [f"hosts x{self.scale:g}"] * (self.scale != 1) + [f"demand x{self.demand:g}"] * (self.demand != 1)
        return ", ".join(changes + ["advised requests"] * (self.ram_mb is not None)) or "as it is"

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^\w.+=-]+", "-", self.name.replace(" +", "+"), flags=re.ASCII).strip(".-")[:100]

    def combined(self, other: "Scenario") -> "Scenario":
        advised = self if self.ram_mb is not None else other
        tokens = {**self.tokens, **other.tokens}
        return Scenario(tokens, self.scale * other.scale, self.demand * other.demand, advised.ram_mb, advised.cores)

    def farm(self, farm: Farm) -> Farm:
        licenses = dict(farm.licenses)
        for name, tokens in self.tokens.items():
            licenses[name] = replace(
                licenses[name], tokens=max(tokens.count + tokens.relative * licenses[name].tokens, 0)
            )
        hosts = farm.hosts if self.scale == 1 else {host.name: host for host in scaled(farm.hosts.values(), self.scale)}
        return Farm(hosts, licenses, farm.prices)

    def jobs(self, jobs: pa.Table, work: list[Work], since: int) -> pa.Table:
        """Attempts that had started by `since` stay as they were."""
        open_to_change = to_numpy(jobs["start"]) >= since
        for name, requests in (("ram_mb", self.ram_mb), ("cores", self.cores)):
            if requests:
                amount, ceiling = np.array([requests.get(kind, (0, False)) for kind in work])[to_numpy(jobs["work"])].T
                asked = to_numpy(jobs[name])
                changed = np.where(ceiling, np.minimum(asked, amount), np.maximum(asked, amount))
                applies = open_to_change & ~to_numpy(jobs["spread"])
                jobs = with_columns(jobs, **{name: np.where(applies, changed, asked).astype(asked.dtype)})
        if self.demand == 1:
            return jobs
        # Jobs are chosen by their ID, so that reruns go along. A copy comes a little later, not in step.
        job_id = to_numpy(jobs["job_id"])
        times = np.where(open_to_change, np.floor(self.demand + fractions(job_id, salt=2)), 1)
        parts = [jobs.filter(times > 0)]
        for copy in range(1, int(times.max(initial=1))):
            part = jobs.filter(times > copy)
            delay = (fractions(job_id[times > copy], salt=2 + copy) * _MOST_COPY_DELAY).astype(np.int64)
            moved = {name: to_numpy(part[name]) + delay for name in ("wait_from", "start", "end")}
            parts.append(with_columns(part, job_id=to_numpy(part["job_id"]) + copy * COPY_STRIDE, **moved))
        return pa.concat_tables(parts)
