"""Counts the jobs that have each term in their resources, and says how the term is read."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.answers.inspect.fact import Fact, Namer
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.waits.words import HostWords
from vov_assets.sources.accelerator.resources import TermKind, read_terms
from vov_assets.utils.arrays import encode
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import some

_AMOUNTS = {"resources": r"(?i)\b((?:RAM|CORES)/)\d+", "grabbed": r"(?i)\b((?:RAM|CORES)[/#])\d+"}
_ACCELERATORS_WORDS = {
    *("cores", "corestotal", "cpus", "slots", "slotstotal", "ram", "ramfree", "ramtotal", "swap", "tmp", "clock"),
    *("percent", "gpu", "gpus", "license", "limit", "user", "group", "host", "priority", "linux", "linux64", "unix"),
}
_PLACES = {TermKind.UNREAD: -1, TermKind.LIMIT: 1}
_READ_AS = {
    TermKind.CORES: "cores",
    TermKind.SLOTS: "slots, each taken as a core",
    TermKind.MEMORY: "memory, in MB",
    TermKind.GPUS: "GPUs",
    TermKind.GPU_MEMORY: "memory on a GPU, which counts as one GPU if the job gives no count",
    TermKind.HOST_SHARE: "a share of a host",
    TermKind.LIMIT: "a limit",
    TermKind.NEGATED: "negated, so it takes nothing",
    TermKind.LATER_ALTERNATIVE: "a later alternative, which is not counted",
    TermKind.UNREAD: "NOT READ. If it is a licence, put it in the licence list",
}


class TermCensus:
    def __init__(self, scan: Scan) -> None:
        self._inventory = scan.history.inventory
        self._jobs = 0
        self._counts: Counter[tuple[str, TermKind, str]] = Counter()

    def add(self, view: View) -> None:
        self._jobs += int(view.ending.sum())
        for column, amounts in _AMOUNTS.items():
            codes, texts = encode(view.window.attempts[column].filter(view.ending))
            # Texts differ mostly in their amounts. Without those, few are left to parse.
            simpler, fewer = encode(pc.replace_substring_regex(pa.array(texts, pa.string()), amounts, r"\11"))
            for text, jobs in zip(fewer, np.bincount(simpler[codes], minlength=len(fewer)).tolist(), strict=True):
                terms = read_terms(text, column == "grabbed", self._inventory.listed_license) if jobs else []
                self._counts.update(dict.fromkeys(((term.name, term.kind, column) for term in terms), jobs))

    def facts(self, words: HostWords, named: Namer) -> Iterator[Fact]:
        """Yields first the terms that are not read, and last the limits. Within those, the most frequent go first."""
        columns: dict[tuple[str, TermKind], dict[str, int]] = {}
        for (name, kind, column), jobs in self._counts.items():
            columns.setdefault((name, kind), {})[column.upper()] = jobs
        order = sorted(columns, key=lambda term: (_PLACES.get(term[1], 0), -max(columns[term].values()), term))
        for name, kind in order:
            shown = named("license", name) if kind is TermKind.LICENSE else term_name(name, named)
            jobs, evidence = max(columns[name, kind].values()), f"In {' and '.join(columns[name, kind])}."
            yield Fact(
                "term", shown, self._reading(name, kind, words, named), evidence, jobs=jobs, share=jobs / self._jobs
            )

    def _reading(self, name: str, kind: TermKind, words: HostWords, named: Namer) -> str:
        if kind is TermKind.LICENSE:
            listed = self._inventory.listed_license(name)
            return f"the licence {named('license', listed)}" if listed else "a licence that no list has"
        word = name.lower()
        if kind is not TermKind.HOST_WORD:
            return _READ_AS[kind]
        if word in words.stated:
            return "a word that chooses hosts, by the host list"
        if words.types_without(word):
            types = some(named("type", name) for name in sorted_names(words.ran(word)))
            return f"a word that chooses hosts of type {types}"
        return "a word that rules out no listed host" if self._inventory.hosts else "a word that may choose hosts"


def term_name(term: str, named: Namer) -> str:
    """Names a term. Under pseudonyms it keeps its signs and Accelerator's own words, which show how to read it.

    >>> term_name("Limit:u_ann", lambda kind, name: kind), term_name("!RAMTOTAL#64", lambda kind, name: kind)
    ('Limit:word', '!RAMTOTAL#64')
    """

    def shown(match: re.Match[str]) -> str:
        is_amount = match[0].isdigit() and term[: match.start()].endswith(("#", "/"))
        return match[0] if is_amount or match[0].lower() in _ACCELERATORS_WORDS else named("word", match[0])

    return re.sub(r"[^:#/=!<>]+", shown, term)
