"""Puts into words how far a study can be trusted, and what it had to assume."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.outcome import Outcome
from vov_assets.farm.replay.study import Study, far_apart
from vov_assets.farm.waits.like_jobs import kinds_of
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import count, duration, percent, printable, some


def assessment(study: Study) -> str:
    real, replayed = study.history.mean_wait, study.as_it_is.mean_wait
    if math.isnan(real):
        return "No job started in these days, so there is nothing to compare."
    if study.leaves_out_many:
        return (
            f"The replay of the farm as it is could not run {count(study.as_it_is.stuck, 'job')} that really ran, so "
            "the lists are wrong and the what-ifs cannot be relied on."
        )
    error = f" ({replayed / real - 1:+z.0%})" if real else ""
    text = (
        f"Replayed as it is, the farm has a mean wait of {duration(replayed)}; really it was {duration(real)}{error}."
    )
    if not study.comes_close:
        text += (
            " They disagree too much to rely on the what-ifs: check the lists, and see what `vov-assets inspect` found."
        )
    text += f" {percent(study.hold_share)} of history's waiting is kept as holds: the files show no reason for it"
    if study.hold_share > thresholds.MOSTLY_HOLDS:
        return f"{text}. With so much unexplained, the what-ifs cannot be relied on: go by their ranges."
    return f"{text}, so no what-if changes it."


def disagreeing_labels(study: Study) -> list[str]:
    """Returns the labels for which the replay is far from history. Errors can cancel in the mean over all jobs."""
    labels = study.demand.names.label
    real, replayed = (o.waits.columns(np.arange(len(labels)))["wait_mean_s"] for o in (study.history, study.as_it_is))
    return sorted_names(label for label, is_far in zip(labels, far_apart(real, replayed), strict=True) if is_far)


def notes(study: Study, outcomes: Iterable[Outcome]) -> list[str]:
    demand, inventory, found = study.demand, study.demand.history.inventory, []
    for outcome in outcomes:
        if outcome.stuck:
            ids = some(outcome.stuck_ids) + (" and others" if outcome.stuck > 8 else "")
            found.append(
                f"{outcome.name}: {count(outcome.stuck, 'job')} could never run, for lack of cores, memory, GPUs or "
                f"tokens, and the waits leave them out: {ids}."
            )
    for what, listed in (("host", inventory.hosts), ("licence", inventory.licenses)):
        if not listed:
            found.append(f"With no {what} list, {what}s are taken to be unlimited.")
    if demand.ignores_gpus:
        found.append("The host list has no GPU, so GPUs are taken to be unlimited.")
    unseen = demand.unseen.sightings.items()
    if estimated := sorted_names(printable(name) for name, seen in unseen if isinstance(name, str) and seen.starts):
        found.append(
            f"Tokens of {some(estimated)} seem to be in use outside the farm. That use is estimated, and stays in "
            "every what-if; the licence server's log (license_logs) would give it exactly."
        )
    if not demand.holds.has_converged:
        found.append("The estimate of the holds had not settled, so they may be somewhat off.")
    return [*found, *_on_spare_tokens(study), *_on_speeds(study)]


def _on_spare_tokens(study: Study) -> Iterator[str]:
    """Names the licences whose server lets more jobs run than a replay does."""
    licenses = study.demand.arrivals[-1].farm.licenses.items()
    if shared := sorted_names(printable(name, 60) for name, entry in licenses if entry.shares_tokens):
        yield (
            f"One user's jobs may share a token of {some(shared)} (DUP_GROUP). The replay gives each job its own, "
            "so fewer tokens may do."
        )
    if lent := sorted_names(printable(name, 60) for name, entry in licenses if entry.overdraft):
        yield (
            f"The server may give more tokens of {some(lent)} than are owned (OVERDRAFT). The replay gives none of "
            "those, so it may overstate the waits."
        )


def _on_speeds(study: Study) -> Iterator[str]:
    demand = study.demand
    in_use = {*kinds_of(demand.arrivals[-1].farm.hosts.values()), *(one.kind for one in demand.model.like_jobs.tallies)}
    speeds = [(printable(kind.type), speed) for kind, speed in demand.speeds.by_kind.items() if kind in in_use]
    if len({speed.value for _, speed in speeds}) > 1:
        known = (f"{name} {speed.value:g}" for name, speed in speeds if speed.source != "unknown")
        yield f"Run times follow the speed of the hosts: {some(known)}. `vov-assets inspect` has the evidence."
    for name, speed in speeds:
        if speed.source == "listed" and speed.measured:
            yield f"The host list gives {name} a speed of {speed.value:g}, but like jobs give {speed.measured:g}."
    guessed = (kind.type for kind in study.guessed_speeds if demand.speeds.by_kind[kind].source == "unknown")
    if unknown := sorted_names(map(printable, guessed)):
        yield (
            f"The speed of hosts of type {some(unknown)} is unknown, as too few like jobs ran on other hosts too. "
            "It is taken as 1, and the range is widened. Give each type a `speed` in the host list."
        )
