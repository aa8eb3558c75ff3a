"""Says what the lists give the farm to run jobs on. Prices and departments are left out, as no wait rests on those."""

from collections.abc import Collection
from datetime import date
from functools import cached_property

import xxhash

from vov_assets.farm.waits.words import stated_words
from vov_assets.sources.lists.farm import Inventory
from vov_assets.utils.days import DayRange


class Capacity:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory

    def changes(self, days: DayRange) -> list[date]:
        """Lists the days of a range, after its first, on which hosts or tokens differ from the day before."""
        assert days.first
        found = [days.first]
        for day in (day for day in self._changes if day in days):
            if self.on(day) != self.on(found[-1]):
                found.append(day)
        return found[1:]

    def on(self, day: date) -> list[object]:
        """Describes a day's hosts and licences. One that is listed only for other days leaves no trace."""
        hosts = sum(hashed for days, hashed in self._hosts.items() if day in days)
        licenses = [
            (name, entry.tokens, entry.counted, entry.pool, entry.weight, entry.overdraft)
            for name, entry in sorted(self._inventory.licenses_on(day).items())
            if entry.tokens or entry.pool or not entry.counted
        ]
        return [hosts, licenses]

    def of_all_days(self, queues: Collection[str]) -> list[object]:
        """Describes what the lists' rows for any day do to every day."""
        inventory = self._inventory
        listed_queues = [inventory.has_hosts_for(queue) for queue in queues]
        return [self._stated_words, self._listed_speeds, inventory.has_gpus, listed_queues, bool(inventory.licenses)]

    @cached_property
    def _stated_words(self) -> list[str]:
        return sorted(stated_words(self._inventory))

    @cached_property
    def _listed_speeds(self) -> list[tuple[str, float]]:
        """They set the scale of those that are learned."""
        return sorted({(host.type, host.speed) for host in self._inventory.hosts if host.speed})

    @cached_property
    def _changes(self) -> list[date]:
        return self._inventory.changes()

    @cached_property
    def _hosts(self) -> dict[DayRange, int]:
        """The sum of the hosts' hashes, by their days. So a host counts the same however its rows are cut."""
        sums: dict[DayRange, int] = {}
        for host in self._inventory.hosts:
            size, words = host.size, host.resources and sorted(host.resources)
            text = repr(
                (host.name, host.type, size.cores, size.ram_mb, size.gpus, sorted(host.queues), words, host.speed)
            )
            sums[host.days] = sums.get(host.days, 0) + xxhash.xxh3_64_intdigest(text.encode())
        return sums
