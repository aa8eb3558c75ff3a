"""Reads from each attempt's resources the words that may choose its hosts, and the limits that it counts against."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.farm.history.window import Window
from vov_assets.sources.accelerator.resources import TermKind, read_terms
from vov_assets.sources.lists.farm import Inventory
from vov_assets.utils.arrays import Array, PerAttempt, encode, factorize
from vov_assets.utils.totals import Numbering

# Texts differ mostly in amounts and licences. Without those, few are left to parse.
_CONSUMED = r"(?i)(^|[\s,;(|&])(?:(?:RAM|CORES|CPUS|SLOTS)/|License:)[^\s,;()|&!]+"

LimitTerms = tuple[tuple[str, int], ...]
"""The names of `Limit:` terms, each with its amount."""


@dataclass(frozen=True)
class AskedTerms:
    """`words[word_code[i]]` are the words of attempt i, and likewise for its limits."""

    word_code: PerAttempt
    words: list[frozenset[str]]
    limit_code: PerAttempt
    limits: list[LimitTerms]

    @classmethod
    def read(cls, window: Window) -> "AskedTerms":
        (asked, requests), (given, grants) = (_simplified(window.attempts[name]) for name in ("resources", "grabbed"))
        words, limits = Numbering[frozenset[str]](), Numbering[LimitTerms]()
        word_code = words.numbers(_words(text, window.inventory) for text in requests)[asked]
        pair, examples = factorize(given, asked)
        limit_code = limits.numbers(_limits(grants[given[row]]) or _limits(requests[asked[row]]) for row in examples)
        return cls(word_code, list(words), limit_code[pair], list(limits))


def _simplified(texts: pa.ChunkedArray) -> tuple[Array, list[str | None]]:
    codes, distinct = encode(texts)
    simpler, fewer = encode(pc.replace_substring_regex(pa.array(distinct, pa.string()), _CONSUMED, r"\1CORES/1"))
    return simpler.astype(np.int64)[codes], fewer


def _words(text: str | None, inventory: Inventory) -> frozenset[str]:
    return frozenset(word for word, name in _possible_words(text) if not inventory.listed_license(name))


@lru_cache(maxsize=2**14)
def _possible_words(text: str | None) -> list[tuple[str, str]]:
    """A term that we cannot read, such as `RAMTOTAL#64000`, may choose hosts too. History shows whether it does."""
    prefixes = {TermKind.HOST_WORD: "", TermKind.UNREAD: "", TermKind.NEGATED: "!"}
    terms = (term for term in read_terms(text) if term.kind in prefixes)
    return [(prefixes[term.kind] + term.text.lower(), term.name.lower()) for term in terms]


@lru_cache(maxsize=2**14)
def _limits(text: str | None) -> LimitTerms:
    return tuple({term.name: term.amount or 1 for term in read_terms(text) if term.kind is TermKind.LIMIT}.items())
