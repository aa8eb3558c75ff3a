"""Says of each change whether it worked, and how the prediction did."""

import math
from collections.abc import Sequence

from vov_assets.answers.review import thresholds
from vov_assets.answers.review.changes import Change, Item
from vov_assets.answers.review.record import Record, Wait
from vov_assets.answers.review.sides import PassedOver
from vov_assets.utils.text import count, duration, money, number, percent, printable, some

_MOST_NAMED = 4


def verdict(record: Record, currency: str) -> str:
    change = record.case.change
    together = " These are judged together." if len(change.items) > 1 else ""
    return f"On {change.day}, {_what(change)}.{together} {_effect(record, currency)}{_refusals(record)}"


def on_prediction(record: Record) -> str:
    predicted, real, again = record.predicted, record.wait_after, record.predicted_for_work
    if math.isnan(predicted.likely + real):
        return ""
    text = f"The earlier days predicted {_with_range(predicted)}"
    if predicted.more_stuck:
        return f"{text}, but only for the jobs that could still run: {predicted.more_stuck:,} could not."
    if not predicted.is_reliable:
        text += ", which was not to be relied on"
    place = "within" if predicted.allows(real) else "above" if real > predicted.high else "below"
    text += f". The real wait was {place} that range{_with_work(record.work_ratio)}."
    if again:
        outcome = "which holds" if again.allows(real) else "which misses too"
        text += f" For that much work they predicted {_with_range(again)}, {outcome}."
    return text


def reasons(passed_over: Sequence[PassedOver]) -> list[str]:
    notes = [
        f"On {one.change.day}, {_what(one.change)}. That has no row, as {one.reason}."
        for one in passed_over[-thresholds.MOST_REASONS :]
    ]
    if older := passed_over[: -thresholds.MOST_REASONS]:
        days = count(len(older), "earlier day")
        notes.insert(0, f"The changes of {days} have no row either: `review --to {older[-1].change.day}` says why.")
    return notes


def _what(change: Change) -> str:
    if not change.items:
        return f"the contracts of {some(map(printable, change.renewed), _MOST_NAMED)} changed"
    return some(map(_of_item, change.items), _MOST_NAMED)


def _of_item(item: Item) -> str:
    name = printable(item.name)
    if item.before == item.after:
        return f"hosts of type {name} were altered or replaced"
    before, after = ("unlimited" if owned is None else f"{owned:,}" for owned in (item.before, item.after))
    return f"{'tokens of' if item.kind == 'license' else 'hosts of type'} {name} went from {before} to {after}"


def _effect(record: Record, currency: str) -> str:
    without, saved, cost = record.without, record.saved_hours, _cost(record, currency)
    days = f"In the {count(len(record.case.later), 'day')} after"
    if math.isnan(record.wait_after):
        return f"{days}, no job started{cost}."
    waits = f"The mean wait was {duration(record.wait_after)}"
    if math.isfinite(record.wait_before):
        waits = f"The mean wait went from {duration(record.wait_before)} to {duration(record.wait_after)}"
    if without.more_stuck:
        return f"{days}, it let {count(without.more_stuck, 'job')} run that otherwise could not have{cost}. {waits}."
    if not without.is_reliable or math.isnan(saved):
        return (
            f"{days}, its effect on waiting is uncertain{cost}. {waits}; without the change it might have been "
            f"{_range(without)}."
        )
    if not record.has_clear_effect:
        effect = f"{days}, it made no clear difference to waiting"
    elif saved > 0:
        effect = f"It worked: {days.lower()}, it saved {number(saved)} hours of waiting"
    else:
        effect = f"{days}, it added {number(-saved)} hours of waiting"
    return f"{effect}{cost}. {waits}, and without the change it would have been {_with_range(without)}."


def _refusals(record: Record) -> str:
    real, without = record.refusals_after, record.without.refusals
    if real is None or without is None or real == without:
        return ""
    return f" Requests from outside the farm were refused {count(real, 'time')}, against {without:,} without it."


def _cost(record: Record, currency: str) -> str:
    if math.isnan(cost := sum(record.costs)) or not cost:
        return ""
    return f", and {'it cost' if cost > 0 else 'owning cost'} {money(abs(cost), currency)}{'' if cost > 0 else ' less'}"


def _with_work(ratio: float) -> str:
    if math.isnan(ratio):
        return ""
    if abs(ratio - 1) < thresholds.SAME_WORK:
        return ", with about as much work as before"
    return f", with {percent(abs(ratio - 1))} {'more' if ratio > 1 else 'less'} work than before"


def _with_range(wait: Wait) -> str:
    return f"{duration(wait.likely)} ({_range(wait)})"


def _range(wait: Wait) -> str:
    return f"{duration(wait.low)} to {duration(wait.high)}"
