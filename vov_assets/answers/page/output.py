"""Keeps the page on the latest days of every queue in the store."""

from datetime import date, timedelta

from vov_assets.answers.bill.books import Books
from vov_assets.answers.bill.page import beside_the_bills
from vov_assets.answers.page.farm_page import farm_page
from vov_assets.answers.page.figures import COLUMNS
from vov_assets.answers.stored_plan import plan_version_in
from vov_assets.config.places import farm_store
from vov_assets.config.settings import Settings
from vov_assets.farm.history.freshness import stored_queues
from vov_assets.farm.history.history import open_history
from vov_assets.pipeline.daily.inputs import lists_stamp, scan_queues
from vov_assets.render.content import Page
from vov_assets.render.renderers import as_html
from vov_assets.sources.licenses.output import LoggedState
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.days import Store
from vov_assets.store.outputs import Job, Output
from vov_assets.store.stored_day import StoredDay
from vov_assets.store.tables.page import PAGE, PAGE_VERSION
from vov_assets.utils.days import DayRange, period_before
from vov_assets.utils.digest import digest


def page_outputs(settings: Settings) -> list[Output]:
    """Gives one output, or none while no queue has a day to report on."""
    scans = scan_queues(settings)
    if not (latest := _latest_days(scans, settings)):
        return []
    # The comparison leaves out provisional days, which can move its period by a week. Causes go by the month.
    days = DayRange(min(period_before(*latest)[0] - timedelta(weeks=1), latest[0].replace(day=1)))
    stored = [{str(day): stored.as_read for day, stored in scan.items() if day in days} for scan in scans]
    logs, store = LoggedState(settings), Store(farm_store(settings))
    inputs = [PAGE_VERSION, stored, lists_stamp(settings), logs.files(), logs.faults, settings.model_dump()]
    inputs += [str(month) for month in Books.of_farm(settings).closed_months() if month.span.overlaps(days)]
    return [Output(Job.REPORT, store, [PAGE], digest([*inputs, plan_version_in(store.folder)]), days=days)]


def store_page(settings: Settings, output: Output) -> Page:
    latest = _latest_days(scan_queues(settings), settings)
    days = DayRange(latest and latest[0])
    history = open_history(stored_queues(settings, days), days, COLUMNS, settings, load_inventory(settings))
    page = beside_the_bills(farm_page(history), history)
    output.store.folder.write_bytes(PAGE, as_html(page).encode())
    output.note_made()
    return page


def _latest_days(scans: list[dict[date, StoredDay]], settings: Settings) -> tuple[date, date] | None:
    built = [day for scan in scans for day, stored in scan.items() if stored.has_jobs]
    return (max(min(built), max(built) - timedelta(settings.report_days - 1)), max(built)) if built else None
