"""What the farm's page says. How it looks is tested in a browser."""

import re
from dataclasses import replace
from datetime import timedelta

import pandas as pd
import pytest

from vov_assets.answers.columns import describe as describe_column
from vov_assets.render.content import Page, Section, Table
from vov_assets.render.renderers import as_html, as_markdown
from vov_assets.utils.days import DayRange
from vov_assets_tests.answers.page.pages import cells, page_of, section
from vov_assets_tests.helpers import DAY, job, report
from vov_assets_tests.sites import HOUR, describe
from vov_assets_tests.sources.licenses.logs import denied, stamp, start_up, use
from vov_assets_tests.sources.licenses.test_outside import logged

pytestmark = pytest.mark.slow

NEXT = DAY + timedelta(7)


def test_it_opens_with_the_cost_its_change_and_what_held_jobs_up(site):
    describe(site, "node1,2", "sim,1,1", 'currency = "EUR"\n[[prices]]\ncore_hour = 2')
    site.write(DAY, [job(1, 0, HOUR, wait=0, LICENSES="sim")])
    site.write(NEXT, [job(n + 2, n * HOUR, (n + 1) * HOUR, day=NEXT, wait=n * HOUR, LICENSES="sim") for n in range(3)])
    site.write(NEXT + timedelta(1), [])
    page = page_of(site, DayRange(NEXT, NEXT))
    assert page.summary[:3] == [
        "Owning the hosts and licences cost 120 EUR in these days. Jobs used 7.5% of that, or 9.00 EUR.",
        f"The cost of use rose 200% against {DAY} to {DAY}.",
        "Jobs waited 3 hours in all. Of that time, 100% was for licences (most of all sim).",
    ]
    assert page.scope == f"{NEXT} to {NEXT}, UTC, queue vnc"
    assert cells(page, "Users", "Cost of use, EUR") == {"ann": "9.00"}


def test_a_month_has_one_utilization_and_the_page_says_when_it_reads_low(site):
    describe(site, "node1,1")
    site.write(DAY, [job(1, 0, 18 * HOUR, wait=0)])
    site.write(DAY + timedelta(2), [])
    page = page_of(site)
    assert (page.headline["Cores in use"], report(site.jobs, "--by", "month")[0]["utilization"]) == ("25%", 0.25)
    assert "the record of 2 days is incomplete" in page.summary[0]
    assert page.warnings[0].startswith(f"Jobs that ended on 1 day ({DAY + timedelta(1)}) are missing")


def test_no_section_is_empty_and_it_says_in_plain_words_what_a_list_would_add(site):
    site.write(jobs=[job(1, wait=0, PROJECT="", JOBCLASS="", LICENSES="sim")])
    page = page_of(site)
    assert [section.title for section in page.sections] == ["Use", "Licences", "Users"]
    assert all(section.charts or section.table.rows for section in page.sections)
    assert re.findall(r"With (?:a list of the )?(\w+), \w+ (?:page )?would", " ".join(page.notes)) == [
        "hosts",
        "licences",
        "prices",
    ]
    assert page.subpages == []
    nothing = page_of(site, license=["none"], host=["none"])
    assert (nothing.summary, nothing.sections) == (["No job in these days matches the filter."], [])


def test_names_stay_text_in_html_and_markdown(site):
    name = "</script><img src=x>![a](http://a.test/x)"
    names = {"USER": name, "JOBCLASS": name, "PROJECT": name, "LICENSES": "<b>x"}
    site.write(jobs=[job(n, **names, RESOURCES="RAM/9000", MAXRAM=9) for n in range(60)])
    page = page_of(site)
    for each in (page, page.subpages[0].page):
        assert name in cells(each, "Users", "Jobs")
        assert not re.search("<img src=x|<b>x", as_html(each))
        text = re.sub(r"\(data:image/png;base64,[\w+/=]+\)", "", as_markdown(each))
        assert text != as_markdown(each)
        assert not re.search(r"(?<!\\)<|\]\(|http://", text)


def test_what_the_files_do_not_say_is_not_shown_as_zero(site):
    site.write(jobs=[job(1, SUBMITTIME="", STATUS="", EXIT="")])
    page = page_of(site)
    assert "The files do not say how long jobs waited." in page.summary
    assert page.headline.keys() == {"Core hours", "Jobs"}
    assert not {"Hours waited", "Failure rate"} & {*section(page, "Users").table.header}
    assert sum(note.startswith("Taken as not having") for note in page.notes) == 2


def test_tables_have_every_row_and_begin_with_the_most_costly(site):
    describe(site, licenses="sim,1,500", toml="[[prices]]\ncore_hour = 1")
    heavy = [job(n + 2, 0, 9 * HOUR, PROJECT=f"p{n}") for n in range(40)]
    site.write(jobs=[job(1, 0, HOUR, PROJECT="dear", LICENSES="sim"), *heavy])
    page = page_of(site)
    costs = cells(page, "Projects", "Cost of use")
    assert (len(costs), next(iter(costs.items()))) == (41, ("dear", "501"))
    assert "the first 25 of 41 rows" in as_markdown(replace(page, sections=[section(page, "Projects")]))


def test_a_licence_says_on_how_many_days_it_ran_out(site):
    describe(site, licenses="sim,2\nspare,9")
    for offset, tokens in enumerate((2, 1, 2)):
        day = DAY + timedelta(offset)
        site.write(day, [job(offset * 2 + n, HOUR, 2 * HOUR, day=day, LICENSES="sim") for n in range(1, tokens + 1)])
    assert {chart.title: chart.remark for chart in section(page_of(site), "Licences").charts} == {
        "sim": "all tokens were in use at some time on 2 of 3 days",
        "spare": "farm jobs alone never held all tokens",
    }


def test_tokens_that_expire_within_sixty_days_are_a_warning(site):
    soon, later = (site.settings.today() + timedelta(days) for days in (30, 90))
    describe(site, licenses=f"name,tokens,until\nsim,4,{soon}\nspice,4,{later}")
    site.write(jobs=[job(1, LICENSES="sim")])
    assert page_of(site).warnings == [f"4 tokens of sim expire after {soon}, which leaves none."]


def test_every_listed_host_has_a_row_with_its_own_size(site):
    describe(site, "node1,4\nnode2,4\nbig1,32")
    site.write(jobs=[job(1, -HOUR, 12 * HOUR, wait=0)])  # It begins on a day that has no file.
    page = page_of(site)
    assert cells(page, "Hosts", "Cores owned") == {"node1": "4", "node2": "4", "big1": "32"}
    assert cells(page, "Host types", "In use") == {"node": "6.2%", "big": "0%"}
    assert "2 of the 3 hosts ran no job" in section(page, "Hosts").text


def test_markdown_has_warnings_and_marks_what_cannot_be_relied_on(site):
    frame = pd.DataFrame({"user": ["ann", "bob"], "cost": [1.0, 2.0]})
    table = Table.from_frame(frame, describe_column, ["user"], ["cost"], "EUR", doubts={"cost": [None, "Few jobs"]})
    text = as_markdown(Page("T", "", [], [Section("S", "", table=table)], [], [], warnings=["Take care"]))
    lines = text.replace("\\", "").splitlines()
    assert {"> **Take care**", "| ann | 1.00 |", "| bob | 2.00 (?) |", "(?) Not to be relied on. Few jobs"} <= {*lines}


def test_a_licence_that_desktops_use_up_shows_their_use_and_the_refusals(site):
    jobs = [job(1, HOUR, 3 * HOUR, USER="mira", EXEHOST="wren01", GRABBED="License:sim#2")]
    uses = [*use(HOUR + 3, 3 * HOUR, "mira@wren01", 2), *use(2 * HOUR, 5 * HOUR, "omar@desk1", 3)]
    tries = [denied(2 * HOUR + pause) for pause in (10, 20, 30, 1000)]
    logged(site, jobs, *start_up(2), *uses, *tries, stamp(6 * HOUR), licenses="sim,5")
    page = page_of(site)
    headings = ("Peak on the farm", "Peak with outside use", "Token hours outside", "Times refused")
    assert [cells(page, "Licences", heading)["sim"] for heading in headings] == ["2", "5", "9", "2"]
    (chart,) = section(page, "Licences").charts
    assert chart.remark == "all tokens were in use at some time on 1 of 1 day"
    assert "Outside, mean" in str(chart.spec)


def test_waiting_at_a_limit_is_named_and_not_counted_as_unexplained(site):
    describe(site, "node1,64")
    turns = [(n, n // 2 * 600) for n in range(2, 202)]
    site.write(jobs=[job(n, start, start + 600, wait=start - 600, RESOURCES="Limit:ann#1") for n, start in turns])
    (total,) = report(site.jobs, "--by", "user")
    assert total["wait_limit_hours"] == total["wait_other_hours"] == total["wait_hours"] > 0
    page = page_of(site)
    assert page.summary[2].endswith("Of that time, 100% was at a limit on how many jobs may run.")
    assert section(page, "Why jobs waited").table.header[-2:] == ["Hours waited", "At a limit"]


def test_only_all_jobs_are_set_against_the_cost_of_owning(site):
    describe(site, "node1,2", toml="[[prices]]\ncore_hour = 2")
    site.write(jobs=[job(1, 0, HOUR, wait=0), job(2, 0, HOUR, wait=0, USER="bob")])
    page = page_of(site)
    assert page.headline_remarks["Cost of use"] == "cost of owning: 96.00"
    for part in (page_of(site, user=["bob"]), page.subpages[0].page):
        assert "owning" not in str([part.summary, part.headline_remarks, part.sections]).lower()
