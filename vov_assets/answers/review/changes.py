"""Finds the days on which the lists change tokens or hosts, and says each as a what-if and as a cost."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from vov_assets.farm.replay.scenario import Count, Scenario
from vov_assets.sources.lists.farm import Farm, Host, Inventory, License
from vov_assets.utils.days import ALL_DAYS, ONE_DAY, DayRange
from vov_assets.utils.sorting import sorted_names


@dataclass(frozen=True)
class Item:
    """A licence or a type of host that changed. Hosts may be replaced by others, and keep their number."""

    kind: Literal["license", "host_type"]
    name: str
    before: int | None
    after: int | None
    """None for a licence that has no limit."""


@dataclass(frozen=True)
class Change:
    """All that changed on one day."""

    day: date
    before: Farm
    after: Farm
    items: list[Item]

    @property
    def renewed(self) -> list[str]:
        """The licences that have other contracts than on the day before, and as many tokens."""
        before = self.before.owned_licenses
        owned = self.after.owned_licenses.items()
        return [
            name for name, now in owned if name in before and now != before[name] and now.tokens == before[name].tokens
        ]

    def made(self) -> Scenario:
        return self._what_if(self.before, self.after)

    def undone(self) -> Scenario:
        return self._what_if(self.after, self.before)

    def hourly_cost(self, item: Item, inventory: Inventory, day: date) -> float | None:
        """Returns what the item's change adds to the cost of owning on a later day, or None for lack of a price."""
        if item.kind == "license":
            return self._hourly_cost_of_tokens(item, inventory)
        prices = inventory.on(day).prices
        before, after = (
            [farm.hourly_cost_of(host) for host in farm.hosts.values() if host.type == item.name]
            for farm in (replace(self.before, prices=prices), replace(self.after, prices=prices))
        )
        return sum(after) - sum(before) if all(before) and all(after) else None

    def _hourly_cost_of_tokens(self, item: Item, inventory: Inventory) -> float | None:
        """Goes by the contracts that began or ended, so that a new price for the tokens that stay is not in it."""
        if item.before is None or item.after is None:
            return None
        added = item.after - item.before
        rows = [row for row in inventory.licenses if row.name == item.name and row.tokens]
        begun = [row for row in rows if row.days.first == self.day]
        ended = [row for row in rows if row.days.last == self.day - ONE_DAY]
        moved = _without_renewals(begun, ended) if added > 0 else _without_renewals(ended, begun)
        if not moved or any(row.token_hour is None for row in moved):
            return None
        return added * sum(row.tokens * (row.token_hour or 0) for row in moved) / sum(row.tokens for row in moved)

    def _what_if(self, given: Farm, wanted: Farm) -> Scenario:
        """Names the counts, as for `simulate`. Where those cannot say it, as for a new type, it takes the farm."""
        tokens = {item.name for item in self.items if item.kind == "license"} & wanted.token_limits.keys()
        types = [item.name for item in self.items if item.kind == "host_type"]
        scenario = Scenario(
            tokens={name: Count(wanted.token_limits[name]) for name in sorted(tokens)},
            hosts={name: Count(wanted.host_counts[name]) for name in types},
        )
        reached = scenario.farm(given, given)
        if reached.token_limits == wanted.token_limits and _alike(reached.hosts.values()) == _alike(
            wanted.hosts.values()
        ):
            return scenario
        return Scenario(tokens=scenario.tokens, base=wanted)


def changes_within(inventory: Inventory, days: DayRange) -> list[Change]:
    """Lists the oldest first. One with no items changes only contracts, prices, names or departments."""
    changes = []
    for day in (day for day in inventory.changes() if day in days):
        before, after = inventory.on(day - ONE_DAY), inventory.on(day)
        items = [*_changed_licenses(before, after), *_changed_types(before, after, inventory.dated_host_names)]
        changes.append(Change(day, before, after, items))
    return changes


def _without_renewals(rows: Sequence[License], others: Sequence[License]) -> list[License]:
    """Leaves out a row for each of the others that has as many tokens: the one whose price is nearest."""
    left = list(rows)
    for other in others:
        gaps = {row: abs((row.token_hour or 0) - (other.token_hour or 0)) for row in left if row.tokens == other.tokens}
        if gaps:
            left.remove(min(gaps, key=gaps.__getitem__))
    return left


def _changed_licenses(before: Farm, after: Farm) -> Iterator[Item]:
    for name in sorted_names(after.licenses):
        if (old := before.token_limits.get(name)) != (new := after.token_limits.get(name)):
            yield Item("license", name, old, new)


def _changed_types(before: Farm, after: Farm, dated_names: Iterable[str]) -> Iterator[Item]:
    names = [name for name in dated_names if before.hosts.get(name) is not after.hosts.get(name)]
    old, new = (_alike(farm.hosts[name] for name in names if name in farm.hosts) for farm in (before, after))
    for name in sorted_names({host.type for host in (old - new) + (new - old)}):
        yield Item("host_type", name, before.host_counts[name], after.host_counts[name])


def _alike(hosts: Iterable[Host]) -> Counter[Host]:
    """Counts hosts by all that matters to a job."""
    return Counter(replace(host, name="", days=ALL_DAYS, core_hour=None, gpu_hour=None) for host in hosts)
