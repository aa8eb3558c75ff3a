"""Reads numbers as servers, spreadsheets and people write them."""

import math
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.utils.arrays import Array, encode, to_numpy

# Three decimals are left out: in `1.500` the point may group thousands.
_SIMPLE = r"^-?\d{1,15}(?:[.,](?:\d{1,2}|\d{4,}))?$"


class Numbers(NamedTuple):
    values: Array
    """float64, which holds 15 digits exactly; NaN where empty or unreadable."""
    unreadable: Array


def read_numbers(texts: pa.Array, delimiter: str, whole: bool) -> Numbers:
    """Reads a column. `whole` says that it never has fractions, so it cannot be in a notation that drops digits.

    >>> read_numbers(pa.array(["12", "1,5", "1,500", None]), delimiter=",", whole=False)
    Numbers(values=array([12. ,  1.5,  nan,  nan]), unreadable=array([False, False,  True, False]))
    """
    if pc.all(pc.ascii_is_decimal(texts), min_count=0).as_py() and _longest(texts) <= 15:
        return Numbers(to_numpy(texts.cast(pa.int64())).astype(float), np.zeros(len(texts), bool))
    texts = pc.utf8_trim_whitespace(texts.fill_null(""))
    simple = pc.match_substring_regex(texts, _SIMPLE)
    values = to_numpy(pc.replace_substring(pc.if_else(simple, texts, None), ",", ".").cast(pa.float64())).copy()
    other = ~to_numpy(simple) & (to_numpy(pc.binary_length(texts)) > 0)
    codes, distinct = encode(texts.filter(other))
    values[other] = np.array([_read_number(text or "", delimiter, whole) for text in distinct])[codes]
    return Numbers(values, other & np.isnan(values))


def _longest(texts: pa.Array) -> int:
    return pc.max(pc.binary_length(texts)).as_py() or 0


def _read_number(text: str, delimiter: str, whole: bool) -> float:
    text = text.removeprefix("'").replace("\u2212", "-")
    # Groups are certain when there are several, a fraction follows, or the mark is no decimal mark.
    grouped = re.fullmatch(r"([-+]?[1-9]\d{0,2}([., '\xa0\u202f\u2019])\d{3}((?:\2\d{3})*))((?!\2)[.,]\d+)?", text)
    if grouped and (grouped[3] or grouped[4] or grouped[2] not in ".,"):
        text = grouped[1].replace(grouped[2], "") + (grouped[4] or "")
    elif grouped and grouped[2] != ("," if delimiter == ";" else "."):
        return math.nan  # Where semicolons part the fields, the comma is the decimal mark; elsewhere the point is.
    exponent = "" if whole else r"(?:[eE][-+]?\d{1,2})?"
    if not re.fullmatch(rf"[-+]?0*(?:\d{{1,15}}(?:[.,]\d*)?|[.,]\d+){exponent}", text, re.ASCII):
        return math.nan
    return float(text.replace(",", "."))
