"""What users ask for. It is the same whatever the farm's size, and more demand only adds to it."""

import math
import random
from dataclasses import dataclass
from itertools import count

from vov_assets_tests.farm.replay.truth.traits import JobClass
from vov_assets_tests.helpers import DAY, T0

HOUR, DAY_SECONDS = 3600, 86_400
JOBS_BY_HOUR = [1] * 7 + [3] * 11 + [1] * 6
SESSIONS_BY_HOUR = [0] * 7 + [1, 4, 6, 5, 4, 2, 5, 5, 4, 3, 1] + [0] * 6


@dataclass(eq=False)
class Job:
    """`submitted` is None for a job that follows another: it is submitted `pause` seconds after that one's end."""

    id: int
    job_class: JobClass
    user: str
    group: str
    submitted: int | None
    hold: int
    # Of each attempt. All but the last fail.
    seconds: list[int]
    project: str = ""
    directory: str = ""
    pause: int = 0
    follower: "Job | None" = None

    @property
    def name(self):
        return self.job_class.name


@dataclass(frozen=True)
class Session:
    """Somebody at a desktop wants a token, and tries again at intervals until their patience ends."""

    license: str
    person: int
    wanted: int
    seconds: int
    retry_seconds: int
    patience: int


def jobs_of(farm, demand):
    """The jobs that follow no other."""
    return _jobs_of_users(farm, demand) if farm.users else _even_jobs(farm, demand)


def _even_jobs(farm, demand):
    """Single jobs, alike on every day and in every group."""
    chance, jobs = random.Random(farm.seed), []
    shares = [job_class.share for job_class in farm.classes]
    for number in range(1, round(farm.days * farm.jobs_per_day * demand) + 1):
        (job_class,) = chance.choices(farm.classes, shares)
        (hour,) = chance.choices(range(24), JOBS_BY_HOUR)
        group = chance.choice(list(farm.weights))
        submitted = T0 + chance.randrange(farm.days) * DAY_SECONDS + hour * HOUR + chance.randrange(HOUR)
        hold = _hold(farm, chance)
        jobs.append(Job(number, job_class, group, group, submitted, hold, _run_times(job_class, chance)))
    return jobs


def _jobs_of_users(farm, demand):
    """Single jobs, arrays and chains. Days differ, and weekends are quiet."""
    jobs, ids = [], count(1)
    all_shares = sum(job_class.share for job_class in farm.classes)
    for day in range(farm.days):
        busy = _busyness(farm, day, "jobs", weekend=0.4, spread=0.08)
        for job_class in farm.classes:
            chance = random.Random(f"{farm.seed} {day} {job_class.name}")
            left = round(farm.jobs_per_day * demand * busy * job_class.share / all_shares)
            while left > 0:
                width, length = chance.randint(*job_class.array), chance.randint(*job_class.chain)
                width, length = min(width, left), min(length, left)
                jobs += _submission(farm, job_class, day, width, length, chance, ids)
                left -= width * length
    return jobs


def _submission(farm, job_class, day, width, length, chance, ids):
    """`width` jobs at once, each the first of `length` in a row. A user works in a few directories."""
    in_bulk = width * length > 1
    (user,) = chance.choices(farm.users, [user.bulk if in_bulk else user.volume for user in farm.users])
    (hour,) = chance.choices(range(24), JOBS_BY_HOUR)
    time = T0 + day * DAY_SECONDS + hour * HOUR + chance.randrange(HOUR)
    directory = f"/proj/{user.project}/{user.name}/{job_class.name}{chance.randrange(40 if in_bulk else 6)}"

    def job(submitted, hold):
        seconds = _run_times(job_class, chance)
        return Job(next(ids), job_class, user.name, user.group, submitted, hold, seconds, user.project, directory)

    firsts = [job(time + index // 20, 0 if in_bulk else _hold(farm, chance)) for index in range(width)]
    for last in firsts:
        for _ in range(length - 1):
            last.follower = job(None, 0)
            last = last.follower
            last.pause = math.ceil(8 * chance.lognormvariate(0, 0.8))
    return firsts


def sessions_of(farm):
    desktops, sessions = farm.desktops, []
    if not desktops:
        return sessions
    chance = random.Random(f"{farm.seed} desktops")
    for day in range(farm.days):
        busy = _busyness(farm, day, "desktops", weekend=0.08, spread=0.2)
        for hour in chance.choices(range(24), SESSIONS_BY_HOUR, k=round(desktops.sessions_per_day * busy)):
            session = Session(
                desktops.license,
                person=chance.randrange(desktops.sessions_per_day // 2 + 1),
                wanted=T0 + day * DAY_SECONDS + hour * HOUR + chance.randrange(HOUR),
                seconds=min(math.ceil(desktops.median_seconds * chance.lognormvariate(0, 1)), 10 * HOUR),
                retry_seconds=chance.choice([30, 60, 60, 120]),
                patience=chance.randrange(900, 2 * HOUR),
            )
            sessions.append(session)
    return sessions


def _busyness(farm, day, what, weekend, spread):
    usual = weekend if (DAY.weekday() + day) % 7 >= 5 else 1
    return usual * random.Random(f"{farm.seed} {day} {what}").lognormvariate(0, spread)


def _hold(farm, chance):
    return int(chance.expovariate(1 / 900)) if chance.random() < farm.held_share else 0


def _run_times(job_class, chance):
    attempts = 2 if chance.random() < 0.05 else 1
    return [math.ceil(job_class.median_seconds * chance.lognormvariate(0, 0.7)) for _ in range(attempts)]
