"""What was learned of a farm, in a form that can be stored."""

from pydantic import BaseModel

from vov_assets.farm.waits.ceilings import Ceiling
from vov_assets.farm.waits.dispatch import Dispatch
from vov_assets.farm.waits.like_jobs import LikeJobs
from vov_assets.farm.waits.limits import Limited
from vov_assets.farm.waits.misfits import Misfit
from vov_assets.farm.waits.outages import Outage
from vov_assets.farm.waits.reservations import Reservations
from vov_assets.farm.waits.words import WordCounts


class FarmModel(BaseModel):
    dispatch: Dispatch = Dispatch()
    words: WordCounts = WordCounts()
    like_jobs: LikeJobs = LikeJobs()
    limits: list[Limited] = []
    outages: list[Outage] = []
    reservations: Reservations | None = None
    """As the most jobs showed them."""
    ceilings: list[Ceiling] = []
    misfits: set[tuple[Misfit, str]] = set()

    def add_reservations(self, found: Reservations | None) -> None:
        if found and (not self.reservations or found.jobs > self.reservations.jobs):
            self.reservations = found

    def add_earlier(self, earlier: "FarmModel") -> None:
        """Takes in the window before, but for its ceilings and misfits, which hold only in their own time."""
        if not self.dispatch.is_known:
            self.dispatch = earlier.dispatch
        self.words.add(earlier.words)
        self.like_jobs.add(earlier.like_jobs)
        self.limits += earlier.limits
        self.outages += earlier.outages
        self.add_reservations(earlier.reservations)
