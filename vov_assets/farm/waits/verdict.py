"""Holds what stopped the job at each moment of a window's waits."""

import numpy as np

from vov_assets.farm.waits.moments import Moments
from vov_assets.store.tables.waits import ROW_CAUSES
from vov_assets.utils.arrays import Array, PerMoment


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
    def lacks_something(self) -> PerMoment:
        lacks: PerMoment = self.lacks_tokens | self.lacks_cores | self.lacks_memory
        return lacks

    @property
    def unexplained(self) -> PerMoment:
        unexplained: PerMoment = ~(self.lacks_something | self.at_limit | self.overtaken | self.excused)
        return unexplained

    @property
    def on_hold(self) -> PerMoment:
        """The job waited for nothing that a replay knows of."""
        on_hold: PerMoment = self.unexplained | self.passed_over | self.overtaken
        return on_hold

    def causes(self) -> PerMoment:
        """Returns an index into ROW_CAUSES. Of the conditions here, the first that holds wins."""
        lacks_host = self.lacks_cores | self.lacks_memory
        conditions = {
            "limit": self.at_limit,
            "other": self.overtaken,
            "several": self.lacks_tokens & lacks_host,
            "license": self.lacks_tokens,
            "cores": self.lacks_cores,
            "memory": self.lacks_memory,
        }
        return np.select(
            list(conditions.values()), [ROW_CAUSES.index(name) for name in conditions], ROW_CAUSES.index("other")
        )
