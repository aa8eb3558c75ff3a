"""The mapping to task.parquet and host.parquet, row by row and as plainly as it can be put."""

import itertools
from collections import Counter
from types import SimpleNamespace

OUTCOMES = {"done": "COMPLETED", "failed": "FAILED", "withdrawn": "PAUSED", "preempted": "PAUSED"}
COUNTERS = ("cpu_time_active", "cpu_time_idle", "gpu_time_active", "num_failures", "num_pauses")
DELAYS = ("scheduling_delay", "failure_delay")


def attempts_of(jobs):
    """The rows of jobs.parquet, each with its times in seconds, its wait, its outcome and its task."""
    attempts = [SimpleNamespace(**job) for job in jobs]
    for a in attempts:
        a.started, a.end = a.start_time is not None, int(a.end_time.timestamp())
        a.start = int(a.start_time.timestamp()) if a.started else a.end
        fallback = a.start - (a.queue_seconds or 0) * a.started
        a.queued = min(int(a.submit_time.timestamp()), a.start) if a.submit_time else fallback
        by_exit = "FAILED" if a.exit_code else "COMPLETED"
        a.mapped = OUTCOMES.get(a.status.lower(), "TERMINATED") if a.status else by_exit
        a.outcome = a.mapped if a.started else "TERMINATED"
        a.host = (a.exec_host or (a.dp_hosts or ["(unknown)"])[0]).lower()
    attempts.sort(key=lambda a: (a.job_id, a.end, not a.started, a.start))
    spare = itertools.count(10**9)
    for before, a in zip([None, *attempts], attempts, strict=False):
        rerun = before and before.job_id == a.job_id
        if rerun and a.queued <= before.end <= a.start:
            a.queued = before.end
        a.wait = min(a.start - a.queued, a.queue_seconds if a.queue_seconds is not None else a.start)
        if (
            rerun
            and before.outcome in ("FAILED", "PAUSED")
            and before.end <= a.start
            and before.user_name == a.user_name
        ):
            a.task_id = before.task_id
        else:
            a.task_id = next(spare) if rerun or a.job_id >= 10**9 else a.job_id
    return attempts


def events_of(jobs, interval, mhz=2500):
    """With host names for host ids."""
    keyed = []
    for task_id, task in itertools.groupby(attempts_of(jobs), lambda a: a.task_id):
        for phase, row in _task_rows(list(task), interval, mhz):
            keyed.append(((row["timestamp"], phase, task_id, len(keyed)), row | {"task_id": task_id}))
    return [row for _, row in sorted(keyed, key=lambda pair: pair[0])]


def _task_rows(task, interval, mhz):
    now = dict.fromkeys(COUNTERS + DELAYS, 0) | dict.fromkeys(("host_id", "schedule_time", "finish_time"))

    def row(time, state, usage=0, demand=0):
        return now | {"timestamp": time * 1000, "task_state": state, "cpu_usage": usage, "cpu_demand": demand}

    for a in task:
        yield 1, row(a.queued, "PROVISIONING")
        now["scheduling_delay"] += a.wait * 1000
        before, seconds = dict(now), a.end - a.start
        if a.started:
            now |= {"host_id": a.host, "schedule_time": a.start * 1000}
            usage = (a.cpu_seconds or 0) / max(seconds, 1) * mhz
            samples = [t for t in range(a.start + 1, a.end) if interval and t % interval == 0]
            for time in [a.start, *samples]:
                now |= _used(a, before, time - a.start, (time - a.start, max(seconds, 1)))
                yield (2 if seconds else 1), row(time, "RUNNING", usage, max(usage, a.cores * mhz))
            now |= _used(a, before, seconds, (1, 1))
        now["num_pauses"] += a.outcome == "PAUSED"
        now["num_failures"] += a.outcome == "FAILED"
        now["failure_delay"] += seconds * 1000 * (a.outcome == "FAILED")
        if a.outcome != "PAUSED":
            now["finish_time"] = a.end * 1000
        yield (0 if seconds else 1), row(a.end, a.outcome)
    if task[-1].outcome in ("FAILED", "PAUSED"):
        now["finish_time"] = task[-1].end * 1000
        yield 1, row(task[-1].end, "TERMINATED")


def _used(a, before, seconds, share):
    active = round((a.cpu_seconds or 0) * 1000) * share[0] // share[1]
    idle = 0 if a.cpu_seconds is None else max(a.cores * seconds * 1000 - active, 0)
    grown = {"cpu_time_active": active, "cpu_time_idle": idle, "gpu_time_active": a.gpus * seconds * 1000}
    return {name: before[name] + amount for name, amount in grown.items()}


def host_rows(jobs, times, host, mhz, cores=None, gpus=0):
    """One host's values at each of the times. `cores` and `gpus` are those of the list, if it has the host."""
    ran = [a for a in attempts_of(jobs) if a.started]
    parts = [(a, _on_host(a, a.cores)[host], _on_host(a, a.gpus)[host]) for a in ran]
    idle, gpu_idle, before = 0, 0, None
    for time in times:
        now, used, demand, held_gpus, is_up = Counter(), 0, 0, 0, False
        for a, own_cores, own_gpus in parts:
            ran_ms, whole_ms = min(max(time - a.start, 0), a.end - a.start) * 1000, (a.end - a.start) * 1000
            cpu_ms = (a.cpu_seconds or 0) * 1000 * own_cores / a.cores
            now["active"] += cpu_ms if time >= a.end else cpu_ms * ran_ms / max(whole_ms, 1)
            now["unmeasured"] += own_cores * ran_ms * (a.cpu_seconds is None)
            now["gpu"] += own_gpus * ran_ms
            if a.start <= time < a.end:
                used += float("nan") if a.cpu_seconds is None and own_cores else cpu_ms / whole_ms
                demand += max(own_cores, cpu_ms / whole_ms)
                held_gpus += own_gpus
                is_up |= host == a.host or host in _on_host(a, 1)
        if cores and before is not None:
            step_ms = (times[1] - times[0]) * 1000
            idle += max(cores * step_ms - sum(now[name] - before[name] for name in ("active", "unmeasured")), 0)
            gpu_idle += max(gpus * step_ms - (now["gpu"] - before["gpu"]), 0)
        before, is_known = now, used == used
        row = {
            "host_state": "UP" if is_up else None,
            "tasks_running": sum(a.host == host and a.start <= time < a.end for a in ran),
            "cpu_usage": used * mhz if is_known else None,
            "cpu_demand": demand * mhz,
            "cpu_utilization": used / cores if is_known and cores else None,
            "cpu_time_active": now["active"],
            "cpu_time_idle": idle if cores else None,
        }
        for n in range(gpus):
            row |= {f"gpu_utilization_{n}": held_gpus / gpus, f"gpu_time_active_{n}": now["gpu"] / gpus}
            row |= {f"gpu_time_idle_{n}": gpu_idle / gpus}
        yield row


def _on_host(a, amount):
    """Deals the amount out to the entries of DPHOSTS, one at a time."""
    entries = [name.lower() for name in a.dp_hosts or [a.host]]
    dealt = Counter(dict.fromkeys(entries, 0))
    dealt.update(itertools.islice(itertools.cycle(entries), amount))
    return dealt
