"""The registry of tables is all that the store, the survey, `check` and the UI know of them."""

import dagster as dg
import pyarrow as pa
import pytest

from vov_assets.defs.assets import table_spec
from vov_assets.defs.checks import check_specs
from vov_assets.defs.resources import QueueResource
from vov_assets.defs.stepping import day_step, publish
from vov_assets.pipeline.daily.survey import Need, survey
from vov_assets.pipeline.daily.verify import verify_table
from vov_assets.store.days import Store
from vov_assets.store.tables.registry import DAY_TABLES, DayTable, day_table
from vov_assets.store.tables.spec import Column, TableSpec
from vov_assets_tests.defs.results import checks, materialized
from vov_assets_tests.helpers import DAY, rows, vov

BUSIEST = TableSpec("busiest.parquet", "One row.", (Column("cpu_seconds", pa.float64(), "The most that a job used"),))


@pytest.fixture
def entry(built):
    DAY_TABLES.append(DayTable("busiest", BUSIEST))
    yield
    DAY_TABLES.pop()


def state(site):
    return survey(site.settings, None).days[DAY]


def files(site):
    return {str(path.relative_to(site.folder())): path.stat().st_ino for path in site.folder().rglob("*.parquet")}


def test_a_new_table_takes_one_entry_and_one_asset(site, entry, deployment):
    scope = deployment.queue

    @dg.multi_asset(
        specs=[table_spec(scope, "busiest", deps=[scope.key("jobs")])],
        check_specs=check_specs(scope, "busiest"),
    )
    @day_step(scope)
    def find_busiest(context, queue: QueueResource):
        with queue.open_day(context) as day:
            jobs, footer = day.read_jobs(["cpu_seconds"])
            day.staging.write(BUSIEST, [BUSIEST.table(cpu_seconds=[max(jobs["cpu_seconds"].to_pylist())])], footer)
            yield from publish(context, scope, day, [verify_table(day.staging.folder, BUSIEST, {})])

    deployment.added = [find_busiest]
    assert (state(site).need, state(site).assets) == (Need.NEW_CODE, ("busiest",))
    assert not Store(str(site.store)).inspect(DAY).unfinished
    assert "13 checks passed" in vov("check", site.store).stdout

    (result,) = deployment.follow(deployment.night())
    assert (materialized(result).keys(), checks(result).keys()) == ({"busiest"}, {"busiest.schema"})
    assert rows(site.folder() / "busiest.parquet") == [{"cpu_seconds": 2}]
    assert not state(site).need
    assert "14 checks passed" in vov("check", site.store).stdout


@pytest.mark.parametrize("asset", ["rejected_lines", "task_events", "host_meta", "daily_usage"])
def test_a_changed_code_version_rebuilds_just_that_table(built, deployment, monkeypatch, asset):
    spec, before = day_table(asset).spec, files(built)
    monkeypatch.setitem(vars(spec), "code_version", "next")
    assert (state(built).need, state(built).assets) == (Need.NEW_CODE, (asset,))
    assert deployment.defs.resolve_asset_graph().get(dg.AssetKey(asset)).code_version == "next"

    (result,) = deployment.follow(deployment.night())
    assert materialized(result).keys() - {"jobs_file"} == {asset}
    assert {path for path, file in files(built).items() if file != before[path]} == set(day_table(asset).paths)
    assert not state(built).need


@pytest.mark.parametrize(
    ("toml", "assets"),
    [
        ("interval = 60", ("task_events",)),
        ("core_mhz = 3000", ("task_events", "host_meta")),
        ("gpu_mhz = 900", ("task_events", "host_meta")),
        ('status_map = { Idle = "PAUSED" }', ("task_events", "task_meta", "daily_usage")),
        ('timezone = "Asia/Tokyo"', ("daily_usage",)),
    ],
)
def test_a_setting_outdates_only_the_tables_that_it_shapes(built, deployment, toml, assets):
    built.configure(toml)
    assert state(built).assets == assets
    deployment.follow(deployment.night())
    assert not state(built).need
    assert built.settings.table_settings.items() <= Store(str(built.store)).inspect(DAY).settings.items()
    vov("check", built.store)
