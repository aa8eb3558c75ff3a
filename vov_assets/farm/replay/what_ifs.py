"""Turns what a user asks for into scenarios, and refuses those that would be too much work."""

import difflib
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.scenario import Count, Scenario
from vov_assets.sources.lists.farm import Farm, Inventory
from vov_assets.sources.lists.scaling import check_factors
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some

_STEP = 0.1
_FOR_HOSTS = ["wait_cores_hours", "wait_memory_hours", "wait_several_hours"]
_FOR_A_LICENSE = ["wait_caused_hours", "wait_several_hours"]
MOST_SCENARIOS, MOST_ADDED_HOSTS, MOST_DEMAND = 1000, 200_000, 10


@dataclass(frozen=True)
class Changes:
    """What was asked for, as it was typed."""

    tokens: Sequence[str] = ()
    hosts: Sequence[str] = ()
    scale: Sequence[float] = ()
    demand: Sequence[float] = ()
    combine: bool = False

    def scenarios(self, inventory: Inventory, farm: Farm, advised: Scenario | None = None) -> list[Scenario]:
        """Returns one for each value, or with `combine` one for each combination. `farm` is that of the last day."""
        check_factors(self.scale)
        check_demand(self.demand)
        if self.scale and not inventory.hosts:
            raise SettingsError("scale needs a host list (the setting host_list)")
        choices = [
            *(
                [Scenario(tokens={name: n}) for n in counts]
                for name, counts in _tokens(self.tokens, inventory, farm).items()
            ),
            *([Scenario(hosts={name: n}) for n in counts] for name, counts in _hosts(self.hosts, farm).items()),
            [Scenario(scale=factor) for factor in self.scale],
            [Scenario(demand=factor) for factor in self.demand],
            [advised] if advised else [],
        ]
        choices = [values for values in choices if values]
        if self.combine and choices:
            scenarios: Iterable[Scenario] = (reduce(Scenario.combined, parts) for parts in itertools.product(*choices))
        else:
            scenarios = itertools.chain(*choices)
        return _within_limits(scenarios, farm, "name fewer values")


def usual_scenarios(farm: Farm) -> list[Scenario]:
    """Returns a tenth more and a tenth less of each licence, and of the hosts."""
    steps = {name: max(round(entry.tokens * _STEP), 1) for name, entry in farm.owned_licenses.items()}
    scenarios = [
        Scenario(tokens={name: Count(sign * step, relative=True)}) for name, step in steps.items() for sign in (1, -1)
    ]
    if farm.hosts:
        scenarios += [Scenario(scale=1 + _STEP), Scenario(scale=1 - _STEP)]
    return _within_limits(scenarios, farm, "with so many licences, name the tokens to try")


class Shortages:
    """Observes a scan, to tell what jobs waited for."""

    def __init__(self, scan: Scan) -> None:
        self._total = Breakdown(scan, only=["wait_hours", *_FOR_HOSTS])
        self._by_license = Breakdown(scan, ["license"], _FOR_A_LICENSE)

    def add(self, view: View) -> None:
        self._total.add(view)
        self._by_license.add(view)

    def without_needless(self, scenarios: Iterable[Scenario]) -> list[Scenario]:
        """Leaves out those that add to something for which jobs waited too little for a replay to show a saving."""
        total, by_license = self._total.frame(), self._by_license.frame().set_index("license")
        least = thresholds.NOISE * total["wait_hours"].sum()
        short = by_license.index[by_license[_FOR_A_LICENSE].sum(axis="columns") > least]
        lacks_hosts = total[_FOR_HOSTS].sum().sum() > least
        return [
            scenario
            for scenario in scenarios
            if (scenario.scale <= 1 or lacks_hosts)
            and all(count.number <= 0 or name in short for name, count in scenario.tokens.items())
        ]


def check_demand(factors: Iterable[float]) -> None:
    if not all(0 < factor <= MOST_DEMAND for factor in factors):
        raise SettingsError(f"demand takes factors above 0 and up to {MOST_DEMAND}, such as 1.2 for a fifth more work")


def _within_limits(scenarios: Iterable[Scenario], farm: Farm, remedy: str) -> list[Scenario]:
    chosen = list(itertools.islice(scenarios, MOST_SCENARIOS + 1))
    if len(chosen) > MOST_SCENARIOS:
        raise SettingsError(f"that is over {MOST_SCENARIOS:,} what-ifs: {remedy}")
    owned = farm.host_counts
    for scenario in chosen:
        added = sum(count.instead_of(owned[name]) - owned[name] for name, count in scenario.hosts.items())
        if (added := added + round((scenario.scale - 1) * len(farm.hosts))) > MOST_ADDED_HOSTS:
            raise SettingsError(f"{scenario.name} would add {added:,} hosts, and the most is {MOST_ADDED_HOSTS:,}")
    return list({scenario.name: scenario for scenario in chosen}.values())


def _tokens(texts: Sequence[str], inventory: Inventory, farm: Farm) -> dict[str, list[Count]]:
    listed = sorted_names({entry.name for entry in inventory.licenses})
    counts = _parsed("tokens", texts, inventory.license_name, listed, "the licence list lacks", "license_list")
    for name, own in counts.items():
        if not (entry := farm.licenses[name]).counted and any(count.relative for count in own):
            why = (
                f"takes the tokens of the pool {printable(entry.pool)}: change those" if entry.pool else "is uncounted"
            )
            raise SettingsError(f"tokens: {printable(name)} has none to add to, as it {why}")
    return counts


def _hosts(texts: Sequence[str], farm: Farm) -> dict[str, list[Count]]:
    listed = sorted(farm.host_counts)
    return _parsed("hosts", texts, str.lower, listed, "on the last day the host list has no type", "host_list")


def _parsed(
    option: str, texts: Sequence[str], spelled: Callable[[str], str], listed: list[str], lacks: str, setting: str
) -> dict[str, list[Count]]:
    counts: dict[str, list[Count]] = {}
    for text in texts:
        written, _, numbers = (part.strip() for part in text.rpartition("="))
        numbers = numbers.replace(" ", "")
        if not written or not re.fullmatch(r"[+-]?\d{1,7}(,[+-]?\d{1,7})*", numbers):
            raise SettingsError(f"{option}: {printable(text, 60)!r} is not like NAME=50, NAME=40,50,60 or NAME=+10")
        if (name := spelled(written)) not in listed:
            near = difflib.get_close_matches(name, listed) or listed
            hint = f"it has {some(map(printable, near))}" if listed else f"set {setting}"
            raise SettingsError(f"{option}: {lacks} {printable(written, 60)}; {hint}")
        counts.setdefault(name, []).extend(Count(int(n), relative=n[0] in "+-") for n in numbers.split(","))
    return counts
