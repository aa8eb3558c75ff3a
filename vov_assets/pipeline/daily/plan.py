"""Plans a backfill from the shell: which days of which queues it materializes."""

from dataclasses import dataclass
from datetime import date

from vov_assets.config.places import jobs_folder
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.first_day import first_day
from vov_assets.pipeline.daily.survey import survey
from vov_assets.utils.days import DayRange


@dataclass(frozen=True)
class Order:
    queue: str
    day: date
    assets: tuple[str, ...] | None
    """The tables to materialize, or None for all."""
    force: bool
    has_file: bool
    """Whether the day had a jobs file when the plan was made."""


@dataclass(frozen=True)
class Plan:
    orders: list[Order]
    current_days: int
    notes: list[str]


def plan_backfill(queue: str, settings: Settings, days: DayRange, force: bool) -> Plan:
    """Finds the days that are due. `settings` are the queue's own."""
    jobs_folder(settings, must_exist=True)
    found = survey(settings, first_day(settings))
    known = {day: state for day, state in found.days.items() if day in days}
    orders = [
        Order(queue, day, None if force else s.assets, force, bool(s.stamp))
        for day, s in known.items()
        if force or s.need
    ]
    return Plan(orders, len(known) - len(orders), found.notes)
