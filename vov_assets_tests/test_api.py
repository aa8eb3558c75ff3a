"""Each method of `Site` gives what its command does."""

import io
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from vov_assets.api import Site
from vov_assets.utils.errors import DataError, SettingsError
from vov_assets_tests.helpers import DAY, job, vov
from vov_assets_tests.sites import HOUR, describe, said


@pytest.fixture
def farm(site):
    """Three users queue for one token, and another licence stands idle."""
    describe(site, "name,cores\nnode1,4", "sim,1,2\nspice,9,1", "[[prices]]\ncore_hour = 1")
    users = ["ann", "bob", "cy"]
    site.write(jobs=[job(n, n * HOUR, (n + 1) * HOUR, wait=n * HOUR, LICENSES="sim", USER=users[n]) for n in range(3)])
    return site


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("report", {}),
        ("report --by license", {"by": "Licence"}),
        ("report --by hour,user --sort jobs --top 2", {"by": ["hour", "user"], "sort": "jobs", "top": 2}),
        ("report --compare --where user=ann --where user=cy", {"compare": True, "where": {"user": ["ann", "cy"]}}),
        (f"report --from {DAY} --to {DAY}", {"first_day": DAY, "last_day": str(DAY), "period": None}),
        ("jobs", {}),
        ("jobs --id 1 --id 2 --user bob", {"id": np.array([1, 2]), "user": "bob"}),
        ("jobs --summary", {"summary": True}),
        pytest.param("advise", {}, marks=pytest.mark.slow),
        pytest.param(
            "simulate --tokens sim=2,3 --demand 1.5", {"tokens": {"sim": [2, 3]}, "demand": 1.5}, marks=pytest.mark.slow
        ),
        pytest.param("plan --target p95=10m --by user", {"target": "p95=10m", "by": "user"}, marks=pytest.mark.slow),
        (f"bill --month {DAY:%Y-%m} --by user --idle spread", {"month": DAY, "by": "user", "idle": "spread"}),
        ("inspect", {}),
    ],
)
def test_a_method_gives_its_commands_csv_and_notes(farm, command, options):
    frame = getattr(Site(), command.split()[0])(**options)
    result = vov(*command.split(), "--format", "csv")
    printed = pd.read_csv(io.StringIO(result.stdout), dtype=str)
    assert len(printed)
    assert list(frame.columns) == list(printed.columns)
    for name in frame:
        if frame[name].dtype.kind == "M":
            expected = pd.to_datetime(printed[name])
        elif frame[name].dtype.kind == "b":
            expected = printed[name].map({"true": True, "false": False})
        elif frame[name].dtype.kind in "if":
            expected = printed[name].astype(float)
        else:
            expected = printed[name]
        assert frame[name].replace("", None).isna().tolist() == expected.isna().tolist(), name
        found, expected = frame[name][expected.notna()].tolist(), expected.dropna().tolist()
        assert found == (pytest.approx(expected) if frame[name].dtype.kind == "f" else expected), name
    told = {line.partition(": ")[2] for line in result.stderr.splitlines()}
    assert told <= set(frame.attrs["notes"])
    assert all(note.startswith("The days are") for note in set(frame.attrs["notes"]) - told)


def test_columns_have_their_types_and_times_are_in_the_sites_zone(farm):
    site = Site(os.environ.pop("VOV_CONFIG"), farm.jobs, timezone="Asia/Tokyo")
    days, jobs = site.report(by="day,license"), site.jobs()
    assert [days[name].dtype.kind for name in ("day", "jobs", "tokens_owned", "cost", "provisional")] == list("Miifb")
    assert (str(jobs["end"].dt.tz), jobs["end"].min().hour) == ("Asia/Tokyo", 10)
    assert site.jobs(user="nobody").dtypes.equals(jobs.dtypes)
    assert site.advise()["first_day"].min().date() == DAY


def test_a_terminal_is_told_when_no_job_matches(farm):
    assert "has that name" in said("jobs", "--name", "absent")


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("report --by usr", {"by": "usr"}, "by: 'usr' is not one of hour, day"),
        ("report --columns cots", {"columns": "cots"}, "did you mean cost?"),
        ("report --where usr=ann", {"where": {"usr": "ann"}}, "is not KEY=VALUE"),
        ("report --from 15.3.", {"first_day": "15.3."}, "is not a day such as"),
        (f"jobs --period 3d --to {DAY}", {"period": "3d", "last_day": DAY}, "give either --period"),
        ("simulate --scale big", {"scale": "big"}, "is not a list of factors"),
        ("plan --target p95=1m --by host", {"target": "p95=1m", "by": "host"}, "'host' is not one of user"),
        ("bill --by day", {"by": "day"}, "For day, use report"),
        ("bill --force", {"force": True}, "--force goes with --close"),
        ("inspect --key-file key", {"key_file": "key"}, "no effect without --anonymize"),
    ],
)
def test_a_bad_option_gets_the_commands_error(farm, command, options, message):
    with pytest.raises(SettingsError) as raised:
        getattr(Site(), command.split()[0])(**options)
    assert message in str(raised.value)
    assert message in said(*command.split(), status=2)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("report", {"firstday": DAY}, "firstday: no such option; did you mean first_day"),
        ("plan", {"targets": "p95=1m"}, "did you mean target"),
        ("plan", {}, "a plan needs a target"),
        ("jobs", {"top": 0}, "top: Input should be greater than or equal to 1"),
        ("report", {"where": {"user": []}}, "where: 'user' has no value"),
        ("bill", {"idle": "hide"}, "idle: Input should be 'row' or 'spread'"),
    ],
)
def test_a_bad_keyword_is_named(farm, method, options, message):
    with pytest.raises(SettingsError, match=message):
        getattr(Site(), method)(**options)


def test_a_site_of_the_stored_days_reads_no_jobs_file(farm):
    with pytest.raises(DataError, match="the store has no days yet"):
        Site(stored_only=True).report()
    farm.build()
    farm.write(jobs=5)
    stored = Site(stored_only=True).report()
    assert (stored["jobs"].sum(), Site().report()["jobs"].sum()) == (3, 5)
    assert "The store is behind" in stored.attrs["notes"][0]


def test_a_method_never_writes_into_the_jobs_folder(farm):
    with pytest.raises(SettingsError, match="only ever read"):
        Site().simulate(out=farm.jobs / "replays")


def test_a_report_loads_neither_numba_nor_dagster_nor_the_command(farm):
    code = "import sys, vov_assets.api as api; api.Site().report(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pandas", "numba", "dagster", "vov_assets.cli"}.intersection(loaded) == {"pandas"}


def test_what_a_frame_holds_can_be_given_back(farm):
    (day,) = Site(sources=None).report()["day"]
    assert list(Site().report(by="user", where={"day": day})["jobs"]) == [1, 1, 1]
    assert Site().bill(month=day.to_period("M")).equals(Site().bill(month="2026-03"))
    with pytest.raises(SettingsError, match="give timezone in the Settings"):
        Site(farm.settings, timezone="Asia/Tokyo")
