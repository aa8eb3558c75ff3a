"""A job's kind of work: its class, or where it has none, its tool."""

import numpy as np

from vov_assets.analysis.keys import NONE
from vov_assets.history.window import Window
from vov_assets.utils.arrays import Array, encode

WORK_COLUMNS = ("job_class", "tool")

Work = tuple[str, str]
"""The key, `class` or `tool`, and the name."""


def work_of(window: Window) -> tuple[Array, list[Work]]:
    """A code for each attempt, and the kinds of work that the codes stand for."""
    (job_class, classes), (tool, tools) = (encode(window.attempts[name]) for name in WORK_COLUMNS)
    kinds = [("class", name or NONE) for name in classes] + [("tool", name or NONE) for name in tools]
    return np.where(job_class < len(classes) - 1, job_class, len(classes) + tool), kinds
