"""Keeps the farm report's page in the store, and tells whether it is current."""

from dataclasses import dataclass
from datetime import timedelta

from vov_assets.config.places import store_location
from vov_assets.config.settings import Settings
from vov_assets.daily.build import table_inputs
from vov_assets.store.days import Store
from vov_assets.utils.days import DayRange
from vov_assets.utils.digest import digest

PAGE_VERSION = "1"
"""Raise it when the page's content changes, and a stored page is refreshed."""
_FOLDER, _PAGE = "reports", "farm_report.html"


@dataclass(frozen=True)
class PageState:
    days: DayRange
    digest: str
    """It changes with anything that the page is made from."""
    is_stored: bool


def page_state(settings: Settings) -> PageState | None:
    """Returns None while there is no day to report on."""
    store = Store(store_location(settings))
    stored = store.scan()
    if not (built := [day for day, content in stored.items() if content.has_jobs]):
        return None
    days = DayRange(max(min(built), max(built) - timedelta(settings.report_days - 1)))
    contents = {str(day): (s.fingerprint, s.unfinished, bool(s.failure)) for day, s in stored.items() if day in days}
    state = digest([PAGE_VERSION, contents, table_inputs(settings), settings.report_days])
    is_there = _PAGE in (store.folder / _FOLDER).names()
    return PageState(days, state, is_there and store.read_cache("report", dict[str, str]).get(_PAGE) == state)


def store_page(settings: Settings, html: str, state: PageState) -> str:
    """`state` is from before the page's days were read. Returns the page's location."""
    store = Store(store_location(settings))
    store.folder.write_bytes(f"{_FOLDER}/{_PAGE}", html.encode())
    store.write_cache("report", {_PAGE: state.digest})
    return f"{store.folder}/{_FOLDER}/{_PAGE}"
