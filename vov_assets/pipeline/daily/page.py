"""Keeps the farm report's page in the store, and tells whether it is current."""

from dataclasses import dataclass
from datetime import timedelta

from vov_assets.config.places import first_queue, queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.inputs import lists_stamp
from vov_assets.pipeline.daily.license_logs import history_stamp
from vov_assets.store.days import Store
from vov_assets.store.tables.jobs import JOBS
from vov_assets.utils.days import DayRange, period_before
from vov_assets.utils.digest import digest

PAGE_VERSION = "3"
"""Raise it when the page's content changes, and a stored page is refreshed."""
_FOLDER, _PAGE = "reports", "farm_report.html"


@dataclass(frozen=True)
class PageState:
    days: DayRange
    """Those that the page reports on, and those that it compares them with."""
    digest: str
    """It changes with anything that the page is made from."""
    is_stored: bool


def page_state(settings: Settings) -> PageState | None:
    """Returns None while no queue has a day to report on."""
    stores = [Store(store_location(queue)) for queue in queue_settings(settings).values()]
    scans = [store.scan() for store in stores]
    if not (built := [day for scan in scans for day, stored in scan.items() if stored.has_jobs]):
        return None
    first = max(min(built), max(built) - timedelta(settings.report_days - 1))
    # The comparison leaves out provisional days, which can move its period by a week.
    days = DayRange(period_before(first, max(built))[0] - timedelta(weeks=1))
    contents = [
        {str(day): (s.tables.get(JOBS.path), s.unfinished, bool(s.failure)) for day, s in scan.items() if day in days}
        for scan in scans
    ]
    state = digest([PAGE_VERSION, contents, lists_stamp(settings), history_stamp(settings), settings.model_dump()])
    is_there = _PAGE in (stores[0].folder / _FOLDER).names()
    return PageState(days, state, is_there and stores[0].read_cache("report", dict[str, str]).get(_PAGE) == state)


def store_page(settings: Settings, html: str, state: PageState) -> None:
    """Writes the page, and notes its `state`, which is from before the page's days were read."""
    store = Store(store_location(first_queue(settings)))
    store.folder.write_bytes(f"{_FOLDER}/{_PAGE}", html.encode())
    store.write_cache("report", {_PAGE: state.digest})


def page_location(settings: Settings) -> str:
    return f"{store_location(first_queue(settings))}/{_FOLDER}/{_PAGE}"
