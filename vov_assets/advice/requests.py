"""Finds the kinds of work that ask for far more or less memory or cores than they use."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from vov_assets.advice.finding import Finding
from vov_assets.analysis.scan import View
from vov_assets.analysis.work import Work, work_of
from vov_assets.utils.arrays import Array, factorize, to_numpy
from vov_assets.utils.ledger import Ledger, Numbering
from vov_assets.utils.text import printable, size

FEWEST_JOBS = 50
_MARGIN, _MARGIN_ON_LARGEST = 1.25, 1.1
_LEAST_SAVING, _LEAST_WEIGHT = 1 / 3, 0.002
_SHORTEST_MEASURED = 60
_BINS, _BIN_WIDTH = 2048, 1.02  # Amounts are counted in bins that are 2 % apart, from 0.01 up.


@dataclass(frozen=True)
class _Resource:
    kind: Literal["memory", "cores"]
    unit: str
    per_unit: int
    """Of the amounts in one of the unit's, as 1024 MB in a GB."""
    price: str
    step: int
    """Requests are recommended in multiples of it."""
    overuse: float
    """A job that uses this multiple of its request uses too much."""
    tolerated_share: float
    """Of the jobs that may do so."""

    def text(self, amount: float) -> str:
        return size(amount) if self.kind == "memory" else f"{amount:.3g} core{'s' * (amount != 1)}"


class _Use(NamedTuple):
    p99: float
    floor: float
    """Were smaller requests raised to this, 99 % of the jobs would have enough."""
    largest: float


_MEMORY = _Resource("memory", "GB hours", 1024, "ram_gb_hour", 128, 1.05, 0.02)
_CORES = _Resource("cores", "core hours", 1, "core_hour", 1, 1.5, 0.1)


class Requests:
    def __init__(self) -> None:
        self._work = Numbering[Work]()
        self._memory, self._cores = _Demands(_MEMORY), _Demands(_CORES)

    def add(self, view: View) -> None:
        window = view.window
        codes, names = work_of(window)
        # The peak and the CPU time of a job on several hosts may be those of its main host alone.
        on_one_host = ~to_numpy(window.attempts["distributed"], null=False) & ~window.spread
        chosen = view.ending & window["started"] & on_one_host
        work, seconds = self._work.numbers(names)[codes][chosen], (window["end"] - window["start"])[chosen]
        held = seconds * window["held_share"][chosen]
        busy = np.where(held >= _SHORTEST_MEASURED, window["cpu_seconds"][chosen] / np.maximum(held, 1), np.nan)
        hours = np.minimum(seconds, window["end"][chosen] - view.since) / 3600
        self._memory.add(view, work, window.ram_mb[chosen], window["max_ram_mb"][chosen], hours)
        self._cores.add(view, work, window["cores"][chosen], busy, hours)

    def findings(self) -> Iterator[Finding]:
        for demands in (self._memory, self._cores):
            yield from demands.findings(list(self._work))


class _Demands:
    """What each kind of work asked for and used of one resource."""

    def __init__(self, resource: _Resource) -> None:
        self._resource = resource
        self._asked, self._largest = Ledger(), Ledger(np.maximum)
        self._used, self._used_beyond_request = Ledger(), Ledger()
        self._largest_host = 0.0

    def add(self, view: View, work: Array, asked: Array, used: Array, hours: Array) -> None:
        resource = self._resource
        work, asked, used, hours = (values[asked > 0] for values in (work, asked, used, hours))
        price = getattr(view.window.farm.prices, resource.price, None)
        measured = ~np.isnan(used)
        sums = {
            "jobs": np.ones(len(work)),
            "measured": measured,
            "asked": asked,
            "hours": hours,
            "asked_hours": asked * hours,
            "priced_hours": hours * (price is not None),
            "money_per_unit": hours * (price or 0),
            "over": used > resource.overuse * asked,
            "beyond_hours": np.fmax(used - asked, 0) * hours,
        }
        keys = work * _BINS + _bin(asked)
        group, examples = factorize(keys)
        self._asked.add(keys[examples], **{name: np.bincount(group, v, len(examples)) for name, v in sums.items()})
        self._used.count(work[measured] * _BINS + _bin(used[measured]))
        self._used_beyond_request.count(work[used > asked] * _BINS + _bin(used[used > asked]))
        sizes = (host.size for host in view.window.farm.hosts.values())
        on_hosts = (size.ram_mb or math.inf if resource is _MEMORY else size.cores for size in sizes)
        self._largest_host = max(self._largest_host, max(on_hosts, default=math.inf))
        largest = np.zeros(work.max(initial=-1) + 1)
        np.maximum.at(largest, work[measured], used[measured])
        self._largest.add(np.arange(len(largest)), used=largest)

    def findings(self, names: list[Work]) -> Iterator[Finding]:
        keys, columns = self._asked.totals()
        requests = pd.DataFrame(dict(columns))
        for work in np.unique(keys // _BINS):
            own = requests[keys // _BINS == work]
            if (measured := own["measured"].sum()) >= max(FEWEST_JOBS, own["jobs"].sum() / 4):
                largest = float(self._largest.at(np.array([work]))["used"][0])
                p99, floor = (
                    min(_enough(uses, work, measured / 100), largest)
                    for uses in (self._used, self._used_beyond_request)
                )
                yield from self._judge(names[work], own, _Use(p99, floor, largest), requests["asked_hours"].sum())

    def _judge(self, work: Work, requests: pd.DataFrame, use: _Use, farm_hours: float) -> Iterator[Finding]:
        resource, total, (p99, floor, largest) = self._resource, requests.sum(), use
        asked = requests["asked"] / requests["jobs"]
        usual, name = round(asked.iloc[int(requests["jobs"].argmax())]), f"{work[0]} {printable(work[1], 60)}"
        used = "peak" if resource is _MEMORY else "mean use"
        evidence = (
            f"Of {total['measured']:,.0f} measured jobs, most ask for {resource.text(usual)}; the {used} is at most "
            f"{resource.text(p99)} in 99 % of them, and {resource.text(largest)} in all."
        )
        saves = total["over"] <= resource.tolerated_share * total["measured"]
        if saves:
            # Never below the largest seen: the rare job that needs it all would be killed.
            recommended = self._rounded(
                max(p99 * _MARGIN, largest * (_MARGIN_ON_LARGEST if resource is _MEMORY else 1))
            )
            excess = (asked - recommended).clip(lower=0)
            amount, money = excess @ requests["hours"], excess @ requests["money_per_unit"]
            if amount <= max(_LEAST_SAVING * total["asked_hours"], _LEAST_WEIGHT * farm_hours):
                return
            action = f"Ask for at most {resource.text(recommended)} in {name}."
            evidence += " A mean hides bursts, so try it on a few jobs first." * (resource is _CORES)
        else:
            recommended = self._rounded(floor * (_MARGIN if resource is _MEMORY else 1))
            amount, money = (
                total["beyond_hours"],
                total["beyond_hours"] * total["money_per_unit"] / (total["hours"] or 1),
            )
            action = f"Ask for at least {resource.text(recommended)} in {name}, which uses more than it asks for."
            evidence += f" {total['over'] / total['measured']:.0%} go well beyond their request, and crowd other jobs."
            evidence += " No listed host is that large." * (recommended > self._largest_host)
        yield Finding(
            resource.kind,
            work[1],
            action,
            evidence,
            hours=amount / resource.per_unit,
            unit=resource.unit,
            weight=amount / (farm_hours or 1),
            money=money / resource.per_unit if total["priced_hours"] else None,
            recommended=recommended,
            current=usual,
            is_tool=work[0] == "tool",
            saves=bool(saves),
        )

    def _rounded(self, amount: float) -> int:
        step = self._resource.step * (8 if self._resource is _MEMORY and amount > 8192 else 1)
        return max(math.ceil(amount / step), 1) * step


def _bin(amounts: Array) -> Array:
    bins: Array = np.ceil(np.log(np.maximum(amounts * 100, 1)) / math.log(_BIN_WIDTH)).astype(np.int64)
    return bins.clip(max=_BINS - 1)


def _enough(uses: Ledger, work: int, jobs_left_out: float) -> float:
    """The least amount that no more than so many of these uses exceed."""
    keys, columns = uses.totals()
    own = slice(*np.searchsorted(keys, [work * _BINS, (work + 1) * _BINS]))
    from_the_top = np.cumsum(columns["count"][own][::-1])
    within = keys[own][::-1][from_the_top > jobs_left_out]
    return float(_BIN_WIDTH ** (within[0] % _BINS) / 100) if len(within) else 0.0
