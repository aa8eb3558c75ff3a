import csv
import io
import os
from datetime import date

import openpyxl
import pytest

from vov_assets.utils.days import DayRange, named_period
from vov_assets_tests.helpers import job, report, vov
from vov_assets_tests.sites import HOUR, describe, said

NAMES = ["=1+1", "+a", "-a", "@a", "<script>alert(1)</script>", "007", "\x1b[31mred", "日本語"]
RELEASED = (
    "jobs,failed_jobs,users,core_hours,cpu_hours,gpu_hours,cpu_efficiency,failed_core_hours,unused_ram_gb_hours,"
    "wait_mean_s,wait_p50_s,wait_p95_s,expansion_factor,peak_cores,peak_running_jobs"
)


@pytest.fixture
def awkward(site):
    site.write(jobs=[job(n, USER=name, JOBNAME=name) for n, name in enumerate(NAMES)])
    return site.jobs


@pytest.mark.parametrize(("command", "index"), [(["report", "--by=user"], 0), (["jobs"], 2)])
def test_names_stay_text_in_every_format(awkward, tmp_path, command, index):
    cells = [row[index] for row in csv.reader(io.StringIO(vov(*command, awkward, "--format=csv").stdout))]
    assert {"'=1+1", "'+a", "'-a", "'@a", "日本語"} <= set(cells)
    assert r"\x1b[31mred" in vov(*command, awkward).stdout
    vov(*command, awkward, "--xlsx", tmp_path / "sheet.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "sheet.xlsx")
    cells = [row[index] for row in workbook["Figures"].iter_rows(min_row=2)]
    assert {cell.data_type for cell in cells} == {"s"}
    assert {cell.value for cell in cells} == {name.replace("\x1b", r"\x1b") for name in NAMES}
    assert "provisional" in str(list(workbook["Notes"].values))
    assert sorted(row["user"] for row in report(awkward, "--by", "user")) == sorted(NAMES)


@pytest.mark.parametrize(
    ("hosts", "options", "header"),
    [
        (None, ["--by", "day"], f"day,{RELEASED},provisional,"),
        (None, ["--by", "license"], f"license,{RELEASED},token_hours,peak_tokens,p95_tokens,"),
        ("node1,3", ["--by", "user"], f"user,{RELEASED},utilization,"),
        (
            "node1,3",
            ["--where", "license=a"],
            f"day,{RELEASED},utilization,token_hours,peak_tokens,p95_tokens,provisional,",
        ),
    ],
)
def test_csv_keeps_its_columns_in_place_and_has_no_noise(site, hosts, options, header):
    describe(site, hosts)
    site.write(jobs=[job(1, LICENSES="a")])
    text = vov("report", site.jobs, *options, "--format", "csv").stdout
    assert text.startswith(header)
    assert ",0.027777778," in text


@pytest.mark.parametrize("width", [60, 80, 200])
@pytest.mark.parametrize("keys", ["day", "license", "user,month", "host"])
def test_a_table_fits_the_terminal(site, width, keys):
    describe(site, "node1,8", "a,2,1", "[[prices]]\ncore_hour = 1")
    site.write(jobs=[job(1, 0, 9 * HOUR, wait=600, USER="a_long_name" * 9, LICENSES="a")])
    os.environ["COLUMNS"] = str(width)
    table = vov("report", site.jobs, "--by", keys).stdout
    assert max(map(len, table.splitlines())) <= width
    assert {"day": "4.7%", "license": "19%", "user,month": "a_long_name", "host": "node1"}[keys] in table


def test_rows_are_sorted_and_cut_and_columns_chosen(site):
    site.write(jobs=[job(1, 0, HOUR), job(2, USER="bob", STATUS="Failed"), job(3, USER="bob"), job(4, None, USER="cy")])
    options = ("--by", "user", "--columns", "failure_rate,jobs")
    assert report(site.jobs, *options, "--sort", "failure_rate", "--top", 1) == [
        {"user": "bob", "failure_rate": 0.5, "jobs": 2}
    ]
    assert [row["user"] for row in report(site.jobs, *options, "--sort", "wait_mean_s")][-1] == "cy"
    assert "did you mean core_hours" in said("report", site.jobs, "--sort", "corehours", status=2)


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("last-month", "2025-12-01", "2025-12-31"),
        ("This Month", "2026-01-01", "2026-01-14"),
        ("last-quarter", "2025-10-01", "2025-12-31"),
        ("last-year", "2025-01-01", "2025-12-31"),
        ("last-week", "2026-01-05", "2026-01-11"),
        ("yesterday", "2026-01-13", "2026-01-13"),
        ("7d", "2026-01-07", "2026-01-13"),
    ],
)
def test_periods_by_name(name, first, last):
    assert named_period(name, date(2026, 1, 14)) == DayRange(date.fromisoformat(first), date.fromisoformat(last))


def test_the_numbers_in_names_are_sorted_by_value(site):
    names = ["group1", "Group2", "group10"]
    site.write(jobs=[job(n, PROJECT=name) for n, name in enumerate(reversed(names), 1)])
    for options in ((), ("--sort", "project")):  # Equal use leaves the order to the names.
        assert [row["project"] for row in report(site.jobs, "--by", "project", *options)] == names
