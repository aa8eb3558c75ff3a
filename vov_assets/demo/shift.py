"""Simulates the made-up farm a shift at a time. A shift depends on its date alone, so written days never change."""

import heapq
import itertools
import math
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import date
from random import Random
from zoneinfo import ZoneInfo

from vov_assets.demo.farm import CLASSES, CORES, GB_PER_CORE, NIGHT, DemoFarm, DemoHost, JobClass
from vov_assets.utils.days import day_bounds

_SHIFT_BEGINS = 6 * 3600  # Whatever still runs or waits at six in the morning is withdrawn.
_CYCLE_SECONDS = 10
_DAY_BY_HOUR = (1, 2, 5, 8, 9, 8, 5, 7, 9, 9, 8, 6, 4, 3, 4, 3, 2, 1, 1, 0.5, 0.3, 0.2, 0.1, 0.1)  # From 6:00.
_NIGHT_BY_HOUR = (0,) * 14 + (6, 6, 5, 4, 3, 1) + (0,) * 4
_LOAD_BY_WEEKDAY = (1.1, 1.2, 1.25, 1.2, 1.15, 0.6, 0.5)
_TEAMS = {"aurora": 9, "basalt": 6, "cinder": 4, "delta_io": 2}
_BLOCKS = ("cpu", "gpu", "ddr", "pcie", "noc", "usb", "top")


@dataclass(frozen=True)
class Line:
    queue: str
    end: int
    fields: dict[str, object]
    """By the names of a jobs file."""


@dataclass
class _Job:
    kind: JobClass
    project: str
    cores: int
    fields: dict[str, object]
    queued: int
    attempts: int = 0
    slots: list[DemoHost] = field(default_factory=list)
    """A host for each core, while it runs."""

    @property
    def gpus(self) -> int:
        return int(self.kind.name == "gpu")


def simulate_shift(farm: DemoFarm, day: date, zone: ZoneInfo) -> list[Line]:
    """The attempts from six on this day to six on the next."""
    random = Random(day.toordinal())
    opens, closes = (midnight + _SHIFT_BEGINS for midnight in day_bounds(day, zone))
    count = math.ceil(farm.jobs_per_day * _LOAD_BY_WEEKDAY[day.weekday()] * random.uniform(0.85, 1.05))
    arrivals = []
    for kind in random.choices(CLASSES, [kind.share for kind in CLASSES], k=count):
        (hour,) = random.choices(range(24), _NIGHT_BY_HOUR if kind.queue == NIGHT else _DAY_BY_HOUR)
        arrivals.append((opens + int((hour + random.random()) / 24 * (closes - opens - 60)), kind))
    scheduler, first_id = _Scheduler(farm, random, closes), day.toordinal() * 2 * farm.jobs_per_day
    for number, (time, kind) in enumerate(sorted(arrivals, key=lambda arrival: arrival[0])):
        scheduler.at(time, _submission(random, (first_id + number) % 999_999_999 + 1, kind, time))
    return scheduler.run()


def _submission(random: Random, job_id: int, kind: JobClass, time: int) -> _Job:
    project = random.choices(list(_TEAMS), list(_TEAMS.values()))[0]
    member = min(int(random.expovariate(0.4)), _TEAMS[project])
    user, block, cores = f"{project[:3]}{member + 1:02d}", random.choice(_BLOCKS), random.choice(kind.cores)
    held = f"CORES/{cores} RAM/{cores * kind.gb_per_core * 1024}" + " GPUS/1" * (kind.name == "gpu")
    licence = f" License:{kind.tool}#{kind.tokens}" * bool(kind.tokens)
    fields: dict[str, object] = {
        "ID": f"{job_id:09d}",
        "JOBCLASS": kind.name,
        "PROJECT": project,
        "GROUP": f"/projects/{project}",
        "USER": user,
        "OSGROUP": f"{user}.eng",
        "DP": int(kind.name == "analog"),
        "DIR": f"/proj/{project}/{user}/{block}",
        "ENV": "BASE",
        "TOOL": kind.tool,
        "JOBNAME": f"{block}_{kind.tool}" + f",seed={job_id % 9973}" * (job_id % 20 == 0),
        "SPRIORITY": kind.priority,
        "XPRIORITY": 4,
        "RESOURCES": f"linux64 {held}{licence}",
        "GRABBED": f"{held.replace('/', '#')}{licence}",
        "LICENSES": kind.tool if kind.tokens else "",
        "SUBMITHOST": f"login{member % 3 + 1}",
        "SUBMITTIME": time,
    }
    return _Job(kind, project, cores, fields, time)


class _Scheduler:
    """Each cycle serves the project that holds the fewest cores in its queue, and passes over what does not fit."""

    def __init__(self, farm: DemoFarm, random: Random, closes: int) -> None:
        self._random, self._closes = random, closes
        self._free = {host: [CORES, CORES * GB_PER_CORE, host.gpus] for host in farm.hosts}
        self._tokens, self._cores_held = Counter(farm.tokens), Counter[tuple[str, str]]()
        self._buckets: dict[tuple[str, str, int], deque[_Job]] = {}
        self._events: list[tuple[int, int, _Job]] = []
        self._tie_breaker = itertools.count()
        self._lines: list[Line] = []

    def at(self, time: int, job: _Job) -> None:
        """The job ends then if it runs, and else joins the queue."""
        heapq.heappush(self._events, (time, next(self._tie_breaker), job))

    def run(self) -> list[Line]:
        while self._events and (now := self._events[0][0] + -self._events[0][0] % _CYCLE_SECONDS) <= self._closes:
            while self._events and self._events[0][0] <= now:
                job = heapq.heappop(self._events)[2]
                if job.slots:
                    self._hold(job, -1)
                else:
                    self._buckets.setdefault((job.project, job.kind.name, job.cores), deque()).append(job)
            if now < self._closes:
                self._dispatch(now)
        for job in itertools.chain(*self._buckets.values()):
            self._file(job, self._closes, STARTTIME=0, STATUS="Withdrawn", QUEUE=self._closes - job.queued)
        return self._lines

    def _dispatch(self, now: int) -> None:
        too_large: set[tuple[str, int]] = set()
        while heads := [b[0] for (_, *shape), b in self._buckets.items() if b and tuple(shape) not in too_large]:
            job = min(
                heads,
                key=lambda head: (self._cores_held[head.kind.queue, head.project], -head.kind.priority, head.queued),
            )
            job.slots = self._place(job) if self._tokens[job.kind.tool] >= job.kind.tokens else []
            if job.slots:
                self._buckets[job.project, job.kind.name, job.cores].popleft()
                self._start(job, now)
            else:
                too_large.add((job.kind.name, job.cores))

    def _place(self, job: _Job) -> list[DemoHost]:
        slots: list[DemoHost] = []
        for host, (cores, gigabytes, gpus) in self._free.items():
            room = min(cores, gigabytes // job.kind.gb_per_core) * (host.queue == job.kind.queue and gpus >= job.gpus)
            if job.fields["DP"] or room >= job.cores:
                slots += [host] * room
            if len(slots) >= job.cores:
                return slots[: job.cores]
        return []

    def _hold(self, job: _Job, sign: int) -> None:
        self._tokens[job.kind.tool] -= sign * job.kind.tokens
        self._cores_held[job.kind.queue, job.project] += sign * job.cores
        self._free[job.slots[0]][2] -= sign * job.gpus
        for host in job.slots:
            self._free[host][0] -= sign
            self._free[host][1] -= sign * job.kind.gb_per_core

    def _start(self, job: _Job, start: int) -> None:
        random, kind = self._random, job.kind
        failed = random.random() < (0.5 if job.slots[0].is_broken else kind.fails)
        preempted = kind.name == "regress" and random.random() < 0.02
        seconds = kind.median_seconds * random.lognormvariate(0, 0.8) * (random.random() if failed or preempted else 1)
        end = min(start + math.ceil(seconds), self._closes)
        status = "Withdrawn" if end == self._closes else "Failed" if failed else "Preempted" if preempted else "Done"
        self._file(
            job,
            end,
            EXEHOST=job.slots[0].name,
            DPHOSTS=" ".join(host.name for host in job.slots) if job.fields["DP"] else "",
            STARTTIME=start,
            STATUS=status,
            EXIT=random.choice((1, 1, 2, 137)) if status == "Failed" else 0,
            MAXRAM=int(job.cores * kind.gb_per_core * 1024 * kind.memory_used * random.uniform(0.55, 1)),
            CPUTIME=round((end - start) * job.cores * random.uniform(0.6, 0.98), 1),
            QUEUE=start - job.queued,
        )
        self._hold(job, 1)
        self.at(end, job)
        if job.attempts < 2 and (status == "Preempted" or (status == "Failed" and random.random() < 0.5)):
            self.at(end, _Job(kind, job.project, job.cores, job.fields, end, job.attempts + 1))

    def _file(self, job: _Job, end: int, **fields: object) -> None:
        self._lines.append(Line(job.kind.queue, end, job.fields | fields | {"ENDTIME": end}))
