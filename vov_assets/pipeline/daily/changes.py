"""Decides whether a day's jobs file has changed since the store read it. The survey and every answer ask here."""

import math
import time
from collections.abc import Iterable, Sequence

from vov_assets.config.settings import Limits
from vov_assets.sources.accelerator.files import DAMAGED, DayFile, fingerprint_of, stamp
from vov_assets.store.days import Store
from vov_assets.store.stored_day import StoredDay


class FileChanges:
    """Opens a file only if its name, size or time has changed, and only once."""

    def __init__(self, store: Store, limits: Limits, seconds: float = math.inf) -> None:
        """After so many `seconds`, it raises TimeoutError rather than open another file."""
        self._store, self._limits, self._deadline = store, limits, time.monotonic() + seconds
        self._cached = store.read_cache("files", dict[str, str])
        self._new: dict[str, str] = {}
        """These two have fingerprints by stamp."""

    def was_touched(self, stored: StoredDay, copies: Sequence[DayFile]) -> bool:
        """Compares with the last try, so that a day which failed stays failed until its file changes."""
        reading = (stored.failure or stored).reading
        return bool(copies and reading and stamp(copies) != reading.stamp)

    def has_changed(self, stored: StoredDay, copies: Sequence[DayFile]) -> bool:
        return self.was_touched(stored, copies) and self._fingerprint(copies) != (stored.failure or stored).fingerprint

    def is_cut_short(self, copies: Sequence[DayFile]) -> bool:
        """Tells an archive that is damaged, perhaps as it is still being written."""
        return any(copy.has_suffix for copy in copies) and self._fingerprint(copies).startswith(DAMAGED)

    def remember(self, present: Iterable[Sequence[DayFile]]) -> None:
        """Saves the next process from opening the same files."""
        if self._new:
            known = self._cached | self._new
            self._store.write_cache("files", {key: known[key] for key in map(stamp, present) if key in known})

    def _fingerprint(self, copies: Sequence[DayFile]) -> str:
        if not (known := self._cached.get(key := stamp(copies)) or self._new.get(key)):
            if time.monotonic() > self._deadline:
                raise TimeoutError
            known = self._new[key] = fingerprint_of(copies, self._limits)
        return known
