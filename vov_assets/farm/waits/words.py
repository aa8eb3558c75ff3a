"""Learns which types of host offer the words in RESOURCES, such as `rhel8` or `bigmem`.

A type offers a word if its hosts have run a job that asked for it. It lacks the word if they never have, though chance
would have sent them several. What the host list states is not learned.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.shortages import HostChoice, HostSets
from vov_assets.farm.waits.terms import AskedTerms
from vov_assets.sources.lists.farm import Host, Inventory
from vov_assets.utils.arrays import Array, factorize, groups_of
from vov_assets.utils.totals import Numbering

_FEWEST_BY_CHANCE = 8


class HostWords:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._types = len({host.type for host in inventory.hosts})
        self.stated = frozenset(word for host in inventory.hosts for word in host.resources or ())
        """The words that the host list gives to some host."""
        self.ran: dict[str, Counter[str]] = defaultdict(Counter)
        """By word and type: the jobs that asked for the word and ran there."""
        self._by_chance: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))

    def learn(self, window: Window, terms: AskedTerms) -> None:
        if self._types < 2:
            return
        types = Numbering[str]()
        hosts = [window.farm.hosts.get(name) for name in window.slots.names]
        type_of_host = np.array([types.setdefault(host.type, len(types)) if host else -1 for host in hosts], int)
        row, host_type = window.slots.row, type_of_host[window.slots.host]
        begins_here = window.starts_here[row] & (host_type >= 0)
        row, host_type = row[begins_here], host_type[begins_here]
        # Chance is what other jobs of the same queue did in the same hour, as a scheduler may fill one type first.
        hour, _ = factorize(window["start"][row] // 3600, window["queue"][row])
        hours = hour.max(initial=0) + 1
        starts = np.bincount(hour * len(types) + host_type, minlength=hours * len(types)).reshape(hours, len(types))
        shares, names = starts / np.maximum(starts.sum(axis=1, keepdims=True), 1), list(types)
        for code, own in groups_of(terms.word_code[row]):
            ran, by_chance = np.bincount(host_type[own]), np.bincount(hour[own], minlength=len(shares)) @ shares
            for word in terms.words[code]:
                self.ran[word].update({names[index]: int(ran[index]) for index in np.flatnonzero(ran)})
                for index in np.flatnonzero(by_chance):
                    self._by_chance[word][names[index]] += by_chance[index]

    def types_without(self, word: str) -> set[str]:
        """Returns the types that history shows to lack the word."""
        expected = self._by_chance.get(word, {})
        return {name for name, jobs in expected.items() if jobs >= _FEWEST_BY_CHANCE and not self.ran[word][name]}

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
        return self._by_chance[word][host.type] < _FEWEST_BY_CHANCE or bool(self.ran[word][host.type])
