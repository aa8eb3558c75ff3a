"""The named farms: five tidy ones, one for each trait of real farms, and one with every trait."""

from dataclasses import replace

from vov_assets_tests.farm.replay.truth.farm import Farm
from vov_assets_tests.farm.replay.truth.traits import Desktops, HostType, JobClass, Limit, User

TIDY_FARMS = {
    "short of tokens": Farm(hosts=12, tokens=35),
    "short of cores": Farm(hosts=8, tokens=80, jobs_per_day=3300),
    "short of both": Farm(hosts=8, tokens=45, jobs_per_day=3100, cycle=30, shares_cores=True),
    "short of memory, spread over hosts": Farm(hosts=12, tokens=80, gb=56, jobs_per_day=3300, fills_hosts=False),
    "many holds, no cycle": Farm(hosts=8, tokens=40, held_share=0.4, cycle=1),
}

WEIGHTS = {"/time/cpu": 3, "/time/gpu": 2, "/time/io": 1, "/time/users": 3, "/time/signoff": 1}
TEAMS = (
    User("ann", "/time/cpu", "cpu", volume=6, bulk=6),
    User("bob", "/time/gpu", "gpu", volume=4, bulk=4),
    User("cho", "/time/cpu", "cpu", volume=2, bulk=2),
    User("dev", "/time/io", "io", volume=2, bulk=1),
    User("eva", "/time/gpu", "gpu", bulk=0),
    User("fay", "/time/cpu", "cpu", bulk=0),
    User("gus", "/time/io", "io", bulk=0),
    User("hal", "/time/gpu", "gpu", bulk=0),
)
ONE_GROUP = tuple(replace(user, group="/time/users") for user in TEAMS)
# The heavy users submit nothing but arrays.
HEAVY_AND_LIGHT = tuple(replace(user, volume=0 if user.bulk > 2 else 1, bulk=user.bulk // 3) for user in ONE_GROUP)
TWO_GROUPS = tuple(replace(user, group="/time/signoff") if user.project == "io" else user for user in ONE_GROUP)

REGRESS = JobClass("regress", 60, cores=1, gb=4, median_seconds=900, tokens={"sim": 1}, priority=2)
DEBUG = JobClass("debug", 15, cores=1, gb=4, median_seconds=400, tokens={"sim": 1}, priority=2)
QUICK = JobClass("quick", 15, cores=1, gb=2, median_seconds=120)
SYNTH = JobClass("synth", 7, cores=4, gb=16, median_seconds=1800, tokens={"synth": 1})
ROUTE = JobClass("route", 3, cores=8, gb=48, median_seconds=3000, tokens={"route": 1}, priority=6)
SIGNOFF = JobClass("signoff", 20, cores=4, gb=32, median_seconds=1800, tokens={"route": 1}, word="bigmem")
FULL_CHIP = JobClass("fullchip", 1.5, cores=16, gb=96, median_seconds=3000, priority=8, drains_after=120)
LONG = JobClass("soak", 8, cores=1, gb=4, median_seconds=6000, tokens={"sim": 1}, priority=2)
SESSION = JobClass("interactive", 1, cores=1, gb=4, median_seconds=5000, tokens={"sim": 1}, is_session=True)
ARRAYS = replace(REGRESS, array=(100, 400), median_seconds=300)


def _nodes(count):
    return HostType("node", count)


def _big(count):
    return HostType("big", count, gb=256, words=("bigmem",), core_hour=0.09)


def _fast(count):
    return HostType("fast", count, core_hour=0.06, speed=1.5)


def _farm(sim, nodes=12, big=0, fast=0, route=30, classes=(REGRESS, DEBUG, QUICK, SYNTH, ROUTE), **traits):
    """Two weeks of a farm with room and tokens to spare, unless told otherwise."""
    usual = {"days": 14, "jobs_per_day": 2000, "held_share": 0.03, "users": TEAMS, "scarce": ("sim",)}
    return Farm(
        hosts=tuple(kind for kind in (_fast(fast), _nodes(nodes), _big(big)) if kind.count),
        tokens={"sim": sim, "synth": 16, "route": route},
        classes=classes,
        weights=WEIGHTS,
        priced=True,
        **usual | traits,
    )


_BURSTS = (replace(REGRESS, array=(20, 80)), DEBUG, QUICK, SYNTH, ROUTE)
_ARRAYS = (ARRAYS, replace(DEBUG, share=8), replace(QUICK, share=8), replace(SYNTH, share=3), replace(ROUTE, share=1))
_EVERY_CLASS = (
    replace(REGRESS, share=35, array=(100, 300), median_seconds=400),
    replace(REGRESS, name="flow", share=25, chain=(5, 20), median_seconds=600),
    DEBUG,
    QUICK,
    SYNTH,
    replace(SIGNOFF, share=12),
    replace(FULL_CHIP, share=1),
)
_EVERYTHING = _farm(
    sim=38,
    jobs_per_day=2200,
    nodes=4,
    big=4,
    classes=_EVERY_CLASS,
    users=TWO_GROUPS,
    fairshare_alpha=1,
    cycle=30,
    desktops=Desktops("sim", 80),
    limit=Limit(22, "regress"),
    scarce=("sim", "hosts", "big"),
)
_FAST_HOSTS = _farm(
    sim=26, fast=2, nodes=6, classes=(REGRESS, DEBUG, QUICK, SYNTH, ROUTE, SESSION), scarce=("sim", "fast", "node")
)

UNTIDY_FARMS = {
    "desktops": _farm(sim=44, desktops=Desktops("sim", 120)),
    "desktops, with a log": _farm(sim=44, desktops=Desktops("sim", 120, logged=True)),
    "host types": _farm(
        sim=80,
        nodes=8,
        big=4,
        jobs_per_day=2200,
        classes=(REGRESS, DEBUG, QUICK, SYNTH, replace(SIGNOFF, share=24)),
        scarce=("hosts", "big"),
    ),
    "fast hosts": _FAST_HOSTS,
    "fast hosts, listed": replace(_FAST_HOSTS, lists_speeds=True),
    "fast hosts, no like jobs": replace(_FAST_HOSTS, has_like_jobs=False),
    "drained hosts": _farm(
        sim=140, nodes=8, classes=(REGRESS, LONG, QUICK, SYNTH, FULL_CHIP), scarce=("hosts",), jitters=6
    ),
    "chains": _farm(sim=22, classes=(replace(REGRESS, chain=(4, 12)), replace(DEBUG, share=5), QUICK, SYNTH, ROUTE)),
    "limits, named": _farm(sim=50, classes=_BURSTS, limit=Limit(20, "regress")),
    "limits, unnamed": _farm(sim=50, classes=_BURSTS, limit=Limit(24)),
    "arrays": _farm(sim=40, classes=_ARRAYS, cycle=60),
    "arrays, capped dispatch": _farm(sim=50, classes=_ARRAYS, cycle=60, dispatches_per_cycle=8),
    "fair share by user": _farm(sim=40, classes=_ARRAYS, users=HEAVY_AND_LIGHT, fairshare_alpha=1),
    "everything": _EVERYTHING,
    "everything, with a log": replace(_EVERYTHING, desktops=replace(_EVERYTHING.desktops, logged=True)),
}

FARMS = TIDY_FARMS | UNTIDY_FARMS
