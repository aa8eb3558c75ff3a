"""A store as the first release wrote it. It must open in every later one, so it is never written again."""

import shutil

from vov_assets.daily.survey import survey
from vov_assets_tests.helpers import CASES, DAY, WORKED, report, rows, vov


def test_a_store_of_format_1_is_current_and_gives_what_its_file_gives(site, tmp_path):
    shutil.copytree(CASES / "store-format-1", site.store)
    shutil.copy(WORKED, site.jobs)
    assert {day: state.need for day, state in survey(site.settings, None).days.items()} == {DAY: None}
    vov("check", site.store)
    assert report(site.store, "--by", "user") == report(WORKED, "--by", "user")
    for name, source in (("stored", site.store), ("read", WORKED)):
        vov("convert", source, "--out", tmp_path / name)
    assert rows(tmp_path / "stored/task.parquet") == rows(tmp_path / "read/task.parquet")
