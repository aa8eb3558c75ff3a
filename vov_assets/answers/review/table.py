"""Makes the rows of `review`, and lays them out for a terminal and for a page."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from vov_assets.answers.columns import UNRELIABLE, describe
from vov_assets.answers.review.record import Record
from vov_assets.render.content import Table
from vov_assets.render.terminal import as_table
from vov_assets.utils.text import some

DOUBT = "The replay disagrees with history on those days, leaves out jobs, or has a wide range."

_COLUMNS = {
    **dict.fromkeys(("day", "kind", "name"), "object"),
    **dict.fromkeys(("before", "after"), "Int64"),
    **dict.fromkeys(("wait_before_s", "wait_after_s", "predicted_s", "predicted_low_s", "predicted_high_s"), "float"),
    **dict.fromkeys(("work_ratio", "wait_without_s", "saved_hours", "extra_cost"), "float"),
    **dict.fromkeys(("prediction_reliable", "saving_reliable"), "bool"),
    **dict.fromkeys(("first_day", "last_day", "judged_with"), "object"),
}
_LABELS = ("day", "name")
_SHOWN = ("before", "after", "wait_before_s", "predicted_s", "wait_after_s", "wait_without_s", "saved_hours")
_SHOWN_IF_ROOM = ("extra_cost", "work_ratio")
_VOUCHED_FOR_BY = {
    "predicted_s": "prediction_reliable",
    "wait_without_s": "saving_reliable",
    "saved_hours": "saving_reliable",
}


def rows_of(records: Sequence[Record]) -> pd.DataFrame:
    return pd.DataFrame([row for record in records for row in _rows(record)], columns=list(_COLUMNS)).astype(_COLUMNS)


def as_text(frame: pd.DataFrame) -> str:
    marked = {}
    for name, flag in _VOUCHED_FOR_BY.items():
        if (doubted := ~frame[flag] & frame[name].notna()).any():
            texts = frame[name].map(describe(name).readable).astype(object)
            marked[name] = texts.mask(doubted, texts + UNRELIABLE)
    return as_table(frame.assign(**marked), describe, [*_LABELS, *_SHOWN], _SHOWN_IF_ROOM)


def for_page(frame: pd.DataFrame, currency: str) -> Table:
    doubts = {
        name: [DOUBT if doubted else None for doubted in ~frame[flag] & frame[name].notna()]
        for name, flag in _VOUCHED_FOR_BY.items()
    }
    return Table.from_frame(frame, describe, _LABELS, [*_SHOWN, *_SHOWN_IF_ROOM], currency, doubts=doubts)


def _rows(record: Record) -> Iterator[dict[str, object]]:
    """The saving of a day's changes stands in its first row only, so that the column adds up."""
    case, items = record.case, record.case.change.items
    for item, cost in zip(items, record.costs, strict=True):
        yield {
            "day": str(case.change.day),
            "kind": item.kind,
            "name": item.name,
            "before": item.before,
            "after": item.after,
            "wait_before_s": record.wait_before,
            "wait_after_s": record.wait_after,
            "predicted_s": record.predicted.likely,
            "predicted_low_s": record.predicted.low,
            "predicted_high_s": record.predicted.high,
            "work_ratio": record.work_ratio,
            "wait_without_s": math.nan if record.without.more_stuck else record.without.likely,
            "saved_hours": record.saved_hours if item is items[0] else math.nan,
            "extra_cost": cost,
            "prediction_reliable": record.predicted.is_reliable,
            "saving_reliable": record.without.is_reliable,
            "first_day": str(case.earlier[0]),
            "last_day": str(case.later[-1]),
            "judged_with": some(other.name for other in items if other is not item) or None,
        }
