"""Simulates the made-up farm a shift at a time. A shift depends only on its date and on what is owned then."""

import heapq
import itertools
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from random import Random
from zoneinfo import ZoneInfo

from vov_assets.demo.farm import CLASSES, CORES, DemoFarm
from vov_assets.demo.license_server import LicenseServer
from vov_assets.demo.people import DemoJob, DesktopSession, People
from vov_assets.demo.runs import JobLine, never_run, run
from vov_assets.utils.days import day_bounds

_SHIFT_BEGINS = 6 * 3600  # Whatever still runs or waits at six in the morning is withdrawn.
_CYCLE_SECONDS = 10
_MOST_ATTEMPTS = 3
_DESKTOP_RETRY_SECONDS, _DESKTOP_PATIENCE_SECONDS = 60, 1800
_LARGEST_ID = 999_999_999


@dataclass(frozen=True)
class Shift:
    """What happened from six on one day to six on the next."""

    lines: list[JobLine]
    license_server: LicenseServer


def simulate_shift(farm: DemoFarm, day: date, zone: ZoneInfo) -> Shift:
    random = Random(day.toordinal())
    opens, closes = (midnight + _SHIFT_BEGINS for midnight in day_bounds(day, zone))
    people, server = People(farm, day, opens, closes, random), LicenseServer(farm.tokens_on(day), opens, closes)
    # A shift has fewer than twice the usual number of jobs, but for a tiny farm's last array.
    first_id = day.toordinal() * max(2 * farm.jobs_per_day, 100)
    scheduler = _Scheduler(farm, server, random, closes, first_id)
    return Shift(scheduler.run(people.jobs(), people.desktop_sessions()), server)


@dataclass
class _Room:
    """What is free on a host."""

    cores: int
    gb: int
    gpus: int


class _Scheduler:
    """Each cycle serves the project that holds the fewest cores in its queue, and passes over what does not fit."""

    def __init__(self, farm: DemoFarm, server: LicenseServer, random: Random, closes: int, first_id: int) -> None:
        self._farm, self._server, self._random, self._closes = farm, server, random, closes
        self._free = {name: _Room(CORES, kind.gb, kind.gpus) for name, kind in farm.hosts.items()}
        self._hosts_by_class = {
            job_class.name: [
                name
                for name, kind in farm.hosts.items()
                if kind.queue == job_class.queue and job_class.word in (None, kind.word)
            ]
            for job_class in CLASSES.values()
        }
        self._cores_by_project, self._limited_jobs_by_user = Counter[tuple[str, str]](), Counter[str]()
        self._waiting: dict[tuple[str, str, int], deque[DemoJob]] = {}
        self._events: list[tuple[int, int, Callable[[int], None]]] = []
        self._ids, self._tie_breaker = itertools.count(first_id), itertools.count()
        self._lines: list[JobLine] = []

    def run(self, jobs: list[DemoJob], sessions: list[DesktopSession]) -> list[JobLine]:
        for job in jobs:
            self._at(job.submitted, partial(self._submit, job))
        for session in sessions:
            self._at(session.wanted, partial(self._try_desktop, session))
        while self._events and (now := self._next_cycle()) <= self._closes:
            while self._events and self._events[0][0] <= now:
                time, _, action = heapq.heappop(self._events)
                action(time)
            if now < self._closes:
                self._dispatch(now)
        return self._lines + [never_run(job, self._closes) for bucket in self._waiting.values() for job in bucket]

    def _at(self, time: int, action: Callable[[int], None]) -> None:
        heapq.heappush(self._events, (time, next(self._tie_breaker), action))

    def _next_cycle(self) -> int:
        time = self._events[0][0]
        return time + -time % _CYCLE_SECONDS

    def _submit(self, job: DemoJob, time: int) -> None:
        job.id, job.queued = job.id or next(self._ids) % _LARGEST_ID + 1, time
        self._waiting.setdefault((job.user, job.job_class.name, job.cores), deque()).append(job)

    def _dispatch(self, now: int) -> None:
        able = list(self._waiting)
        too_large: set[tuple[str, int]] = set()
        while able := [key for key in able if key[1:] not in too_large and self._may_start(key)]:
            key = min(able, key=self._turn)
            job = self._waiting[key][0]
            job.slots = self._place(job)
            if job.slots:
                self._waiting[key].popleft()
                if not self._waiting[key]:
                    del self._waiting[key]
                self._start(job, now)
            else:
                too_large.add(key[1:])

    def _may_start(self, key: tuple[str, str, int]) -> bool:
        """Whether a bucket has a job that neither a licence nor its user's limit holds back."""
        user, job_class = key[0], CLASSES[key[1]]
        if job_class.tokens and self._server.free[job_class.tool] < job_class.tokens:
            return False
        if job_class.is_limited and self._limited_jobs_by_user[user] >= self._farm.job_limit:
            return False
        return key in self._waiting

    def _turn(self, key: tuple[str, str, int]) -> tuple[int, int, int]:
        job = self._waiting[key][0]
        return self._cores_by_project[job.job_class.queue, job.project], -job.job_class.priority, job.queued

    def _place(self, job: DemoJob) -> list[str]:
        job_class, slots = job.job_class, list[str]()
        fewest = 1 if job_class.is_distributed else job.cores
        for name in self._hosts_by_class[job_class.name]:
            free = self._free[name]
            if free.cores >= fewest and free.gb >= fewest * job_class.gb_per_core and free.gpus >= job_class.gpus:
                slots += [name] * min(free.cores, free.gb // job_class.gb_per_core)
                if len(slots) >= job.cores:
                    return slots[: job.cores]
        return []

    def _start(self, job: DemoJob, now: int) -> None:
        job_class, random = job.job_class, self._random
        self._hold(job, 1)
        if job_class.tokens:
            self._server.check_out(now, job_class.tool, job_class.tokens, f"{job.user}@{job.slots[0]}")
        line = run(job, now, self._closes, random)
        self._lines.append(line)
        self._at(line.end, partial(self._end, job))
        status = line.fields["STATUS"]
        if status == "Preempted" or (status == "Failed" and random.random() < 0.5):
            if job.attempts + 1 < _MOST_ATTEMPTS:
                self._at(line.end, partial(self._submit, replace(job, attempts=job.attempts + 1)))
        elif status == "Done" and job_class.followed_by:
            following, time = CLASSES[job_class.followed_by], line.end + random.randint(2, 20)
            follower = DemoJob(following, job.project, job.user, job.block, random.choice(following.cores), time)
            self._at(time, partial(self._submit, follower))

    def _end(self, job: DemoJob, time: int) -> None:
        self._hold(job, -1)
        if job.job_class.tokens:
            self._server.check_in(time, job.job_class.tool, job.job_class.tokens, f"{job.user}@{job.slots[0]}")

    def _hold(self, job: DemoJob, sign: int) -> None:
        """Takes the job's room, or with a sign of -1 gives it back."""
        job_class = job.job_class
        self._cores_by_project[job_class.queue, job.project] += sign * job.cores
        if job_class.is_limited:
            self._limited_jobs_by_user[job.user] += sign
        self._free[job.slots[0]].gpus -= sign * job_class.gpus
        for name in job.slots:
            self._free[name].cores -= sign
            self._free[name].gb -= sign * job_class.gb_per_core

    def _try_desktop(self, session: DesktopSession, time: int) -> None:
        server, name, client = self._server, session.license, f"{session.user}@desk-{session.user}"

        def begin(granted: int) -> None:
            server.check_out(granted, name, 1, client)
            self._at(min(granted + session.seconds, self._closes), lambda end: server.check_in(end, name, 1, client))

        if server.free[name]:
            begin(time)
        elif session.queues:
            server.queue(time, name, client, begin)
        else:
            server.deny(time, name, client)
            if time < session.wanted + _DESKTOP_PATIENCE_SECONDS:
                self._at(time + _DESKTOP_RETRY_SECONDS, partial(self._try_desktop, session))
