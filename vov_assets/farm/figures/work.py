"""A job's kind of work: its class, or where it has none, its tool."""

from collections.abc import Sequence

import numpy as np

from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.history.window import Window
from vov_assets.utils.arrays import Array, encode, factorize

WORK_COLUMNS = ("job_class", "tool")
ORIGIN_COLUMNS = (*WORK_COLUMNS, "user_name")
"""A job's origin is its class, tool and user. Advice on requests is for the jobs of some origins."""

Work = tuple[str, str]
"""The key, `class` or `tool`, and the name."""


def work_of(window: Window) -> tuple[Array, list[Work]]:
    """A code for each attempt, and the kinds of work that the codes stand for."""
    (job_class, classes), (tool, tools) = (encode(window.attempts[name]) for name in WORK_COLUMNS)
    kinds = [("class", name or NONE) for name in classes] + [("tool", name or NONE) for name in tools]
    return np.where(job_class < len(classes) - 1, job_class, len(classes) + tool), kinds


def combinations_of(window: Window, columns: Sequence[str]) -> tuple[Array, list[tuple[str, ...]]]:
    """Gives a code for each attempt, and for each code the texts that its attempts have in these columns."""
    encoded = [encode(window.attempts[name]) for name in columns]
    codes, examples = factorize(*(own for own, _ in encoded))
    texts = ([names[code] or NONE for code in own[examples].tolist()] for own, names in encoded)
    return codes, list(zip(*texts, strict=True))
