"""Tells whose jobs a finding is about.

Topics add up their figures by origin: a class, a tool and a user, here with the project and the department.
They then judge tables that have a row for each origin, or for each origin and something more.
"""

import re
from collections.abc import Mapping, Sequence
from fnmatch import translate
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from vov_assets.answers.advice.finding import Submitter
from vov_assets.config.settings import AdviceSettings
from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.figures.scan import View
from vov_assets.farm.figures.work import ORIGIN_COLUMNS, combinations_of
from vov_assets.farm.history.window import Window
from vov_assets.utils.arrays import Array, factorize
from vov_assets.utils.text import count, percent, printable
from vov_assets.utils.totals import Numbering, Totals

COLUMNS = (*ORIGIN_COLUMNS, "project")
WORK = ["job_class", "stand_in"]
"""The columns that tell a kind of work. `stand_in` is the tool of jobs that have no class, and else empty."""


class Origins:
    """Numbers the origins of one pass, for all topics."""

    def __init__(self, settings: AdviceSettings) -> None:
        self._settings = settings
        self._numbering = Numbering[tuple[str, ...]]()
        self._by_window = WeakKeyDictionary[Window, Array]()

    def numbers(self, window: Window) -> Array:
        """Gives each attempt's origin."""
        if window not in self._by_window:
            codes, origins = combinations_of(window, COLUMNS)
            origins = [(*origin, window.farm.department_of(*origin[-2:]) or NONE) for origin in origins]
            self._by_window[window] = self._numbering.numbers(origins)[codes]
        return self._by_window[window]

    def table(self, numbers: Array, figures: Mapping[str, Array]) -> pd.DataFrame:
        """Puts the names of these origins beside their figures, and what the settings say of them."""
        table = pd.DataFrame(list(self._numbering), columns=["job_class", "tool", *Submitter._fields], dtype=object)
        has_class, settings = table["job_class"] != NONE, self._settings
        table["stand_in"] = table["tool"].mask(has_class, "")
        table["is_exempt"] = _matching(table["job_class"].where(has_class, table["tool"]), settings.exempt_classes)
        table["is_interactive"] = _matching(table["job_class"], settings.interactive)
        table["is_interactive"] |= _matching(table["tool"], settings.interactive)
        return table.iloc[numbers].reset_index(drop=True).assign(**figures)


def add_by_key(totals: Totals, keys: Array, **columns: Array) -> None:
    """Adds up a window's values by key first, which spares the totals sorting each attempt."""
    codes, examples = factorize(keys)
    totals.add(keys[examples], **{name: np.bincount(codes, values, len(examples)) for name, values in columns.items()})


def hours_in_range(view: View) -> Array:
    """Gives each attempt's run time since the range began."""
    window = view.window
    hours: Array = (window["end"] - np.maximum(window["start"], view.since)) / 3600
    return hours


def core_hours_in_range(view: View) -> Array:
    """Gives each attempt's core hours since the range began. While it was suspended it held no cores."""
    core_hours: Array = hours_in_range(view) * view.window["cores"] * view.window["held_share"]
    return core_hours


def shares_of(rows: pd.DataFrame, amounts: "pd.Series[float]") -> dict[Submitter, float]:
    """Gives each submitter's share of the amounts, of which there is one for each row."""
    sums = amounts[amounts > 0].groupby([rows[key] for key in Submitter._fields]).sum()
    return {Submitter(*names): share for names, share in zip(sums.index, sums / sums.sum(), strict=True)}


def whose(shares: Mapping[Submitter, float]) -> str:
    """Names the users who have most of something.

    >>> whose({Submitter("ann", "cpu", "IP"): 0.25, Submitter("bob", "cpu", "IP"): 0.75})
    'bob (75%), ann (25%)'
    """
    by_user = pd.Series(list(shares.values()), [submitter.user for submitter in shares]).groupby(level=0).sum()
    if len(by_user) == 1:
        return name(by_user.index[0])
    named = ", ".join(f"{name(user)} ({percent(share)})" for user, share in by_user.nlargest(3).items())
    return f"{named} and {count(len(by_user) - 3, 'other')}" if len(by_user) > 3 else named


def work_name(rows: pd.DataFrame) -> str:
    """Names the kind of work that these rows share, such as "class synth"."""
    job_class, stand_in = rows[WORK].iloc[0]
    if stand_in == NONE:
        return "jobs with no class or tool"
    return f"tool {name(stand_in)}" if stand_in else f"class {name(job_class)}"


def name(text: object) -> str:
    """Makes a name from a jobs file fit for a sentence."""
    return printable(text, 60)


def _matching(names: "pd.Series[str]", patterns: Sequence[str]) -> "pd.Series[bool]":
    expressions = [re.compile(translate(pattern.strip()), re.IGNORECASE) for pattern in patterns]
    return names.isin([text for text in names.unique() if any(expression.match(text) for expression in expressions)])
