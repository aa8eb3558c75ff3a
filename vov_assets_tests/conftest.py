import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from vov_assets_tests.helpers import Site

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("VOV_TEST_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_environment(tmp_path):
    """No test sees the user's settings or instance, or reaches beyond this machine."""
    before = os.environ.copy()
    for name in before:
        if name.startswith(("VOV_", "_VOV_", "DAGSTER_", "AWS_")) and not name.startswith("VOV_TEST_"):
            del os.environ[name]
    os.environ |= {
        "XDG_DATA_HOME": str(tmp_path / "data-home"),
        "TZ": "UTC",
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def built(site):
    site.write()
    site.build()
    return site


@pytest.fixture(scope="session")
def gaia():
    if not os.environ.get("VOV_TEST_GAIA"):
        pytest.skip("VOV_TEST_GAIA does not name the folder of Gaia's jobs files")
    return Path(os.environ["VOV_TEST_GAIA"]).absolute()
