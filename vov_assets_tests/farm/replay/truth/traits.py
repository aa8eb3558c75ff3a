"""The parts that a made-up farm is described with."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class HostType:
    """Hosts `big01`, `big02` and so on. No file says which words they offer."""

    name: str
    count: int
    cores: int = 16
    gb: int = 128
    words: tuple[str, ...] = ()
    core_hour: float | None = None
    # A job takes its time divided by this.
    speed: float = 1


@dataclass(frozen=True)
class JobClass:
    """A kind of job. `share` is its part of all jobs, however they are submitted."""

    name: str
    share: float
    cores: int
    gb: int
    median_seconds: int
    tokens: dict[str, int] = field(default_factory=dict)
    priority: int = 4
    # It runs only on hosts that offer this word.
    word: str | None = None
    # A host is drained for a job that has waited this long for room.
    drains_after: int | None = None
    # The fewest and most jobs that are submitted at once.
    array: tuple[int, int] = (1, 1)
    # The fewest and most jobs in a row, each submitted shortly after the last has ended.
    chain: tuple[int, int] = (1, 1)
    # Somebody sits at it, so it takes as long on any host.
    is_session: bool = False


@dataclass(frozen=True)
class User:
    """`volume` weighs how much they submit, and `bulk` how many of the arrays and chains."""

    name: str
    group: str
    project: str
    volume: float = 1
    bulk: float = 1


@dataclass(frozen=True)
class Desktops:
    """People who take tokens of a licence outside the farm, in working hours."""

    license: str
    sessions_per_day: int
    median_seconds: int = 2700
    logged: bool = False


@dataclass(frozen=True)
class Limit:
    """The most jobs that one user may run: of one class, which a `Limit:` term then names, or of all."""

    jobs: int
    job_class: str | None = None

    def covers(self, job):
        return self.job_class in (None, job.name)
