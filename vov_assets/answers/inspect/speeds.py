"""Puts into words how fast each type of host is, and how that is known."""

from collections.abc import Iterator

from vov_assets.answers.inspect.fact import Fact, Namer
from vov_assets.farm.waits.like_jobs import LikeJobs, Tally, kinds_of
from vov_assets.farm.waits.speeds import Speed, host_speeds
from vov_assets.sources.lists.farm import Farm, Inventory
from vov_assets.utils.text import count


def speed_facts(like_jobs: LikeJobs, inventory: Inventory, farm: Farm, named: Namer) -> Iterator[Fact]:
    """Yields a fact for each kind that the farm has or that ran jobs, if there are several."""
    speeds, tallies = host_speeds(like_jobs, inventory), {tally.kind: tally for tally in like_jobs.tallies}
    shown = {*tallies, *kinds_of(farm.hosts.values())}
    for kind, speed in speeds.items() if len(shown) > 1 else ():
        if kind in shown:
            tally = tallies.get(kind, Tally(kind, 0, 0))
            finding, evidence = _in_words(speed, tally, named("type", speed.against.type))
            value = None if speed.source == "unknown" else speed.value
            yield Fact("speed", named("type", kind.type), finding, evidence, value, tally.compared)


def _in_words(speed: Speed, tally: Tally, against: str) -> tuple[str, str]:
    compared = f"Of its {count(tally.jobs, 'job')}, {tally.compared:,} could be compared with like jobs on other hosts."
    compared = compared if tally.jobs else "It ran no job."
    between = f"{speed.low:.2f} to {speed.high:.2f}"
    if speed.source == "yardstick":
        return "1, the yardstick", f"It ran the most jobs, so the others are measured against it. {compared}"
    if speed.source == "unknown":
        return "unknown", f"{compared} A replay takes 1, and its range {between}. The host list's `speed` would say."
    if speed.source == "listed" and speed.measured:
        return (
            f"{speed.value:g}, listed but CONTRADICTED",
            f"{compared} Against {against} they give {speed.measured:g}.",
        )
    if speed.source == "listed":
        return f"{speed.value:g}, listed", compared
    if speed.measured:
        chance = f"Against {against} they give {speed.measured:.2f}, too near to count as a difference."
        return f"{speed.value:g}, learned", f"{compared} {chance}"
    return f"{speed.value:g}, learned", f"{compared} Against {against} they give {between}."
