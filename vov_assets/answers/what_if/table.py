"""Makes the rows of `simulate`: history, the farm as it is, and each what-if with its range and its price."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vov_assets.answers.columns import UNRELIABLE, describe
from vov_assets.answers.contracts import PlanYear
from vov_assets.answers.what_if.savings import still_owed
from vov_assets.farm.figures.breakdown import natural_order
from vov_assets.farm.replay import trust
from vov_assets.farm.replay.outcome import Outcome
from vov_assets.farm.replay.study import Estimate, Study, is_narrow
from vov_assets.render.terminal import as_table
from vov_assets.utils.arrays import Array
from vov_assets.utils.days import DAYS_PER_YEAR
from vov_assets.utils.text import duration

DOUBTED = {"wait_mean_s", "wait_p95_s", "wait_saved_hours", "cost_per_hour_saved"}
"""The figures that are marked in a row that cannot be relied on."""
_WAITS = ("wait_mean_s", "wait_p50_s", "wait_p95_s")
_SHOWN = (
    *("wait_mean_s", "wait_range", "wait_p95_s", "wait_saved_hours", "extra_cost_per_year", "cost_per_hour_saved"),
    *("utilization", "extra_cost", "wait_p50_s", "cost_of_owning"),
)


def what_if_rows(study: Study, estimates: Sequence[Estimate], year: PlanYear, ranked: bool) -> pd.DataFrame:
    """Returns a row for each. The index is 0 for history, 1 for the farm as it is, and so on, in whatever order."""
    real, replayed = study.history.mean_wait, study.as_it_is.mean_wait
    as_it_is = {
        "hold_share": study.hold_share,
        "agrees": study.agrees,
        "wait_mean_low_s": min(real, replayed),
        "wait_mean_high_s": max(real, replayed),
        "reliable": study.agrees,
    }
    rows = [_row(study.history), _row(study.as_it_is) | as_it_is]
    frame = pd.DataFrame(rows + [_row(one.likely) | _what_it_buys(study, one, year) for one in estimates])
    per_year = DAYS_PER_YEAR / len(study.demand.history.coverage.days)  # Owning costs the same with no jobs file.
    frame = frame.assign(cost_per_year=frame["cost"] * per_year, extra_cost_per_year=frame["extra_cost"] * per_year)
    # The replay of the farm as it is gives history's refusals, by the way in which they are corrected.
    outcomes = [study.as_it_is, study.as_it_is, *(one.likely for one in estimates)]
    frame["refusals"] = pd.array([study.refusals(outcome) for outcome in outcomes], "Int64")
    return pd.concat([frame[:2], _ranked(frame[2:], study.noise_hours)]) if ranked else frame


def rows_by_key(study: Study, estimates: Sequence[Estimate], rows: pd.DataFrame, key: str) -> pd.DataFrame:
    """Splits each of the `rows` by the demand's labels."""
    labels = np.array(list(study.demand.names.label), object)
    agrees = ~np.isin(labels, trust.disagreeing_labels(study)) & study.can_agree

    def mean_waits(outcome: Outcome) -> Array:
        return outcome.waits.columns(np.arange(len(labels)))["wait_mean_s"]

    outcomes, parts = [study.history, study.as_it_is, *(one.likely for one in estimates)], []
    for index in rows.index:
        waits = outcomes[index].waits.columns(np.arange(len(labels)))
        low = high = np.full(len(labels), np.nan)
        if index == 1:
            low, high = np.sort([mean_waits(study.history), waits["wait_mean_s"]], axis=0)
        elif index > 1:
            low, high = study.range_of(estimates[index - 2], mean_waits)
        columns = {
            "scenario": outcomes[index].name,
            key: labels,
            "jobs": waits["started_jobs"],
            **{name: waits[name] for name in _WAITS},
            "wait_hours": waits["wait_seconds"] / 3600,
            **{f"farm_{name}": rows.loc[index, name] for name in ("utilization", "cost")},
            "agrees": agrees if index == 1 else None,
            "wait_mean_low_s": low,
            "wait_mean_high_s": high,
            "reliable": agrees & is_narrow(waits["wait_mean_s"], low, high) if index else None,
        }
        part = pd.DataFrame(columns, dtype=object)[waits["started_jobs"] > 0]
        parts.append(part.iloc[natural_order(key, part[key]).argsort()])
    return pd.DataFrame(pd.concat(parts, ignore_index=True).infer_objects())


def for_people(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Returns the rows with each range as one text, and the figures to show, the most telling first."""
    ends = zip(frame["wait_mean_low_s"], frame["wait_mean_high_s"], strict=True)
    ranges = [None if pd.isna(low + high) else span(low, high) for low, high in ends]
    names = list(_SHOWN)
    if "cores" in frame and frame["cores"].nunique() > 1:
        names.insert(names.index("extra_cost_per_year"), "cores")
    if "refusals" in frame and frame["refusals"].nunique() > 1:
        names.insert(names.index("utilization"), "refusals")
    if "never_ran" in frame and frame["never_ran"].any():
        names.insert(1, "never_ran")
    if "farm_cost" in frame:
        names += ["jobs", "wait_hours"]
    return frame.assign(wait_range=np.array(ranges, object)).rename(columns={"cost": "cost_of_owning"}), names


def as_text(frame: pd.DataFrame, key: str | None) -> str:
    """Lays the rows out for a terminal, and marks the figures that cannot be relied on."""
    frame, names = for_people(frame)
    if (unreliable := frame["reliable"].eq(False)).any():
        for name in DOUBTED.intersection(frame):
            texts = frame[name].map(describe(name).readable, na_action="ignore").astype(object)
            frame[name] = texts.mask(unreliable & texts.notna(), texts.astype(str) + UNRELIABLE)
    return as_table(frame, describe, ["scenario", *([key] if key else []), *names[:3]], names)


def span(low: float, high: float) -> str:
    """Writes a range of seconds.

    >>> span(300, 420), span(80, 420), span(300, 301)
    ('5 to 7 min', '80 s to 7 min', '5 min')
    """
    (first, first_unit), (last, last_unit) = (
        duration(round(seconds)).replace(".0 ", " ").split() for seconds in (low, high)
    )
    if first_unit != last_unit:
        return f"{first} {first_unit} to {last} {last_unit}"
    return f"{last} {last_unit}" if first == last else f"{first} to {last} {last_unit}"


def _row(outcome: Outcome) -> dict[str, object]:
    """Returns every column in its place, with those that only some rows have left empty."""
    farm = outcome.farm
    tokens = [farm.licenses[name].tokens for name in outcome.scenario.tokens] if farm else []
    return {
        "scenario": outcome.name,
        "jobs": int(outcome.total("started_jobs")),
        **{name: outcome.total(name) for name in _WAITS},
        "wait_hours": outcome.total("wait_seconds") / 3600,
        "utilization": outcome.core_seconds / (outcome.offered_core_seconds or np.nan),
        "cost": np.nan if outcome.cost is None else outcome.cost,
        **dict.fromkeys(("wait_saved_hours", "extra_cost", "cost_per_hour_saved"), np.nan),
        "never_ran": outcome.stuck,
        "hosts": len(farm.hosts) if farm and farm.hosts else None,
        "cores": farm.cores if farm and farm.hosts else None,
        "tokens": tokens[0] if len(tokens) == 1 else None,
        "hold_share": np.nan,
        "agrees": None,
        **dict.fromkeys(("wait_mean_low_s", "wait_mean_high_s"), np.nan),
        "reliable": None,
    }


def _what_it_buys(study: Study, estimate: Estimate, year: PlanYear) -> dict[str, object]:
    outcome, baseline = estimate.likely, estimate.baseline
    saved = study.saved_hours(baseline, outcome)
    extra = np.nan if outcome.cost is None else outcome.cost - (baseline.cost or 0)
    if not extra and outcome.farm != baseline.farm:
        extra = np.nan  # What changed has no price, so it costs an unknown amount, not nothing.
    if owed := still_owed(study.demand, outcome.scenario, year):
        extra = round(extra + owed, 4) + 0.0  # Never -0.
    low, high = study.range_of(estimate)
    return {
        "cost": np.nan if outcome.cost is None else outcome.cost + owed,
        "wait_saved_hours": saved,
        "extra_cost": extra,
        "cost_per_hour_saved": extra / saved if extra > 0 and saved > study.noise_hours else np.nan,
        "wait_mean_low_s": float(low),
        "wait_mean_high_s": float(high),
        "reliable": study.is_reliable(estimate),
    }


def _ranked(rows: pd.DataFrame, noise_hours: float) -> pd.DataFrame:
    """Puts first what saves waiting, the cheapest hour first; then what saves money, at the least waiting first.

    Unless all that save waiting have a price, they go by the hours alone.
    """
    saved, extra = rows["wait_saved_hours"], rows["extra_cost"]
    buys = (saved > noise_hours) & ~(extra < 0)
    price = extra / saved if extra[buys].notna().all() else -saved
    section = np.select([buys, extra < 0], [0, 1], 2)
    order = np.lexsort((extra, -saved, np.where(buys, price, saved.clip(upper=0) / extra), section))
    return rows.iloc[order]
