"""Gives the causes and the model of each fixed window: from a store if it has them, and else by learning them."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

import pyarrow as pa
from pydantic import ValidationError

from vov_assets.config.places import farm_store
from vov_assets.farm.history.fixed_windows import FixedWindow
from vov_assets.farm.history.history import History
from vov_assets.farm.waits import stretches
from vov_assets.farm.waits.capacity import Capacity
from vov_assets.farm.waits.inputs import WindowInputs
from vov_assets.farm.waits.learner import learn
from vov_assets.farm.waits.model import FarmModel
from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import TableFile, open_table
from vov_assets.store.tables.spec import TableSpec
from vov_assets.store.tables.waits import FARM_MODEL, WAIT_CAUSES, window_file
from vov_assets.utils.errors import VovError

T = TypeVar("T")


class Explainer:
    """Explains the fixed windows of one history, and remembers the latest."""

    def __init__(self, history: History) -> None:
        self.history, self._capacity = history, Capacity(history.inventory)
        self._latest: Explanation | None = None

    def explain(self, fixed: FixedWindow) -> "Explanation":
        if not self._latest or not self.has_explained(fixed):
            self._latest = Explanation(WindowInputs(self.history, self._capacity, fixed), self)
        return self._latest

    def has_explained(self, fixed: FixedWindow) -> bool:
        return bool(self._latest and self._latest.inputs.fixed is fixed)

    @cached_property
    def stores(self) -> list[str]:
        """Where to look. A file counts only if it has the window's fingerprint, so any store will do."""
        settings = self.history.settings
        own = [farm_store(settings)] if settings.store or settings.jobs_dir or settings.queues else []
        return list(dict.fromkeys([*own, *(store for queue in self.history.queues for store in queue.stores())]))


class Explanation:
    """Why the jobs of one fixed window waited. Nothing is read or learned until it is asked for."""

    def __init__(self, inputs: WindowInputs, explainer: Explainer) -> None:
        self.inputs, self._zone, self._stores = inputs, explainer.history.zone, explainer.stores

    @cached_property
    def rows(self) -> pa.Table:
        """The `stretches.COLUMNS`."""
        stored = self._stored(WAIT_CAUSES, lambda file: file.read(stretches.COLUMNS))
        return self._learned[0] if stored is None else stored

    @cached_property
    def model(self) -> FarmModel:
        return self._stored(FARM_MODEL, model_in) or self._learned[1]

    @cached_property
    def _learned(self) -> tuple[pa.Table, FarmModel]:
        return learn(self.inputs)

    def _stored(self, table: TableSpec, read: Callable[[TableFile], T]) -> T | None:
        path = window_file(table, self.inputs.fixed.opens, self._zone).path
        for store in self._stores:
            # A file that is missing, damaged or out of reach only costs time.
            with suppress(VovError, OSError, ValidationError), open_table(open_folder(store), path) as file:
                if file.own_provenance().content == self.inputs.fingerprint:
                    return read(file)
        return None


def model_in(file: TableFile) -> FarmModel:
    """Reads the model from the footer. The rows say the same in words."""
    return FarmModel.model_validate((file.own_provenance().model_extra or {}).get("model"))
