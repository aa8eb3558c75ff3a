"""The lists as an asset, and which days an edit of them reaches."""

import os
import shutil
from datetime import timedelta

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from vov_assets.pipeline.daily.survey import Need, survey
from vov_assets_tests.defs.results import checks, failed_checks, failure, materialized, requested, tick_failure
from vov_assets_tests.helpers import DAY, job, rows, vov

pytestmark = pytest.mark.slow

NEXT = DAY + timedelta(1)
HEADING = "name,cores,from,until,queue,gpus\n"
LISTS = 'host_list = "hosts.csv"\nlicense_list = "licenses.csv"\n'


@pytest.fixture
def hosts(site):
    def write(*lines):
        (site.root / "hosts.csv").write_text(HEADING + "\n".join(lines))

    (site.root / "licenses.csv").write_text("name,tokens\nsim,4")
    site.configure(LISTS)
    write("node1,8")
    return write


@pytest.fixture
def observe(deployment):
    return lambda: deployment.follow(deployment.tick("inventory_sensor"), "read_inventory")


def listed(site, day=DAY):
    return {host["host_name"]: host["core_count"] for host in rows(site.folder(day) / "meta/host.parquet")}


def test_the_inventory_is_upstream_of_what_uses_it(hosts, deployment):
    children = deployment.defs.resolve_asset_graph().get(dg.AssetKey("inventory")).child_keys
    assert {key.to_user_string() for key in children} == {
        "task_events",
        "host_meta",
        "wait_causes",
        "farm_model",
        "farm_report",
        "monthly_bill",
    }


def test_an_edit_is_noticed_once_and_shown(hosts, observe):
    (first,) = observe()
    assert materialized(first)["inventory"]["cores today"].value == 8
    assert "| sim | 4 |" in materialized(first)["inventory"]["licences"].value
    assert (len(checks(first)), failed_checks(first), observe()) == (2, {}, [])

    hosts("node[1-3],8", "old,4,,2020-01-01", "other,4,,,nite", ",28")
    (second,) = observe()
    assert materialized(second)["inventory"]["cores today"].value == 28
    assert failed_checks(second) == {"inventory.nothing_passed_over": "WARN"}


def test_a_broken_host_list_is_red_and_holds_up_only_the_opendc_tables(site, hosts, deployment, observe):
    hosts("node1,8", "node2,many")
    (broken,) = observe()
    assert "hosts.csv, line 3" in failure(broken)
    assert (failed_checks(broken), observe()) == ({"inventory.lists_usable": "ERROR"}, [])

    site.write()
    (partial,) = deployment.follow(deployment.tick())
    assert materialized(partial).keys() == {"jobs_file", "jobs", "rejected_lines", "daily_usage"}
    assert "hosts.csv, line 3" in deployment.tick().skip_message
    assert "hosts.csv, line 3" in failure(deployment.run())

    hosts("node1,8", "node2,16")
    assert [result.success for result in observe()] == [True]
    (rest,) = deployment.follow(deployment.tick())
    assert materialized(rest).keys() == {"task_events", "task_meta", "host_meta", "simulation_meta"}
    assert listed(site) == {"node1": 8, "node2": 16}
    vov("check", site.store)


def test_a_broken_licence_list_holds_up_no_table(site, hosts, deployment, observe):
    (site.root / "licenses.csv").write_text("name,tokens\nsim,some")
    site.write()
    assert "licenses.csv, line 2" in failure(*observe())
    assert [result.success for result in deployment.follow(deployment.tick())] == [True]
    assert listed(site) == {"node1": 8}


def test_a_day_is_outdated_only_by_the_hosts_in_force_while_its_jobs_ran(site, hosts):
    site.write(DAY, [job(1, -86_000, 100)])
    site.write(NEXT)
    site.build(DAY, NEXT)
    site.configure(LISTS + "[[prices]]\ncore_hour = 2")
    for line, due in {
        "new,64,2026-04-01": [],
        "retired,4,,2026-03-13": [],
        "elsewhere,4,,,night": [],
        "retired,4,,2026-03-14": [DAY],
        "new,64,2026-03-16": [NEXT],
        "own,4,,,vnc": [NEXT, DAY],
        "first-gpu,4,2027-01-01,,,2": [NEXT, DAY],
    }.items():
        hosts("node1,8", line)
        assert survey(site.settings, None).due() == dict.fromkeys(due, Need.HOSTS), line


def test_the_sensor_rebuilds_just_the_tables_that_an_edited_host_shapes(site, hosts, deployment):
    for day in (DAY, NEXT):
        site.write(day)
        site.build(day)
    hosts("node1,8,,2026-03-15", "node1,32,2026-03-16")
    assert requested(tick := deployment.tick()) == [NEXT]
    assert materialized(*deployment.follow(tick)).keys() == {"task_events", "host_meta"}
    assert (listed(site, DAY), listed(site, NEXT)) == ({"node1": 8}, {"node1": 32})
    assert survey(site.settings, None).due() == {}


def test_an_edit_does_not_make_the_ui_call_every_day_unsynced(site, hosts, deployment, observe):
    site.write()
    deployment.run()
    for line in ("node2,8,2027-01-01", "node2,16,2027-01-01"):
        hosts("node1,8", line)
        assert observe()
        instance, graph = deployment.instance, deployment.defs.resolve_asset_graph()
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        assert resolver.get_status(dg.AssetKey("host_meta"), str(DAY)).value == "FRESH"


def test_a_new_price_is_noticed_by_definitions_that_were_loaded_before(site, hosts, deployment, monkeypatch):
    site.write()
    site.build()
    monkeypatch.setattr(type(deployment), "defs", deployment.defs)
    sensors = {"inventory_sensor": "read_inventory", "farm_report_sensor": "refresh_report"}
    for toml in (LISTS, LISTS + "[[prices]]\ncore_hour = 400"):
        site.configure(toml)
        (inventory,), (report,) = (deployment.follow(deployment.tick(name), job) for name, job in sensors.items())
    assert "400" in materialized(inventory)["inventory"]["prices"].value
    assert materialized(report)["farm_report"]["summary"].value.count("or 300.") == 1


def test_a_copy_of_a_list_is_no_edit_but_one_of_the_same_size_and_time_is(site, hosts, observe):
    path = site.root / "hosts.csv"
    assert observe()
    shutil.copy(path, site.root / "copy.csv").replace(path)
    assert not observe()
    before = path.stat()
    hosts("node1,9")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert observe()


@pytest.mark.parametrize(("price", "words"), [("0,06", "write a decimal point"), ("-1", "prices.1.core_hour")])
def test_a_broken_price_acts_as_a_broken_list(site, hosts, deployment, observe, price, words):
    assert observe()
    site.configure(f"{LISTS}[[prices]]\ncore_hour = {price}")
    (broken,) = observe()
    assert words in failure(broken)
    assert (failed_checks(broken), observe()) == ({"inventory.lists_usable": "ERROR"}, [])

    site.write()
    assert [result.success for result in deployment.follow(deployment.tick())] == [True]
    assert words in tick_failure(lambda: deployment.tick("farm_report_sensor"))
    site.write(NEXT)
    assert "Materialized 1 day" in vov("backfill", status=2).stdout
    assert words in vov("status", status=1).stderr

    site.configure(f"{LISTS}[[prices]]\ncore_hour = 0.06")
    assert [result.success for result in observe()] == [True]


def test_no_day_is_started_while_its_run_could_not_load_the_settings(site, hosts, deployment, monkeypatch):
    site.write()
    monkeypatch.setattr(type(deployment), "defs", deployment.defs)
    site.configure(LISTS + "interval = 5 min")
    for tick in (deployment.tick, deployment.night):
        assert "vov.toml" in tick_failure(tick)
    assert deployment.tick("inventory_sensor").run_requests


def test_it_shows_types_pools_departments_and_what_expires(site, hosts, observe):
    soon = site.settings.today() + timedelta(9)
    hosts("big[1-2],8", "small1,8")
    (site.root / "licenses.csv").write_text(f"name,tokens,pool,weight,until\nall,9,,,{soon}\nsim,uncounted,all,3,")
    (site.root / "departments.csv").write_text("project,department\nchip,digital")
    site.configure(LISTS + 'department_list = "departments.csv"')
    shown = materialized(*observe())["inventory"]
    assert "big2 | big | 8 |" in shown["hosts"].value
    assert "| sim | uncounted | all | 3 |" in shown["licences"].value
    assert "| project | chip | digital |" in shown["departments"].value
    assert shown["expiry 1"].value.startswith(f"9 tokens of all expire after {soon}")
