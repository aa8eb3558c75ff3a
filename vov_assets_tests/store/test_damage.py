"""What `check` and the next read make of a stored day that something has harmed."""

import json

import pyarrow.parquet as pq
import pytest

from vov_assets.store.folder import open_folder
from vov_assets.store.parquet import open_table
from vov_assets.utils.errors import DataError
from vov_assets_tests.helpers import DAY_PATHS, vov


@pytest.fixture
def built(site):
    site.write(jobs=50)
    site.build()
    return site


@pytest.mark.parametrize("harm", ["lost", "junk", "another table"])
def test_check_names_any_table_of_a_day_that_is_wrong(built, harm):
    for path in DAY_PATHS:
        table = built.folder() / path
        good = table.read_bytes()
        other = built.folder() / ("meta/host.parquet" if path != "meta/host.parquet" else "jobs.parquet")
        table.unlink()
        if harm != "lost":
            table.write_bytes(b"junk" if harm == "junk" else other.read_bytes())
        assert path in vov("check", built.store, status=1).stderr
        table.write_bytes(good)
    vov("check", built.store)


def test_unknown_keys_of_a_footer_are_kept_and_so_is_the_guard_against_a_shrunk_file(built):
    path = built.folder() / "jobs.parquet"
    footer = json.loads(pq.read_metadata(path).metadata[b"vov_assets"])
    for part in (footer, footer["reading"], footer["files"][0]):
        part["later"] = [1]
    pq.write_table(pq.ParquetFile(path).read().replace_schema_metadata({"vov_assets": json.dumps(footer)}), path)

    with open_table(open_folder(built.folder()), path.name) as jobs:
        assert json.loads(jobs.provenance.footer(footer["code_version"])["vov_assets"]) == footer
    built.write(jobs=2)
    with pytest.raises(DataError, match="fewer than the 50 stored"):
        built.build()
