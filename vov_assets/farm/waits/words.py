"""Learns which types of host offer the words in RESOURCES, such as `rhel8` or `bigmem`.

A type offers a word if its hosts have run a job that asked for it. It lacks the word if they never have, though chance
would have sent them several. What the host list states is not learned.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits import thresholds
from vov_assets.farm.waits.shortages import HostChoice, HostSets
from vov_assets.farm.waits.terms import AskedTerms
from vov_assets.sources.lists.farm import Host, Inventory
from vov_assets.utils.arrays import Array, factorize, groups_of, pack
from vov_assets.utils.totals import Numbering


class WordCounts(BaseModel):
    """Where jobs ran. The inner keys are types of host."""

    jobs: dict[str, int] = {}
    """By type: all that started there."""
    ran: dict[str, dict[str, int]] = {}
    """By word: the jobs that asked for it and started there."""
    by_chance: dict[str, dict[str, float]] = {}
    """By word: how many of those chance would have sent there."""

    def count(self, window: Window, terms: AskedTerms) -> None:
        names = sorted(window.farm.host_counts)
        codes = {name: code for code, name in enumerate(names)}
        hosts = map(window.farm.hosts.get, window.slots.names)
        host_type = np.array([codes[host.type] if host else -1 for host in hosts], int)[window.slots.host]
        begins_here = window.starts_here[window.slots.row] & (host_type >= 0)
        row, host_type = window.slots.row[begins_here], host_type[begins_here]
        # Chance is what other jobs of the same queue did in the same hour, as a scheduler may fill one type first.
        hour = np.unique(pack(window["start"][row] // 3600, window["queue"][row]), return_inverse=True)[1]
        hours = hour.max(initial=0) + 1
        starts = np.bincount(hour * len(names) + host_type, minlength=hours * len(names)).reshape(hours, len(names))
        shares = starts / np.maximum(starts.sum(axis=1, keepdims=True), 1)

        def by_type(jobs: Array) -> dict[str, Any]:
            return {names[code]: jobs[code].item() for code in np.flatnonzero(jobs)}

        self.add(WordCounts(jobs=by_type(starts.sum(axis=0))))
        for code, own in groups_of(terms.word_code[row]):
            ran, by_chance = np.bincount(host_type[own]), np.bincount(hour[own], minlength=hours) @ shares
            for word in terms.words[code]:
                self.add(WordCounts(ran={word: by_type(ran)}, by_chance={word: by_type(by_chance)}))

    def add(self, other: "WordCounts") -> None:
        _add_to(self.jobs, other.jobs)
        for own, more in ((self.ran, other.ran), (self.by_chance, other.by_chance)):
            for word, by_type in more.items():
                _add_to(own.setdefault(word, {}), by_type)


def _add_to(sums: dict[str, Any], more: Mapping[str, float]) -> None:
    for name, amount in more.items():
        sums[name] = sums.get(name, 0) + amount


def stated_words(inventory: Inventory) -> frozenset[str]:
    """Collects the words that the host list gives to some host."""
    return frozenset(word for host in inventory.hosts for word in host.resources or ())


class HostWords:
    """Tells which hosts a job may use, by the host list and by where jobs ran."""

    def __init__(self, inventory: Inventory, counts: WordCounts) -> None:
        self._inventory, self.counts = inventory, counts
        self.stated = stated_words(inventory)

    def ran(self, word: str) -> Counter[str]:
        """Counts by type the jobs that asked for the word."""
        return Counter(self.counts.ran.get(word))

    def types_without(self, word: str) -> set[str]:
        """Returns the types that history shows to lack the word."""
        expected = self.counts.by_chance.get(word, {})
        likely = {name for name, jobs in expected.items() if jobs >= thresholds.FEWEST_JOBS_BY_CHANCE}
        return likely - self.counts.ran.get(word, {}).keys()

    def choosing(self, words: Iterable[str]) -> frozenset[str]:
        """Returns those of the words that rule out some host."""
        return frozenset(word for word in words if word.removeprefix("!") in self.stated or self.types_without(word))

    def members(self, hosts: Sequence[Host | None], choices: Sequence[HostChoice]) -> Array:
        """Says for each choice and each host whether its jobs may run there. None is a host that is not in force."""
        alike = Numbering[object]()
        code = alike.numbers(host and (host.type, host.resources, host.queues) for host in hosts)
        examples = [hosts[index] for index in np.unique(code, return_index=True)[1]]
        table = np.zeros((len(choices), len(examples)), bool)
        for index, (queue, words) in enumerate(choices):
            table[index] = [
                bool(host and host.serves(queue) and all(self.offers(host, word) for word in words))
                for host in examples
            ]
        members: Array = table[:, code]
        return members

    def host_sets(self, window: Window, terms: AskedTerms) -> HostSets:
        pair, examples = factorize(window["queue"], terms.word_code)
        numbering = Numbering[HostChoice]()
        code = numbering.numbers(
            (window.queues[window["queue"][row]], self.choosing(terms.words[terms.word_code[row]])) for row in examples
        )
        choices = list(numbering)
        listed = [index for index, (queue, _) in enumerate(choices) if self._inventory.has_hosts_for(queue)]
        if not listed:
            return HostSets(code[pair], choices, {})
        if not any(words for _, words in choices):
            return HostSets(code[pair], choices, {n: window.host_sizes.serving([choices[n][0]]) for n in listed})
        members = self.members([window.farm.hosts.get(name) for name in window.slots.names], choices)
        return HostSets(code[pair], choices, {index: members[index] for index in listed})

    def offers(self, host: Host, word: str) -> bool:
        plain = word.removeprefix("!")
        if host.resources is not None and plain in self.stated:
            return (plain in host.resources) == (plain == word)
        return host.type not in self.types_without(word)
