"""Simulates the made-up farm a shift at a time. A shift depends on its date alone, so written days never change."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from random import Random
from zoneinfo import ZoneInfo

from vov_assets.utils.days import day_bounds

Job = dict[str, object]
"""By the field names of a jobs file."""

_CORES, _GB_PER_CORE, _CORES_PER_GPU = 16, 8, 4
_SHIFT_BEGINS = 6 * 3600  # Whatever still runs or waits at six in the morning is withdrawn.
_SUBMISSIONS_BY_HOUR = (1, 2, 5, 8, 9, 8, 5, 7, 9, 9, 8, 6, 4, 3, 9, 7, 3, 2, 1, 1, 1, 0.5, 0.2, 0.1)  # From 6:00.
_LOAD_BY_WEEKDAY = (1.1, 1.2, 1.25, 1.2, 1.15, 0.6, 0.5)
_TEAMS = {"aurora": 9, "basalt": 6, "cinder": 4, "delta_io": 2}
_BLOCKS = ("cpu", "gpu", "ddr", "pcie", "noc", "usb", "top")


@dataclass(frozen=True)
class _Kind:
    job_class: str
    tool: str
    share: float
    cores: tuple[int, ...]
    median_seconds: int
    busy: float
    gb_per_core: int
    tokens: int
    fails: float


_KINDS = (
    _Kind("regress", "rtlsim", 70, (1,), 700, 0.93, 4, 1, 0.07),
    _Kind("quick", "lint", 10, (1,), 90, 0.8, 2, 0, 0.03),
    _Kind("synth", "synth", 8, (2, 4, 4), 2400, 0.6, 6, 1, 0.05),
    _Kind("signoff", "timing", 6, (4, 8), 1500, 0.45, 8, 2, 0.04),
    _Kind("backend", "place_route", 1.5, (8, 8, 16), 14_000, 0.55, 8, 4, 0.12),
    _Kind("analog", "spice", 2.5, (8, 12, 24), 2700, 0.9, 2, 2, 0.05),
    _Kind("gpu", "litho", 2, (_CORES_PER_GPU,), 3300, 0.3, 8, 0, 0.05),
)


class Farm:
    def __init__(self, jobs_per_day: int, zone: ZoneInfo) -> None:
        self._jobs_per_day = jobs_per_day
        self._zone = zone
        self._nodes = [f"node{n + 1:03d}" for n in range(max(2, round(jobs_per_day / 130)))]
        self._gpu_nodes = [f"gpu{n + 1:02d}" for n in range(max(1, round(jobs_per_day / 1500)))]

    def host_list(self) -> str:
        size = f"{_CORES},3000,{_CORES * _GB_PER_CORE * 1024}"
        rows = [f"{name},{size},0," for name in self._nodes]
        rows += [f"{name},{size},{_CORES // _CORES_PER_GPU},1700" for name in self._gpu_nodes]
        return "\n".join(["name,cores,mhz,ram_mb,gpus,gpu_mhz", *rows, ""])

    def shift(self, day: date) -> list[Job]:
        """The attempts from six on this day to six on the next."""
        random = Random(day.toordinal())
        opens, closes = (midnight + _SHIFT_BEGINS for midnight in day_bounds(day, self._zone))
        jobs = math.ceil(self._jobs_per_day * _LOAD_BY_WEEKDAY[day.weekday()] * random.uniform(0.85, 1.05))
        hours = random.choices(range(24), _SUBMISSIONS_BY_HOUR, k=jobs)
        times = sorted(opens + int((hour + random.random()) / 24 * (closes - opens - 60)) for hour in hours)
        free_at = {name: [opens] * _CORES for name in self._nodes + self._gpu_nodes}
        shift = _Shift(random, closes, free_at, self._nodes, self._gpu_nodes)
        first_id = day.toordinal() * 2 * self._jobs_per_day
        return [job for n, time in enumerate(times) for job in shift.attempts((first_id + n) % 999_999_999 + 1, time)]


@dataclass
class _Shift:
    random: Random
    closes: int
    free_at: dict[str, list[int]]
    """When each core of a host is free again, earliest first."""
    nodes: list[str]
    gpu_nodes: list[str]

    def attempts(self, job_id: int, submitted: int) -> Iterator[Job]:
        random = self.random
        kind = random.choices(_KINDS, [kind.share for kind in _KINDS])[0]
        cores = random.choice(kind.cores)
        job, appetite, skill = self._request(job_id, kind, cores)
        job["SUBMITTIME"] = ready = submitted
        for _ in range(3):
            failed = random.random() < kind.fails
            preempted = kind.job_class == "regress" and random.random() < 0.02
            seconds = kind.median_seconds * random.lognormvariate(0, 0.8)
            seconds *= random.random() if failed or preempted else 1
            slots, start, end = self._place(kind, cores, ready + random.randint(1, 9), math.ceil(seconds))
            if not slots:
                yield job | {"STARTTIME": 0, "ENDTIME": end, "STATUS": "Withdrawn", "QUEUE": end - ready}
                return
            status = "Withdrawn" if end == self.closes else "Preempted" if preempted else "Failed" if failed else "Done"
            yield job | {
                "EXEHOST": slots[0],
                "DPHOSTS": " ".join(slots) if job["DP"] else "",
                "STARTTIME": start,
                "ENDTIME": end,
                "STATUS": status,
                "EXIT": random.choice((1, 1, 2, 137)) if status == "Failed" else 0,
                "MAXRAM": int(cores * kind.gb_per_core * 1024 * appetite * random.uniform(0.6, 1)),
                "CPUTIME": round((end - start) * max(cores * kind.busy * skill * random.uniform(0.8, 1.05), 0.5), 1),
                "QUEUE": start - ready,
            }
            if status != "Preempted" and (status != "Failed" or random.random() < 0.5):
                return
            ready = end

    def _request(self, job_id: int, kind: _Kind, cores: int) -> tuple[Job, float, float]:
        """What the user submits, and how much of the memory and cores asked for this user tends to need."""
        project = self.random.choices(list(_TEAMS), list(_TEAMS.values()))[0]
        member = min(int(self.random.expovariate(0.4)), _TEAMS[project])
        user, block = f"{project[:3]}{member + 1:02d}", self.random.choice(_BLOCKS)
        held = f"CORES/{cores} RAM/{cores * kind.gb_per_core * 1024}" + " GPUS/1" * (kind.job_class == "gpu")
        licence = f" License:{kind.tool}#{kind.tokens}" * bool(kind.tokens)
        job: Job = {
            "ID": f"{job_id:09d}",
            "JOBCLASS": kind.job_class,
            "PROJECT": project,
            "GROUP": f"/projects/{project}",
            "USER": user,
            "OSGROUP": f"{user}.eng",
            "DP": int(kind.job_class == "analog"),
            "DIR": f"/proj/{project}/{user}/{block}",
            "ENV": "BASE",
            "TOOL": kind.tool,
            "JOBNAME": f"{block}_{kind.tool}" + f",seed={job_id % 9973}" * (job_id % 20 == 0),
            "SPRIORITY": 2 if kind.job_class == "regress" else 4,
            "XPRIORITY": 4,
            "RESOURCES": f"linux64 {held}{licence}",
            "GRABBED": f"{held.replace('/', '#')}{licence}",
            "LICENSES": kind.tool if kind.tokens else "",
            "SUBMITHOST": f"login{member % 3 + 1}",
        }
        return (
            job,
            (0.9, 0.25, 0.7, 0.5)[member % 4],
            (1, 0.9, 0.55, 0.95, 0.75)[(member + len(project) + _TEAMS[project]) % 5],
        )

    def _place(self, kind: _Kind, cores: int, ready: int, seconds: int) -> tuple[list[str], int, int]:
        """A host name for each core, the start and the end; no names if the shift is over first."""
        pool = self.gpu_nodes if kind.job_class == "gpu" else self.nodes
        hosts = min(math.ceil(cores / 8), len(pool)) if kind.job_class == "analog" else 1
        most = math.ceil(cores / hosts)
        seen = self.random.sample(pool, min(len(pool), 24))
        slots = (sorted(seen, key=lambda name: max(self.free_at[name][most - 1], ready))[:hosts] * most)[:cores]
        start = max(ready, *(self.free_at[name][most - 1] for name in slots))
        if start >= self.closes:
            return [], 0, self.closes
        end = min(start + seconds, self.closes)
        for name, taken in Counter(slots).items():
            free = self.free_at[name]
            last = sum(time <= start for time in free)  # Cores that were freed last leave the least idle time.
            self.free_at[name] = sorted([*free[: last - taken], *[end] * taken, *free[last:]])
        return slots, start, end
