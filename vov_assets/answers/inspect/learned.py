"""Puts into words the waiting of a range, and what a replay learns from all of it together."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from vov_assets.answers.inspect.fact import Fact, Namer
from vov_assets.answers.inspect.model_facts import unseen_load
from vov_assets.farm.figures.scan import View
from vov_assets.farm.replay.chains import RERUN, STRENGTHS
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.waits.blame import CAUSES, LIMIT
from vov_assets.utils.arrays import to_numpy
from vov_assets.utils.text import number, percent

_CAUSE_WORDS = {
    "license": "a licence",
    "cores": "cores",
    "memory": "memory",
    "several": "a licence and a host",
    LIMIT: "a limit",
    "other": "nothing that the files show",
}


class Waiting:
    """Adds up the seconds by cause."""

    def __init__(self) -> None:
        self.seconds = Counter[str]()

    def add(self, view: View) -> None:
        self.seconds.update({cause: int(seconds.sum()) for cause, seconds in view.blame.seconds.items()})


def waiting(demand: Demand, seen: Waiting) -> Iterator[Fact]:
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


def unavailable(demand: Demand, named: Namer, shows_logs: bool) -> Iterator[Fact]:
    for resource, seen in demand.unseen.sightings.items():
        if not seen.peak or (seen.logged_seconds and not shows_logs):
            continue
        if not seen.logged_seconds:
            yield unseen_load(resource, seen.mean, sum(seen.starts.values()), int(seen.seconds.sum()), named)
            continue
        finding = f"{number(seen.mean)} tokens on average, and up to {seen.peak:,}"
        evidence = f"By the licence server's log, over {number(seen.seconds.sum() / 3600)} hours."
        yield Fact("unavailable", named("license", str(resource)), finding, evidence, seen.mean)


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
    shares = demand.fairshare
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
