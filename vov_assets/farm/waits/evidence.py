"""Gathers what each kind of learning needs to know of one window."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.dispatch import Dispatch
from vov_assets.farm.waits.moments import Moments
from vov_assets.farm.waits.occupancy import Occupancy
from vov_assets.farm.waits.shortages import HostSets
from vov_assets.farm.waits.terms import AskedTerms
from vov_assets.farm.waits.verdict import Verdict
from vov_assets.utils.arrays import PerAttempt, encode, factorize, factorize_lists, pack, to_numpy

_TEXTS = ("user_name", "fairshare_group", "job_class", "tool", "resources")


@dataclass(eq=False)
class Evidence:
    window: Window
    occupancy: Occupancy
    dispatch: Dispatch
    terms: AskedTerms
    sets: HostSets

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict(Moments.cut(self.window, self.occupancy, self.dispatch.delay))

    @cached_property
    def user(self) -> PerAttempt:
        return encode(self.window.attempts["user_name"])[0]

    @cached_property
    def token_needs(self) -> PerAttempt:
        """A code that is equal for attempts with the same tokens."""
        if not self.window.farm.licenses:
            return np.zeros(len(self.window), np.int64)
        tokens = self.window.tokens
        return factorize_lists(tokens.row, pack(tokens.license, tokens.amount), len(self.window))

    @cached_property
    def bucket(self) -> PerAttempt:
        """A code that is equal for attempts that the scheduler cannot tell apart, so that they wait in turn."""
        window = self.window
        needs = [window["queue"], window["cores"], window["gpus"], window.ram_mb, self.token_needs]
        texts = [encode(window.attempts[name])[0] for name in _TEXTS]
        return factorize(*needs, *texts, to_numpy(window.attempts["scheduling_priority"], null=0))[0]

    @cached_property
    def delayed(self) -> PerAttempt:
        """True where it waited longer than a dispatch takes."""
        delayed: PerAttempt = self.window["start"] - self.window["wait_from"] >= max(self.dispatch.delay, 1)
        return delayed

    @cached_property
    def released(self) -> PerAttempt:
        """When what it held could next be given out: at the first dispatch after its end."""
        end = self.window["end"]
        instants = np.append(np.unique(self.window["start"][self.window["started"]]), np.iinfo(np.int64).max)
        released: PerAttempt = np.minimum(instants[np.searchsorted(instants, end)], end + self.dispatch.delay)
        return released

    @cached_property
    def last_moment(self) -> PerAttempt:
        """The last moment of its wait in this window, or -1."""
        last = np.full(len(self.window), -1)
        last[self.verdict.moments.row] = np.arange(len(self.verdict.moments))
        return last

    @cached_property
    def share_lacking(self) -> PerAttempt:
        """The part of its wait in this window in which, by the lists, it lacked tokens or a host."""
        moments, size = self.verdict.moments, len(self.window)
        lacking = np.bincount(moments.row, moments.seconds * self.verdict.lacks_something, size)
        share: PerAttempt = lacking / np.maximum(np.bincount(moments.row, moments.seconds, size), 1)
        return share

    def stalled(self) -> PerAttempt:
        """Returns true where a delayed attempt starts here, and nothing so far explains the end of its wait."""
        stalled: PerAttempt = (
            self.window.starts_here & self.delayed & np.append(self.verdict.unexplained, False)[self.last_moment]
        )
        return stalled
