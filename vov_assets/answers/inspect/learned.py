"""Puts into words what was learned of a farm."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from vov_assets.answers.inspect.fact import Fact, Namer
from vov_assets.answers.inspect.terms import term_name
from vov_assets.farm.figures.scan import View
from vov_assets.farm.replay.chains import RERUN, STRENGTHS
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.waits.limits import TERM, Limit
from vov_assets.farm.waits.verdict import CAUSES, LIMIT
from vov_assets.utils.arrays import to_numpy
from vov_assets.utils.text import count, duration, number, percent, some

_CAUSE_WORDS = {
    "license": "a licence",
    "cores": "cores",
    "memory": "memory",
    "several": "a licence and a host",
    LIMIT: "a limit",
    "other": "nothing that the files show",
}
_KINDS_OF_NAME = {"user": ("user",), "user and class": ("user", "class"), "class": ("class",), "group": ("group",)}


class Observations:
    """Adds up, over all windows, what a `FarmModel` keeps only of the last."""

    def __init__(self) -> None:
        self.seconds, self.jobs_by_type = Counter[str](), Counter[str]()
        self.stops, self.limited_jobs = Counter[Limit](), Counter[Limit]()

    def add(self, view: View) -> None:
        window, starts_here = view.window, view.window.starts_here
        self.seconds.update({cause: int(seconds.sum()) for cause, seconds in view.blame.seconds.items()})
        for found in view.explanation.limited:
            self.stops[found.limit] += found.stops
            self.limited_jobs[found.limit] += int(starts_here[found.row].sum())
        if window.farm.hosts:
            jobs = np.bincount(window.slots.host[starts_here[window.slots.row]])
            for code in np.flatnonzero(jobs):
                if host := window.farm.hosts.get(window.slots.names[code]):
                    self.jobs_by_type[host.type] += int(jobs[code])


def waiting(demand: Demand, seen: Observations) -> Iterator[Fact]:
    total = sum(seen.seconds[cause] for cause in CAUSES)
    if not demand.scan.can_judge:
        yield Fact("waiting", "all", "not judged", "That needs a host list or a licence list.")
        return
    seconds = seen.seconds.copy()
    seconds["other"] -= seconds[LIMIT]
    for cause, words in _CAUSE_WORDS.items():
        if hours := seconds[cause] / 3600:
            yield Fact(
                "waiting", cause, f"waited for {words}", f"{number(hours)} hours.", hours, share=seconds[cause] / total
            )


def host_types(demand: Demand, seen: Observations, named: Namer) -> Iterator[Fact]:
    words, farm = demand.model.words, demand.arrivals[-1].farm
    choosing = sorted(words.choosing(words.ran))
    for name, owned in farm.host_counts.items():
        if not (jobs := seen.jobs_by_type[name]):
            evidence = "So the words that it offers are unknown, unless the host list states them."
            yield Fact("host_type", named("type", name), f"{count(owned, 'host')}; ran no job", evidence, owned, 0)
            continue
        host = next(host for host in farm.hosts.values() if host.type == name)
        lacked = [word for word in choosing if not words.offers(host, word)]
        offered = [word for word in choosing if word not in lacked and (words.ran[word][name] or host.resources)]
        finding, evidence = count(owned, "host"), f"It ran {count(jobs, 'job')}"
        if offered:
            finding += f"; offers {some(term_name(word, named) for word in offered)}"
            evidence += f", {sum(words.ran[word][name] for word in offered):,} with those words"
        if lacked:
            finding += f"; lacks {some(term_name(word, named) for word in lacked)}"
            here, in_all = sum(words.ran[w][name] for w in lacked), sum(words.ran[w].total() for w in lacked)
            evidence += f", and {here or 'none'} of the {in_all:,} with what it lacks"
        yield Fact("host_type", named("type", name), finding, f"{evidence}.", owned, jobs)


def limits(demand: Demand, seen: Observations, named: Namer) -> Iterator[Fact]:
    for limit, stops in seen.stops.most_common():
        queue, scope, names = limit.subject
        if scope == TERM:
            name = term_name(names[0] or "", named)
        else:
            pairs = zip(_KINDS_OF_NAME[scope], names, strict=True)
            name = ", ".join(f"{kind} {named(kind, one) if one else '(none)'}" for kind, one in pairs)
        if len(queues := demand.history.queues) > 1:
            name += f" in {named('queue', queues[queue].name)}"
        finding = f"at most {count(limit.most, 'core' if limit.of_cores else 'job')} at once"
        evidence = f"Jobs waited at that number {count(stops, 'time')}."
        yield Fact("limit", name, finding, evidence, limit.most, seen.limited_jobs[limit])


def unavailable(demand: Demand, named: Namer, shows_logs: bool) -> Iterator[Fact]:
    for resource, seen in demand.unseen.sightings.items():
        if not seen.peak or (seen.logged_seconds and not shows_logs):
            continue
        if isinstance(resource, str):
            name, unit = named("license", resource), "tokens"
        else:
            asked = "".join(f" {term_name(word, named)}" for word in sorted(resource[1]))
            name, unit = f"hosts of {named('queue', resource[0])}{asked}", "cores"
        hours = number(seen.seconds.sum() / 3600)
        finding = f"about {number(seen.mean)} {unit} while jobs queued"
        if seen.logged_seconds:
            finding = f"{number(seen.mean)} {unit} on average, and up to {seen.peak:,}"
            evidence = f"By the licence server's log, over {hours} hours."
        else:
            evidence = f"Use stayed level below the list while {seen.starts:,} jobs queued, over {hours} hours."
        yield Fact("unavailable", name, finding, evidence, seen.mean)


def outages(demand: Demand, named: Namer) -> Iterator[Fact]:
    seconds = Counter[str]()
    for part in demand.arrivals:
        for host, begin, end in part.outages:
            seconds[host] += end - begin
    for host, down in seconds.most_common():
        evidence = "It ran nothing while jobs that would have fitted waited for other hosts."
        yield Fact("unavailable", f"host {named('host', host)}", f"down for {duration(down)}", evidence, down / 3600)


def chains(demand: Demand, named: Namer) -> Iterator[Fact]:
    kinds = list(demand.names.work)
    jobs, likely, doubtful = (np.zeros(len(kinds), np.int64) for _ in range(3))
    for part in demand.arrivals:
        table = part.jobs()
        work, strength = to_numpy(table["work"]), to_numpy(table["link_strength"])
        is_chain = strength < RERUN
        jobs += np.bincount(work, minlength=len(kinds))
        likely += np.bincount(work[is_chain & (strength >= STRENGTHS["likely"])], minlength=len(kinds))
        doubtful += np.bincount(work[is_chain & (strength >= STRENGTHS["most"])], minlength=len(kinds))
    for code in np.argsort(-likely, kind="stable")[: np.count_nonzero(likely)]:
        key, name = kinds[code]
        finding = f"{percent(likely[code] / jobs[code])} follow an end of their user's"
        evidence = "Far more are submitted just after such an end than just before one."
        if more := doubtful[code] - likely[code]:
            evidence += f" Another {more:,} may."
        share = likely[code] / jobs.sum()
        yield Fact("chain", f"{key} {named(key, name)}", finding, evidence, jobs=int(likely[code]), share=float(share))


def scheduler(demand: Demand) -> Iterator[Fact]:
    dispatch, shares = demand.model.dispatch, demand.fairshare
    if dispatch.cycle > 1:
        evidence = "Nearly all starts keep to it, and ends do not."
        yield Fact("scheduler", "dispatch", f"every {duration(dispatch.cycle)}", evidence, dispatch.cycle)
    elif dispatch.is_known:
        finding = f"no fixed cycle; within {duration(dispatch.delay)}"
        yield Fact("scheduler", "dispatch", finding, "Going by the short waits.", dispatch.delay)
    else:
        yield Fact("scheduler", "dispatch", "cannot be judged", "Too few jobs started.")
    if most := dispatch.most_starts:
        yield Fact("scheduler", "starts in a cycle", f"at most {most:,}", "Many cycles start exactly so many.", most)

    if shares.contests:
        finding = "none: by priority and age"
        if shares.level != "none":
            finding = f"by {shares.level}, counting {'cores' if shares.of_cores else 'jobs'}"
        if shares.memory:
            finding += f"; the last two hours weigh {shares.memory:g} times the moment"
        kept = percent(max(1 - shares.upsets / shares.contests, 0))
        evidence = f"That explains {kept} of {shares.contests:,} choices between two users' equal jobs."
        yield Fact("scheduler", "FairShare", finding, evidence)
    else:
        evidence = "Different users' equal jobs seldom waited together, so a replay gives users equal shares."
        yield Fact("scheduler", "FairShare", "cannot be judged", evidence)

    if len(demand.arrivals[-1].farm.hosts) > 1:
        finding = "spread evenly" if demand.packing.spreads else "filled one after another"
        yield Fact("scheduler", "hosts", finding, "Going by how unequal their loads were.")
    if kept_hosts := demand.reservations:
        finding = f"hosts are emptied for jobs of {kept_hosts.cores:,} cores or more"
        evidence = f"Before {count(kept_hosts.jobs, 'such job')} started, smaller ones waited beside free cores."
        yield Fact("scheduler", "reservations", finding, evidence, kept_hosts.cores, kept_hosts.jobs)
