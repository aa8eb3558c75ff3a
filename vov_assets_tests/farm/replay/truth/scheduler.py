"""A plain scheduler. Things happen at their own second, and jobs are dispatched once a cycle."""

import heapq
import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from itertools import count

from vov_assets_tests.farm.replay.truth.shares import GroupShares, UserShares
from vov_assets_tests.helpers import T0

MOST_DRAINED_HOSTS = 3


class Attempt:
    """One run of a job. `waited` has its seconds of waiting by cause."""

    def __init__(self, job, number, submitted, queued):
        self.job, self.number, self.submitted, self.queued = job, number, submitted, queued
        self.id, self.name, self.user, self.group = job.id, job.name, job.user, job.group
        self.job_class = job.job_class
        self.cores, self.gb, self.tokens = self.job_class.cores, self.job_class.gb, self.job_class.tokens
        self.ready = queued if number else queued + job.hold
        self.failed = number + 1 < len(job.seconds)
        self.host = self.start = self.end = None
        self.waited = {}


@dataclass(eq=False)
class Host:
    name: str
    words: tuple[str, ...]
    free_cores: int
    free_gb: int
    speed: float
    drained_for: Attempt | None = None


@dataclass
class Bucket:
    """Jobs that wait in turn, as the same thing stops them all. It adds up for how long each cause has done so."""

    attempts: deque = field(default_factory=deque)
    cause: str = "other"
    since: int = T0
    seconds: dict = field(default_factory=dict)

    def blame(self, cause, time):
        self.seconds[self.cause] = self.seconds.get(self.cause, 0) + time - self.since
        self.cause, self.since = cause, time

    def seconds_until(self, time):
        self.blame(self.cause, time)
        return dict(self.seconds)


class Scheduler:
    """Runs a workload on a farm. `attempts` and `checkouts` then say what happened."""

    def __init__(self, farm, host_types, tokens):
        self.farm, self.free_tokens = farm, dict(tokens)
        self.hosts = [
            Host(name, kind.words, kind.cores, kind.gb, kind.speed)
            for kind in host_types
            for name in farm.host_names(kind)
        ]
        self.hosts_for = {
            job_class.name: [host for host in self.hosts if not job_class.word or job_class.word in host.words]
            for job_class in farm.classes
        }
        self.shares = GroupShares(farm) if farm.fairshare_alpha is None else UserShares(farm)
        self.buckets, self.limited_jobs, self.drained = defaultdict(Bucket), Counter(), {}
        self.events, self.order, self.now = [], count(), T0
        # For each waiting attempt, its bucket's seconds by cause when a dispatch first saw it.
        self.seen = {}
        # A checkout is (time, OUT or IN or DENIED, licence, tokens, user, host).
        self.attempts, self.checkouts = [], []

    def run(self, jobs, sessions):
        for job in jobs:
            self.submit(job, job.submitted)
        for session in sessions:
            self.at(session.wanted, self.try_session, session)
        cycle = self.farm.cycle
        while self.events:
            self.now = self.events[0][0] + (T0 - self.events[0][0]) % cycle
            while self.events and self.events[0][0] <= self.now:
                time, _, action, subject = heapq.heappop(self.events)
                action(subject, time)
            self.dispatch()
        assert not self.seen, "some jobs can never run on this farm"
        return self

    def at(self, time, action, subject):
        heapq.heappush(self.events, (time, next(self.order), action, subject))

    def wake(self, subject, time):
        """Does nothing, but a dispatch follows it."""

    def submit(self, job, time):
        attempt = Attempt(job, 0, time, time)
        self.at(attempt.ready, self.enqueue, attempt)

    def enqueue(self, attempt, time):
        bucket = self.buckets[attempt.user, attempt.name]
        bucket.attempts.append(attempt)
        self.seen[attempt] = bucket.seconds_until(self.now)
        attempt.waited = {"other": self.now - attempt.queued}
        if attempt.job_class.drains_after:
            self.at(time + attempt.job_class.drains_after, self.wake, None)

    def dispatch(self):
        self.shares.advance(self.now)
        waiting = [bucket for bucket in self.buckets.values() if bucket.attempts]
        for bucket in waiting:
            self.drain_for(bucket.attempts[0])
        able, started = waiting, 0
        while able := [bucket for bucket in able if bucket.attempts and self.can_start(bucket.attempts[0])]:
            if started == self.farm.dispatches_per_cycle:
                self.at(self.now + 1, self.wake, None)
                break
            bucket = able[0] if len(able) == 1 else min(able, key=self.turn)
            was_draining = bucket.attempts[0] in self.drained
            self.start(bucket)
            started += 1
            if was_draining:
                if bucket.attempts:
                    self.drain_for(bucket.attempts[0])
                able = waiting
        shortages = {}
        for bucket in waiting:
            if bucket.attempts:
                head = bucket.attempts[0]
                if (cause := shortages.get(kind := (head.name, self.drained.get(head)))) is None:
                    cause = shortages[kind] = self.shortage(head)
                if self.at_limit(head):
                    cause = "limit" if cause == "other" else "limit_and_shortage"
                if cause != bucket.cause:
                    bucket.blame(cause, self.now)

    def turn(self, bucket):
        head = bucket.attempts[0]
        return self.shares.rank(head), -head.job_class.priority, head.ready

    def can_start(self, attempt):
        return self.has_tokens(attempt) and not self.at_limit(attempt) and self.host_for(attempt) is not None

    def has_tokens(self, attempt):
        for name, tokens in attempt.tokens.items():  # noqa: SIM110 (the hottest loop, and `all` is slower)
            if self.free_tokens[name] < tokens:
                return False
        return True

    def at_limit(self, attempt):
        limit = self.farm.limit
        return limit and self.limited_jobs[attempt.user] >= limit.jobs and limit.covers(attempt)

    def open_hosts(self, attempt):
        hosts = self.hosts_for[attempt.name]
        return [host for host in hosts if host.drained_for in (None, attempt)] if self.drained else hosts

    def host_for(self, attempt):
        cores, gb = attempt.cores, attempt.gb
        fitting = (host for host in self.open_hosts(attempt) if host.free_cores >= cores and host.free_gb >= gb)
        if self.farm.fills_hosts:
            return next(fitting, None)
        return max(fitting, key=lambda host: host.free_cores, default=None)

    def shortage(self, attempt):
        """What the farm lacks for a job. With nothing lacking, the cause is `other`."""
        has_room = self.host_for(attempt) is not None
        if not self.has_tokens(attempt):
            return "license" if has_room else "several"
        if has_room:
            return "other"
        return "memory" if any(host.free_cores >= attempt.cores for host in self.open_hosts(attempt)) else "cores"

    def drain_for(self, attempt):
        """Keeps other jobs off the emptiest host, once a large job has waited long enough for nothing but room."""
        patience = attempt.job_class.drains_after
        if patience is None or self.now < attempt.ready + patience:
            return
        if attempt in self.drained or len(self.drained) == MOST_DRAINED_HOSTS:
            return
        if self.has_tokens(attempt) and not self.at_limit(attempt) and (hosts := self.open_hosts(attempt)):
            host = self.drained[attempt] = max(hosts, key=lambda host: host.free_cores)
            host.drained_for = attempt

    def start(self, bucket):
        attempt = bucket.attempts.popleft()
        before = self.seen.pop(attempt)
        for cause, seconds in bucket.seconds_until(self.now).items():
            attempt.waited[cause] = attempt.waited.get(cause, 0) + seconds - before.get(cause, 0)
        attempt.host, attempt.start = self.host_for(attempt), self.now
        speed = 1 if attempt.job_class.is_session else attempt.host.speed
        attempt.end = attempt.start + math.ceil(attempt.job.seconds[attempt.number] / speed)
        if host := self.drained.pop(attempt, None):
            host.drained_for = None
        self.hold(attempt, 1, self.now)
        self.attempts.append(attempt)
        self.at(attempt.end, self.finish, attempt)
        if attempt.failed:
            self.at(attempt.end, self.enqueue, Attempt(attempt.job, attempt.number + 1, attempt.submitted, attempt.end))
        elif follower := attempt.job.follower:
            self.submit(follower, attempt.end + follower.pause)

    def finish(self, attempt, time):
        self.hold(attempt, -1, time)

    def hold(self, attempt, sign, time):
        """Takes what an attempt needs, or with a sign of -1 gives it back."""
        attempt.host.free_cores -= sign * attempt.cores
        attempt.host.free_gb -= sign * attempt.gb
        self.shares.count(attempt, sign, time)
        if self.farm.limit and self.farm.limit.covers(attempt):
            self.limited_jobs[attempt.user] += sign
        for name, tokens in attempt.tokens.items():
            self.free_tokens[name] -= sign * tokens
            self.checkouts.append((time, "OUT" if sign > 0 else "IN", name, tokens, attempt.user, attempt.host.name))

    def try_session(self, session, time):
        if self.free_tokens[session.license] > 0:
            self.free_tokens[session.license] -= 1
            self.log_session(session, time, "OUT")
            self.at(time + session.seconds, self.end_session, session)
        else:
            self.log_session(session, time, "DENIED")
            if time < session.wanted + session.patience:
                self.at(time + session.retry_seconds, self.try_session, session)

    def end_session(self, session, time):
        self.free_tokens[session.license] += 1
        self.log_session(session, time, "IN")

    def log_session(self, session, time, verb):
        """The first few people also use the farm."""
        users = self.farm.users
        user = users[session.person].name if session.person < len(users) else f"eng{session.person}"
        self.checkouts.append((time, verb, session.license, 1, user, f"desk{session.person:03}"))
