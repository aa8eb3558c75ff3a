"""Every command, in every format, when there is no job to answer for."""

import csv
import io
import json
from datetime import timedelta

import openpyxl
import pyarrow.parquet as pq
import pytest

from vov_assets_tests.helpers import DAY, job, vov
from vov_assets_tests.sites import describe

QUESTIONS = [
    "report --html",
    "report --by license --compare --html",
    "report --by host,class --top 3",
    "jobs",
    "jobs --summary",
    "advise",
    "inspect",
    "review --html",
    pytest.param("simulate --tokens sim=+1 --html", marks=pytest.mark.slow),
    pytest.param("simulate --by class --html", marks=pytest.mark.slow),
]
JOBS_OF_A_DAY = {
    "none matches": lambda day: [job(day.day, day=day, LICENSES="sim")],
    "none was filed": lambda day: [],
    "none started": lambda day: [job(day.day, None, day=day, STATUS="Idle")],
}


@pytest.fixture(params=JOBS_OF_A_DAY)
def selection(request, site):
    """Makes a farm with three days, and gives the options that choose none of its jobs."""
    describe(site, "node1,4", "sim,1,2.5", "[[prices]]\ncore_hour = 1")
    for day in (DAY + timedelta(n) for n in range(3)):
        site.write(day, JOBS_OF_A_DAY[request.param](day))
    return ["--where", "user=nobody"] if request.param == "none matches" else []


def answers_alike_in_every_format(arguments, folder):
    page, book, parquet = (folder / name for name in ("page.html", "rows.xlsx", "rows.parquet"))
    has_page = "--html" in arguments
    arguments = [argument for argument in arguments if argument != "--html"]

    assert vov(*arguments).stdout.strip()
    rows = json.loads(vov(*arguments, "--format", "json").stdout)
    files = ["--xlsx", book, "--parquet", parquet, *(["--html", page] if has_page else [])]
    heading, *lines = csv.reader(io.StringIO(vov(*arguments, "--format", "csv", *files).stdout))
    assert len(lines) == len(rows) == pq.read_metadata(parquet).num_rows
    assert heading == pq.read_schema(parquet).names
    assert openpyxl.load_workbook(book).sheetnames
    assert not has_page or "<h1" in page.read_text()


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_question_is_answered_alike_in_every_format(selection, question, tmp_path):
    answers_alike_in_every_format([*question.split(), *selection], tmp_path)


@pytest.mark.parametrize("selection", ["none was filed", "none started"], indirect=True)
def test_a_month_with_no_use_is_billed(selection, tmp_path):
    answers_alike_in_every_format(["bill", "--month", f"{DAY:%Y-%m}"], tmp_path)


@pytest.mark.slow
def test_there_is_nothing_to_plan_for(selection):
    assert "nothing to plan for" in vov("plan", "--target", "p95=1m", *selection, status=1).stderr


@pytest.mark.parametrize("arguments", ["jobs --name nomatch", "report --by user --where user=nobody"])
def test_a_table_with_no_rows_says_so(site, arguments):
    site.write()
    assert vov(*arguments.split()).stdout == "No rows.\n"
