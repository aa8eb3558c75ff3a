"""Small bridges between Arrow columns and NumPy arrays."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array = NDArray[Any]


def to_numpy(column: pa.Array | pa.ChunkedArray, null: float | None = None) -> Array:
    """The column's values, with `null` for nulls (else NaN)."""
    if null is not None and column.null_count:
        column = column.fill_null(null)
    values: Array = column.to_numpy(zero_copy_only=False)
    return values


def epoch_seconds(timestamps: pa.Array | pa.ChunkedArray) -> Array:
    """Timestamps in milliseconds as whole seconds; 0 for null."""
    return to_numpy(timestamps.cast(pa.int64()), null=0) // 1000


def encode(texts: pa.Array | pa.ChunkedArray) -> tuple[Array, list[str | None]]:
    """A code for each row and the texts that the codes stand for. The last of these is always None."""
    encoded = pc.dictionary_encode(texts)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return to_numpy(encoded.indices, null=len(encoded.dictionary)), [*encoded.dictionary.to_pylist(), None]


def count_texts(texts: pa.Array | pa.ChunkedArray) -> Counter[str]:
    """Nulls are left out."""
    codes, distinct = encode(texts)
    return Counter({text: n for text, n in zip(distinct, np.bincount(codes).tolist(), strict=False) if text and n})


def differs_from_previous(values: Array) -> Array:
    """True where a run of equal values begins."""
    begins = np.ones(len(values), bool)
    begins[1:] = values[1:] != values[:-1]
    return begins


def count_within(lengths: Array) -> Array:
    """0, 1, 2... starting again for each length: [2, 3] gives [0, 1, 0, 1, 2]."""
    numbers: Array = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return numbers


def share_out(amounts: Array, parts: Array) -> Array:
    """Each amount in so many whole parts, the first taking what is left over: 5 in 2 gives 3, 2."""
    if parts.max(initial=0) <= 1:
        return np.compress(parts, amounts)
    share, rest = np.divmod(np.repeat(amounts, parts), np.repeat(parts, parts))
    shares: Array = share + (count_within(parts) < rest)
    return shares


def stable_order(keys: Array) -> Array:
    """A stable argsort of integers. Sorting plain numbers is many times quicker, so positions ride in the low bits."""
    bits, least = len(keys).bit_length(), int(keys.min(initial=np.iinfo(keys.dtype).max))
    if (int(keys.max(initial=least)) - least).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    packed = keys.astype(np.int64)
    packed -= least
    packed <<= bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed
