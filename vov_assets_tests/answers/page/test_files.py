"""Files that commands write, on machines with limits; and what the shell is told."""

import hashlib
import json
import os
import resource
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vov_assets.render.content import Chart, Page, Section
from vov_assets.render.renderers import as_markdown, chart_library
from vov_assets_tests.helpers import DAY, T0, job, report, vov
from vov_assets_tests.sites import ask, describe, said

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "vov_assets"]


def run_limited(limit, amount, *arguments):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(limit, (amount, amount)),
        capture_output=True,
        text=True,
    )


@pytest.fixture
def out(tmp_path):
    """A folder for the answer. Temporary files go to one of their own beside it."""
    for name in ("out", "tmp"):
        (tmp_path / name).mkdir()
    os.environ |= {"TMPDIR": str(tmp_path / "tmp"), "PYTHONDONTWRITEBYTECODE": "1"}
    return tmp_path / "out"


@pytest.mark.parametrize("command", [["report", "--by", "day,user"], ["jobs"], ["jobs", "--summary"], ["advise"]])
def test_parquet_has_the_rows_of_json_with_types_and_notes(site, out, command):
    site.write(jobs=[job(1, USER="=ann"), job(2, None)])
    vov(*command, site.jobs, "--parquet", out / "table.parquet")
    table, expected = pq.read_table(out / "table.parquet"), ask(*command, site.jobs)
    assert len(table) == len(expected)
    assert pa.null() not in table.schema.types
    assert "provisional" in " ".join(json.loads(table.schema.metadata[b"notes"]))
    for row, written in zip(table.to_pylist(), expected, strict=True):
        as_json = {name: value.isoformat() if hasattr(value, "isoformat") else value for name, value in row.items()}
        assert as_json == pytest.approx(written)


def test_hours_are_timestamps_in_parquet(site, out):
    site.write()
    vov("report", site.jobs, "--by", "hour", "--timezone", "Asia/Tokyo", "--parquet", out / "hours.parquet")
    assert pq.read_table(out / "hours.parquet")["hour"][9].as_py() == datetime.fromtimestamp(T0, UTC)


@pytest.mark.parametrize(("flag", "most_bytes"), [("--html", 100_000), ("--xlsx", 5000), ("--parquet", 5000)])
def test_a_full_disk_leaves_the_old_file(built, out, flag, most_bytes):
    (out / "answer").write_text("old")
    result = run_limited(resource.RLIMIT_FSIZE, most_bytes, "report", built.store, flag, out / "answer")
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    assert {path.name: path.read_text() for path in out.iterdir()} == {"answer": "old"}


@pytest.mark.parametrize("source", ["jobs", "store"])
def test_a_full_temporary_folder_is_named(site, out, source):
    site.write(jobs=500)
    site.build()
    result = run_limited(resource.RLIMIT_FSIZE, 2000, "jobs", getattr(site, source), "--xlsx", out / "jobs.xlsx")
    assert result.stderr.startswith(f"Error: the temporary folder {os.environ['TMPDIR']} cannot be written")
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_workbook_leaves_nothing(site, out, number):
    site.write(jobs=20_000)
    temporary = out.with_name("tmp")
    with subprocess.Popen(
        [*COMMAND, "jobs", site.jobs, "--xlsx", out / "jobs.xlsx"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(path.stat().st_size for path in temporary.glob("openpyxl*")):
            time.sleep(0.01)
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode
    assert [*out.iterdir(), *temporary.iterdir()] == []


def test_under_a_limit_on_address_space_a_page_has_its_charts(site, out):
    site.write()
    assert run_limited(resource.RLIMIT_AS, 16 * 2**30, "report", site.jobs, "--html", out / "page.html").returncode == 0
    page = (out / "page.html").read_text()
    assert "<figure" in page
    assert chart_library() in page
    assert "University of Washington Interactive Data Lab" in page


def test_under_a_limit_on_address_space_dagster_shows_a_page_without_pictures(monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (16 * 2**30, 16 * 2**30))
    text = as_markdown(Page("T", "", [], [Section("S", "", [Chart("C", {})])], [], []))
    assert ("only in the HTML page" in text, "image/png" in text) == (True, False)


def test_the_chart_library_is_that_of_its_makers():
    """It is `build/*.min.js` of vega 5.33.0, vega-lite 5.23.0 and vega-embed 6.29.0, less the source maps."""
    assert (
        hashlib.sha256(chart_library().encode()).hexdigest()
        == "b6f62605c995662b5682ff986bddf3a1e2fe7f309b8acc82db8b8a4feb4d9cef"
    )


def test_warnings_come_first_and_notes_only_beside_the_figures_that_they_bear_on(site, out):
    describe(site, "other1,4", None, "[[prices]]\ngpu_hour = 1")
    for day in (DAY, DAY + timedelta(2)):
        site.write(day)
    lines = said("report", site.jobs, "--by", "day", "--html", out / "page.html").splitlines()
    assert lines[0] == f"Warning: No jobs file for {DAY + timedelta(1)}."
    assert len({line.partition(": ")[2] for line in lines}) == len(lines)

    def notes_beside(column):
        text = said("report", site.jobs, "--columns", column)
        return [word for word in ("host list lacks", "no price", "causes of waits", "provisional") if word in text]

    assert notes_beside("jobs") == ["provisional"]
    assert notes_beside("cost") == ["no price", "provisional"]
    assert notes_beside("utilization") == ["host list lacks", "provisional"]
    assert len(report(site.jobs, "--columns", "jobs")) == 3
