import pytest

from vov_assets_tests.cluster import services


@pytest.fixture
def s3(site):
    with services.s3(site.root) as server:
        yield server
