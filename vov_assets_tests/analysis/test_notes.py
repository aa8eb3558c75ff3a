"""What a report says, and leaves out, when its sources cannot be taken at face value."""

from datetime import timedelta

import pytest

from vov_assets.utils.errors import DataError
from vov_assets_tests.helpers import DAY, HEADER, job, report, rows, vov, write_jobs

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
    assert "count twice" in notes(site.jobs, site.store)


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
