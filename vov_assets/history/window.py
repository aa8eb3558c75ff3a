"""A stretch of time, with every attempt that waited, ran or ended in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from vov_assets.inventory.farm import Farm, Inventory
from vov_assets.model.placement import Placement
from vov_assets.utils.arrays import Array, encode, map_entries, to_numpy
from vov_assets.utils.ledger import Numbering


class Tokens(NamedTuple):
    """An element for each attempt and licence, in the order of the attempts."""

    row: Array
    license: Array
    """An index into `names`."""
    amount: Array
    names: list[str]


class Slots(NamedTuple):
    """An element for each attempt and host, the main host first, with what the attempt held there."""

    row: Array
    host: Array
    """An index into `names`. It means nothing for an attempt that never started."""
    cores: Array
    ram_mb: Array
    gpus: Array
    names: list[str]


@dataclass(eq=False)
class Window:
    opens: int
    closes: int
    attempts: pa.Table
    """An attempt table. `queue` is an index into `queues`, and `serial` tells an attempt in all its windows."""
    queues: Sequence[str]
    """As the host list names them."""
    inventory: Inventory
    farm: Farm
    """It does not change within the window."""

    def __post_init__(self) -> None:
        self._columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self.attempts)

    def __getitem__(self, name: str) -> Array:
        """A column, with NaN for the unknown."""
        if name not in self._columns:
            self._columns[name] = to_numpy(self.attempts[name])
        return self._columns[name]

    @cached_property
    def arriving(self) -> Array:
        """True where the wait begins in this window. That holds in one window, and only there is `wait_from` final."""
        arriving: Array = self["wait_from"] >= self.opens
        return arriving

    @cached_property
    def ram_mb(self) -> Array:
        """Memory asked for; 0 for none."""
        return to_numpy(self.attempts["requested_ram_mb"], null=0)

    @cached_property
    def spread(self) -> Array:
        """True for an attempt that ran on several hosts, or was to."""
        meant_to = to_numpy(self.attempts["distributed"], null=False) & (self["cores"] > 1)
        spread: Array = meant_to | (np.bincount(self.slots.row, minlength=len(self)) > 1)
        return spread

    @cached_property
    def tokens(self) -> Tokens:
        row, features, amounts = map_entries(self.attempts["license_counts"])
        codes, written = encode(features)
        names = Numbering[str]()
        licenses = names.numbers(self.inventory.license_name(name or "") for name in written[:-1])[codes]
        names.numbers(self.farm.licenses)
        return Tokens(row, licenses, to_numpy(amounts), list(names))

    @cached_property
    def slots(self) -> Slots:
        placement = Placement.from_jobs(self.attempts, np.ones(len(self), bool), self.inventory.host_names)
        row, host, (cores, ram_mb, gpus) = placement.by_host(self["cores"], self.ram_mb, self["gpus"])
        return Slots(row, host, cores, ram_mb, gpus, placement.names)
