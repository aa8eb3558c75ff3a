import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def page(tmp_path):
    """It fails the test if a page asks for anything beyond this machine."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    outside = []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.route(lambda url: not url.startswith(("http://127.0.0.1:", "file:")), refuse)
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page
        page.screenshot(path=tmp_path / "last-page.png")
        browser.close()
    assert outside == []
