import shutil
from datetime import timedelta

import pytest

from vov_assets_tests.helpers import DAY, HEADER, T0, job, lines, rows, snapshot, vov, write_jobs

NEXT = DAY + timedelta(1)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def rerun(site):
    """A job that failed on one day and was rerun on the next."""
    site.write(DAY, [job(7, 100, 700, STATUS="Failed"), job(8)])
    site.write(NEXT, [job(7, 100, 900, day=NEXT)])
    return site


def test_a_rerun_on_a_later_day_is_one_task(rerun, out):
    summary = vov("convert", rerun.jobs, "--out", out, "--interval", 0).stdout
    states = [row["task_state"] for row in rows(out / "task.parquet") if row["task_id"] == 7]
    assert states == ["PROVISIONING", "RUNNING", "FAILED", "PROVISIONING", "RUNNING", "COMPLETED"]
    assert summary == f"Wrote 3 jobs, 0 rejected lines, 2 tasks, 9 task rows to {out}\n"


def test_days_choose_files_in_either_spelling(rerun, out):
    vov("convert", rerun.jobs, "--out", out, "--from", "2026.03.16", "--to", "2026-03-16")
    assert [row["file"] for row in rows(out / "jobs.parquet")] == ["2026.03.16"]
    assert "no jobs file" in vov("convert", rerun.jobs, "--out", out, "--to", "2026-01-01", status=2).stderr


def test_a_pruned_store_gives_what_its_files_gave(rerun, out, tmp_path):
    with rerun.file(NEXT).open("a") as file:
        file.write(lines([job(n, day=NEXT) for n in range(20, 30)]) + "ruined\n")
    vov("convert", rerun.jobs, "--out", out, "--relative")
    rerun.build(DAY, NEXT)
    shutil.rmtree(rerun.jobs)
    vov("convert", rerun.store, "--out", tmp_path / "again", "--relative")
    assert snapshot(out).keys() == snapshot(tmp_path / "again").keys()
    for path in snapshot(out):
        assert rows(out / path) == rows(tmp_path / "again" / path)


@pytest.mark.parametrize("stored", [False, True])
def test_a_line_repeated_in_another_days_file_is_a_duplicate(site, out, stored):
    site.write(DAY, [job(1)])
    site.write(NEXT, [job(1), job(2, day=NEXT)])
    site.build(DAY, NEXT)
    vov("convert", site.store if stored else site.jobs, "--out", out)
    ((file, line, reason, _),) = (reject.values() for reject in rows(out / "rejects.parquet"))
    assert (file, line, reason[:9]) == ("2026.03.16", 4, "duplicate")


def test_relative_times_count_from_the_first_submission(rerun, out):
    vov("convert", rerun.jobs, "--out", out, "--relative")
    events = rows(out / "task.parquet")
    assert rows(out / "meta/simulation.parquet") == [{"start_time": (T0 + 90) * 1000}]
    running = [(row["timestamp"], row["schedule_time"]) for row in events if row["task_state"] == "RUNNING"]
    assert running[1:4] == [(10_000, 10_000), (300_000, 10_000), (600_000, 10_000)]
    assert {task["submission_time"] for task in rows(out / "meta/task.parquet")} == {0}
    vov("check", out)


def test_two_different_sources_for_a_day_are_refused_but_copies_are_not(site, out, tmp_path):
    site.write()
    other = shutil.copytree(site.jobs, tmp_path / "other")
    assert "3 jobs, 0 rejected" in vov("convert", site.jobs, other, "--out", out).stdout
    write_jobs(other / site.file().name, [job(1)])
    for command in ("convert", "workload"):
        assert f"two different sources for {DAY}" in vov(command, site.jobs, other, "--out", out, status=2).stderr


def test_a_failed_conversion_leaves_the_last_good_folder_or_none(site, out):
    site.file().write_text(HEADER + lines([job(n) for n in range(9)]) + "ruined\n")
    assert "--strict allows none" in vov("convert", site.jobs, "--out", out, "--strict", status=1).stderr
    assert not out.exists()
    assert "Warning: 2026.03.15: 1 of 10 lines rejected" in vov("convert", site.jobs, "--out", out).stderr
    good = snapshot(out)
    vov("convert", site.jobs, "--out", out, "--strict", "--interval", 1, status=1)
    assert snapshot(out) == good
    assert not list(out.glob("_*"))


def test_nothing_is_written_into_a_jobs_folder_or_a_store(site):
    site.write()
    site.build()
    copy = shutil.copytree(site.jobs, site.root / "copy")
    for place in (site.jobs, site.jobs / "out", copy, site.store, site.folder()):
        assert "choose another" in vov("convert", site.file(), "--out", place, status=2).stderr
    assert [path.name for path in site.jobs.iterdir()] == [site.file().name]


def test_days_that_the_range_lacks_are_named(site, out):
    site.write(DAY)
    site.write(DAY + timedelta(2))
    warning = vov("convert", site.jobs, "--out", out, "--to", DAY + timedelta(3)).stderr
    assert "no jobs file or stored day for 2026-03-16, 2026-03-18" in warning
