"""Makes a site's page, and looks things up in it."""

from vov_assets.answers.page.farm_page import farm_page
from vov_assets.answers.page.figures import COLUMNS
from vov_assets.farm.history.history import open_history
from vov_assets.farm.history.queues import choose_queues
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.utils.days import ALL_DAYS


def page_of(site, days=ALL_DAYS, **where):
    queues = choose_queues([str(site.jobs)], site.settings)
    return farm_page(open_history(queues, days, COLUMNS, site.settings, load_inventory(site.settings)), where)


def section(page, title):
    (found,) = (section for section in page.sections if section.title == title)
    return found


def cells(page, title, heading):
    """One column of a section's table, by each row's name."""
    table = section(page, title).table
    return {row[0].text: row[table.header.index(heading)].text for row in table.rows}
