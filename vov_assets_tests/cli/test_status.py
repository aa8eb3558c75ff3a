import json
from datetime import timedelta

import pytest

from vov_assets.utils.errors import DataError
from vov_assets_tests.helpers import HEADER, vov


@pytest.fixture
def ago(site):
    today = site.settings.today()
    return lambda days: today - timedelta(days)


def shown(status=0):
    result = vov("status", "--format", "json", status=status)
    return [tuple(row.values()) for row in json.loads(result.stdout)], result.stderr


def test_it_names_the_last_day_built_and_each_missing_one(site, ago):
    for days in (4, 2, 1):
        site.write(ago(days))
    site.build(ago(4), ago(2))
    assert shown()[0] == [
        ("vnc", str(ago(2)), "last built", None),
        ("vnc", str(ago(3)), "missing", "no jobs file"),
        ("vnc", str(ago(1)), "missing", "its file is not read yet"),
    ]
    assert f"{ago(2)}  last built" in vov("status").stdout
    assert vov("status", "--format", "csv").stdout.startswith(f"queue,day,state,detail\nvnc,{ago(2)},last built,\n")


def test_a_failed_day_of_any_queue_exits_1(site, ago):
    night = site.add_queue()
    site.write(ago(1))
    night.file(ago(1)).write_text(HEADER + "ruined\n")
    with pytest.raises(DataError):
        night.build(ago(1))
    rows, errors = shown(status=1)
    assert rows[-1][:3] == ("night", str(ago(1)), "failed")
    assert "line 4: ruined" in rows[-1][3]
    assert errors == f"Error: night: 1 day failed: {ago(1)}\n"


def test_files_that_stopped_coming_exit_1(site, ago):
    assert "holds no jobs files" in shown(status=1)[1]
    site.write(ago(4))
    site.write(ago(-30))
    assert f"the newest jobs file is that of {ago(4)}" in shown(status=1)[1]
    site.configure("stale_after_hours = 97")
    shown()
    site.jobs.rename(site.root / "unmounted")
    assert "cannot be read" in shown(status=1)[1]


def test_a_quiet_queue_is_missing_and_stale_only_by_the_days_on_which_it_runs(site, ago):
    weekly = site.add_queue("weekly")
    for days in range(1, 41):
        site.file(ago(days)).write_text(HEADER)
    for days in (40, 33, 26, 12, 5):
        weekly.file(ago(days)).write_text(HEADER)
    assert [row[:2] for row in shown()[0] if row[3] == "no jobs file"] == [("weekly", str(ago(19)))]
    weekly.file(ago(19)).write_text(HEADER)
    weekly.file(ago(5)).unlink()
    assert f"weekly: the newest jobs file is that of {ago(12)}, and the quiet days after" in shown(status=1)[1]


def test_a_broken_list_exits_1(site, ago):
    site.write(ago(1))
    (site.root / "licenses.csv").write_text("name,tokens\nsim,some")
    site.configure('license_list = "licenses.csv"')
    assert "licenses.csv, line 2" in shown(status=1)[1]


def test_hundreds_of_unbuilt_days_take_a_line_in_the_table_and_a_row_each_in_csv(site, ago):
    for days in {*range(1, 301)} - {7, 8, 20}:
        site.file(ago(days)).write_text(HEADER)
    table = vov("status").stdout.splitlines()
    assert len(table) == 5
    assert table[3].split()[:4] == ["vnc", "297", "days", "missing"]
    assert table[4].endswith(f"no jobs file: {ago(8)} to {ago(7)}, {ago(20)}")
    assert len(vov("status", "--format", "csv").stdout.splitlines()) == 302


def test_tokens_that_expire_within_60_days_get_a_warning_but_no_alarm(site, ago):
    site.write(ago(1))
    (site.root / "licenses.csv").write_text(f"name,tokens,until\nsim,4,{ago(-60)}\nspice,2,{ago(-61)}")
    site.configure('license_list = "licenses.csv"')
    assert shown()[1] == f"Warning: 4 tokens of sim expire after {ago(-60)}, which leaves none.\n"
