"""The page of each project and department: inside the farm's page, and as files of their own."""

import csv
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from vov_assets.farm.history.history import History
from vov_assets.render import renderers
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import DataError
from vov_assets_tests.answers.page.pages import cells, page_of
from vov_assets_tests.helpers import DAY, job, vov
from vov_assets_tests.sites import HOUR, demo_site, describe, said

pytestmark = pytest.mark.slow

PRICES = 'currency = "EUR"\n[[prices]]\ncore_hour = 10\nram_gb_hour = 0'


def subpages(page):
    return {(subpage.key, subpage.name): subpage.page for subpage in page.subpages}


def write_days(site, days, hours_of_projects):
    """Each project has one job a day, by a user of its own, for as many hours as the function gives for that day."""
    for offset in range(days):
        day, projects = DAY + timedelta(offset), enumerate(hours_of_projects(offset).items(), 1)
        jobs = [
            job(offset * 1000 + n, 0, hours * HOUR, day=day, wait=0, PROJECT=name, USER=f"{name}_user")
            for n, (name, hours) in projects
            if hours
        ]
        site.write(day, jobs)


def test_each_project_has_its_change_even_one_that_began_or_stopped(site):
    describe(site, toml=PRICES)
    write_days(site, 15, lambda day: {"grown": 1 if day < 7 else 3, "stopped": int(day < 7), "new": int(day >= 7)})
    second_week = DayRange(DAY + timedelta(7), DAY + timedelta(13))
    for days, heading in ((second_week, "Change"), (DayRange(), "Change in the latest week")):
        page = page_of(site, days)
        assert cells(page, "Projects", heading) == {"grown": "+200%", "new": "-", "stopped": "-100%"}
        assert subpages(page)["project", "grown"].headline["Change in cost"] == "+200%"
        assert "against 2026-03-15 to 2026-03-21, when none of these" in subpages(page)["project", "new"].summary[1]


def test_the_days_of_a_change_are_named_without_those_that_it_skips(site):
    write_days(site, 15, lambda day: {"steady": 1, "rare": int(day in (4, 12))})
    site.file(DAY + timedelta(11)).unlink()
    page = page_of(site)
    assert "in 2026-03-22 to 2026-03-25 and 2026-03-27 to 2026-03-28, against a week earlier" in page.summary[1]
    before = "2026-03-15 to 2026-03-18 and 2026-03-20 to 2026-03-21"
    assert f"against {before}, when none of these jobs ran" in subpages(page)["project", "rare"].summary[1]


def test_a_lead_learns_that_a_day_failed_but_not_the_line_that_it_failed_on(site, tmp_path):
    site.write(DAY, [job(1, PROJECT="mine")])
    site.write(later := DAY + timedelta(1), [job(n, day=later, PROJECT="secret", ENDTIME="x") for n in range(2, 200)])
    site.build(DAY)
    with pytest.raises(DataError):
        site.build(later)
    vov("report", site.store, "--html", tmp_path / "farm.html", "--pages", tmp_path / "pages")
    assert "secret" in (tmp_path / "farm.html").read_text()
    own = (tmp_path / "pages/project-mine.html").read_text()
    assert "secret" not in own
    assert f"The record of {later} could not be read" in own


def test_a_leads_figures_are_those_of_a_report_on_their_jobs_alone(site):
    (site.root / "departments.csv").write_text("project,user,department\na,,Chips\nb,,Chips\n,u0,Tools")
    describe(site, "node1,2", "sim,1,3", f'department_list = "departments.csv"\n{PRICES}')
    jobs = [
        job(n + 1, n * HOUR, (n + 1) * HOUR, wait=n * 600, PROJECT="abc"[n % 3], USER=f"u{n % 4}", LICENSES="sim")
        for n in range(20)
    ]
    site.write(jobs=jobs)
    pages = subpages(page_of(site))
    assert {name for _, name in pages} == {"a", "b", "c", "Chips", "Tools", "(none)"}
    for (key, name), own in pages.items():
        alone = page_of(site, **{key: [name]})
        assert own.headline["Cost of use"] == alone.headline["Cost of use"]
        for title, heading in (
            ("Users", "Cost of use, EUR"),
            ("Why jobs waited", "1 in 20 waited"),
            ("Why jobs waited", "For licences"),
            ("Licences", "Hours waited for it"),
        ):
            assert cells(own, title, heading) == cells(alone, title, heading)
    assert cells(pages["department", "Chips"], "Projects", "Jobs") == {"a": "5", "b": "5"}


def test_a_lead_sees_their_part_of_a_finding_and_no_name_of_others(site, tmp_path):
    wasteful = {"JOBCLASS": "synth", "RESOURCES": "RAM/64000", "MAXRAM": 900}
    projects = ["mine", "theirs", "theirs", "THEIRS"] * 30
    site.write(jobs=[job(n, 0, HOUR, PROJECT=p, USER=f"{p}_user", **wasteful) for n, p in enumerate(projects, 1)])
    page = page_of(site)
    (finding,), (part,) = page.findings, subpages(page)["project", "mine"].findings
    assert (part.action, part.hours) == (finding.action, pytest.approx(finding.hours / 4))
    assert part.evidence.startswith("It covers 30 jobs, by mine_user. Of 30 measured jobs, the peak is at most 900 MB.")
    assert "theirs" not in subpages(page_of(site, project=["mine", "theirs"]))["project", "mine"].scope
    vov("report", site.jobs, "--pages", tmp_path / "pages", "--html", tmp_path / "farm.html")
    text = (tmp_path / "pages" / "project-mine.html").read_text()
    assert "differ only by letter case" in (tmp_path / "farm.html").read_text()
    assert ("mine_user" in text, "theirs" in text.lower(), 'id="subpages"' in text) == (True, False, False)


def test_a_lead_is_told_to_spare_only_their_own_users(site):
    wasteful = {"JOBCLASS": "synth", "RESOURCES": "RAM/64000"}
    jobs = [job(n, 0, HOUR, PROJECT="mine", USER="ann", MAXRAM=900, **wasteful) for n in range(1, 60)]
    jobs += [job(n, 0, HOUR, PROJECT="mine", USER="cy", MAXRAM=900, **wasteful) for n in range(60, 120)]
    site.write(jobs=[*jobs, job(200, 0, HOUR, PROJECT="theirs", USER="bob", MAXRAM="", **wasteful)])
    page = page_of(site)
    (finding,), (part,) = page.findings, subpages(page)["project", "mine"].findings
    assert "Leave those of bob" in finding.action
    assert "bob" not in part.action + part.evidence


def test_no_lead_of_the_demo_reads_of_others_or_of_what_they_were_not_sent(tmp_path):
    demo = demo_site(tmp_path)
    log = max((tmp_path).rglob("*.log"))
    log.write_text(log.read_text() + "23:59:59 (acmed) OUT: what bas01 was doing\n")
    vov("report", *demo, "--pages", tmp_path / "pages", "--html", tmp_path / "farm.html")
    assert "what bas01 was doing" in (tmp_path / "farm.html").read_text()
    text = (tmp_path / "pages/project-aurora.html").read_text().partition("<main>")[2].partition("</main>")[0]
    assert set(re.findall(r"\b([a-z]{3})\d\d\b", text)) == {"aur"}
    assert re.findall(r"basalt|cinder|vov-assets|farm&#39;s page|[Tt]he plan", text) == []
    for words in ("Findings can overlap", "In this project, it hit the jobs of aur", "failed jobs, by aur02"):
        assert words in text


def test_file_names_are_safe_and_distinct_whatever_projects_are_called(site, tmp_path):
    names = ["plain", "../../up", "a/b", "a b", "a_b", "Twin", "twin", "x" * 300, "x" * 301, "日本", "=1+1", "-rf", "."]
    site.write(jobs=[job(n, PROJECT=name, USER=f"user{n}_") for n, name in enumerate(names, 1)])
    folder = tmp_path / "deep" / "pages"
    assert "Wrote 13 pages" in vov("report", site.jobs, "--pages", folder).stdout
    with (folder / "pages.csv").open() as index:
        files = {row["name"].removeprefix("'"): row["file"] for row in csv.DictReader(index)}
    assert (files["plain"], len({name.lower() for name in files.values()})) == ("project-plain.html", len(names))
    assert {path.name for path in folder.parent.rglob("*")} == {"pages", "pages.csv", *files.values()}
    for n, name in enumerate(names, 1):
        assert re.fullmatch(r"project-[\w.-]{1,80}\.html", files[name], re.ASCII)
        assert f"user{n}_" in (folder / files[name]).read_text()


def test_no_page_is_written_into_a_jobs_folder(site, tmp_path):
    site.write(jobs=[job(1, PROJECT="a")])
    (other := tmp_path / "copies").mkdir()
    (other / "2026.01.01").write_text("")
    (linked := tmp_path / "linked").mkdir()
    (linked / "project-a.html").symlink_to(site.jobs / "page.html")
    before = set(tmp_path.rglob("*")) | set(site.jobs.rglob("*"))
    for folder in (site.jobs, site.jobs / "pages", other, linked):
        assert "only ever read" in said("report", site.jobs, "--pages", folder, status=2)
    assert set(tmp_path.rglob("*")) | set(site.jobs.rglob("*")) == before


def test_all_pages_take_one_pass_over_the_days(site, tmp_path, monkeypatch):
    write_days(site, 2, lambda _: {f"p{n}": 1 for n in range(5)})
    passes, windows = [], History.windows
    monkeypatch.setattr(History, "windows", lambda history: passes.append(history.days) or windows(history))
    vov("report", site.jobs, "--pages", tmp_path / "pages", "--html", tmp_path / "farm.html")
    assert len(passes) == 1


def test_the_smallest_projects_give_way_before_the_file_grows_too_large(site, monkeypatch):
    write_days(site, 1, lambda _: {f"p{n}": n for n in range(1, 21)})
    page = page_of(site)
    whole = renderers.as_html(page)
    bare = renderers.as_html(replace(page, subpages=[]))
    monkeypatch.setattr(renderers, "MOST_BYTES", (5 * len(whole.encode()) + len(bare.encode())) // 6)
    html = renderers.as_html(page)
    offered = {int(n) for n in re.findall(r'<option value="project=p(\d+)"', html)}
    assert len(html.encode()) <= renderers.MOST_BYTES
    assert 0 < len(offered) < 20
    assert re.findall(r'<option value="project=p(\d+)"', whole) == [str(n) for n in range(1, 21)]
    assert offered == set(range(21 - len(offered), 21))
    assert f"{20 - len(offered)} of the smallest projects" in html
    assert "of the smallest projects" not in whole


def test_idle_tokens_are_the_farms_finding_and_no_leads(site):
    describe(site, "node1,64", "sim,50,2")
    for offset in range(21):
        day = DAY + timedelta(offset)
        site.write(day, [job(offset + 1, 0, 9 * HOUR, day=day, wait=0, LICENSES="sim")])
    page = page_of(site)
    assert "license" in [finding.kind for finding in page.findings]
    assert "license" not in [finding.kind for finding in subpages(page)["project", "chip"].findings]


def test_a_lead_sees_the_waiting_and_the_cost_of_their_own_jobs(site):
    """One project holds the licence that the other waits for, and its failures are few hours and much money."""
    describe(site, None, "sim,1,100\ndear,5,1000", PRICES)
    holder = job(1, 0, 10 * HOUR, wait=0, LICENSES="sim", PROJECT="holds")
    waiter = job(2, 10 * HOUR, 11 * HOUR, wait=9 * HOUR, LICENSES="sim", PROJECT="waits")
    failed = {"STATUS": "Failed", "EXIT": 1, "TOOL": "drc", "wait": 0}
    dear = [job(n, 0, HOUR, LICENSES="dear", PROJECT="holds", **failed) for n in range(10, 15)]
    long = [job(n, 0, HOUR, RESOURCES="CORES/20", PROJECT="waits", **failed) for n in range(20, 25)]
    site.write(jobs=[holder, waiter, *dear, *long])
    found = {
        name: {finding.kind: (round(finding.hours), finding.money and round(finding.money)) for finding in own.findings}
        for (_, name), own in subpages(page_of(site)).items()
    }
    assert found == {"holds": {"failures": (5, 5050)}, "waits": {"failures": (100, 1000), "license": (9, None)}}


def test_a_filter_that_leaves_no_page_does_not_blame_the_days(site, tmp_path):
    site.write()
    result = vov("report", site.jobs, "--where", "user=nomatch", "--pages", tmp_path / "pages")
    assert "no job in the report has a project or a department" in result.stderr
