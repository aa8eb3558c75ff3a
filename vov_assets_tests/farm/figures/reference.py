"""The usage figures, job by job and as plainly as they can be put."""

import statistics
from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np

from vov_assets_tests.reference import attempts_of


def figures_of(jobs, key, periods):
    """`periods` are (begin, end) by label. They are the rows if the key is a time, else there is only one."""
    groups = defaultdict(list)
    for attempt in attempts_of(jobs):
        for label, part in _parts(attempt, key):
            groups[label].append(part)
    if key in ("hour", "day"):
        return {label: _figures(groups[None], *period, key) for label, period in periods.items()}
    ((begin, end),) = periods.values()
    groups = {label: [a for a in parts if a.start - a.wait < end and a.end >= begin] for label, parts in groups.items()}
    return {label: _figures(parts, begin, end, key) for label, parts in groups.items() if parts}


def _parts(a, key):
    def part(**changes):
        return SimpleNamespace(**vars(a) | {"share": 1, "counted": True, "tokens": 0} | changes)

    if key == "license":
        return [(name, part(tokens=tokens)) for name, tokens in a.license_counts or [("(none)", 0)]]
    if key != "host":
        return [({"user": a.user_name or "(none)", "size": a.cores}.get(key), part())]
    if not a.started:
        return [("(none)", part())]
    slots = [name.lower() for name in a.dp_hosts or [a.host]]
    cores, gpus = (Counter(slots[n % len(slots)] for n in range(amount)) for amount in (a.cores, a.gpus))
    main = a.host if a.host in cores else min(cores)
    return [
        (name.replace("unknown", "none"), part(cores=n, gpus=gpus[name], share=n / a.cores, counted=name == main))
        for name, n in cores.items()
    ]


def _figures(attempts, begin, end, key):
    def hours(a):
        return max(min(a.end, end) - max(a.start, begin), 0) / 3600

    def cpu_hours(a):
        within = hours(a) * 3600 / (a.end - a.start) if a.end > a.start else begin <= a.end < end
        return a.cpu_seconds * a.share * within / 3600

    def levels(amount):
        held = np.zeros(end - begin, int)
        for a in attempts:
            held[max(a.start - begin, 0) : max(a.end - begin, 0)] += amount(a)
        return np.sort(held)

    ended = [a for a in attempts if begin <= a.end < end and a.counted]
    began = [a for a in attempts if begin <= a.start < end and a.counted and a.started]
    measured = [
        a for a in attempts if a.started and a.cpu_seconds is not None and (a.cpu_seconds or a.end - a.start >= 60)
    ]
    sized = [
        a for a in attempts if a.requested_ram_mb is not None and a.max_ram_mb and a.start < end and a.end >= begin
    ]
    queue = np.zeros(end - begin, int)
    for a in attempts:
        queue[max(a.start - a.wait - begin, 0) : max(a.start - begin, 0)] += a.counted
    waits, run_seconds = [a.wait for a in began], sum(a.end - a.start for a in began)
    cpu, held = sum(map(cpu_hours, measured)), sum(a.cores * hours(a) for a in measured)
    figures = {
        "jobs": len(ended),
        "failed_jobs": sum(a.mapped == "FAILED" for a in ended),
        "users": len({a.user_name for a in attempts if a.start < end and a.end >= begin} - {None}),
        "core_hours": sum(a.cores * hours(a) for a in attempts),
        "cpu_hours": cpu,
        "gpu_hours": sum(a.gpus * hours(a) for a in attempts),
        "cpu_efficiency": cpu / held if held else None,
        "failed_core_hours": sum(a.cores * hours(a) for a in attempts if a.mapped == "FAILED"),
        "unused_ram_gb_hours": sum(max(a.requested_ram_mb - a.max_ram_mb, 0) / 1024 * a.share * hours(a) for a in sized)
        if sized
        else None,
        "wait_hours": queue.sum() / 3600,
        "queue_mean": queue.mean(),
        "queue_peak": queue.max(),
        "wait_mean_s": statistics.mean(waits) if waits else None,
        "wait_p50_s": statistics.median(waits) if waits else None,
        "wait_p95_s": np.percentile(waits, 95) if waits else None,
        "expansion_factor": (sum(waits) + run_seconds) / run_seconds if run_seconds else None,
        "peak_cores": levels(lambda a: a.cores)[-1],
        "peak_running_jobs": levels(lambda a: 1)[-1],
    }
    if key == "license":
        tokens = levels(lambda a: a.tokens)
        figures["token_hours"] = tokens.sum() / 3600
        figures["peak_tokens"], figures["p95_tokens"] = tokens[-1], tokens[len(tokens) * 19 // 20 - 1]
    return figures
