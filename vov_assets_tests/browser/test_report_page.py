import pytest
from playwright.sync_api import expect

from vov_assets_tests.helpers import job, vov, write_jobs
from vov_assets_tests.sites import demo_site

pytestmark = pytest.mark.ui
TITLES = ["Trends", "Why jobs waited", "Licences", "The week", "Usage by project", "Usage by user", "Failures by tool"]


def show(page, path):
    """Waits until every chart is drawn, and fails on any complaint of the page's."""
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.goto(path.as_uri())
    expect(page.locator("figure svg")).to_have_count(page.locator("figure").count())
    assert complaints == []


@pytest.fixture
def demo(tmp_path):
    return demo_site(tmp_path)


def test_the_demos_page_leads_with_its_problems_and_can_be_explored(page, tmp_path, demo):
    vov("report", *demo, "--html", tmp_path / "page.html")
    show(page, tmp_path / "page.html")
    expect(page.get_by_role("heading", level=2)).to_have_text(["What to change", *TITLES, "Assumptions"])
    expect(page.locator(".findings li:visible")).to_have_count(3)
    page.get_by_text("2 more").click()
    for words in ("tokens of spice", "tokens of rtlsim", "class synth", "class signoff", "node007"):
        expect(page.locator(".findings b", has_text=words)).to_be_in_viewport()

    page.locator("figure", has_text="Cores in use").locator("svg").hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("Listed448")
    users = page.locator("section", has_text="Usage by user")
    for descending in (True, False):
        users.get_by_role("button", name="Jobs").click()
        jobs = [int(text.replace(",", "")) for text in users.locator("td:nth-child(2)").all_inner_texts()]
        assert jobs == sorted(jobs, reverse=descending)

    page.set_viewport_size({"width": 380, "height": 800})
    show(page, tmp_path / "page.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.set_viewport_size({"width": 720, "height": 800})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 720


def test_the_what_if_page_has_waiting_against_tokens_and_hosts(page, tmp_path, demo):
    vov("simulate", *demo, "--tokens", "rtlsim=+5,+10", "--scale", "0.8,1.2", "--html", tmp_path / "page.html")
    show(page, tmp_path / "page.html")
    expect(page.locator("figcaption")).to_have_text(["rtlsim", "Hosts"])
    expect(page.locator("figure .mark-symbol.role-mark path")).to_have_count(6)
    expect(page.get_by_text("The cheapest way to cut waiting is rtlsim +5")).to_be_in_viewport()


def test_a_name_that_looks_like_markup_is_shown_as_written(page, tmp_path):
    name = "</script></td><h1>ann</h1>"
    vov("report", write_jobs(tmp_path / "file", [job(1, USER=name, LICENSES=name)]), "--html", tmp_path / "page.html")
    show(page, tmp_path / "page.html")
    expect(page.get_by_role("cell", name=name)).to_have_count(2)
    expect(page.get_by_role("heading", level=1)).to_have_count(1)
