import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
_NO_NAMES = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
_LOCAL = ("http://127.0.0.1:", "blob:http://127.0.0.1:", "file:", "data:")


@pytest.fixture
def page(tmp_path):
    """It fails the test if a page asks for anything beyond this machine."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    requests = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*_QUIET, _NO_NAMES])
        page = browser.new_page(viewport={"width": 1500, "height": 1000})
        page.on("request", lambda request: requests.append(request.url))
        page.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield page
        page.screenshot(path=tmp_path / "last-page.png")
        browser.close()
    assert [url for url in requests if not url.startswith(_LOCAL)] == []
