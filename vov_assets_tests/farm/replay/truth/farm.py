"""A made-up farm, and the true answers to questions about it."""

import random
import statistics
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from vov_assets_tests.farm.replay.truth.files import write_site
from vov_assets_tests.farm.replay.truth.scheduler import Scheduler
from vov_assets_tests.farm.replay.truth.traits import Desktops, HostType, JobClass, Limit, User
from vov_assets_tests.farm.replay.truth.workload import jobs_of, sessions_of

WEIGHTS = {"a": 5, "b": 3, "c": 1, "d": 1}
CLASSES = (
    JobClass("regress", 60, cores=1, gb=4, median_seconds=500, tokens={"sim": 1}, priority=2),
    JobClass("quick", 20, cores=1, gb=2, median_seconds=120),
    JobClass("synth", 14, cores=4, gb=16, median_seconds=1200, tokens={"sim": 1}),
    JobClass("route", 6, cores=8, gb=48, median_seconds=2000, tokens={"sim": 2}, priority=6),
)
CAUSES = ("license", "cores", "memory", "several", "other", "limit", "limit_and_shortage")


class WhatIf(NamedTuple):
    """One change, as the arguments of `simulate` and as those of `Farm.schedule`."""

    arguments: tuple[str, ...]
    changes: dict


@dataclass(frozen=True)
class Farm:
    """A number of `hosts` means hosts of one type, `h`, with 16 cores and `gb`. A number of `tokens` is of `sim`."""

    hosts: int | tuple[HostType, ...]
    tokens: int | dict[str, int]
    gb: int = 128
    cycle: int = 10
    held_share: float = 0.1
    fills_hosts: bool = True
    shares_cores: bool = False
    days: int = 8
    jobs_per_day: int = 2500
    seed: int = 1
    weights: dict = field(default_factory=lambda: WEIGHTS)
    classes: tuple[JobClass, ...] = CLASSES
    # Without users, each group is one user, and all days are alike.
    users: tuple[User, ...] = ()
    desktops: Desktops | None = None
    limit: Limit | None = None
    dispatches_per_cycle: int | None = None
    # With it, FairShare is by group and user, and recent use has this weight. Without, it is by group.
    fairshare_alpha: float | None = None
    priced: bool = False
    lists_speeds: bool = False
    # Without, each job has a project of its own, and nothing shows how fast a host is.
    has_like_jobs: bool = True
    # Where a few seconds can move the mean wait by a third, the truth is the mean of so many runs.
    jitters: int = 1
    # What is worth a what-if: licences, host types, and `hosts` for all of them together.
    scarce: tuple[str, ...] = ("sim", "hosts")

    @property
    def host_types(self):
        return (HostType("h", self.hosts, gb=self.gb),) if isinstance(self.hosts, int) else self.hosts

    @property
    def licenses(self):
        return {"sim": self.tokens} if isinstance(self.tokens, int) else self.tokens

    @property
    def has_speeds(self):
        return len({kind.speed for kind in self.host_types}) > 1

    def host_names(self, kind):
        digits = 1 if isinstance(self.hosts, int) else 2
        return [f"{kind.name}{number:0{digits}}" for number in range(1, kind.count + 1)]

    def run(self, hosts=None, tokens=None, demand=1.0, jitter=0):
        """Schedules the workload with these counts by name. A bare number is for the first host type or licence.

        Each `jitter` but 0 shifts the submissions by up to 3 seconds, in a way of its own.
        """
        if isinstance(hosts, int):
            hosts = {self.host_types[0].name: hosts}
        if isinstance(tokens, int):
            tokens = {next(iter(self.licenses)): tokens}
        hosts, tokens = hosts or {}, tokens or {}
        assert set(hosts) <= {kind.name for kind in self.host_types}
        assert set(tokens) <= set(self.licenses)
        host_types = [replace(kind, count=hosts.get(kind.name, kind.count)) for kind in self.host_types]
        jobs, chance = jobs_of(self, demand), random.Random(jitter)
        for job in jobs if jitter else ():
            job.submitted += chance.randint(0, 3)
        return Scheduler(self, host_types, self.licenses | tokens).run(jobs, sessions_of(self))

    def schedule(self, **changes):
        """Each attempt, with its `queued`, `start`, `end`, `host` and the seconds that it `waited` by cause."""
        return self.run(**changes).attempts

    def mean_wait(self, **changes):
        waits = [attempt.start - attempt.queued for attempt in self.schedule(**changes)]
        return sum(waits) / len(waits)

    def expected_wait(self, **changes):
        return statistics.mean(self.mean_wait(jitter=jitter, **changes) for jitter in range(self.jitters))

    def true_causes(self, **changes):
        """The hours of waiting by what stopped the job at the last dispatch.

        The first five causes add up to all waiting. Holds, the time until a dispatch first sees a job, and a cap on
        dispatches are `other`. So is `limit`, which wins over a shortage; `limit_and_shortage` is that part of it.
        """
        seconds = Counter()
        for attempt in self.schedule(**changes):
            seconds.update(attempt.waited)
        seconds["limit"] += seconds["limit_and_shortage"]
        seconds["other"] += seconds["limit"]
        return {cause: seconds[cause] / 3600 for cause in CAUSES}

    def write(self, folder):
        """Writes its jobs files, lists and settings. Returns the settings file."""
        return write_site(self, self.run(), folder)

    def what_ifs(self):
        """The sensible changes, by a name such as `sim x1.2`, `hosts x1.5` or `big +2`."""
        found = {}
        for name, owned in self.licenses.items():
            if name in self.scarce:
                for factor in (0.9, 1.1, 1.2):
                    tokens = round(owned * factor)
                    found[f"{name} x{factor}"] = WhatIf(("--tokens", f"{name}={tokens}"), {"tokens": {name: tokens}})
        if "hosts" in self.scarce:
            for factor in (0.75, 1.25, 1.5):
                counts = {kind.name: round(kind.count * factor) for kind in self.host_types}
                found[f"hosts x{factor}"] = WhatIf(("--scale", str(factor)), {"hosts": counts})
        for kind in self.host_types:
            if kind.name in self.scarce:
                few, many = max(kind.count // 4, 1), max(kind.count // 2, 1)
                for added in sorted({few, many, *([-few] if self.has_speeds else [])}):
                    changes = {"hosts": {kind.name: kind.count + added}}
                    found[f"{kind.name} {added:+}"] = WhatIf(("--hosts", f"{kind.name}={added:+}"), changes)
        return found
