"""Works out why the jobs of one fixed window waited, from that window alone."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from vov_assets.farm.waits import stretches
from vov_assets.farm.waits.ceilings import mark_ceilings
from vov_assets.farm.waits.dispatch import find_dispatch
from vov_assets.farm.waits.evidence import Evidence
from vov_assets.farm.waits.inputs import WindowInputs
from vov_assets.farm.waits.like_jobs import compare_like_jobs
from vov_assets.farm.waits.limits import mark_limits
from vov_assets.farm.waits.misfits import find_misfits
from vov_assets.farm.waits.model import FarmModel
from vov_assets.farm.waits.occupancy import Occupancy
from vov_assets.farm.waits.order import mark_overtaken
from vov_assets.farm.waits.outages import mark_outages
from vov_assets.farm.waits.reservations import kept_in_vain, mark_reservations
from vov_assets.farm.waits.shortages import host_shortages, mark_room_for_others, mark_token_shortages
from vov_assets.farm.waits.terms import AskedTerms
from vov_assets.farm.waits.words import HostWords
from vov_assets.utils.arrays import PerMoment


def learn(inputs: WindowInputs) -> tuple[pa.Table, FarmModel]:
    """Returns the stretches of the waits, and the model. The parts of the window share what is learned."""
    model, parts = FarmModel(dispatch=find_dispatch(inputs.fixed.attempts)), inputs.parts
    asked = [AskedTerms.read(window) for window in parts]
    for window, terms in zip(parts, asked, strict=True):
        if window.farm.hosts:
            model.words.count(window, terms)
    words, rows = HostWords(inputs.inventory, model.words), []
    for window, terms in zip(parts[::-1], asked[::-1], strict=True):
        evidence = Evidence(window, Occupancy(window), model.dispatch, terms, words.host_sets(window, terms))
        model.misfits |= find_misfits(window, evidence.occupancy)
        if window.farm.hosts:
            model.like_jobs.add(compare_like_jobs(evidence, inputs.interactive))
        _judge(evidence, model, inputs.unfiled)
        rows.append(stretches.as_rows(evidence.verdict, window))
    return stretches.joined(rows[::-1]), model


def _judge(evidence: Evidence, model: FarmModel, unfiled: Sequence[int]) -> None:
    """Holds the waits against the lists. Then each further kind of evidence takes up what is still unexplained."""
    window, occupancy, sets, verdict = evidence.window, evidence.occupancy, evidence.sets, evidence.verdict
    moments = verdict.moments
    mark_token_shortages(verdict, window, occupancy)
    verdict.lacks_cores, verdict.lacks_memory = host_shortages(window, occupancy, sets, moments.row, moments.step)
    # On a day with no jobs file the farm only seems to have room.
    verdict.excused = (np.searchsorted(unfiled, moments.time, "right") % 2 == 1) | _after_full_dispatch(evidence)
    mark_overtaken(evidence)
    model.limits += mark_limits(evidence, [later.limit for later in model.limits if later.begin == window.closes])
    model.outages += (outages := mark_outages(evidence))
    model.add_reservations(reservations := mark_reservations(evidence))
    maybe_kept = kept_in_vain(evidence, reservations)
    ceilings = mark_ceilings(evidence, maybe_kept)
    verdict.lacks_cores |= maybe_kept & verdict.unexplained
    # A replay keeps closed hosts closed by itself, so their idle cores must not count twice.
    model.ceilings += [one for one in ceilings if isinstance(one.resource, str) or not (reservations or outages)]
    mark_room_for_others(verdict, window, evidence.occupancy, sets)


def _after_full_dispatch(evidence: Evidence) -> PerMoment:
    window, occupancy, most = evidence.window, evidence.occupancy, evidence.dispatch.most_starts
    if not most:
        return np.zeros(len(evidence.verdict.moments), bool)
    starts = np.bincount(occupancy.step_at(window["start"][window.starts_here]), minlength=occupancy.steps)
    is_full: PerMoment = starts[evidence.verdict.moments.step] >= most
    return is_full
