import pytest

from vov_assets.config.settings import Settings
from vov_assets.sources.lists.loading import load_inventory


@pytest.fixture
def load(tmp_path):
    def load(content, setting="host_list"):
        (tmp_path / "list").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_inventory(Settings(**{setting: tmp_path / "list"}))

    return load
