"""Gathers all that the causes in a fixed window follow from, and makes a fingerprint of it."""

import itertools
from functools import cached_property

import pyarrow as pa

from vov_assets.farm.history.fixed_windows import FixedWindow
from vov_assets.farm.history.history import EVIDENCE_COLUMNS, History
from vov_assets.farm.history.window import Window
from vov_assets.farm.waits.capacity import Capacity
from vov_assets.pipeline.attempts.placement import PLACEMENT_COLUMNS
from vov_assets.store.tables.waits import WAIT_CAUSES
from vov_assets.utils.arrays import digest_columns, encode, map_entries, to_numpy
from vov_assets.utils.days import DayRange, day_at, day_bounds, each_day
from vov_assets.utils.digest import digest

_COLUMNS = ("queue", "job_id", "user_name", "wait_from", "start", "end", "started", "cores", "gpus", "requested_ram_mb")
_OF_LIKE_JOBS = ("outcome", "held_share", "cpu_seconds", "max_ram_mb")


class WindowInputs:
    def __init__(self, history: History, capacity: Capacity, fixed: FixedWindow) -> None:
        self._history, self._capacity = history, capacity
        self.fixed, self.inventory = fixed, history.inventory
        self.interactive = history.settings.advice.interactive
        # The time before its first job and after its last says nothing, and a log that grows there changes nothing.
        wait_from, end = to_numpy(fixed.attempts["wait_from"]), to_numpy(fixed.attempts["end"])
        self.opens = max(fixed.opens, int(wait_from.min(initial=fixed.closes - 1)))
        self.closes = min(fixed.closes, int(end.max(initial=self.opens)) + 1)
        self._first_day, self._last_day = day_at(self.opens, history.zone), day_at(self.closes - 1, history.zone)

    @cached_property
    def parts(self) -> list[Window]:
        """The window, cut where hosts or tokens change. The oldest comes first."""
        return [self._history.window(self.fixed, *span) for span in itertools.pairwise(self._cuts)]

    @cached_property
    def unfiled(self) -> list[int]:
        """When each day begins and ends that lies before the first jobs file, or whose file is missing."""
        coverage, days = self._history.coverage, each_day(self._first_day, self._last_day)
        lacking = (day for day in days if day < coverage.first_file or day in coverage.gaps)
        return [edge for day in lacking for edge in day_bounds(day, self._history.zone)]

    @cached_property
    def fingerprint(self) -> str:
        """It comes from the attempts' values, and so is the same for a jobs file and for the table made of it."""
        history, attempts = self._history, self.fixed.attempts
        columns = [*_COLUMNS, *EVIDENCE_COLUMNS]
        columns += [*PLACEMENT_COLUMNS, "distributed", *_OF_LIKE_JOBS] if self.inventory.hosts else []
        columns += ["license_counts"] if self.inventory.licenses else []
        licenses = encode(map_entries(attempts["license_counts"])[1])[1][:-1] if self.inventory.licenses else []
        return digest(
            [
                WAIT_CAUSES.code_version,
                [self.fixed.opens, self.fixed.closes, self._cuts, self.unfiled],
                [[queue.name for queue in history.queues], history.listed_queues, self.interactive],
                digest_columns(attempts[name] for name in columns),
                {name: self.inventory.listed_license(name or "") for name in licenses},
                self._capacity.of_all_days(history.listed_queues),
                [self._capacity.on(day_at(opens, history.zone)) for opens in self._cuts[:-1]],
                [_outside_use(part) for part in self.parts] if history.logs else None,
            ]
        )

    @cached_property
    def _cuts(self) -> list[int]:
        changes = self._capacity.changes(DayRange(self._first_day, self._last_day))
        return [self.opens, *(day_bounds(day, self._history.zone)[0] for day in changes), self.closes]


def _outside_use(window: Window) -> dict[str, str]:
    return {name: digest_columns(map(pa.array, (use.times, use.tokens))) for name, use in window.outside.items()}
