"""Says why a closed month has changed. The changes are the only evidence, so any stored bill has its reasons.

Hours that one charge loses and another gains have moved, and the labels in which the two differ tell how. All other
hours of use are new or gone. What nobody used follows from those, and from what is owned.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from vov_assets.answers.bill.charges import AMOUNTS, LABELS, NEGLIGIBLE, RESOURCE, USED, Kind
from vov_assets.answers.bill.notes import resource_name
from vov_assets.farm.figures.keys import PAYER_KEYS
from vov_assets.utils.text import printable

_MOVES = (["department"], ["rate"], ["department", "rate"], ["department", "rate", "host_type", "license"])
"""The labels that may differ between the two sides of a move. The simplest explanation is tried first."""
_IN_THE_MONTH = ["month", *RESOURCE]
_ON_THE_DAY = [*_IN_THE_MONTH, "day"]
_SAME_JOBS = ["month", "day", "filed", *(key for key in PAYER_KEYS if key != "department")]

_MORE_AND_LESS = {
    "jobs": (
        "Late or changed jobs: more use is on record than was billed.",
        "Removed or changed jobs: less use is on record than was billed.",
    ),
    "same jobs": ("The same jobs now count more of {resource}.", "The same jobs now count less of {resource}."),
    Kind.TAKEN: (
        "By the licence logs, jobs took more tokens beyond their requests than was billed.",
        "By the licence logs, jobs took fewer tokens beyond their requests than was billed.",
    ),
    Kind.OUTSIDE: (
        "More of the use in the licence logs now counts as off the farm.",
        "Less of the use in the licence logs now counts as off the farm.",
    ),
    "owned": (
        "The count of {resource} changed: the lists now give more.",
        "The count of {resource} changed: the lists now give less.",
    ),
}
_NOW_KNOWN = "Days whose jobs were not known are known now."
_OTHER_RESOURCE = "Use now counts under another licence or host type."


def explained(changes: pd.DataFrame) -> pd.DataFrame:
    """Gives each change a `reason` for its cost and a `spread_reason`. One with several causes is cut into parts.

    A reason has a line for each sentence, until `worded` joins them.
    """
    is_use = changes["kind"].isin(USED)
    rest, parts = changes[is_use], []
    for labels in _MOVES:
        moved, rest = _moves(rest, labels)
        parts.append(moved)
    use = pd.concat([*parts, rest.assign(move="", cause=_more_or_less_use(rest))], ignore_index=True)
    use = _with_resources(use)
    causes = pd.concat([use.loc[use["cause"] != "", [*_ON_THE_DAY, "cause"]], _with_resources(_beyond_use(changes))])
    unused = changes[~is_use].assign(move="")
    found = pd.concat([use, unused.assign(cause=_causes_like(unused, causes, _ON_THE_DAY))], ignore_index=True)
    # Idle cost is spread over the month, so whatever happens to a resource changes every share of it.
    of_shares = _causes_like(found, causes, _IN_THE_MONTH)
    return found[changes.columns].assign(
        reason=(found["move"] + "\n" + found["cause"]).str.strip(),
        spread_reason=(found["move"] + "\n" + of_shares).str.strip(),
    )


def worded(reasons: Iterable[str]) -> str:
    """Makes one text of some reasons, with each sentence once."""
    return " ".join(dict.fromkeys(sentence for reason in reasons for sentence in reason.splitlines()))


def _moves(changes: pd.DataFrame, labels: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Returns the hours that have only changed these labels, and the others.

    A `move` between departments concerns only its payers. A `cause` also changes what the resource's idle time costs.
    """
    group = changes.groupby([name for name in LABELS if name not in labels], dropna=False).ngroup()
    hours = changes["hours"].where(changes["hours"].abs() > NEGLIGIBLE, 0.0)
    gained, lost = (side.clip(lower=0).groupby(group).transform("sum") for side in (hours, -hours))
    share = (gained.clip(upper=lost) / gained.where(hours > 0, lost)).where(hours != 0, 0.0).round(9)
    moved, rest = _part(changes, share), _part(changes, 1 - share)
    moved = moved.assign(pair=group[moved.index])
    departments = _from_and_to(moved, "department", "from department {} to {}.", lambda name: printable(name, 80))
    projects = moved["project"].map({name: printable(name, 80) for name in moved["project"].unique()}).astype("str")
    move = ("Use of project " + projects + " moved " + departments).where(departments != "", "")
    if "license" in labels:
        rates = _from_and_to(moved, "rate", "That takes its rate from {} to {}.", _rate)
        cause = (f"{_OTHER_RESOURCE} " + rates).str.strip()
    else:
        cause = _price_changes(moved)
    return moved.drop(columns="pair").assign(move=move, cause=cause), rest


def _part(changes: pd.DataFrame, share: "pd.Series[float]") -> pd.DataFrame:
    return changes.assign(**{name: changes[name] * share for name in AMOUNTS})[share > 0]


def _price_changes(moved: pd.DataFrame) -> "pd.Series[str]":
    return _from_and_to(moved, "rate", "The price of {{resource}} changed from {} to {}.", _rate)


def _rate(rate: float) -> str:
    return "none" if pd.isna(rate) else f"{rate:.8g}"


def _from_and_to(moved: pd.DataFrame, label: str, sentence: str, word: Callable[..., str]) -> "pd.Series[str]":
    """Words the label's values on the two sides of each `pair`. It is empty where they are the same."""
    codes, values = pd.factorize(moved[label], sort=True, use_na_sentinel=False)
    sides: dict[int, tuple[set[int], set[int]]] = {}
    for pair, gains, code in zip(moved["pair"].tolist(), (moved["hours"] > 0).tolist(), codes.tolist(), strict=True):
        sides.setdefault(pair, (set(), set()))[gains].add(code)
    words = [word(value) for value in values]
    sentences = {
        pair: sentence.format(*(" and ".join(words[code] for code in sorted(side)) for side in (old, new)))
        for pair, (old, new) in sides.items()
        if old and new and old != new
    }
    return pd.Series([sentences.get(pair, "") for pair in moved["pair"].tolist()], moved.index, "str")


def _more_or_less_use(changes: pd.DataFrame) -> "pd.Series[str]":
    has_hours = changes["hours"].abs() > NEGLIGIBLE
    # Every job holds a core. Where the cores are as billed, no job has come or gone.
    of_cores = has_hours & (changes["item"] == "cores")
    has_other_jobs = of_cores.groupby([changes[name] for name in _SAME_JOBS]).transform("any").astype(bool)
    topics = np.where(changes["kind"] == Kind.USE, np.where(has_other_jobs, "jobs", "same jobs"), changes["kind"])
    texts = [_MORE_AND_LESS[topic][hours < 0] for topic, hours in zip(topics, changes["hours"].tolist(), strict=True)]
    return pd.Series(texts, changes.index, "str").where(has_hours, "")


def _beyond_use(changes: pd.DataFrame) -> pd.DataFrame:
    """Finds the causes that need no user: other prices, other counts, and days that have become known."""
    # The charges of a day add up to what was owned.
    owned = changes.groupby([*_ON_THE_DAY, "rate"], dropna=False, as_index=False)["hours"].sum()
    owned = owned[owned["hours"].round(4) != 0]
    prices = owned.assign(cause=_price_changes(owned.assign(pair=owned.groupby(_ON_THE_DAY).ngroup())))
    counts = owned.groupby(_ON_THE_DAY, as_index=False)[["hours"]].sum().round(4).query("hours != 0")
    unknown, idle = (changes[(changes["kind"] == x) & (changes["hours"] != 0)] for x in (Kind.UNKNOWN, Kind.IDLE))
    known = unknown[unknown["day"].isin(idle["day"])].assign(cause=_NOW_KNOWN)
    found = [
        prices[prices["cause"] != ""],
        counts.assign(cause=np.where(counts["hours"] > 0, *_MORE_AND_LESS["owned"])),
        known,
    ]
    return pd.concat(causes[[*_ON_THE_DAY, "cause"]] for causes in found)


def _with_resources(found: pd.DataFrame) -> pd.DataFrame:
    """Names the resource in each `cause` that speaks of one."""
    named = cache(lambda cause, *resource: cause.format(resource=resource_name(*resource)))
    causes = list(map(named, *(found[name].tolist() for name in ("cause", *RESOURCE))))
    return found.assign(cause=pd.Series(causes, found.index, "str"))


def _causes_like(changes: pd.DataFrame, causes: pd.DataFrame, labels: list[str]) -> "pd.Series[str]":
    """Joins, for each change, the causes that have the same labels."""
    distinct = causes[[*labels, "cause"]].drop_duplicates().sort_values("cause")
    texts = distinct.groupby(labels)["cause"].agg("\n".join).to_dict()
    keys = zip(*(changes[name].tolist() for name in labels), strict=True)
    return pd.Series([texts.get(key, "") for key in keys], changes.index, "str")
