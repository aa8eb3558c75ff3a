"""Decides whether something that is made from many days, such as the report or a month's bill, is current.

It is current if it was last made from today's inputs, without an error, and its files are as they were left. The
sensors and `backfill` both go by this. For a day's own tables, `pipeline/daily/survey.py` decides.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from vov_assets.store.days import Store
from vov_assets.utils.days import DayRange
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import VovError


class Job(StrEnum):
    """The Dagster jobs that make the outputs."""

    INVENTORY = "read_inventory"
    LICENSE_LOGS = "read_license_logs"
    WAITS = "refresh_waits"
    REPORT = "refresh_report"
    BILL = "refresh_bill"
    PLAN = "refresh_plan"


class NothingToMakeError(VovError):
    """Says why an output that the settings ask for cannot be made yet. It fails no run and no backfill."""


@dataclass(frozen=True)
class Made:
    """What the store remembers of the last run. If that is lost, the output is only made once more."""

    inputs: str
    files: str
    errors: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Output:
    """An asset, or one month of it."""

    job: Job
    store: Store
    paths: Sequence[str]
    """How the paths of its files in the store begin."""
    inputs: str
    """A digest of all that it is made from. Take it before that is read, so that no change meanwhile is missed."""
    month: str | None = None
    days: DayRange | None = None
    """Those whose runs it should wait for."""
    is_held: bool = False
    """Whether a sensor should wait in any case, as more of those days are about to come."""

    def is_current(self) -> bool:
        made = self.made_from_these_inputs()
        return made is not None and made.files == self.files()

    def made_from_these_inputs(self) -> Made | None:
        made = self.last_made()
        return made if made and made.inputs == self.inputs and not made.errors else None

    def last_made(self) -> Made | None:
        return self.store.read_cache(self._record, dict[str, Made]).get("last")

    def note_made(self, errors: Sequence[str] = (), warnings: Sequence[str] = ()) -> None:
        self.store.write_cache(self._record, {"last": Made(self.inputs, self.files(), list(errors), list(warnings))})

    def files(self) -> str:
        """Returns a digest that changes when one of its files is added, replaced or deleted."""
        versions = []
        for folder, _, start in (path.rpartition("/") for path in self.paths):
            listed = (self.store.folder / folder).versions()
            versions.append({name: version for name, version in listed.items() if name.startswith(start)})
        return digest(versions)

    @property
    def _record(self) -> str:
        return "-".join(filter(None, [f"made/{self.job}", self.month]))
