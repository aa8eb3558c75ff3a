"""A new figure or key is one entry, and the keys and prices that come from the lists."""

from datetime import timedelta

import openpyxl
import pandas as pd
import pytest

from vov_assets.answers.columns import describe as describe_column
from vov_assets.farm.figures import keys
from vov_assets.farm.figures import registry as figures
from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.rules import Formula, Sum
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import open_history
from vov_assets.farm.history.queues import choose_queues
from vov_assets.render.content import Table
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.utils.days import ALL_DAYS
from vov_assets.utils.units import Unit
from vov_assets_tests import doc_tables
from vov_assets_tests.helpers import DAY, ROOT, job, report, vov
from vov_assets_tests.sites import HOUR, ask, column, describe, said

NEXT = DAY + timedelta(1)
HOSTS = "host,cores,gpus,type,core_hour,gpu_hour\nnode[1-2],4,0,,,\nbig1,8,2,Large,3,10\nspare1,4,0,,,"


@pytest.fixture
def add_figure():
    count = len(figures.FIGURES)
    yield figures.FIGURES.append
    del figures.FIGURES[count:]


@pytest.mark.parametrize(
    "rule", [Sum(lambda entries: entries.hours * 3600), Formula(lambda hours: hours * 1800, ["core_hours"])]
)
def test_a_new_figure_is_one_entry(site, add_figure, rule, tmp_path):
    add_figure(figures.Figure("busy_s", "Busy for", Unit.SECONDS, "The time that jobs ran", rule))
    site.write(jobs=[job(1, 0, 2 * HOUR, RESOURCES="CORES/2"), job(2, 0, HOUR, USER="bob", RESOURCES="CORES/2")])

    assert column(report(site.jobs, "--by", "user"), "busy_s") == {"ann": 7200, "bob": 3600}
    assert vov("report", site.jobs, "--compare", "--format", "csv").stdout.splitlines()[0].endswith(",busy_s")
    table = vov("report", site.jobs, "--by", "user", "--columns", "busy_s").stdout
    assert ("Busy" in table, "2 h" in table) == (True, True)
    vov("report", site.jobs, "--xlsx", tmp_path / "sheet.xlsx")
    assert ("busy_s", "Busy for", "The time that jobs ran") in openpyxl.load_workbook(tmp_path / "sheet.xlsx")[
        "Columns"
    ].values
    on_a_page = Table.from_frame(
        pd.DataFrame({"user": ["ann"], "busy_s": [7200]}), describe_column, ["user"], ["busy_s"]
    )
    assert (on_a_page.header[1], on_a_page.rows[0][1].text) == ("Busy for", "2 h")
    assert "| `busy_s` | Busy for | The time that jobs ran |" in doc_tables.renewed(
        (ROOT / "docs/usage.md").read_text()
    )


def test_a_new_key_is_one_entry(site, monkeypatch):
    key = keys.JobKey("top_folder", "Area", "", ("directory",), label=lambda _, path: path and path.split("/")[1])
    for registry in (keys.KEYS, keys.JOB_KEYS):
        monkeypatch.setitem(registry, key.name, key)
    site.write(jobs=[job(1, DIR="/a/x"), job(2, DIR="/a/y"), job(3, DIR="/b/x")])
    assert column(report(site.jobs, "--by", "top_folder"), "jobs") == {"a": 2, "b": 1}
    assert report(site.jobs, "--where", "top_folder=b")[0]["jobs"] == 1
    assert "Area" in vov("report", site.jobs, "--by", "top_folder").stdout


@pytest.fixture
def mixed(site):
    """Job 3 has two cores on a cheap host and two on a dear one."""
    describe(site, HOSTS, "sim,5,100", "[[prices]]\ncore_hour = 1\nram_gb_hour = 0.5")
    site.write(
        jobs=[
            job(1, 0, HOUR, EXEHOST="node1", RESOURCES="CORES/2 RAM/4096", GRABBED="License:sim#1"),
            job(2, 0, 2 * HOUR, EXEHOST="big1", RESOURCES="CORES/1 GPUS/1", USER="bob"),
            job(3, 0, HOUR, EXEHOST="node2", DPHOSTS="node2 node2 big1 big1", RESOURCES="CORES/1", USER="cy"),
        ]
    )
    return site


def test_host_types_have_rows_and_are_measured_against_their_own_hosts(mixed):
    found = report(mixed.jobs, "--by", "host_type")
    assert column(found, "core_hours") == {"large": 4, "node": 4, "spare": 0}
    assert column(found, "jobs") == {"large": 1, "node": 2, "spare": 0}
    assert column(found, "utilization") == pytest.approx({"large": 4 / 8 / 24, "node": 4 / 8 / 24, "spare": 0})
    (day,) = report(mixed.jobs, "--where", "host_type=LARGE")
    assert (day["core_hours"], day["utilization"]) == (4, pytest.approx(4 / 8 / 24))
    assert sorted(row["job_id"] for row in ask("jobs", mixed.jobs, "--where", "host_type=large")) == [2, 3]
    assert "did you mean large" in said("report", mixed.jobs, "--where", "host_type=larg")


def test_cost_goes_by_each_hosts_own_prices(mixed):
    assert column(report(mixed.jobs, "--by", "user"), "cost") == {"ann": 2 + 2 + 100, "bob": 2 * 13, "cy": 2 + 6}
    assert column(report(mixed.jobs, "--by", "host"), "cost") == {"node1": 104, "node2": 2, "big1": 26 + 6}
    assert "no price" not in said("report", mixed.jobs)

    settings, parts = mixed.settings, ["core_cost", "ram_cost", "gpu_cost"]
    history = open_history(choose_queues([str(mixed.jobs)], settings), ALL_DAYS, [], settings, load_inventory(settings))
    scan = Scan(history)
    scan.run([total := Breakdown(scan, only=parts)])
    assert total.frame().iloc[0].to_dict() == {"core_cost": 2 + 6 + 8, "ram_cost": 2, "gpu_cost": 20}


def test_cores_on_a_host_without_a_price_are_named(mixed):
    describe(mixed, HOSTS)
    assert "no price on some or all of the days: any licences, cores, memory" in said("report", mixed.jobs)
    assert "cores" not in said("report", mixed.jobs, "--where", "user=bob").partition("no price")[2].splitlines()[0]


def test_weekdays_sort_from_monday(site):
    for day in (DAY + timedelta(n) for n in range(7)):
        site.write(day, [job(day.day, day=day)])
    found = report(site.jobs, "--by", "user,weekday", "--sort", "weekday")
    assert tuple(row["weekday"] for row in found) == keys.WEEKDAYS


def test_use_goes_to_the_department_of_its_day(site):
    (site.root / "departments.csv").write_text(
        f"project,user,department,from,until\ncpu,,Digital,,{DAY}\ncpu,,Analog,{NEXT},\n,bob,Tools,,\n"
    )
    site.configure('department_list = "departments.csv"')
    site.write(DAY, [job(1, 0, HOUR, PROJECT="cpu", USER="bob"), job(2, 0, HOUR, PROJECT="stray")])
    site.write(NEXT, [job(3, -2 * HOUR, 3 * HOUR, day=NEXT, PROJECT="cpu")])
    found = column(report(site.jobs, "--by", "department"), "core_hours")
    assert found == {"Analog": 3, "Digital": 2, "Tools": 1, "(none)": 1}
    assert "in no department, which count as (none): stray." in said("report", site.jobs, "--by", "department")
    assert column(report(site.jobs, "--by", "user", "--where", "department=tools"), "jobs") == {"bob": 1}
