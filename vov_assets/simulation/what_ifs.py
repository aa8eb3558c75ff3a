"""Turns what a user asks for into scenarios."""

import difflib
import itertools
import re
from collections.abc import Sequence
from functools import reduce

from vov_assets.inventory.farm import Farm, Inventory
from vov_assets.inventory.scaling import check_factors
from vov_assets.simulation.scenario import Scenario, Tokens
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import printable, some

_STEP = 0.1
_MOST_SCENARIOS = 1000


def named_scenarios(
    inventory: Inventory,
    tokens: Sequence[str] = (),
    scales: Sequence[float] = (),
    demands: Sequence[float] = (),
    advised: Scenario | None = None,
    combine: bool = False,
) -> list[Scenario]:
    """One for each value; or with `combine`, one for each combination of them."""
    check_factors(scales)
    if scales and not inventory.hosts:
        raise SettingsError("scale needs a host list (the setting host_list)")
    if not all(0 < demand <= 10 for demand in demands):
        raise SettingsError("demand takes factors above 0 and up to 10, such as 1.2 for a fifth more work")
    by_license: dict[str, list[Scenario]] = {}
    for text in tokens:
        name, counts = _parse_tokens(text, inventory)
        by_license.setdefault(name, []).extend(Scenario({name: count}) for count in counts)
    choices = [*by_license.values(), [Scenario(scale=f) for f in scales], [Scenario(demand=f) for f in demands]]
    choices = [values for values in (*choices, [advised] if advised else []) if values]
    combinations = itertools.product(*choices) if combine and choices else ((s,) for values in choices for s in values)
    scenarios = [reduce(Scenario.combined, parts) for parts in itertools.islice(combinations, _MOST_SCENARIOS + 1)]
    if len(scenarios) > _MOST_SCENARIOS:
        raise SettingsError(f"that is over {_MOST_SCENARIOS:,} what-ifs: name fewer values")
    return list({scenario.name: scenario for scenario in scenarios}.values())


def usual_scenarios(farm: Farm) -> list[Scenario]:
    """A tenth more and a tenth less of each licence, and of the hosts."""
    steps = {name: max(round(entry.tokens * _STEP), 1) for name, entry in farm.owned_licenses.items()}
    scenarios = [
        Scenario({name: Tokens(sign * step, relative=True)}) for name, step in steps.items() for sign in (1, -1)
    ]
    return scenarios + [Scenario(scale=1 + sign * _STEP) for sign in (1, -1) if farm.hosts]


def _parse_tokens(text: str, inventory: Inventory) -> tuple[str, list[Tokens]]:
    written, _, counts = text.replace(" ", "").rpartition("=")
    if not written or not re.fullmatch(r"[+-]?\d{1,7}(,[+-]?\d{1,7})*", counts):
        raise SettingsError(f"tokens: {printable(text, 60)!r} is not like NAME=50, NAME=40,50,60 or NAME=+10")
    listed = sorted({entry.name for entry in inventory.licenses})
    if (name := inventory.license_name(written)) not in listed:
        near = difflib.get_close_matches(name, listed) or listed
        hint = f"it has {some(map(printable, near))}" if listed else "set license_list"
        raise SettingsError(f"tokens: the licence list lacks {printable(written, 60)}; {hint}")
    return name, [Tokens(int(count), relative=count[0] in "+-") for count in counts.split(",")]
