"""The inventory: hosts, licences and prices, each with the days on which it holds."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

from vov_assets.config.settings import Prices
from vov_assets.utils.days import ALL_DAYS, DayRange


@dataclass(frozen=True)
class HostSize:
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

    def serves(self, queue: str) -> bool:
        return not self.queues or queue.lower() in self.queues


@dataclass(frozen=True)
class License:
    name: str
    tokens: int
    token_hour: float | None = None
    days: DayRange = ALL_DAYS


@dataclass(frozen=True)
class Farm:
    """What is in force on one day, by name."""

    hosts: Mapping[str, Host]
    licenses: Mapping[str, License]
    """Every licence that is ever listed. One that does not hold on this day has no tokens."""
    prices: Prices | None

    @cached_property
    def owned_licenses(self) -> dict[str, License]:
        return {name: entry for name, entry in self.licenses.items() if entry.tokens}

    @cached_property
    def cores(self) -> int:
        return sum(host.size.cores for host in self.hosts.values())

    @property
    def hourly_cost(self) -> float:
        """Of all that is owned and has a price, whether it is used or not."""
        prices, sizes = self.prices or Prices(), [host.size for host in self.hosts.values()]
        return (
            self.cores * (prices.core_hour or 0)
            + sum(size.ram_mb or 0 for size in sizes) / 1024 * (prices.ram_gb_hour or 0)
            + sum(size.gpus for size in sizes) * (prices.gpu_hour or 0)
            + sum(entry.tokens * (entry.token_hour or 0) for entry in self.licenses.values())
        )

    @cached_property
    def is_priced(self) -> bool:
        return bool(self.prices) or any(entry.token_hour is not None for entry in self.licenses.values())


@dataclass(frozen=True)
class Inventory:
    hosts: tuple[Host, ...] = ()
    licenses: tuple[License, ...] = ()
    prices: tuple[Prices, ...] = ()
    """In order of time."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What was passed over in the lists."""

    @cached_property
    def has_gpus(self) -> bool:
        return any(host.size.gpus for host in self.hosts)

    @cached_property
    def has_prices(self) -> bool:
        return bool(self.prices) or any(entry.token_hour is not None for entry in self.licenses)

    @property
    def priced_from(self) -> date:
        """Before this day, cost lacks cores, memory and GPUs, which later it has."""
        return (self.prices[0].first_day if self.prices else None) or date.min

    def on(self, day: date) -> Farm:
        lapsed = {entry.name: License(entry.name, 0) for entry in self.licenses}
        return Farm(
            {host.name: host for host in self.hosts if day in host.days},
            lapsed | {entry.name: entry for entry in self.licenses if day in entry.days},
            next((entry for entry in reversed(self.prices) if (entry.first_day or day) <= day), None),
        )

    def changes(self) -> list[date]:
        """The days on which the farm differs from the day before."""
        spans = {host.days for host in self.hosts} | {entry.days for entry in self.licenses}
        begins = [span.first for span in spans] + [entry.first_day for entry in self.prices]
        ends = [span.last + timedelta(1) for span in spans if span.last]
        return sorted({day for day in (*begins, *ends) if day})

    def host_sizes(self, days: DayRange = ALL_DAYS, queue: str | None = None) -> dict[str, HostSize]:
        """The hosts that serve the queue on any of the days, each at its latest size in them."""
        hosts = [host for host in self.hosts if host.days.overlaps(days) and (not queue or host.serves(queue))]
        return {host.name: host.size for host in sorted(hosts, key=lambda host: host.days.first or date.min)}

    @cached_property
    def host_names(self) -> frozenset[str]:
        return frozenset(host.name for host in self.hosts)

    @cached_property
    def queues(self) -> frozenset[str]:
        """Those that the host list names."""
        return frozenset(queue for host in self.hosts for queue in host.queues)

    def has_hosts_for(self, queue: str) -> bool:
        return any(host.serves(queue) for host in self.hosts)

    def license_name(self, name: str) -> str:
        """The list's spelling of a licence, in whichever case it is written."""
        return self._license_names.get(name.lower(), name)

    @cached_property
    def _license_names(self) -> dict[str, str]:
        return {entry.name.lower(): entry.name for entry in self.licenses}


class HostNames:
    """Finds the listed name of a host that is written in another case, or with or without its domain."""

    def __init__(self, listed: Collection[str] = ()) -> None:
        self._listed = set(listed)
        self._full_names = _unique_by_short_name(listed)

    def resolve(self, name: str) -> str:
        """A host that is not listed keeps its name, in lower case."""
        name = name.lower()
        if name in self._listed:
            return name
        short = _short(name)
        return short if short in self._listed else self._full_names.get(name, name)


def _short(name: str) -> str:
    return name if name.replace(".", "").isdigit() else name.partition(".")[0]  # An IP address has no short form.


def _unique_by_short_name(names: Iterable[str]) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(_short(name), []).append(name)
    return {short: full[0] for short, full in found.items() if len(full) == 1}
