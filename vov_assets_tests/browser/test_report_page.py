import pytest
from playwright.sync_api import expect

from vov_assets_tests.helpers import job, vov, write_jobs

pytestmark = pytest.mark.ui
TITLES = ["Cores in use", "Jobs waiting", "Usage by project", "Usage by user", "Waits by class", "Licence use"]


def test_the_page_shows_every_chart_and_loads_nothing(page, tmp_path):
    vov("demo", tmp_path / "demo", "--days", 4, "--jobs-per-day", 500)
    vov("report", tmp_path / "demo", "--html", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())

    expect(page.get_by_role("heading", level=2)).to_have_text([*TITLES, "Failures by tool", "Biggest savings"])
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
    expect(page.locator("section").last.get_by_role("row")).to_have_count(11)
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_name_that_looks_like_markup_is_shown_as_written(page, tmp_path):
    name = "</td><h1>ann</h1>"
    vov("report", write_jobs(tmp_path / "file", [job(1, USER=name)]), "--html", tmp_path / "page.html")
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.get_by_role("cell", name=name)).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_count(1)
