"""Closes a month, which cannot be undone. So all that speaks against it is found out first."""

from collections.abc import Callable
from contextlib import suppress

from vov_assets.answers.bill.books import CLOSED_MONTHS, Books
from vov_assets.answers.bill.charges import Bill
from vov_assets.answers.bill.month import Month
from vov_assets.config.places import named_stores, queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.sources.licenses.output import store_logs
from vov_assets.sources.site_records import site_stores
from vov_assets.utils.errors import DataError, SettingsError


def close_month(month: Month, books: Books, settings: Settings, draw_up: Callable[[], Bill], force: bool) -> bool:
    """Returns False if another run has closed it meanwhile. Only with `force` is an unsettled month closed."""
    location = books.store.folder.location
    is_of_the_site = bool(settings.jobs_dir or settings.queues) and location in site_stores(settings)
    if is_of_the_site and location not in named_stores(settings):
        raise SettingsError(
            f"{month} was not closed: the store's place follows from the jobs folder's, so its closed months would be "
            f"left behind if that ever moved. To keep it where it is, {_settings_that_name_the_stores(settings)}"
        )
    if month.first > settings.today():
        raise SettingsError(f"{month} has not begun, so it cannot be closed")
    bill = draw_up()
    if bill.heading.unsettled and not force:
        raise SettingsError(
            f"{month} was not closed, as it is not settled. {' '.join(bill.heading.unsettled)} "
            "To close it for good all the same, with what comes later as an adjustment, add --force"
        )
    if is_of_the_site:
        CLOSED_MONTHS.leave_pointers(location, settings)
        if settings.license_logs:
            with suppress(DataError):  # It has made the month unsettled, and new lines are kept all the same.
                store_logs(settings)  # Else rotation would take away lines that the month was billed by.
    return books.close(bill)


def _settings_that_name_the_stores(settings: Settings) -> str:
    if not settings.queues:
        return f'set store = "{store_location(settings)}" in the settings file, or VOV_STORE'
    queues = queue_settings(settings).items()
    return "set " + " and ".join(f'store = "{store_location(own)}" under [queues.{name}]' for name, own in queues)
