"""Says which tokens each attempt held, under the names of the licence list.

The jobs table knows a licence only by the prefix `License:` or from LICENSES, as it must not depend on the lists. What
the list adds is resolved here, whenever history is read: other prefixes, aliases and pools.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.sources.accelerator.holdings import license_counts
from vov_assets.sources.accelerator.resources import mark_licenses
from vov_assets.sources.lists.farm import Farm, Inventory
from vov_assets.utils.arrays import (
    Array,
    differs_from_previous,
    encode,
    map_entries,
    pack,
    stable_order,
    to_numpy,
    unpack,
)
from vov_assets.utils.totals import Numbering

LICENSE_TEXTS = ("grabbed", "resources", "licenses")
"""The columns of the jobs table that `listed_license_counts` reads, besides `license_counts`."""


class HeldTokens(NamedTuple):
    """An element for each attempt and licence, in the order of the attempts. A pool is a licence like any other."""

    row: Array
    license: Array
    """An index into `names`."""
    amount: Array
    names: list[str]


def listed_license_counts(jobs: pa.Table, inventory: Inventory) -> pa.Array | pa.ChunkedArray:
    """Returns `license_counts` as it would be if every listed licence had the prefix `License:`."""
    if not any(_has_unmarked_license(jobs[name], inventory) for name in ("grabbed", "resources")):
        return jobs["license_counts"]
    grabbed, resources = (_marked(jobs[name], inventory) for name in ("grabbed", "resources"))
    return license_counts(grabbed, resources, pc.binary_join(jobs["licenses"].combine_chunks(), " "))


def held_tokens(counts: pa.ChunkedArray, inventory: Inventory, farm: Farm, logged: Iterable[str]) -> HeldTokens:
    """Merges the names of one licence, and adds what its use takes from a pool.

    A job may name a resource and its feature, or a pool and its members. Each is the same use told twice, so the
    larger count holds. The names include all that are listed, and the features that are `logged`.
    """
    row, features, amounts = map_entries(counts)
    codes, written = encode(features)
    names = Numbering[str]()
    of_written = names.numbers(inventory.license_name(name or "") for name in written[:-1])
    has_aliases = len(names) < len(of_written)
    names.numbers([*farm.licenses, *map(inventory.license_name, logged)])
    license, amount = of_written[codes], to_numpy(amounts)
    if has_aliases:
        row, license, amount = _combined(np.maximum, row, license, amount)
    pool, weight = pools_and_weights(farm, names)
    if weight.any():
        used = np.flatnonzero(pool[license] >= 0)
        taken = _combined(np.add, row[used], pool[license[used]], amount[used] * weight[license[used]])
        row, license, amount = _combined(np.maximum, *map(np.append, (row, license, amount), taken))
    return HeldTokens(row, license, amount, list(names))


def pools_and_weights(farm: Farm, codes: Mapping[str, int]) -> tuple[Array, Array]:
    """Returns, for the code of each licence, that of its pool and its weight there; -1 and 0 if it has none."""
    pool, weight = np.full(len(codes), -1), np.zeros(len(codes), np.int64)
    for entry in farm.licenses.values():
        if entry.pool:
            pool[codes[entry.name]], weight[codes[entry.name]] = codes[entry.pool], entry.weight
    return pool, weight


def _combined(combine: np.ufunc, row: Array, license: Array, amount: Array) -> tuple[Array, Array, Array]:
    """Makes one element of those with the same row and licence.

    >>> _combined(np.maximum, row=np.array([0, 1, 0]), license=np.array([7, 7, 7]), amount=np.array([2, 1, 3]))
    (array([0, 1]), array([7, 7]), array([3, 1]))
    """
    keys = pack(row, license)
    order = stable_order(keys)
    firsts = np.flatnonzero(differs_from_previous(keys[order]))
    return *unpack(keys[order[firsts]]), combine.reduceat(amount[order], firsts)


def _has_unmarked_license(expressions: pa.ChunkedArray, inventory: Inventory) -> bool:
    # Texts differ mostly in their amounts and limits, so few are left without those.
    texts = pc.unique(expressions).cast(pa.string())
    shapes = pc.unique(pc.replace_substring_regex(texts, r"(?i)[#/]\d+|\b(License|Limit):[^\s,;()|&!]+", ""))
    return any(mark_licenses(text, inventory.listed_license) != text for text in shapes.drop_null().to_pylist())


def _marked(expressions: pa.ChunkedArray, inventory: Inventory) -> pa.Array:
    codes, texts = encode(expressions)
    return pa.array([text and mark_licenses(text, inventory.listed_license) for text in texts], pa.string()).take(codes)
