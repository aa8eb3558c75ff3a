"""How a made-up job fares once it has started, and the line that the server then writes for it."""

import math
from dataclasses import dataclass
from random import Random

from vov_assets.demo.farm import BROKEN_HOST, LEAVES_CORES_IDLE, MOSTLY_FAILS
from vov_assets.demo.people import DemoJob

_FORGOTTEN_SHARE, _FORGOTTEN_HOURS = 0.35, (8, 14)


@dataclass(frozen=True)
class JobLine:
    queue: str
    end: int
    fields: dict[str, object]
    """By the names of a jobs file."""


def run(job: DemoJob, start: int, closes: int, random: Random) -> JobLine:
    """Draws how long a job runs on its hosts, how it ends and what it uses."""
    job_class, habit = job.job_class, (job.user, job.job_class.tool)
    seconds = worked = job_class.median_seconds * random.lognormvariate(0, 0.8)
    status = "Done"
    if habit == MOSTLY_FAILS and random.random() < 0.7:
        status = "Failed"
    elif random.random() < (0.5 if job.slots[0] == BROKEN_HOST else job_class.fails):
        status, seconds = "Failed", seconds * random.random()
    elif job_class.name == "regress" and random.random() < 0.02:
        status, seconds = "Preempted", seconds * random.random()
    elif job_class.is_interactive and random.random() < _FORGOTTEN_SHARE:
        seconds = 3600 * random.uniform(*_FORGOTTEN_HOURS)
    end = min(start + math.ceil(seconds), closes)
    if end == closes:
        status = "Withdrawn"
    if job_class.is_interactive:
        busy_cores = random.uniform(0.05, 0.2)
    else:
        busy_cores = random.uniform(0.6, 0.98) * (1 if habit == LEAVES_CORES_IDLE else job.cores)
    return _line(
        job,
        end,
        EXEHOST=job.slots[0],
        DPHOSTS=" ".join(job.slots) if job_class.is_distributed else "",
        STARTTIME=start,
        STATUS=status,
        EXIT=random.choice((1, 1, 2, 139)) if status == "Failed" else 0,
        MAXRAM=int(job.cores * job_class.gb_per_core * 1024 * job_class.memory_used * random.uniform(0.55, 1)),
        CPUTIME=round(min(worked, end - start) * busy_cores, 1),
        QUEUE=start - job.queued,
    )


def never_run(job: DemoJob, closes: int) -> JobLine:
    return _line(job, closes, STARTTIME=0, STATUS="Withdrawn", QUEUE=closes - job.queued)


def _line(job: DemoJob, end: int, **outcome: object) -> JobLine:
    job_class, name = job.job_class, f"{job.block}_{job.job_class.tool}"
    terms = [f"CORES/{job.cores}", f"RAM/{job.cores * job_class.gb_per_core * 1024}"]
    if job_class.gpus:
        terms.append(f"GPUS/{job_class.gpus}")
    if job_class.tokens:
        terms.append(f"License:{job_class.tool}#{job_class.tokens}")
    if job_class.is_limited:
        terms.append(f"Limit:{job_class.name}_{job.user}")
    held = " ".join(terms)
    fields: dict[str, object] = {
        "ID": f"{job.id:09d}",
        "JOBCLASS": job_class.name,
        "PROJECT": job.project,
        "GROUP": f"/projects/{job.project}",
        "USER": job.user,
        "OSGROUP": f"{job.user}.eng",
        "DP": int(job_class.is_distributed),
        "DIR": f"/proj/{job.project}/{job.user}/{job.block}",
        "ENV": "BASE",
        "TOOL": job_class.tool,
        "JOBNAME": f"{name},seed={job.id % 9973}" if job.id % 20 == 0 else name,
        "SPRIORITY": job_class.priority,
        "XPRIORITY": 4,
        "RESOURCES": f"linux64 {job_class.word} {held}" if job_class.word else f"linux64 {held}",
        "GRABBED": held.replace("/", "#"),
        "LICENSES": job_class.tool if job_class.tokens else "",
        "SUBMITHOST": f"login{int(job.user[-2:]) % 3 + 1}",
        "SUBMITTIME": job.submitted,
        "ENDTIME": end,
    }
    return JobLine(job_class.queue, end, fields | outcome)
