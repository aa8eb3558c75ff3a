"""What the made-up farm owns and runs, and the problems that it has for a user to find.

The licence rtlsim is short, partly because desktops and forgotten interactive jobs hold its tokens, and spice is idle.
It was shorter still until some were bought, three weeks ago.
Some desktops try again when the server refuses them, and others stand in its queue.
The hosts that offer `bigmem` are too few. One host fails half of its jobs. The class synth asks for far more memory
than it uses, and signoff for too little. One user leaves most of their cores idle, and another's jobs mostly fail.
"""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

CORES = 16
MAIN, NIGHT = "main", "night"
USUAL_JOBS_PER_DAY = 3000

MARK = "# Made up by vov-assets demo"
SETTINGS = f"""\
{MARK}
timezone = "{{timezone}}"
host_list = "hosts.csv"
license_list = "licenses.csv"
license_logs = ["flexnet/*.log*"]
department_list = "departments.csv"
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
DEPARTMENT_LIST = """\
project,user,department
aurora,,Processors
basalt,,Processors
cinder,,Mixed signal
delta_io,,Interfaces
,aur04,Methodology
"""
PROJECT_SIZES = {"aurora": 9, "basalt": 6, "cinder": 4, "delta_io": 2}

# The users and tools that waste the farm, and the host that does.
LEAVES_CORES_IDLE = ("bas01", "extract")
MOSTLY_FAILS = ("aur02", "place_route")
BROKEN_HOST = "node007"


@dataclass(frozen=True)
class JobClass:
    name: str
    tool: str
    share: float
    """Of the jobs that people submit. Those that follow other jobs come on top."""
    cores: tuple[int, ...]
    median_seconds: int
    gb_per_core: int
    tokens: int = 0
    """Of the licence that has its tool's name."""
    memory_used: float = 0.9
    """Of what it asks for, at most."""
    fails: float = 0.05
    priority: int = 4
    queue: str = MAIN
    gpus: int = 0
    word: str | None = None
    """It runs only on hosts that offer this."""
    largest_array: int = 1
    followed_by: str | None = None
    """The class of the job that a script submits when one of these has ended well."""
    is_distributed: bool = False
    is_limited: bool = False
    """Whether a user may run only so many at once."""
    is_interactive: bool = False


_CLASSES = (
    JobClass("regress", "rtlsim", 60, (1,), 700, 4, tokens=1, priority=2, largest_array=10, is_limited=True),
    JobClass("quick", "lint", 10, (1,), 90, 2, fails=0.03),
    JobClass("interactive", "rtlsim", 0.4, (1,), 3000, 8, tokens=1, fails=0, priority=8, is_interactive=True),
    JobClass("synth", "synth", 6, (4,), 2400, 8, tokens=1, memory_used=0.2, followed_by="signoff"),
    JobClass("signoff", "timing", 0, (4,), 1500, 8, tokens=2, memory_used=1.5, word="bigmem"),
    JobClass("backend", "place_route", 1.2, (8, 8, 16), 9000, 6, tokens=4, fails=0.08, priority=6),
    JobClass("extract", "extract", 2.5, (8,), 3000, 2),
    JobClass("analog", "spice", 2, (8, 12, 24), 2400, 2, tokens=2, is_distributed=True),
    JobClass("gpu", "litho", 1.8, (4,), 3000, 8, gpus=1),
    JobClass("nightly", "rtlsim", 14, (1, 2), 900, 4, tokens=1, priority=2, queue=NIGHT),
)
CLASSES = {job_class.name: job_class for job_class in _CLASSES}


@dataclass(frozen=True)
class DemoHostType:
    name_format: str
    usual_count: int
    queue: str = MAIN
    gb: int = 128
    gpus: int = 0
    word: str | None = None
    core_hour: float | None = None
    """Its own price, in place of the farm's."""


_HOST_TYPES = (
    DemoHostType("node{:03d}", 24),
    DemoHostType("gpu{:02d}", 2, gpus=4),
    DemoHostType("big{:02d}", 3, gb=512, word="bigmem", core_hour=0.09),
    DemoHostType("owl{:02d}", 4, queue=NIGHT, core_hour=0.03),
)


class _DemoLicense(NamedTuple):
    usual_tokens: int
    yearly_fee: int
    desktop_sessions: int = 0
    """On a working day."""
    has_second_contract: bool = False
    """For a third of the tokens, which cost more and end sooner."""


_LICENSES = {
    "rtlsim": _DemoLicense(54, 3500, desktop_sessions=40, has_second_contract=True),
    "synth": _DemoLicense(26, 7900),
    "timing": _DemoLicense(28, 6100),
    "place_route": _DemoLicense(64, 5250),
    "spice": _DemoLicense(80, 4400, desktop_sessions=15, has_second_contract=True),
}
_MONTHS_LEFT, _MONTHS_LEFT_OF_SECOND = 18, 4
_SECOND_FEE_FACTOR = 1.2
_USUAL_JOB_LIMIT = 12
_BOUGHT_LICENSE, _USUAL_TOKENS_BOUGHT, _DAYS_SINCE_PURCHASE = "rtlsim", 6, 22


class DemoFarm:
    """The farm at one size. Hosts, tokens, desktops and the limit grow with its jobs."""

    queues = (MAIN, NIGHT)

    def __init__(self, jobs_per_day: int = USUAL_JOBS_PER_DAY, purchase_day: date | None = None) -> None:
        self.jobs_per_day, self.purchase_day = jobs_per_day, purchase_day
        self.hosts = {
            kind.name_format.format(number + 1): kind
            for kind in _HOST_TYPES
            for number in range(self._scaled(kind.usual_count))
        }
        self.tokens = {name: max(self._scaled(entry.usual_tokens), 4) for name, entry in _LICENSES.items()}
        self.desktop_sessions = {name: self._scaled(entry.desktop_sessions) for name, entry in _LICENSES.items()}
        self.job_limit = max(self._scaled(_USUAL_JOB_LIMIT), 2)

    def with_purchase(self, first_day: date, today: date) -> "DemoFarm":
        """Has bought some of its tokens only lately, if its days reach back so far."""
        day = today - timedelta(_DAYS_SINCE_PURCHASE)
        return DemoFarm(self.jobs_per_day, day) if first_day < day else self

    def tokens_on(self, day: date) -> dict[str, int]:
        if self.purchase_day and day < self.purchase_day:
            return {name: tokens - self._bought(name) for name, tokens in self.tokens.items()}
        return self.tokens

    def host_list(self, with_queues: bool = True) -> str:
        """Says nothing of the words that hosts offer, as few sites' lists do."""
        rows: list[Sequence[object]] = [("name", "cores", "mhz", "ram_mb", "gpus", "gpu_mhz", "core_hour", "queue")]
        rows += [
            (name, CORES, 3000, kind.gb * 1024, kind.gpus, 1700 if kind.gpus else None, kind.core_hour, kind.queue)
            for name, kind in self.hosts.items()
        ]
        return _as_csv(rows if with_queues else (row[:-1] for row in rows))

    def license_list(self, first_day: date, today: date) -> str:
        """Has contracts that began before the first day, and end some months from today."""
        rows: list[Sequence[object]] = [("name", "tokens", "yearly_fee", "from", "until", "contract")]
        begins = date(first_day.year - 1, 1, 1)
        for number, (name, entry) in enumerate(_LICENSES.items(), 1):
            second, fee = self.tokens[name] // 3 * entry.has_second_contract, entry.yearly_fee
            bought, ends = self._bought(name), _end_of_month(today, _MONTHS_LEFT)
            rows.append((name, self.tokens[name] - second - bought, fee, begins, ends, f"C{number}"))
            if bought:
                rows.append((name, bought, fee, self.purchase_day, ends, f"C{number}a"))
            if second:
                ends = _end_of_month(today, _MONTHS_LEFT_OF_SECOND)
                rows.append(
                    (name, second, round(fee * _SECOND_FEE_FACTOR), begins.replace(month=7), ends, f"C{number}b")
                )
        return _as_csv(rows)

    def _bought(self, name: str) -> int:
        return self._scaled(_USUAL_TOKENS_BOUGHT) if self.purchase_day and name == _BOUGHT_LICENSE else 0

    def _scaled(self, usual: int) -> int:
        return math.ceil(usual * self.jobs_per_day / USUAL_JOBS_PER_DAY)


def _end_of_month(day: date, months_later: int) -> date:
    years, month = divmod(day.month + months_later, 12)
    return date(day.year + years, month + 1, 1) - timedelta(1)


def _as_csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
