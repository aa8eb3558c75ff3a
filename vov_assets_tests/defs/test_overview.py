"""What holds for all assets of a farm that has everything."""

import dagster as dg
import pytest

from vov_assets.defs.scope import OVERVIEW
from vov_assets_tests.defs.results import materialized


@pytest.fixture(autouse=True)
def everything(site):
    (site.root / "hosts.csv").write_text("name,cores\nnode1,8")
    site.add_queue(toml='host_list = "hosts.csv"\nlicense_logs = ["*.log"]\n[plan]\ntarget = "p95=10m"\n')


def test_every_step_has_an_asset_on_the_page_that_the_ui_opens_on(deployment):
    steps = [step for step in deployment.defs.assets if isinstance(step, dg.AssetsDefinition)]
    assert [sum(OVERVIEW in spec.tags for spec in step.specs) for step in steps] == [1] * 12


def test_what_comes_from_a_source_has_a_freshness_policy(deployment):
    specs = deployment.defs.resolve_all_asset_specs()
    assert {spec.key.to_user_string() for spec in specs if spec.freshness_policy} == {
        *("jobs", "night/jobs", "license_log_lines", "license_checkouts"),
        *("license_denials", "license_queued", "license_coverage"),
    }


@pytest.mark.parametrize(
    ("job", "assets"),
    [
        ("refresh_bill", {"monthly_bill"}),
        ("refresh_waits", {"wait_causes", "farm_model"}),
        ("refresh_report", {"farm_report"}),
        ("refresh_plan", {"farm_plan"}),
    ],
)
def test_with_nothing_to_make_a_backfill_gets_the_events_without_which_it_would_fail(site, deployment, job, assets):
    month = f"{site.settings.today():%Y-%m}" if job in ("refresh_bill", "refresh_waits") else None
    result = deployment.run(month, job, tags={"dagster/backfill": "abc"})
    assert (result.success, materialized(result).keys()) == (True, assets)
    assert {event.partition for event in result.get_asset_materialization_events()} == {month}
