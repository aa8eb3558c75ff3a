"""What an hour of each attempt costs, at the prices of its day and of its hosts."""

from functools import cached_property

import numpy as np

from vov_assets.config.settings import Prices
from vov_assets.farm.figures.portions import Portions
from vov_assets.farm.history.window import Window
from vov_assets.utils.arrays import Array

RESOURCES = ("cores", "gpus", "memory", "tokens")
PRICE_OF = {"cores": "core_hour", "memory": "ram_gb_hour", "gpus": "gpu_hour"}
"""The setting that prices each resource of a host."""
_PRICED_BY_HOST = ("cores", "gpus")


class HourlyCosts:
    """Prices the attempts of a window. What has no price costs 0, and `lacks_price` tells where."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._general = window.farm.prices or Prices()

    @cached_property
    def token_prices(self) -> Array:
        """A price for each of the names of the window's tokens, and then for no licence; NaN where there is none."""
        listed = [self._window.farm.licenses.get(name) for name in self._window.tokens.names]
        return np.array([entry and entry.token_hour for entry in (*listed, None)], float)

    def of_attempts(self, resource: str) -> Array:
        return self._of_attempts[resource]

    def of_portions(self, resource: str, portions: Portions) -> Array:
        """Prices cores and GPUs on the portion's own host. Memory and tokens are shared out as the cores are."""
        window, row = self._window, portions.row
        cost: Array = self.of_attempts(resource)[row]
        if portions.host is not None and resource in _PRICED_BY_HOST:
            prices = np.nan_to_num(self._host_prices(resource))
            cost = getattr(portions, resource) * prices[portions.host] * window["held_share"][row]
        elif portions.host is not None:
            cost = cost * portions.cores / np.maximum(window["cores"][row], 1)
        return cost

    def lacks_price(self, resource: str) -> Array:
        """Tells for each attempt whether some of its `cores`, `gpus` or `memory` have no price."""
        window = self._window
        if resource in _PRICED_BY_HOST and window.inventory.has_host_prices:
            lacking = np.isnan(self._host_prices(resource))[window.slots.host]
            return np.bincount(window.slots.row, lacking, len(window)) > 0
        return np.full(len(window), getattr(self._general, PRICE_OF[resource]) is None)

    @cached_property
    def _of_attempts(self) -> dict[str, Array]:
        window = self._window
        costs = {resource: self._on_hosts(resource) * window["held_share"] for resource in _PRICED_BY_HOST}
        costs["memory"] = window.ram_mb / 1024 * (self._general.ram_gb_hour or 0)
        costs["tokens"] = np.zeros(len(window))
        if window.farm.licenses:
            tokens, prices = window.tokens, np.nan_to_num(self.token_prices)
            costs["tokens"] = np.bincount(tokens.row, tokens.amount * prices[tokens.license], len(window))
        return costs

    def _on_hosts(self, resource: str) -> Array:
        window = self._window
        if not window.inventory.has_host_prices:
            cost: Array = window[resource] * (getattr(self._general, PRICE_OF[resource]) or 0)
            return cost
        slots, prices = window.slots, np.nan_to_num(self._host_prices(resource))
        return np.bincount(slots.row, getattr(slots, resource) * prices[slots.host], len(window))

    def _host_prices(self, resource: str) -> Array:
        """Gives a price for each of the names of the window's slots, and then for no host; NaN where there is none."""
        return np.array([getattr(prices, PRICE_OF[resource]) for prices in self._prices_by_host], float)

    @cached_property
    def _prices_by_host(self) -> list[Prices]:
        return [*map(self._window.farm.prices_for, self._window.slots.names), self._general]
