"""The stored plan in a store on S3."""

from pathlib import Path

import pytest

from vov_assets.orchestration.downloads import StoreDownloads
from vov_assets_tests.answers.test_stored_plan import quoted
from vov_assets_tests.defs.test_plan import LICENSES, PLAN, add_days
from vov_assets_tests.helpers import vov
from vov_assets_tests.sites import describe

pytestmark = pytest.mark.cluster


def test_the_plan_is_made_once_quoted_and_offered(site, s3):
    describe(site, None, LICENSES, PLAN)
    add_days(site, 0, 1)
    assert "Refreshed the plan in s3://" in vov("backfill").stdout
    assert "Refreshed" not in vov("backfill").stdout
    assert quoted(site).plan.row("license", "sim").recommended == 2
    assert "Plan for next year" in Path(StoreDownloads().local_copy("reports/farm_plan.html")).read_text()
