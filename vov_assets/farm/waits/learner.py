"""Explains the waits of one window after another, and keeps what it learns of the farm."""

from dataclasses import dataclass, field

import numpy as np

from vov_assets.farm.history.history import History
from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.ceilings import Ceiling, Resource, mark_ceilings
from vov_assets.farm.waits.dispatch import Dispatch, find_dispatch
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.limits import Limit, Limited, mark_limits
from vov_assets.farm.waits.moments import Moments
from vov_assets.farm.waits.occupancy import Occupancy
from vov_assets.farm.waits.order import mark_overtaken
from vov_assets.farm.waits.outages import Outage, mark_outages
from vov_assets.farm.waits.reservations import Reservations, kept_in_vain, mark_reservations
from vov_assets.farm.waits.shortages import host_shortages, mark_room_for_others, mark_token_shortages
from vov_assets.farm.waits.terms import AskedTerms
from vov_assets.farm.waits.verdict import Verdict
from vov_assets.farm.waits.words import HostWords
from vov_assets.utils.arrays import Array
from vov_assets.utils.days import day_bounds


@dataclass(frozen=True)
class Explanation:
    """Why the jobs of one window waited."""

    evidence: Evidence
    limited: list[Limited]
    ceilings: dict[Resource, Ceiling]
    outages: list[Outage]
    ready: Array
    """For each attempt: it was on hold at least until then, as an equal one that came later started first."""

    @property
    def verdict(self) -> Verdict:
        return self.evidence.verdict


@dataclass
class FarmModel:
    """What the windows so far have shown."""

    words: HostWords
    dispatch: Dispatch = field(default_factory=Dispatch)
    reservations: Reservations | None = None
    limits: list[Limit] = field(default_factory=list)
    """Those of the last window. One that the next window keeps to holds there as well."""


class Learner:
    def __init__(self, history: History) -> None:
        self.model = FarmModel(HostWords(history.inventory))
        gaps = [edge for day in history.coverage.missing for edge in day_bounds(day, history.zone)]
        self._edges_of_gaps = np.array([0, history.midnight(history.first_file), *gaps])

    def explain(self, window: Window, occupancy: Occupancy) -> Explanation:
        """Holds the waits against the lists. Then each further kind of evidence takes up what is still unexplained."""
        model, terms = self.model, AskedTerms.read(window)
        if not model.dispatch.is_known:
            model.dispatch = find_dispatch(window)
        if window.farm.hosts and any(terms.words):
            model.words.learn(window, terms)
        sets, moments = model.words.host_sets(window, terms), Moments.cut(window, occupancy, model.dispatch.delay)
        evidence = Evidence(window, occupancy, model.dispatch, terms, sets, verdict := Verdict(moments))

        mark_token_shortages(verdict, window, occupancy)
        verdict.lacks_cores, verdict.lacks_memory = host_shortages(window, occupancy, sets, moments.row, moments.step)
        verdict.excused = self._lacks_its_file(moments.time) | _after_full_dispatch(evidence)
        ready = mark_overtaken(evidence)
        limited = mark_limits(evidence, model.limits)
        model.limits = [found.limit for found in limited]
        outages = mark_outages(evidence)
        if (found := mark_reservations(evidence)) and (not model.reservations or found.jobs > model.reservations.jobs):
            model.reservations = found
        maybe_kept = kept_in_vain(evidence, found)
        ceilings = mark_ceilings(evidence, maybe_kept)
        verdict.lacks_cores |= maybe_kept & verdict.unexplained
        if found or outages:  # A replay keeps those hosts closed by itself, so their idle cores must not count twice.
            ceilings = {resource: ceiling for resource, ceiling in ceilings.items() if isinstance(resource, str)}
        mark_room_for_others(verdict, window, evidence.occupancy, sets)
        return Explanation(evidence, limited, ceilings, outages, ready)

    def _lacks_its_file(self, times: Array) -> Array:
        """On such a day the farm only seems to have room."""
        in_gap: Array = np.searchsorted(self._edges_of_gaps, times, "right") % 2 == 1
        return in_gap


def _after_full_dispatch(evidence: Evidence) -> Array:
    window, occupancy, most = evidence.window, evidence.occupancy, evidence.dispatch.most_starts
    if not most:
        return np.zeros(len(evidence.verdict.moments), bool)
    starts = np.bincount(occupancy.step_at(window["start"][window.starts_here]), minlength=occupancy.steps)
    is_full: Array = starts[evidence.verdict.moments.step] >= most
    return is_full
