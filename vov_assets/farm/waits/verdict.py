"""Holds what stopped the job at each moment of a window's waits, and adds that up by cause."""

from dataclasses import dataclass

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.moments import Moments
from vov_assets.utils.arrays import Array, factorize, matches, stable_order
from vov_assets.utils.totals import Totals

CAUSES = ("license", "cores", "memory", "several", "other")
"""They add up to the wait."""
LIMIT = "limit"
"""The part of `other` in which the job was at a limit."""


@dataclass(frozen=True)
class Blame:
    """The causes of some spans of waiting."""

    seconds: dict[str, Array]
    """For each span: by cause, and under LIMIT."""
    wait: Array
    license: Array
    blocked_seconds: Array
    """For pairs of a span, in ascending order, and a licence: the time in which that was short, and a host had room."""


class Verdict:
    """An element for each moment. It begins with nothing explained, and each kind of evidence marks what it finds."""

    def __init__(self, moments: Moments) -> None:
        self.moments = moments
        self.lacks_tokens, self.lacks_cores, self.lacks_memory = (np.zeros(len(moments), bool) for _ in range(3))
        self.at_limit = np.zeros(len(moments), bool)
        self.overtaken = np.zeros(len(moments), bool)
        """An equal job that came later went ahead of it after this, so it was on hold, whatever else it lacked."""
        self.excused = np.zeros(len(moments), bool)
        """It says nothing about the job: the dispatch had started all that it may, or the day has no jobs file."""
        self.passed_over = np.zeros(len(moments), bool)
        """There was room, though not for all who waited."""
        self.short_moment = self.short_license = np.empty(0, np.int64)
        """Pairs of a moment and a licence that it lacked."""

    def lack_tokens(self, moment: Array, license: Array | int) -> None:
        self.lacks_tokens[moment] = True
        self.short_moment = np.concatenate((self.short_moment, moment))
        self.short_license = np.concatenate((self.short_license, np.broadcast_to(license, len(moment))))

    @property
    def lacks_something(self) -> Array:
        lacks: Array = self.lacks_tokens | self.lacks_cores | self.lacks_memory
        return lacks

    @property
    def unexplained(self) -> Array:
        unexplained: Array = ~(self.lacks_something | self.at_limit | self.overtaken | self.excused)
        return unexplained

    def causes(self) -> Array:
        """Returns an index into CAUSES for each moment."""
        lacks_host = self.lacks_cores | self.lacks_memory
        conditions = {
            "other": self.at_limit | self.overtaken,
            "several": self.lacks_tokens & lacks_host,
            "license": self.lacks_tokens,
            "cores": self.lacks_cores,
            "memory": self.lacks_memory,
        }
        return np.select(list(conditions.values()), [CAUSES.index(name) for name in conditions], CAUSES.index("other"))

    def blame(self, row: Array, begin: Array, end: Array) -> Blame:
        """Adds up the waits of these attempts between these times, which lie in the window."""
        span, moment, seconds = self.moments.within(row, begin, end)
        cause = self.causes()
        table = np.bincount(cause[moment] * len(row) + span, seconds, len(CAUSES) * len(row)).astype(np.int64)
        by_cause = dict(zip(CAUSES, table.reshape(len(CAUSES), len(row)), strict=True))
        by_cause[LIMIT] = np.bincount(span, seconds * self.at_limit[moment], len(row)).astype(np.int64)

        alone = np.flatnonzero(cause[self.short_moment] == CAUSES.index("license"))
        alone = alone[stable_order(self.short_moment[alone])]
        pair, entry = matches(moment, self.short_moment[alone], len(self.moments))
        license = self.short_license[alone[entry]]
        code, examples = factorize(span[pair], license)
        order = stable_order(span[pair[examples]])
        blocked = np.bincount(code, seconds[pair]).astype(np.int64)
        return Blame(by_cause, span[pair[examples[order]]], license[examples[order]], blocked[order])


class WholeWaits:
    """Follows waits back from window to window, until each is whole."""

    def __init__(self) -> None:
        self._open: Totals | None = None

    def settle(self, window: Window, rows: Array, seconds: dict[str, Array]) -> dict[str, Array]:
        """Takes the seconds of the same attempts in each of their windows. Returns the sums of those that arrive."""
        if self._open:
            later = self._open.at(window["serial"][rows])
            seconds = {name: values + later[name] for name, values in seconds.items()}
        arriving, self._open = window.arriving[rows], Totals()
        self._open.add(window["serial"][rows[~arriving]], **{name: seconds[name][~arriving] for name in seconds})
        return {name: values[arriving] for name, values in seconds.items()}
