import re
from datetime import timedelta
from itertools import pairwise

import pandas as pd
import pytest
from playwright.sync_api import expect

from vov_assets.answers.columns import describe as describe_column
from vov_assets.answers.what_if.chart import response
from vov_assets.render.content import Chart, Page, Section, Table
from vov_assets.render.renderers import as_html
from vov_assets_tests.helpers import DAY, job, vov, write_jobs
from vov_assets_tests.sites import HOUR, demo_site, describe, idle_after_a_day

pytestmark = pytest.mark.ui


def show(page, path, fragment=""):
    """Waits until every chart is drawn, and fails on any complaint of the page's."""
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.goto(path.as_uri() + fragment)
    charts_are_drawn(page)
    assert complaints == []


def charts_are_drawn(page):
    expect(page.locator("figure:not(:has(svg))")).to_have_count(0)


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def figure(page, title):
    return page.locator("figure", has=page.locator("figcaption b").get_by_text(title, exact=True)).first.locator("svg")


def scrolled_to(target):
    """Scrolling hides the tooltip, and the page hears of it a frame later, so pointing has to wait for that."""
    target.scroll_into_view_if_needed()
    target.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return target


def names_in(table):
    return table.locator("td:first-child")


def page_of_site(site):
    vov("report", site.jobs, "--html", site.root / "page.html")
    return site.root / "page.html"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return demo_site(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def demo_page(demo, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "page.html"
    with idle_after_a_day():
        vov("report", *demo, "--html", path)
    return path


@pytest.fixture
def phone(page):
    context = page.context.browser.new_context(viewport={"width": 380, "height": 800}, has_touch=True, is_mobile=True)
    return context.new_page()


def test_the_demos_page_leads_with_its_problems_and_prints_whole(page, demo_page):
    show(page, demo_page)
    expect(page.locator(".findings li:visible")).to_have_count(3)
    expect(page.locator(".findings li").nth(2)).to_be_in_viewport()
    page.get_by_text("more to change").click()
    for words in ("spice", "rtlsim", "class synth", "node007"):
        expect(page.locator(".findings b", has_text=words).first).to_be_visible()
    expect(names_in(section(page, "Hosts")).first).to_have_text("node007")

    page.set_viewport_size({"width": 700, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    expect(page.get_by_label("Show", exact=True)).to_be_hidden()


def test_a_lead_picks_their_project_and_can_come_back_to_it(page, demo_page):
    show(page, demo_page)
    title = page.get_by_role("heading", level=1)
    cost = section(page, "Projects").locator("tr", has_text="basalt").locator("td").nth(1).inner_text()
    page.get_by_label("Show", exact=True).select_option(label="basalt")
    expect(title).to_have_text("Project basalt")
    page.get_by_role("link", name="Users").click()
    page.reload()
    expect(title).to_have_text("Project basalt")
    charts_are_drawn(page)
    expect(page.locator("dl")).to_contain_text(f"Cost of use{cost} USD")
    assert {name[:3] for name in names_in(section(page, "Users")).all_inner_texts()} == {"bas"}

    page.get_by_label("Show", exact=True).select_option(label="The whole farm")
    departments = section(page, "Departments")
    charts_are_drawn(page)
    assert figure(page, "Cores in use").bounding_box()["width"] > 900
    scales = (
        section(page, "The week").locator("[fill^=url]").evaluate_all("all => all.map(x => x.getAttribute('fill'))")
    )
    assert [fill.count("#") for fill in scales] == [1, 1]

    departments.get_by_role("button", name="Department").click()
    link = scrolled_to(departments.get_by_role("link", name="Mixed signal"))
    place = link.bounding_box()
    link.click()
    expect(title).to_have_text("Department Mixed signal")
    expect(title).to_be_in_viewport()
    expect(names_in(section(page, "Projects"))).to_have_text(["cinder"])
    page.go_back()
    expect(title).to_have_text("Farm report")
    assert link.bounding_box() == place
    show(page, demo_page, "#project=gone")
    expect(page.get_by_role("alert").first).to_contain_text("This is the whole farm")


def test_one_days_chart_has_hours_and_its_tooltip_has_the_time_and_the_figures(page, site):
    describe(site, "node1,4", "sim,2")
    site.write(jobs=[job(n, 6 * HOUR, 18 * HOUR, wait=0, LICENSES="sim") for n in (1, 2)])
    show(page, page_of_site(site))
    expect(figure(page, "Cores in use").get_by_text("12:00")).to_be_visible()
    scrolled_to(figure(page, "sim")).hover()
    when = f"{DAY:%a} {DAY.day} {DAY:%b %Y}"
    expected = rf"^{when}, 1\d:00Farm, mean2Peak2Owned2All in useat some time$"
    expect(page.get_by_role("tooltip")).to_have_text(re.compile(expected))


def test_a_long_table_sorts_and_searches_all_its_rows(page, site):
    site.write(jobs=[job(n, 0, n * 60, USER=f"user{n}", CPUTIME="" if n == 300 else n * n) for n in range(1, 601)])
    show(page, page_of_site(site))
    users = section(page, "Users")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(names_in(users)).to_have_count(600)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(users).to_contain_text("15 of 600 rows")
    for heading, first in (("Core hours", "user600"), ("Core hours", "user1"), ("User", "user1"), ("User", "user600")):
        users.get_by_role("button", name=heading, exact=False).click()
        expect(names_in(users).first).to_have_text(first)
    expect(names_in(users).nth(1)).to_have_text("user599")
    users.get_by_role("searchbox").fill("USER30")
    expect(names_in(users)).to_have_count(11)
    for _ in range(2):
        users.get_by_role("button", name="CPU efficiency").click()
        expect(names_in(users).last).to_have_text("user300")  # What is unknown comes last either way.
    users.get_by_role("searchbox").fill("")
    users.get_by_role("button", name="Show 500 more").click()
    users.get_by_role("button", name="Show all").click()
    expect(names_in(users)).to_have_count(600)


def test_on_a_phone_names_stay_in_view_and_a_tap_shows_figures(phone, site):
    for offset in range(7):
        day, users = DAY + timedelta(offset), enumerate(("ann", "a_long_name" * 9), 1)
        site.write(day, [job(offset * 2 + n, HOUR, 20 * HOUR, day=day, USER=user) for n, user in users])
    show(phone, page_of_site(site))
    assert phone.evaluate("document.documentElement.scrollWidth") <= 380
    users = section(phone, "Users")
    users.scroll_into_view_if_needed()
    expect(users.locator("td:nth-child(2)").first).to_be_in_viewport(ratio=1)
    expect(users.get_by_text("More columns")).to_be_visible()
    expect(users.locator("th").last).not_to_be_in_viewport()
    users.get_by_role("button", name="More columns").tap()
    phone.wait_for_function("() => [...document.querySelectorAll('.scroller')].some(box => box.scrollLeft > 100)")
    users.locator(".scroller").evaluate("scroller => scroller.scrollTo(9999, 0)")
    expect(users.get_by_text("More columns")).to_be_hidden()
    expect(users.get_by_role("cell", name="ann")).to_be_in_viewport(ratio=0.95)

    labels = section(phone, "The week").locator("svg").first.get_by_text(":00").all()
    boxes = [label.bounding_box() for label in labels]
    assert len(boxes) == 4
    assert all(left["x"] + left["width"] + 4 < right["x"] for left, right in pairwise(boxes))
    scrolled_to(figure(phone, "Cores in use")).tap()
    expect(phone.get_by_role("tooltip")).to_contain_text("Mean of the hour")
    expect(phone.get_by_role("tooltip")).to_be_in_viewport(ratio=1)


def test_the_what_if_page_has_waiting_against_tokens_and_hosts(page, tmp_path, demo):
    vov("simulate", *demo, "--tokens", "rtlsim=+5,+10", "--scale", "0.8,1.2", "--html", tmp_path / "page.html")
    show(page, tmp_path / "page.html")
    expect(page.locator("figcaption")).to_have_text(["rtlsim", "All hosts"])
    expect(page.locator("figure .mark-symbol.role-mark path")).to_have_count(6)


def test_doubt_stands_where_the_figure_does(page, tmp_path):
    frame = pd.DataFrame({"user": ["ann", "bob"], "jobs": [1, 2]})
    table = Table.from_frame(frame, describe_column, ["user"], ["jobs"], doubts={"jobs": [None, "Too few to tell."]})
    band = {"low": [500, 100, 30], "high": [700, 600, 200]}
    spec = response(
        [10, 12, 14], [600, 300, 60], "abc", "Tokens", **band, owned=10, recommended=14, limit=("Target", 120)
    )
    content = Page("T", "", [], [Section("S", "", [Chart("sim", spec)], table)], [], [], warnings=["Take care."])
    (tmp_path / "page.html").write_text(as_html(content))
    show(page, tmp_path / "page.html")
    expect(page.get_by_role("alert")).to_have_text("Take care.")
    expect(page.locator("td mark")).to_have_text(["2"])
    for words in ("Not to be relied on Too few to tell.", "Owned: 10", "Recommended: 14", "Target 2 min"):
        expect(page.get_by_text(words)).to_be_visible()
    scrolled_to(page.locator(".mark-symbol.role-mark path").nth(1)).hover()
    expect(page.get_by_role("tooltip")).to_contain_text("Mean wait5 minRange1.7 min to 10 min")


def test_a_document_has_every_row_and_a_phone_shows_every_figure(phone, tmp_path):
    labels = {"day": "2026-03-16", "action": "renew", "name": [f"place_route{n}" for n in range(40)], "kind": "licence"}
    frame = pd.DataFrame(labels | {"count": 1200, "yearly_cost": [1_234_567, 35.2, *[0] * 38]})
    table = Table.from_frame(frame, describe_column, list(labels), ["count", "yearly_cost"], summed=["yearly_cost"])
    (tmp_path / "page.html").write_text(as_html(Page("T", "", [], [Section("Orders", "", table=table)], [], [])))
    show(phone, tmp_path / "page.html")
    expect(phone.locator("td:last-child")).to_have_text(["1,234,567", "35", *["0"] * 38, "1,234,602"])
    assert phone.evaluate("[...document.querySelectorAll('td')].every(td => td.getBoundingClientRect().right <= 380)")


def test_a_name_that_looks_like_markup_is_shown_as_written(page, tmp_path):
    name = "</script></td><h1>ann</h1> 100% #é'&amp;"
    jobs = write_jobs(tmp_path / "file", [job(1, USER=name, PROJECT=name, LICENSES="<h1>x</h1>")])
    vov("report", jobs, "--html", tmp_path / "page.html")
    show(page, tmp_path / "page.html")
    expect(page.get_by_role("cell", name=name)).to_have_count(2)
    expect(page.get_by_role("heading", level=1)).to_have_text(["Farm report"])
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text([f"Project {name}"])
