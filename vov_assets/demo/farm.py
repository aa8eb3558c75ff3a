"""What the made-up farm owns and runs, and the problems that it has for a user to find.

The licence rtlsim is short and spice is idle. One host fails most of its jobs. The class synth asks for far more
memory than it uses, and signoff for too little.
"""

import math
from dataclasses import dataclass

CORES, GB_PER_CORE, GPUS = 16, 8, 4
MAIN, NIGHT = "main", "night"

MARK = "# Made up by vov-assets demo"
SETTINGS = f"""\
{MARK}
timezone = "{{timezone}}"
host_list = "hosts.csv"
license_list = "licenses.csv"
currency = "USD"

[queues.main]
jobs_dir = "main.swd/jobs"

[queues.night]
jobs_dir = "night.swd/jobs"

[[prices]]
core_hour = 0.05
ram_gb_hour = 0.006
gpu_hour = 1.2
"""


@dataclass(frozen=True)
class JobClass:
    name: str
    tool: str
    queue: str
    share: float
    cores: tuple[int, ...]
    median_seconds: int
    gb_per_core: int
    memory_used: float
    """Of what it asks for, at most."""
    tokens: int
    fails: float
    priority: int = 4


CLASSES = (
    JobClass("regress", "rtlsim", MAIN, 58, (1,), 700, 4, 0.95, 1, 0.06, priority=2),
    JobClass("quick", "lint", MAIN, 10, (1,), 90, 2, 0.9, 0, 0.03),
    JobClass("synth", "synth", MAIN, 8, (4,), 2400, 8, 0.2, 1, 0.05),
    JobClass("signoff", "timing", MAIN, 5, (4,), 1500, 4, 1.5, 2, 0.04),
    JobClass("backend", "place_route", MAIN, 1.2, (8, 8, 16), 9000, 6, 0.95, 4, 0.1, priority=6),
    JobClass("analog", "spice", MAIN, 2, (8, 12, 24), 2400, 2, 0.9, 2, 0.05),
    JobClass("gpu", "litho", MAIN, 1.8, (4,), 3000, 8, 0.9, 0, 0.05),
    JobClass("nightly", "rtlsim", NIGHT, 14, (1, 2), 900, 4, 0.95, 1, 0.06, priority=2),
)
# For 3000 jobs a day: the tokens owned, and the price of a token hour.
_LICENSES = {"rtlsim": (36, 0.4), "synth": (36, 0.9), "timing": (28, 0.7), "place_route": (64, 0.6), "spice": (80, 0.5)}


@dataclass(frozen=True)
class DemoHost:
    name: str
    queue: str
    gpus: int = 0
    is_broken: bool = False


class DemoFarm:
    queues = (MAIN, NIGHT)

    def __init__(self, jobs_per_day: int = 3000) -> None:
        self.jobs_per_day = jobs_per_day
        nodes, gpu_nodes, night_nodes = (max(round(jobs_per_day / n), 1) for n in (130, 1500, 1000))
        self.hosts = [DemoHost(f"node{n + 1:03d}", MAIN, is_broken=n == 6) for n in range(max(nodes, 2))]
        self.hosts += [DemoHost(f"gpu{n + 1:02d}", MAIN, GPUS) for n in range(gpu_nodes)]
        self.hosts += [DemoHost(f"owl{n + 1:02d}", NIGHT) for n in range(night_nodes)]
        self.tokens = {name: max(math.ceil(tokens * jobs_per_day / 3000), 4) for name, (tokens, _) in _LICENSES.items()}

    def host_list(self, with_queues: bool = True) -> str:
        rows = [
            f"{host.name},{CORES},3000,{CORES * GB_PER_CORE * 1024},{host.gpus},{'1700' * bool(host.gpus)}"
            + f",{host.queue}" * with_queues
            for host in self.hosts
        ]
        return "\n".join(["name,cores,mhz,ram_mb,gpus,gpu_mhz" + ",queue" * with_queues, *rows, ""])

    def license_list(self) -> str:
        rows = [f"{name},{self.tokens[name]},{price}" for name, (_, price) in _LICENSES.items()]
        return "\n".join(["name,tokens,token_hour", *rows, ""])
