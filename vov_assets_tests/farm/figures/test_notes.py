"""What a report says, and leaves out, when its sources cannot be taken at face value."""

import gzip
import os
import shutil
from datetime import timedelta

import pytest

from vov_assets.utils.errors import DataError
from vov_assets_tests.helpers import DAY, HEADER, job, lines, report, rows, vov, write_jobs
from vov_assets_tests.sites import HOUR, column, describe

NEXT, WHOLE_DAY = DAY + timedelta(1), 86_399


def notes(*arguments):
    return vov("report", *arguments).stderr


def test_a_store_brings_its_status_map_and_speeds(site, tmp_path):
    site.write(jobs=[job(1, STATUS="Killed")])
    assert "STATUS 'Killed' is not in status_map: 1 line" in notes(site.jobs)
    (site.root / "hosts.csv").write_text("other,1")
    site.configure('core_mhz = 3000\nstatus_map = { Killed = "FAILED" }\nhost_list = "hosts.csv"')
    site.build()
    assert "the host list lacks, so it understates the farm: node1." in notes(site.store)

    site.configure("")
    assert report(site.store)[0]["failed_jobs"] == 1
    assert "built with a host list" in notes(site.store)
    for options, mhz in (([], 3000), (["--core-mhz", 2500], 2500)):
        vov("convert", site.store, "--out", tmp_path / "out", *options)
        assert rows(tmp_path / "out/task.parquet")[1]["cpu_demand"] == mhz


def test_days_before_the_first_file_lower_no_ratio_of_a_longer_period(site):
    (site.root / "hosts.csv").write_text("node1,2")
    site.configure('host_list = "hosts.csv"')
    site.write(jobs=[job(1, -3600, 43_200)])
    for key in ("month", "queue"):
        assert report(site.jobs, "--by", key)[0]["utilization"] == 0.25
    assert [row["utilization"] for row in report(site.jobs, "--by", "day")] == pytest.approx([1 / 48, 0.25])


def test_a_job_from_a_wrong_clock_does_not_stretch_the_range(site):
    stray = job(9, day=DAY + timedelta(365))
    site.write(jobs=[job(1, 0, WHOLE_DAY, LICENSES="sim"), job(2), stray])
    assert report(site.jobs, "--by", "license")[0]["p95_tokens"] == 1
    assert "1 job dated up to 2027-03-15" in notes(site.jobs)
    assert report(site.jobs, "--by", "queue", "--to", "2027-12-31")[0]["jobs"] == 3


def test_a_queue_that_covers_less_or_comes_twice_is_named(site, tmp_path):
    site.write(DAY)
    site.write(NEXT)
    site.build(DAY)
    late = write_jobs(tmp_path / "late/2026.03.16", [job(1, day=NEXT)]).parent
    assert f"late: Its files cover only {NEXT} to {NEXT}." in notes(site.jobs, late)
    assert "count twice" not in notes(site.jobs, late)
    assert "would count twice" in notes(site.jobs, site.store)
    assert report(site.jobs, site.store, "--by", "user") == report(site.jobs, "--by", "user")


def test_a_failed_day_is_named_as_failed_and_not_as_missing(site):
    days = [DAY, NEXT, NEXT + timedelta(1)]
    for day in days:
        site.write(day)
    site.file(NEXT).write_text(HEADER + "ruined\n")
    with pytest.raises(DataError):
        site.build(days[0], days[2], NEXT)
    assert f"Day {NEXT} failed" in notes(site.store)
    assert "No jobs file" not in notes(site.store)
    assert f"the last run of {NEXT} failed" in vov("check", site.store).stderr


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("others", [0, 5])
def test_a_job_from_1970_is_named_by_line_and_stretches_nothing(site, stored, others):
    site.write(jobs=[job(99, SUBMITTIME=101, STARTTIME=101, ENDTIME=200), *(job(n) for n in range(others))])
    site.build()
    source = site.store if stored else site.jobs
    assert column(report(source), "jobs") == {str(DAY): others}
    assert "2026.03.15, line 4: ENDTIME is over a week from the file's day" in notes(source)
    assert "The range leaves out 1 job dated up to 1970-01-01" in notes(source)


def test_a_copy_that_lags_behind_counts_once_in_either_order(site, tmp_path):
    site.write(jobs=5)
    copy = shutil.copytree(site.jobs, tmp_path / "backup")
    site.write(jobs=9)
    assert report(site.jobs, copy, "--by", "queue") == report(copy, site.jobs, "--by", "queue")
    assert [row["jobs"] for row in report(site.jobs, copy, "--by", "queue")] == [9]


def test_the_order_of_stores_never_matters(site, tmp_path):
    """Each keeps its own status map. Two time zones cannot be reconciled."""
    stores = []
    for number, toml in enumerate(['status_map = {Lost = "FAILED"}', "", 'timezone = "Asia/Tokyo"']):
        stores.append(tmp_path / f"store{number}")
        jobs = write_jobs(tmp_path / f"jobs{number}/2026.03.15", [job(number, STATUS="Lost")]).parent
        os.environ |= {"VOV_JOBS_DIR": str(jobs), "VOV_STORE": str(stores[-1])}
        site.configure(toml)
        site.build()
    site.configure("")
    lenient, plain, tokyo = stores
    assert report(lenient, plain, "--by", "queue") == report(plain, lenient, "--by", "queue")
    assert column(report(plain, lenient, "--by", "queue"), "failed_jobs") == {"store0": 1, "store1": 0}
    messages = {vov("report", *pair, status=2).stderr for pair in ((plain, tokyo), (tokyo, plain))}
    assert ["timezone is UTC and Asia/Tokyo" in message for message in messages] == [True]
    assert report(plain, tokyo, "--timezone", "UTC") == report(tokyo, plain, "--timezone", "UTC")


@pytest.mark.parametrize("stored", [False, True])
def test_rejected_lines_and_empty_files_are_named_once(site, stored):
    site.file().write_text(HEADER + lines([job(n) for n in range(9)]) + "ruined\n")
    site.write(NEXT, [])
    site.build(DAY, NEXT)
    said = notes(site.store if stored else site.jobs)
    assert said.count("rejected") == 1
    assert "1 of 10 lines (10.00%) were rejected" in said
    assert f"The jobs file holds no job on {NEXT}" in said


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("offset", [-1, 1])
def test_a_ruined_day_stops_only_a_report_whose_range_it_is_in(site, stored, offset):
    ruined = DAY + timedelta(offset)
    for day in (DAY, ruined):
        site.write(day)
        site.build(day)
    (site.folder(ruined) / "jobs.parquet" if stored else site.file(ruined)).write_text(HEADER + "ruined\n")
    source = site.store if stored else site.jobs
    assert report(source, "--where", f"day={DAY}")[0]["jobs"] == 3
    assert f"on {ruined} are left out" in notes(source, "--where", f"day={DAY}")
    assert str(ruined.day) in vov("report", source, status=1).stderr


def test_one_oddity_in_many_files_is_one_warning(site):
    for day in (DAY + timedelta(n) for n in range(3)):
        site.write(day, [job(day.day, day=day, MAXRAM=f"odd{day.day}")])
    assert [line.rpartition("; ")[2] for line in notes(site.jobs).splitlines() if "MAXRAM" in line] == [
        "likewise in 2 more files"
    ]


def test_an_archive_and_the_file_that_the_server_began_after_it_are_both_read(site):
    site.file(suffix=".gz").write_bytes(gzip.compress((HEADER + lines([job(1), job(2)])).encode()))
    site.write(jobs=[job(2), job(3, 300, 400)])
    site.build()
    assert sorted(row["job_id"] for row in rows(site.folder() / "jobs.parquet")) == [1, 2, 3]
    assert report(site.store)[0]["jobs"] == report(site.jobs)[0]["jobs"] == 3
    assert "neither holds the other; read both" in notes(site.jobs)


def test_a_mistyped_filter_gives_the_nearest_names_and_no_zeros(site):
    site.write(jobs=[job(1, PROJECT="Heron"), job(2, PROJECT="heron", LICENSES="simx"), job(3, PROJECT="ibis")])
    assert report(site.jobs, "--where", "project=ibys") == []
    assert "project 'ibys'; did you mean ibis?" in notes(site.jobs, "--where", "project=ibys")
    assert "did you mean simx?" in notes(site.jobs, "--where", "Licence=sim")
    assert report(site.jobs, "--where", "project=ibys", "--where", "project=heron")[0]["jobs"] == 1
    assert "differ only by letter case, and count apart: Heron and heron" in notes(site.jobs, "--by", "project")


def test_impossible_ratios_come_with_their_likely_cause(site):
    describe(site, "node1,1", "sim,1")
    site.write(jobs=[job(n, 0, 20 * HOUR, CPUTIME=60 * HOUR, LICENSES="sim", DPHOSTS="node1 stray") for n in (1, 2)])
    for words in ("over 100 %: likely, suspended", "efficiency is over 1", "more tokens than", "farm: stray."):
        assert words in notes(site.jobs, "--columns", "all").replace("CPU ", "")
