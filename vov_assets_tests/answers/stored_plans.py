"""Stores a plan without making one."""

from datetime import UTC, datetime, timedelta

import pandas as pd

from vov_assets.answers.stored_plan import PlanHeading, premises_of, write_plan
from vov_assets.config.places import farm_store
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.locations import open_folder
from vov_assets_tests.helpers import DAY


def store_plan(site, rows, summary, warnings=(), last_day=DAY):
    """It fits the site's settings and lists, and was made two days after its last."""
    heading = PlanHeading(
        target=site.settings.plan.target,
        first_day=DAY,
        last_day=last_day,
        made_at=datetime.combine(last_day + timedelta(2), datetime.min.time(), UTC),
        summary=summary,
        warnings=warnings,
        premises=premises_of(site.settings, load_inventory(site.settings)),
        jobs_folders=[site.jobs],
    )
    write_plan(open_folder(farm_store(site.settings)), heading, pd.DataFrame(rows), "<html>")
