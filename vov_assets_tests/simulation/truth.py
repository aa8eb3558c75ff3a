"""Made-up farms whose true outcome is known, from a plain scheduler that shares nothing with the replay.

It has what a jobs file hides: unequal FairShare weights, a dispatch cycle, holds, and its own way to choose a host.
"""

import math
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from datetime import timedelta
from types import SimpleNamespace

from vov_assets_tests.helpers import DAY, T0, write_jobs
from vov_assets_tests.sites import ask

WEIGHTS = {"a": 5, "b": 3, "c": 1, "d": 1}
# Share, cores, GB, median seconds, tokens of sim, priority.
CLASSES = {
    "regress": (60, 1, 4, 500, 1, 2),
    "quick": (20, 1, 2, 120, 0, 4),
    "synth": (14, 4, 16, 1200, 1, 4),
    "route": (6, 8, 48, 2000, 2, 6),
}


@dataclass(frozen=True)
class Farm:
    hosts: int
    tokens: int
    gb: int = 128
    cycle: int = 10
    held_share: float = 0.1
    fills_hosts: bool = True
    shares_cores: bool = False
    days: int = 8
    jobs_per_day: int = 2500
    seed: int = 1
    weights: dict = field(default_factory=lambda: WEIGHTS)

    def work(self):
        chance, jobs = random.Random(self.seed), []
        for number in range(1, self.days * self.jobs_per_day + 1):
            (name,) = chance.choices(list(CLASSES), [kind[0] for kind in CLASSES.values()])
            _, cores, gb, median, tokens, priority = CLASSES[name]
            (hour,) = chance.choices(range(24), [1] * 7 + [3] * 11 + [1] * 6)
            jobs.append(
                SimpleNamespace(
                    id=number,
                    name=name,
                    group=chance.choice(list(WEIGHTS)),
                    submitted=T0 + chance.randrange(self.days) * 86_400 + hour * 3600 + chance.randrange(3600),
                    hold=int(chance.expovariate(1 / 900)) if chance.random() < self.held_share else 0,
                    seconds=[
                        math.ceil(median * chance.lognormvariate(0, 0.7)) for _ in range(1 + (chance.random() < 0.05))
                    ],
                    cores=cores,
                    gb=gb,
                    tokens=tokens,
                    priority=priority,
                )
            )
        return jobs

    def schedule(self, hosts=None, tokens=None):
        """Each attempt, with its `queued`, `start`, `end` and `host`."""
        free = [[16, self.gb] for _ in range(hosts or self.hosts)]
        tokens, running, buckets, attempts = tokens or self.tokens, Counter(), defaultdict(deque), []
        due = defaultdict(list)

        def at(time, action, attempt):
            due[-(-(time - T0) // self.cycle)].append((time, action, attempt))

        def submit(job, number, time, hold):
            at(time + hold, "queue", SimpleNamespace(**vars(job), number=number, queued=time, ready=time + hold))

        def host_for(attempt):
            fitting = [n for n, (cores, gb) in enumerate(free) if cores >= attempt.cores and gb >= attempt.gb]
            if attempt.tokens > tokens or not fitting:
                return None
            return fitting[0] if self.fills_hosts else max(fitting, key=lambda n: free[n][0])

        def hold(attempt, sign):
            nonlocal tokens
            tokens -= sign * attempt.tokens
            running[attempt.group] += sign * (attempt.cores if self.shares_cores else 1)
            free[attempt.host][0] -= sign * attempt.cores
            free[attempt.host][1] -= sign * attempt.gb

        for job in self.work():
            submit(job, 0, job.submitted, job.hold)
        tick = -1
        while due:
            if (tick := tick + 1) not in due:
                continue
            for _, action, attempt in sorted(due.pop(tick), key=lambda event: event[0]):
                hold(attempt, -1) if action == "end" else buckets[attempt.group, attempt.name].append(attempt)
            while heads := [bucket[0] for bucket in buckets.values() if bucket and host_for(bucket[0]) is not None]:
                attempt = min(heads, key=lambda a: (running[a.group] / self.weights[a.group], -a.priority, a.ready))
                buckets[attempt.group, attempt.name].popleft()
                attempt.host, attempt.start = host_for(attempt), T0 + tick * self.cycle
                attempt.end = attempt.start + attempt.seconds[attempt.number]
                attempt.failed = attempt.number + 1 < len(attempt.seconds)
                hold(attempt, 1)
                at(attempt.end, "end", attempt)
                attempts.append(attempt)
                if attempt.failed:
                    again = {
                        name: value
                        for name, value in vars(attempt).items()
                        if name not in ("number", "queued", "ready")
                    }
                    submit(SimpleNamespace(**again), attempt.number + 1, attempt.end, 0)
        return attempts

    def mean_wait(self, **changes):
        waits = [attempt.start - attempt.queued for attempt in self.schedule(**changes)]
        return sum(waits) / len(waits)

    def write(self, folder):
        """Its jobs files, and a last empty one, so that no day with jobs is provisional. Returns its settings file."""
        by_day = defaultdict(list)
        for a in sorted(self.schedule(), key=lambda attempt: attempt.end):
            by_day[(a.end - T0) // 86_400].append(
                {"ID": a.id, "JOBCLASS": a.name, "GROUP": a.group, "USER": a.group, "SPRIORITY": a.priority}
                | {"RESOURCES": f"CORES/{a.cores} RAM/{a.gb * 1024}" + f" License:sim#{a.tokens}" * bool(a.tokens)}
                | {"EXEHOST": f"h{a.host + 1}", "SUBMITTIME": a.submitted, "STARTTIME": a.start, "ENDTIME": a.end}
                | {"STATUS": "Failed" if a.failed else "Done"}
            )
        for day in range(max(by_day) + 2):
            write_jobs(folder / f"jobs/{DAY + timedelta(day):%Y.%m.%d}", by_day[day])
        (folder / "hosts.csv").write_text(f"name,cores,ram_gb\nh[1-{self.hosts}],16,{self.gb}")
        (folder / "licenses.csv").write_text(f"name,tokens\nsim,{self.tokens}")
        settings = 'jobs_dir = "jobs"\ntimezone = "UTC"\nhost_list = "hosts.csv"\nlicense_list = "licenses.csv"'
        (folder / "farm.toml").write_text(settings)
        return folder / "farm.toml"

    def errors(self, folder):
        """By scenario, the replay's mean wait and the true one: from a quarter fewer hosts to a fifth more tokens."""
        tokens, hosts = [round(self.tokens * f) for f in (0.9, 1.1, 1.2)], [round(self.hosts * f) for f in (0.75, 1.25)]
        changes = ["--tokens", f"sim={','.join(map(str, tokens))}", *(f"--scale={n / self.hosts}" for n in hosts)]
        _, *replays = ask("simulate", "--config", self.write(folder), *changes)
        truths = [{}, *({"tokens": n} for n in tokens), *({"hosts": n} for n in hosts)]
        return {
            row["scenario"]: (row["wait_mean_s"], self.mean_wait(**truth))
            for row, truth in zip(replays, truths, strict=True)
        }


FARMS = {
    "short of tokens": Farm(hosts=12, tokens=35),
    "short of cores": Farm(hosts=8, tokens=80, jobs_per_day=3300),
    "short of both": Farm(hosts=8, tokens=45, jobs_per_day=3100, cycle=30, shares_cores=True),
    "short of memory, spread over hosts": Farm(hosts=12, tokens=80, gb=56, jobs_per_day=3300, fills_hosts=False),
    "many holds, no cycle": Farm(hosts=8, tokens=40, held_share=0.4, cycle=1),
}
