import pytest

from vov_assets_tests.sources.licenses.log_site import LogSite


@pytest.fixture
def logs(tmp_path):
    return LogSite(tmp_path)
