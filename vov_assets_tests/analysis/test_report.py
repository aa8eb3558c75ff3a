import base64
import csv
import io
import re
from datetime import timedelta
from xml.etree import ElementTree

import pytest

from vov_assets_tests.helpers import DAY, job, report, vov

HOUR = 3600
NAMES = ["=1+1", "+a", "-a", "@a", "<script>alert(1)</script>", r"$\frac{$", "\x1b[31mred", "日本語"]


@pytest.fixture
def awkward(site):
    site.write(jobs=[job(n, USER=name, PROJECT=name, TOOL=name, JOBCLASS=name) for n, name in enumerate(NAMES)])
    return site.jobs


def page(source, folder, *options):
    vov("report", source, "--html", folder / "page.html", *options)
    return (folder / "page.html").read_text()


def test_names_stay_text_in_json_csv_and_the_terminal(awkward):
    assert sorted(row["user"] for row in report(awkward, "--by", "user")) == sorted(NAMES)
    cells = [row[0] for row in csv.reader(io.StringIO(vov("report", awkward, "--by=user", "--format=csv").stdout))]
    assert {"'=1+1", "'+a", "'-a", "'@a", "日本語"} <= set(cells)
    assert r"\x1b[31mred" in vov("report", awkward, "--by", "user").stdout


def test_names_stay_text_in_the_page_and_its_charts(awkward, tmp_path):
    html = page(awkward, tmp_path)
    assert "<script" not in html
    assert "&lt;script&gt;alert(1)" in html
    charts = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r'base64,([^"]+)', html)]
    labels = {element.text for chart in charts for element in chart.iter()}
    assert {"<script>alert(1)</script>", r"$\frac{$", "日本語", "core hours"} <= labels


def test_savings_name_what_was_asked_for_and_used(site, tmp_path):
    greedy = job(1, 0, 10 * HOUR, USER="greedy", RESOURCES="CORES/8 RAM/16384", CPUTIME=15 * HOUR, MAXRAM=2048)
    site.write(jobs=[greedy, job(2, 0, HOUR, USER="thrifty", CPUTIME=HOUR // 2), job(3, USER="unknown")])
    savings = page(site.jobs, tmp_path).partition("Biggest savings")[2]
    assert re.findall(r"<td[^>]*>([^<]*)", savings) == [
        *("greedy", "sim", "16.0 GB", "2.0 GB", "140 GB hours", "88%"),
        *("greedy", "sim", "8.0 cores", "1.5 cores", "60 core hours", "74%"),
    ]


def test_headline_utilization_leaves_out_provisional_and_missing_days(site, tmp_path):
    (site.root / "hosts.csv").write_text("node1,1")
    site.configure('host_list = "hosts.csv"')
    site.write(DAY, [job(n, n * HOUR, (n + 1) * HOUR) for n in range(12)])
    site.write(DAY + timedelta(2), [job(99, day=DAY + timedelta(2))])
    assert "Utilization, 1 settled day</dt><dd>50%" in page(site.jobs, tmp_path, "--from", DAY)


def test_a_page_for_a_filter_that_matches_nothing(awkward, tmp_path):
    assert "Jobs</dt><dd>0" in page(awkward, tmp_path, "--where", "license=none", "--where", "host=none")
