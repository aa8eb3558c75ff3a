"""Lists what a plan may order: each licence and each type of host that is owned, or listed for the year."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal

from vov_assets.answers.advice import thresholds
from vov_assets.answers.advice.licenses import terms_that_may_be
from vov_assets.answers.contracts import Contracts, Lot, PlanYear
from vov_assets.config.settings import ItemRules
from vov_assets.farm.replay.demand import Demand
from vov_assets.sources.lists.farm import Farm, Host, Inventory, License
from vov_assets.utils.days import HOURS_PER_YEAR, DayRange
from vov_assets.utils.text import printable, some

Counts = tuple[int, ...]
"""The fewest of each item that are owned on any day of the year."""


@dataclass(frozen=True)
class Item:
    kind: Literal["license", "host_type"]
    name: str
    contracts: Contracts
    rules: ItemRules
    kept: int = 0
    """Fewer are not considered, whatever the replay says, unless the rules have a lower `max`."""
    doubt: str | None = None
    """A sentence on why owning fewer may be wrong."""

    @property
    def unit(self) -> str:
        return "token" if self.kind == "license" else "host"

    @property
    def owned(self) -> int:
        return self.contracts.owned

    @cached_property
    def least(self) -> int:
        kept = self.kept if self.rules.max is None else min(self.kept, self.rules.max - self.rules.pack + 1)
        return min(self.contracts.schedule(max(kept, self.rules.min)).held)

    def choices(self, ample: int) -> Sequence[int]:
        """Returns the counts that whole packs can reach within the bounds, up to the first that is `ample`."""
        if self.rules.pack == 1:
            return range(
                self.least, max(min(ample, ample if self.rules.max is None else self.rules.max), self.least) + 1
            )
        found, forced = [self.least], self.contracts.schedule(self.least).held
        while found[-1] < ample:
            held = self.contracts.schedule(found[-1] + 1).held
            if self.rules.max is not None and any(
                n > max(self.rules.max, f) for n, f in zip(held, forced, strict=True)
            ):
                break
            found.append(min(held))
        return found


@dataclass(frozen=True)
class Stock:
    """What the lists have for the year of a plan."""

    inventory: Inventory
    year: PlanYear
    rules: Mapping[str, ItemRules] = field(default_factory=dict)

    @cached_property
    def today(self) -> Farm:
        return self.inventory.on(self.year.today)

    @cached_property
    def farm(self) -> Farm:
        """Has the hosts that a replay may keep, with those last that are dropped first.

        One that arrives later in the year is there only if its type has no other, to show what the type is like.
        """
        there = {host.type for host in self._hosts if not self._arrives_later(host)}
        hosts = (host for host in self._hosts if host.type not in there or not self._arrives_later(host))
        return replace(self._priced, hosts={host.name: host for host in hosts})

    @property
    def arriving(self) -> list[Host]:
        return list(filter(self._arrives_later, self._hosts))

    @cached_property
    def licenses(self) -> dict[str, Contracts]:
        listed = {name: Contracts.of_license(self.inventory, name, self.year) for name in self.today.token_limits}
        return {name: contracts for name, contracts in listed.items() if contracts.lots}

    @cached_property
    def host_types(self) -> dict[str, Contracts]:
        by_type: dict[str, list[Host]] = {host.type: [] for host in self.inventory.hosts}
        for host in self._hosts:
            by_type[host.type].append(host)
        lots = {name: list(self._lots(hosts)) for name, hosts in by_type.items() if hosts}
        return {name: Contracts(own, self.year, own[-1].yearly_price) for name, own in lots.items()}

    @property
    def names(self) -> list[str]:
        return [*self.licenses, *self.host_types]

    def items(self, demand: Demand) -> list[Item]:
        strange = {word for _, words in demand.names.choice for word in words}
        strange |= {f"License:{name}" for name in demand.names.used_licenses - self.today.licenses.keys()}
        maybe_out = demand.history.tokens_of_unknown_end()
        items = [
            self._item("license", name, contracts, *_kept(self.today.licenses[name], demand, strange, maybe_out[name]))
            for name, contracts in self.licenses.items()
        ]
        items += (self._item("host_type", name, contracts) for name, contracts in self.host_types.items())
        if not any(item.contracts.yearly_price for item in items):
            return items
        # Dropping what has no price saves no known money.
        return [item if item.contracts.yearly_price else replace(item, kept=item.owned, doubt=None) for item in items]

    def _item(
        self,
        kind: Literal["license", "host_type"],
        name: str,
        contracts: Contracts,
        kept: int = 0,
        doubt: str | None = None,
    ) -> Item:
        rules = self.rules.get(name, ItemRules())
        return Item(kind, name, replace(contracts, pack=rules.pack), rules, kept, doubt)

    @cached_property
    def _priced(self) -> Farm:
        """Has a host for each row from today to the year's end, at the prices of the year's first day."""
        days, first = DayRange(self.year.today, self.year.last), self.inventory.on(self.year.first)
        hosts = [host for host in self.inventory.hosts if host.days.overlaps(days)]
        by_name = {host.name: host for host in hosts} | dict(first.hosts)
        others = (replace(host, name=f"{host.name} {host.days}") for host in hosts if by_name[host.name] is not host)
        return replace(self.today, hosts=by_name | {host.name: host for host in others}, prices=first.prices)

    @cached_property
    def _hosts(self) -> list[Host]:
        """Beyond those that are paid for, the cheapest come first: so a replay has no better hosts than the orders."""

        def place(host: Host) -> tuple[bool, bool, float]:
            is_committed = bool(host.days.last and self.year.last in host.days)
            return not self._arrives_later(host), not is_committed, self._priced.hourly_cost_of(host)

        return sorted(self._priced.hosts.values(), key=place)

    def _arrives_later(self, host: Host) -> bool:
        return bool(host.days.first and host.days.first > self.year.first)

    def _lots(self, hosts: Sequence[Host]) -> Iterator[Lot]:
        for (price, days), alike in groupby(hosts, lambda host: (self._priced.hourly_cost_of(host), host.days)):
            yield Lot(len(list(alike)), price * HOURS_PER_YEAR or None, days)


def _kept(entry: License, demand: Demand, strange_terms: set[str], maybe_out: int) -> tuple[int, str | None]:
    """Returns the tokens that no plan drops, and any doubt about dropping the others."""
    seen, is_used = demand.unseen.sightings.get(entry.name), entry.name in demand.names.used_licenses
    outside = min((seen.peak if seen else 0) + maybe_out, entry.tokens)
    if seen and seen.logged_seconds >= thresholds.LOGGED_SHARE * demand.unseen.whole_seconds:
        return outside, None
    if terms := terms_that_may_be(entry, strange_terms, is_used):
        asked = some(map(printable, terms), 4)
        return entry.tokens, f"Jobs ask for {asked}, which may be this licence, so none of it is dropped."
    known = "estimated" if outside else "unknown"
    doubt = f"With no log of the licence server for all these days, use outside the farm is {known}: check it first."
    return outside, doubt
