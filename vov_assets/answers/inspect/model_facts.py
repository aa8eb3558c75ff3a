"""Puts a `FarmModel` into words, for `inspect` and for the rows of `farm_model`."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from vov_assets.answers.inspect.fact import Fact, Namer
from vov_assets.answers.inspect.speeds import speed_facts
from vov_assets.answers.inspect.terms import term_name
from vov_assets.farm.history.history import History
from vov_assets.farm.waits.ceilings import Ceiling, Resource
from vov_assets.farm.waits.dispatch import Dispatch
from vov_assets.farm.waits.limits import TERM, Limit, Limited
from vov_assets.farm.waits.model import FarmModel
from vov_assets.farm.waits.outages import Outage
from vov_assets.farm.waits.words import HostWords
from vov_assets.sources.lists.farm import Farm
from vov_assets.utils.days import day_at
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import count, duration, number, some

_KINDS_OF_NAME = {"user": ("user",), "user and class": ("user", "class"), "class": ("class",), "group": ("group",)}


def model_facts(model: FarmModel, history: History, farm: Farm, named: Namer) -> Iterator[Fact]:
    """Takes the farm of the model's last day."""
    yield from _host_types(HostWords(history.inventory, model.words), farm, named)
    yield from speed_facts(model.like_jobs, history.inventory, farm, named)
    yield from _limits(model.limits, history, named)
    yield from (_ceiling(ceiling, named) for ceiling in model.ceilings)
    yield from _outages(model.outages, named)
    yield from _dispatch(model.dispatch)
    if kept_hosts := model.reservations:
        finding = f"hosts are emptied for jobs of {kept_hosts.cores:,} cores or more"
        evidence = f"Before {count(kept_hosts.jobs, 'such job')} started, smaller ones waited beside free cores."
        yield Fact("scheduler", "reservations", finding, evidence, kept_hosts.cores, kept_hosts.jobs)


def unseen_load(resource: Resource, mean: float, starts: int, seconds: int, named: Namer) -> Fact:
    if isinstance(resource, str):
        name, unit = named("license", resource), "tokens"
    else:
        asked = "".join(f" {term_name(word, named)}" for word in sorted(resource[1]))
        name, unit = f"hosts of {named('queue', resource[0])}{asked}", "cores"
    evidence = f"Use stayed level below the list while {starts:,} jobs queued, over {number(seconds / 3600)} hours."
    return Fact("unavailable", name, f"about {number(mean)} {unit} while jobs queued", evidence, mean)


def _ceiling(ceiling: Ceiling, named: Namer) -> Fact:
    unseen = np.array(ceiling.unseen, float)
    seconds = np.diff(ceiling.times) * ~np.isnan(unseen)
    mean = float(np.nan_to_num(unseen) @ seconds / max(seconds.sum(), 1))
    return unseen_load(ceiling.resource, mean, ceiling.starts, int(seconds.sum()), named)


def _host_types(words: HostWords, farm: Farm, named: Namer) -> Iterator[Fact]:
    choosing = sorted_names(words.choosing(words.counts.ran))
    for name, owned in farm.host_counts.items():
        if not (jobs := words.counts.jobs.get(name)):
            evidence = "So the words that it offers are unknown, unless the host list states them."
            yield Fact("host_type", named("type", name), f"{count(owned, 'host')}; ran no job", evidence, owned, 0)
            continue
        host = next(host for host in farm.hosts.values() if host.type == name)
        lacked = [word for word in choosing if not words.offers(host, word)]
        offered = [word for word in choosing if word not in lacked and (words.ran(word)[name] or host.resources)]
        finding, evidence = count(owned, "host"), f"It ran {count(jobs, 'job')}"
        if offered:
            finding += f"; offers {some(term_name(word, named) for word in offered)}"
            evidence += f", {sum(words.ran(word)[name] for word in offered):,} with those words"
        if lacked:
            finding += f"; lacks {some(term_name(word, named) for word in lacked)}"
            here, in_all = sum(words.ran(w)[name] for w in lacked), sum(words.ran(w).total() for w in lacked)
            evidence += f", and {here or 'none'} of the {in_all:,} with what it lacks"
        yield Fact("host_type", named("type", name), finding, f"{evidence}.", owned, jobs)


def _limits(found: Iterable[Limited], history: History, named: Namer) -> Iterator[Fact]:
    by_limit: dict[Limit, list[Limited]] = {}
    for held in found:
        by_limit.setdefault(held.limit, []).append(held)
    for limit, times in sorted(by_limit.items(), key=lambda pair: -sum(held.stops for held in pair[1])):
        queue, scope, names = limit.subject
        if scope == TERM:
            name = term_name(names[0] or "", named)
        else:
            pairs = zip(_KINDS_OF_NAME[scope], names, strict=True)
            name = ", ".join(f"{kind} {named(kind, one) if one else '(none)'}" for kind, one in pairs)
        if len(queues := history.queues) > 1:
            name += f" in {named('queue', queues[queue].name)}"
        finding = f"at most {count(limit.most, 'core' if limit.of_cores else 'job')} at once"
        first = day_at(max(min(held.begin for held in times), history.since), history.zone)
        last = day_at(min(max(held.end for held in times), history.until) - 1, history.zone)
        stops = count(sum(held.stops for held in times), "time")
        evidence = f"Jobs waited at that number {stops}, from {first} to {last}."
        yield Fact("limit", name, finding, evidence, limit.most, sum(held.jobs for held in times))


def _outages(outages: Iterable[Outage], named: Namer) -> Iterator[Fact]:
    seconds = Counter[str]()
    for host, begin, end in outages:
        seconds[host] += end - begin
    for host, down in seconds.most_common():
        evidence = "It ran nothing while jobs that would have fitted waited for other hosts."
        yield Fact("unavailable", f"host {named('host', host)}", f"down for {duration(down)}", evidence, down / 3600)


def _dispatch(dispatch: Dispatch) -> Iterator[Fact]:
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
