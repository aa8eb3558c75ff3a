"""Tells which months' stored bills are out of date, from footers alone."""

from dataclasses import dataclass
from datetime import timedelta

from vov_assets.answers.bill.books import Books
from vov_assets.answers.bill.calendar import Calendar
from vov_assets.answers.bill.charges import CHARGES
from vov_assets.answers.bill.month import Month
from vov_assets.answers.bill.owning import Owned
from vov_assets.config.places import queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.pipeline.daily.first_day import first_day
from vov_assets.pipeline.daily.inputs import lists_stamp
from vov_assets.sources.licenses.servers import Server, said_within
from vov_assets.sources.licenses.stored import LICENSE_HISTORY, stored_servers, stored_token_seconds
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import Store
from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import open_table
from vov_assets.store.stored_day import StoredDay
from vov_assets.store.tables.bill import BILL, SHEET
from vov_assets.store.tables.jobs import JOBS
from vov_assets.utils.days import DayRange, day_bounds
from vov_assets.utils.digest import digest
from vov_assets.utils.errors import DataError, SettingsError

SETTLES_WITHIN = timedelta(31)
"""For so long after a month, a new file may end its provisional days though it has no job of that month."""


@dataclass(frozen=True)
class BillState:
    digest: str
    """It changes with anything that the month's bill is made from."""
    is_stored: bool
    days: DayRange
    """Those whose runs it should wait for."""


def bill_states(settings: Settings) -> dict[Month, BillState]:
    """Gives the state of each month that is closed, or has a stored day and a price. The oldest comes first."""
    inventory, books, queues = load_inventory(settings), Books.of_farm(settings), queue_settings(settings).values()
    closed = books.closed_months()
    if not (inventory.has_prices or closed):
        return {}
    scans = [Store(store_location(queue)).scan() for queue in queues]
    built = {Month.of(day) for scan in scans for day, stored in scan.items() if stored.has_jobs}
    months = {month for month in built if Owned(Calendar.of(month, settings.zone), inventory).is_priced}.union(closed)
    first, last = Month.of(min(map(first_day, queues))), Month.of(settings.today())
    shared = [BILL.code_version, lists_stamp(settings), settings.currency, settings.timezone]
    (servers, use), states = _stored_logs(settings), {}
    for month in sorted(month for month in months if first <= month <= last):
        if month in closed:
            inputs: list[object] = [BILL.code_version, books.folder(month).versions().get(CHARGES.path)]
        else:
            adjusted = books.closed_before(month)
            since, ends = min([month, *adjusted]).first, day_bounds(month.last, settings.zone)[1]
            days = [
                {
                    str(day): _as_billed(stored)
                    for day, stored in scan.items()
                    if day >= since and (day <= month.last + SETTLES_WITHIN or _began_before(stored, ends))
                }
                for scan in scans
            ]
            logs = said_within(servers, use, day_bounds(since, settings.zone)[0], ends)
            inputs = [shared, days, logs, list(map(str, adjusted)), min(settings.today(), month.next.first)]
        state = digest(inputs)
        waits_for = DayRange(month.first, month.next.first)
        states[month] = BillState(state, _stored_state(books, month) == state, waits_for)
    return states


def _as_billed(day: StoredDay) -> list[object]:
    """Lists what a bill takes from a stored day, or says of it."""
    return [day.tables.get(JOBS.path), day.reading and day.reading.final, day.unfinished, bool(day.failure)]


def _began_before(day: StoredDay, time: int) -> bool:
    return bool(day.ran and day.ran[0] < time)


def _stored_logs(settings: Settings) -> tuple[list[Server], dict[int, int]]:
    try:
        store = open_folder(LICENSE_HISTORY.location(settings))
    except SettingsError:  # Their own asset reports it.
        return [], {}
    return stored_servers(store), stored_token_seconds(store)


def _stored_state(books: Books, month: Month) -> str | None:
    try:
        with open_table(books.folder(month), BILL.path) as file:
            return file.own_provenance().content if SHEET in books.folder(month).names() else None
    except DataError:
        return None
