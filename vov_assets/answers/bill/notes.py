"""What the reader of a bill must know beside its sums."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from statistics import fmean

import pandas as pd

from vov_assets.answers.bill.calendar import Calendar
from vov_assets.answers.bill.charges import OF_JOBS, RESOURCE, TOKENS, UNLISTED, USED, Bill, Kind, summed, to_cents
from vov_assets.answers.bill.month import Month
from vov_assets.farm.figures.keys import NONE
from vov_assets.farm.history.history import History
from vov_assets.farm.history.thresholds import WELL_COVERED_SHARE
from vov_assets.sources.lists.farm import Inventory
from vov_assets.utils.days import as_ranges
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import count, percent, printable, some

_OF_A_LIST = ("host_list: ", "license_list: ", "department_list: ")
_CHECK_THE_LISTS = "The administrator has notes on the farm's lists, which may bear on these amounts."
_WHEN_CLOSED = "When it was closed: "
_MOST_REASONS = 8
_ITEMS = {"cores": "cores", "memory": "memory", "gpus": "GPUs"}


def resource_name(item: str, host_type: str, license: str) -> str:
    """Names a resource for people.

    >>> resource_name("gpus", "a100", NONE), resource_name("cores", UNLISTED, NONE)
    ('GPUs of a100 hosts', 'cores of unlisted hosts')
    """
    if item == TOKENS:
        return f"licence {printable(license, 80)}"
    return f"{_ITEMS[item]} of {'unlisted' if host_type == UNLISTED else printable(host_type, 80)} hosts"


def why_unsettled(month: Month, known_days: Collection[str], today: date) -> list[str]:
    reasons = ["The month is not over."] if month.last >= today else []
    if unknown := [day for day in month.days if str(day) not in known_days]:
        reasons.append(
            f"Jobs files are missing or not yet whole for {count(len(unknown), 'day')}: {_listed(unknown)}. "
            f"What no known job used then is {Kind.UNKNOWN.label}, not idle, and is never spread."
        )
    return reasons


def on_sources(history: History, unsettled: Collection[str]) -> list[str]:
    """Passes on the history's notes, less those that are reasons why the month is not settled."""
    return [note for note in (*history.coverage.warnings, *history.notes) if note not in unsettled]


def on_unlisted_hosts(names: Collection[str], inventory: Inventory) -> list[str]:
    if not inventory.hosts:
        return ["With no host list (host_list), no host counts as owned, and the total leaves compute out."]
    return (
        [f"Jobs ran on hosts that the host list lacks: {some(map(printable, sorted_names(names)))}."] if names else []
    )


def on_charges(charges: pd.DataFrame) -> Iterator[str]:
    unpriced = charges[charges["rate"].isna()]
    if names := {_ITEMS.get(item) or resource_name(item, "", name) for item, _, name in _resources(unpriced)}:
        yield f"Left out, for lack of a price on some or all of the days: {some(sorted_names(names))}."
    beyond = charges[charges["kind"] == Kind.NOT_OWNED]
    if cents := -to_cents(beyond["cost"].sum()):
        names = {resource_name(*resource) for resource in _resources(beyond[beyond["cost"] < 0])}
        yield (
            f"Use worth {cents / 100:,.2f} goes beyond what the lists say was owned, and is taken off again as "
            f"{Kind.NOT_OWNED.label}: {some(sorted_names(names))}. Check the lists and their dates."
        )


def of_the_bill(bill: Bill, keys: Collection[str]) -> list[str]:
    """Gives its notes. What was pending, and how the lists were read, may have changed since it was closed."""
    heading = bill.heading
    when = _WHEN_CLOSED if heading.closed_at else ""
    said = [when + note if note.startswith(_OF_A_LIST) else note for note in heading.notes]
    return [*(when + reason for reason in heading.unsettled), *_on_departments(bill, keys), *said]


def for_finance(notes: Sequence[str]) -> list[str]:
    """Puts one sentence in place of the notes on the lists' files and lines, which are for the administrator."""
    said = (_CHECK_THE_LISTS if note.removeprefix(_WHEN_CLOSED).startswith(_OF_A_LIST) else note for note in notes)
    return list(dict.fromkeys(said))


def on_logs(month: Month, charges: pd.DataFrame, covered: Mapping[tuple[str, str], float]) -> Iterator[str]:
    """Says where idle tokens may hide use off the farm. Takes the share that the logs cover of each day and licence."""
    idle = charges[(charges["kind"] == Kind.IDLE) & (charges["item"] == TOKENS) & (charges["cost"] > 0)]
    alike: dict[str, list[str]] = {}
    for name, idle_days in idle.groupby("license")["day"].unique().items():
        shares = {day: covered.get((str(day), str(name)), 0.0) for day in month.days}
        if fmean(shares[date.fromisoformat(day)] for day in idle_days) < WELL_COVERED_SHARE:
            days = _listed(day for day, share in shares.items() if share)
            part = f"{percent(fmean(shares.values()))} of the month, in {days}" if days else ""
            alike.setdefault(part, []).append(printable(name))
    for part, names in alike.items():
        if part:
            yield f"The licence logs cover {some(names)} for {part}. At other times, use off the farm is inside idle."
        else:
            yield f"No licence log covers {some(names)} in this month, so use off the farm is inside idle."


def on_changes(month: Month, changes: pd.DataFrame, cents: int, pruned: pd.DataFrame) -> Iterator[str]:
    if changes.empty:
        return
    use = to_cents(changes.loc[changes["kind"].isin(USED), "cost"].sum())
    if use or cents:
        yield (
            f"Adjustments for {month}, which is closed: its cost of use changed by {use / 100:+,.2f}, "
            f"and its cost of owning by {cents / 100:+,.2f}."
        )
    yield from on_pruned_files(month, pruned)


def on_pruned_files(month: Month, pruned: pd.DataFrame) -> Iterator[str]:
    if len(pruned):
        days = _listed(map(date.fromisoformat, sorted(pruned["filed"].unique())))
        yield f"For {month}, the use that was billed stands in for jobs files that are gone: {days}."


def on_reasons(adjustments: pd.DataFrame) -> list[str]:
    """Takes the `cents` of each `month`, `reason` and row. The largest come first."""
    cents = adjustments["cents"]
    sides = adjustments.assign(charged=cents.clip(lower=0), credited=-cents.clip(upper=0), size=cents.abs())
    sums = sides.groupby(["month", "reason"], as_index=False)[["charged", "credited", "size"]].sum()
    said = []
    for found in sums[sums["size"] > 0].sort_values("size", ascending=False, kind="stable").to_dict("records"):
        amounts = (f"{found[side] / 100:,.2f} {side}" for side in ("charged", "credited") if found[side])
        said.append(f"For {found['month']}, {' and '.join(amounts)}. {found['reason']}")
    if rest := said[_MOST_REASONS:]:
        return [*said[:_MOST_REASONS], f"The bill's lines give {count(len(rest), 'more reason')} for adjustments."]
    return said


def on_retired_queues(names: Iterable[str]) -> list[str]:
    return [
        f"The queue {name} is no longer read. What closed months billed for it stays. If it ran jobs in this month "
        "too, put it back into the settings: until then, their use counts as idle, or as outside use."
        for name in names
    ]


def on_calendar(calendar: Calendar) -> list[str]:
    if calendar == Calendar.of(calendar.month, calendar.zone):
        return []
    begins, ends = (f"{datetime.fromtimestamp(time, calendar.zone):%Y-%m-%d %H:%M}" for time in calendar.span)
    return [f"This month runs from {begins} to {ends}, to meet a month that was closed in another time zone."]


def _on_departments(bill: Bill, keys: Collection[str]) -> list[str]:
    """Names every project with use in no department, if the bill has departments or is split by them."""
    charges = bill.charges_for(bill.month)
    use = summed(charges[charges["kind"].isin(OF_JOBS)], ["department", "project"])
    lacking = use[use["department"] == NONE].sort_values("cost", ascending=False)
    if lacking.empty or not (bill.has_departments or "department" in keys):
        return []
    projects = [
        f"{'jobs with no project' if name == NONE else printable(name, 80)} ({cost:,.2f})"
        for name, cost in zip(lacking["project"], lacking["cost"], strict=True)
    ]
    return [f"In no department (department_list), with their cost of use: {some(projects, 50)}."]


def _resources(charges: pd.DataFrame) -> Iterable[tuple[str, str, str]]:
    return charges[RESOURCE].drop_duplicates().itertuples(index=False, name=None)


def _listed(days: Iterable[date]) -> str:
    return some(as_ranges(days), 16)
