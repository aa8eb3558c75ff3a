"""The inventory: hosts, licences, departments and prices, each with the days on which it holds."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Literal

from vov_assets.config.settings import Prices
from vov_assets.sources.lists.doubt import Doubt
from vov_assets.utils.days import ALL_DAYS, DayRange

_LAST_NUMBER = re.compile(r"[-_.]?\d+(?=\D*$)")
# Sites name limits and job classes after their tools, and such a resource is no token.
_NO_LICENSE_PREFIXES = {"limit", "policy", "priority", "user", "group", "queue", "jobclass", "class", "tool", "host"}


@dataclass(frozen=True)
class HostSize:
    """What a host has. Stored footers hold a hash of these fields, so none may be added."""

    cores: int
    mhz: float | None = None
    ram_mb: int | None = None
    gpus: int = 0
    gpu_mhz: float | None = None


@dataclass(frozen=True)
class Host:
    name: str
    """In lower case."""
    size: HostSize
    days: DayRange = ALL_DAYS
    queues: frozenset[str] = frozenset()
    """In lower case. With none, it serves all."""
    type: str = ""
    """In lower case. If none is given, it becomes the `default_host_type`."""
    resources: frozenset[str] | None = None
    """The words that it offers, in lower case. None where the list is silent."""
    core_hour: float | None = None
    gpu_hour: float | None = None
    """Its own prices. `Farm.prices_for` gives those that are in force."""
    speed: float | None = None
    """How fast it runs a job, against the others. None where the list is silent."""

    def __post_init__(self) -> None:
        if not self.type:
            object.__setattr__(self, "type", default_host_type(self.name))

    def serves(self, queue: str) -> bool:
        return not self.queues or queue.lower() in self.queues

    @property
    def has_own_prices(self) -> bool:
        return self.core_hour is not None or self.gpu_hour is not None


def default_host_type(name: str) -> str:
    """Returns a host's name less its domain and its number.

    >>> [default_host_type(name) for name in ("node007.lab", "gpu-a100-02", "10.0.3.17", "wren")]
    ['node', 'gpu-a100', '10.0.3', 'wren']
    """
    return _LAST_NUMBER.sub("", short_host_name(name)) or "host"


@dataclass(frozen=True)
class License:
    """One purchase in the inventory, and in a farm the sum of the purchases that hold on its day."""

    name: str
    tokens: int
    token_hour: float | None = None
    days: DayRange = ALL_DAYS
    counted: bool = True
    """False where `tokens` is no limit: the licence is uncounted, only its pool has tokens, or it is a suite whose
    use is unknown."""
    aliases: frozenset[str] = frozenset()
    pool: str | None = None
    """The listed name of the licence from which each use also takes `weight` tokens."""
    weight: int = 1
    contract: str | None = None
    """None where the list names none, and for a sum of several contracts."""
    overdraft: int = 0
    """Tokens that the server may give beyond `tokens`."""
    shares_tokens: bool = False
    """Whether the server may let several jobs of one user share a token."""


@dataclass(frozen=True)
class Membership:
    """Puts a user or a project in a department."""

    kind: Literal["user", "project"]
    name: str
    """In lower case."""
    department: str
    days: DayRange = ALL_DAYS


@dataclass(frozen=True)
class Farm:
    """What is in force on one day, by name."""

    hosts: Mapping[str, Host]
    licenses: Mapping[str, License]
    """Every licence that is ever listed. One that does not hold on this day has no tokens."""
    prices: Prices | None
    departments: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """By the kind and the name of a membership."""

    @cached_property
    def token_limits(self) -> dict[str, int]:
        """The tokens of every licence or pool that can run out. One that has lapsed has 0."""
        return {name: entry.tokens for name, entry in self.licenses.items() if entry.counted}

    @cached_property
    def owned_licenses(self) -> dict[str, License]:
        return {name: entry for name, entry in self.licenses.items() if entry.counted and entry.tokens}

    @cached_property
    def cores(self) -> int:
        return sum(host.size.cores for host in self.hosts.values())

    @cached_property
    def host_counts(self) -> Counter[str]:
        """By type."""
        return Counter(host.type for host in self.hosts.values())

    def prices_for(self, host_name: str) -> Prices:
        """Returns the prices in force on a host, listed or not: its own where it has them, else the farm's."""
        return self._own_prices.get(host_name, self._general_prices)

    def department_of(self, user: str | None, project: str | None) -> str | None:
        """Returns the user's department, else the project's, else None."""
        by_user = self.departments.get(("user", (user or "").lower()))
        return by_user or self.departments.get(("project", (project or "").lower()))

    def hourly_cost_of(self, host: Host) -> float:
        """Returns what an hour of owning the host costs, as far as it has prices."""
        prices, size = self.prices_for(host.name), host.size
        return (
            size.cores * (prices.core_hour or 0)
            + (size.ram_mb or 0) / 1024 * (prices.ram_gb_hour or 0)
            + size.gpus * (prices.gpu_hour or 0)
        )

    @cached_property
    def hourly_cost(self) -> float:
        """The cost of all that is owned and has a price, whether it is used or not."""
        tokens = sum(entry.tokens * (entry.token_hour or 0) for entry in self.licenses.values())
        if not self.prices and not self._own_prices:
            return tokens
        return tokens + sum(map(self.hourly_cost_of, self.hosts.values()))

    @cached_property
    def is_priced(self) -> bool:
        return bool(self.prices or self._own_prices) or any(x.token_hour is not None for x in self.licenses.values())

    @cached_property
    def _general_prices(self) -> Prices:
        return self.prices or Prices()

    @cached_property
    def _own_prices(self) -> dict[str, Prices]:
        own = {name: (host.core_hour, host.gpu_hour) for name, host in self.hosts.items() if host.has_own_prices}
        in_force = {}
        for core_hour, gpu_hour in set(own.values()):
            stated = {"core_hour": core_hour, "gpu_hour": gpu_hour}
            update = {name: price for name, price in stated.items() if price is not None}
            in_force[core_hour, gpu_hour] = self._general_prices.model_copy(update=update)
        return {name: in_force[pair] for name, pair in own.items()}


@dataclass(frozen=True)
class Inventory:
    hosts: tuple[Host, ...] = ()
    licenses: tuple[License, ...] = ()
    """Those of one name add up on the days that they share."""
    prices: tuple[Prices, ...] = ()
    """In order of time."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What was passed over in the lists, or may not be what was meant."""
    departments: tuple[Membership, ...] = ()

    @property
    def doubts(self) -> list[str]:
        """Those of the notes that can make a figure wrong."""
        return [note for note in self.notes if isinstance(note, Doubt)]

    @cached_property
    def most_gpus(self) -> int:
        """In any one host, at any time."""
        return max((host.size.gpus for host in self.hosts), default=0)

    @property
    def has_gpus(self) -> bool:
        return self.most_gpus > 0

    @property
    def dated_host_names(self) -> Collection[str]:
        """Those that are not the same on all days."""
        return self._hosts_by_name[1].keys()

    @cached_property
    def has_host_prices(self) -> bool:
        return any(host.has_own_prices for host in self.hosts)

    @cached_property
    def has_prices(self) -> bool:
        return bool(self.prices) or self.has_host_prices or any(x.token_hour is not None for x in self.licenses)

    def on(self, day: date) -> Farm:
        """Returns the farm of that day. The work follows the dated rows, of which even a long list has few."""
        every_host, dated = self._hosts_by_name
        hosts = every_host.copy()
        for name, rows in dated.items():
            if in_force := [host for host in rows if day in host.days]:
                hosts[name] = in_force[-1]
            else:
                del hosts[name]
        return Farm(
            hosts,
            self.licenses_on(day),
            next((entry for entry in reversed(self.prices) if (entry.first_day or day) <= day), None),
            {(row.kind, row.name): row.department for row in self.departments if day in row.days},
        )

    def licenses_on(self, day: date) -> dict[str, License]:
        return {name: _sum_of_purchases(rows, day) for name, rows in self._purchases.items()}

    def paid_until(self, name: str, day: date) -> Counter[date]:
        """Counts a licence's tokens that are owned on the day and have an end, by that end."""
        tokens = Counter[date]()
        for purchase in self._purchases.get(name, ()):
            if purchase.days.last and day in purchase.days:
                tokens[purchase.days.last] += purchase.tokens
        return tokens

    def changes(self) -> list[date]:
        """Returns the days on which the farm differs from the day before."""
        spans = {host.days for rows in self._hosts_by_name[1].values() for host in rows}
        spans |= {entry.days for entry in self.licenses} | {row.days for row in self.departments}
        begins = [span.first for span in spans] + [entry.first_day for entry in self.prices]
        ends = [span.last + timedelta(1) for span in spans if span.last]
        return sorted({day for day in (*begins, *ends) if day})

    def host_sizes(self, days: DayRange = ALL_DAYS, queue: str | None = None) -> dict[str, HostSize]:
        """Returns the hosts that serve the queue on any of the days, each at its latest size in them."""
        hosts = [host for host in self.hosts if host.days.overlaps(days) and (not queue or host.serves(queue))]
        return {host.name: host.size for host in sorted(hosts, key=lambda host: host.days.first or date.min)}

    @cached_property
    def host_names(self) -> frozenset[str]:
        return frozenset(host.name for host in self.hosts)

    @cached_property
    def queues(self) -> frozenset[str]:
        """The queues that the host list names."""
        return frozenset(queue for named in self.queue_sets for queue in named)

    @cached_property
    def queue_sets(self) -> frozenset[frozenset[str]]:
        """The distinct `queues` of the hosts."""
        return frozenset(host.queues for host in self.hosts)

    def has_hosts_for(self, queue: str) -> bool:
        return any(host.serves(queue) for host in self.hosts)

    def license_name(self, name: str) -> str:
        """Returns the listed name of a licence, or else the name as it is."""
        return self.listed_license(name) or name

    def listed_license(self, name: str) -> str | None:
        """Finds a licence by its name or an alias, in any letter case, and with or without a prefix such as `WAN:`."""
        stated, without_prefix = self._license_spellings
        name = name.lower().removeprefix("license:")
        prefix, _, rest = name.partition(":")
        if name in stated or not rest:
            return stated.get(name) or without_prefix.get(name)
        return None if prefix in _NO_LICENSE_PREFIXES else stated.get(rest)

    @cached_property
    def _license_spellings(self) -> tuple[dict[str, str], dict[str, str | None]]:
        """The listed names by each name and alias; and by those less their prefix, with None where two share that."""
        stated = {written.lower(): entry.name for entry in self.licenses for written in (entry.name, *entry.aliases)}
        without_prefix: dict[str, str | None] = {}
        for written, name in stated.items():
            if rest := written.partition(":")[2]:
                without_prefix[rest] = name if without_prefix.get(rest, name) == name else None
        return stated, without_prefix

    @cached_property
    def _purchases(self) -> dict[str, list[License]]:
        purchases: dict[str, list[License]] = {}
        for entry in self.licenses:
            purchases.setdefault(entry.name, []).append(entry)
        return purchases

    @cached_property
    def _hosts_by_name(self) -> tuple[dict[str, Host], dict[str, list[Host]]]:
        """A row for every name, in the list's order; and all rows of the names that have a dated one."""
        dated: dict[str, list[Host]] = {host.name: [] for host in self.hosts if host.days != ALL_DAYS}
        for host in self.hosts:
            if host.name in dated:
                dated[host.name].append(host)
        return {host.name: host for host in self.hosts}, dated


def _sum_of_purchases(purchases: Sequence[License], day: date) -> License:
    """Adds up those that hold on the day. The price is the mean by tokens, so that owning costs what they cost."""
    held = [entry for entry in purchases if day in entry.days]
    if not held:
        return License(purchases[0].name, 0, counted=any(entry.counted or not entry.pool for entry in purchases))
    if len(held) == 1:
        return held[0]
    tokens = sum(entry.tokens for entry in held)
    price = next((entry.token_hour for entry in held if entry.token_hour is not None), None)
    if tokens and any(entry.token_hour != price for entry in held):
        price = sum(entry.tokens * (entry.token_hour or 0) for entry in held) / tokens
    first = max(entry.days.first or date.min for entry in held)
    last = min(entry.days.last or date.max for entry in held)
    return replace(
        held[0],
        tokens=tokens,
        token_hour=price,
        days=DayRange(None if first == date.min else first, None if last == date.max else last),
        counted=tokens > 0 if held[0].pool else all(entry.counted for entry in held),
        contract=held[0].contract if len({entry.contract for entry in held}) == 1 else None,
        overdraft=sum(entry.overdraft for entry in held),
        shares_tokens=any(entry.shares_tokens for entry in held),
    )


class HostNames:
    """Finds the listed name of a host that is written in another case, or with or without its domain."""

    def __init__(self, listed: Collection[str] = ()) -> None:
        self._listed = set(listed)
        self._full_names = _unique_by_short_name(listed)

    def resolve(self, name: str) -> str:
        """Returns the listed name. A host that is not listed keeps its own, in lower case."""
        name = name.lower()
        if name in self._listed:
            return name
        short = short_host_name(name)
        return short if short in self._listed else self._full_names.get(name, name)


def short_host_name(name: str) -> str:
    """Drops the domain. An IP address has no short form."""
    return name if name.replace(".", "").isdigit() else name.partition(".")[0]


def _unique_by_short_name(names: Iterable[str]) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(short_host_name(name), []).append(name)
    return {short: full[0] for short, full in found.items() if len(full) == 1}
