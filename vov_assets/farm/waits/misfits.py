"""Finds where the jobs do not fit the lists, which every figure that rests on those must then say."""

from typing import Literal

from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.occupancy import Occupancy
from vov_assets.utils.arrays import present_names

Misfit = Literal["unlisted host", "overused host", "unlisted licence", "overused licence", "lapsed licence"]


def find_misfits(window: Window, occupancy: Occupancy) -> set[tuple[Misfit, str]]:
    """Returns the names of those hosts and licences, each with what is wrong."""
    found: set[tuple[Misfit, str]] = set()
    if window.inventory.hosts:
        slots, free = window.slots, occupancy.hosts
        ran = window["started"] & (window["start"] < window.closes) & (window["end"] > window.opens)
        used = present_names(slots.host[ran[slots.row]], slots.names)
        found.update(("unlisted host", name) for name in used - window.farm.hosts.keys())
        found.update(("overused host", name) for name in present_names(free.owner[free.amounts[0] < 0], slots.names))
    if window.inventory.licenses:
        tokens, free, farm = window.tokens, occupancy.tokens, window.farm
        used, overused = (present_names(x, tokens.names) for x in (tokens.license, free.owner[free.amounts[0] < 0]))
        found.update(("unlisted licence", name) for name in used - farm.licenses.keys())
        found.update(
            ("overused licence" if name in farm.owned_licenses else "lapsed licence", name) for name in overused
        )
    return found
