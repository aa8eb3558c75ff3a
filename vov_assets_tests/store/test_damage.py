"""What `check` and the next read make of a stored day that something has harmed."""

import json
import random
import re

import pyarrow.parquet as pq
import pytest

from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import open_table
from vov_assets.store.tables.jobs import JOBS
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


def flip(path, offset, bit=0):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1 << bit
    path.write_bytes(content)


def last_byte_of(path, column):
    group = pq.read_metadata(path).row_group(0)
    chunk = next(c for c in map(group.column, range(group.num_columns)) if column in (None, c.path_in_schema))
    return (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size - 1


def test_no_flipped_bit_reads_back_as_other_jobs(site):
    site.write(jobs=3000)
    site.build()
    path, chance = site.folder() / "jobs.parquet", random.Random(1)
    good, size, refused = pq.ParquetFile(path).read(), path.stat().st_size, 0
    for offset, bit in [(chance.randrange(size), chance.randrange(8)) for _ in range(200)]:
        flip(path, offset, bit)
        try:
            with open_table(open_folder(site.folder()), path.name) as jobs:
                assert JOBS.differences(jobs.schema) or jobs.read(encoded=False).equals(good), (offset, bit)
        except DataError:
            refused += 1
        flip(path, offset, bit)
    assert refused > 100


def test_check_reads_every_table_through_and_says_how_to_rebuild_the_day(site):
    site.file().write_text(site.write(jobs=50).read_text() + "ruined\n")
    site.build()
    for path in DAY_PATHS:
        table = site.folder() / path
        offset = last_byte_of(table, {"jobs.parquet": "job_name"}.get(path))
        flip(table, offset)
        message = vov("check", site.store, status=1).stderr
        assert f"{table} is damaged" in message
        flip(table, offset)

    flip(table, offset)
    vov(*re.search("`vov-assets (.*?)`", message)[1].split(), "--no-report")
    vov("check", site.store)


def test_damaged_jobs_are_named_by_any_reader_and_need_their_file(built):
    path = built.folder() / "jobs.parquet"
    flip(path, last_byte_of(path, "cpu_seconds"))
    for command in (["report"], ["convert", "--out", built.root / "out"]):
        assert f"{path} is damaged" in vov(*command, built.store, status=1).stderr
    built.file().unlink()
    with pytest.raises(DataError, match="the jobs file is gone, so restore it"):
        built.build(force=True)
