"""The page on the latest days of every queue's store, as Dagster and `backfill` keep it."""

from datetime import timedelta

from vov_assets.answers.page.farm_page import farm_page
from vov_assets.answers.page.figures import COLUMNS
from vov_assets.config.settings import Settings
from vov_assets.farm.history.freshness import up_to_date
from vov_assets.farm.history.history import open_history
from vov_assets.farm.history.queues import configured_queues
from vov_assets.render.content import Page
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.utils.days import DayRange


def latest_page(settings: Settings) -> Page | None:
    """None while no queue has a stored day."""
    queues = configured_queues(settings, stored_only=True)
    if not (days := [source.day for queue in queues for source in queue.readable_sources() if source.day]):
        return None
    latest = DayRange(max(min(days), max(days) - timedelta(settings.report_days - 1)))
    yesterday = settings.today() - timedelta(1)  # Today's file is always ahead of the store.
    checked = [up_to_date(queue, latest, settings, until=yesterday) for queue in queues]
    return farm_page(open_history(checked, latest, COLUMNS, settings, load_inventory(settings)))
