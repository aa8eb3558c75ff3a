"""A day's figures are the same whatever range, source or batch size asks for them."""

import csv
import random
import shutil
from dataclasses import replace
from datetime import date, timedelta
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from vov_assets.answers.waits.output import store_waits, wait_outputs
from vov_assets.config.loading import load_settings
from vov_assets.farm.history import thresholds
from vov_assets.farm.waits import explanation
from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.helpers import FIELDS, build_day, report, write_jobs
from vov_assets_tests.sites import ask, in_batches_of

pytestmark = pytest.mark.slow

DAYS = [date(2026, 3, 29) + timedelta(n) for n in range(5)]
SOURCES = ("jobs", "store", "explained", "one-file")


def small_windows():
    """March is then cut into days and parts of days, and the end of April is not cut at all."""
    return patch.object(thresholds, "MOST_ENDS_IN_A_WINDOW", 2500)


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """An untidy farm over the end of a month, which loses tokens on the way, as each kind of source."""
    made, root = tmp_path_factory.mktemp("made"), tmp_path_factory.mktemp("farm")
    replace(FARMS["everything"], days=4).write(made)
    everything = []
    for file, day in zip(sorted((made / "jobs").iterdir()), DAYS, strict=False):
        jobs = list(csv.DictReader(file.read_text().splitlines()[3:], FIELDS))
        for line in jobs:
            line |= {name: int(line[name]) + 14 * 86_400 for name in ("SUBMITTIME", "STARTTIME", "ENDTIME")}
        write_jobs(root / f"jobs/{day:%Y.%m.%d}", jobs)
        everything += jobs
    random.Random(1).shuffle(everything)
    write_jobs(root / "one-file", everything)
    shutil.copy(made / "hosts.csv", root)
    tokens = FARMS["everything"].licenses["sim"]
    (root / "licenses.csv").write_text(f"name,tokens,from,until\nsim,{tokens + 2},,{DAYS[3]}\nsim,{tokens},{DAYS[4]},")
    lists = 'timezone = "UTC"\nhost_list = "hosts.csv"\nlicense_list = "licenses.csv"'
    (root / "lists.toml").write_text(lists)
    for store in ("store", "explained"):
        (root / f"{store}.toml").write_text(f'{lists}\njobs_dir = "jobs"\nstore = "{store}"\nfirst_day = {DAYS[0]}')
    for file in (root / "jobs").iterdir():
        build_day(load_settings(root / "store.toml"), date.fromisoformat(file.name.replace(".", "-")))
    shutil.copytree(root / "store", root / "explained")
    with small_windows():
        outputs = wait_outputs(explained := load_settings(root / "explained.toml"))
        assert sum(store_waits(explained, one).windows for one in outputs) > 3
    return root


def arguments(farm, source):
    if source in ("store", "explained"):
        return "--config", farm / f"{source}.toml"
    return farm / source, "--config", farm / "lists.toml"


@pytest.fixture(scope="module")
def whole_range(farm):
    with small_windows():
        days = {row["day"]: row for row in report(*arguments(farm, "jobs"))}
    assert all(sum(day[f"wait_{cause}_hours"] for day in days.values()) for cause in ("license", "cores", "limit"))
    return days


@settings(max_examples=max(settings().max_examples // 4, 1))
@given(
    ends=st.tuples(st.integers(0, 3), st.integers(0, 3)),
    source=st.sampled_from(SOURCES),
    batch=st.sampled_from([300, 1700, 10**6]),
)
@example(ends=(1, 1), source="one-file", batch=300)
@example(ends=(3, 3), source="explained", batch=10**6)
def test_a_days_row_is_the_same_under_any_range_source_and_batch_size(farm, whole_range, ends, source, batch):
    with small_windows(), in_batches_of(batch):
        days = report(*arguments(farm, source), "--from", DAYS[min(ends)], "--to", DAYS[max(ends)])
    assert len(days) == max(ends) - min(ends) + 1
    for day in days:
        assert day == pytest.approx(whole_range[day["day"]])


@pytest.mark.parametrize(
    "question", [("report", "--by", "license"), ("jobs", "--top", 50), ("inspect",), ("simulate", "--scale", 1.2)]
)
def test_every_answer_reads_the_stored_causes_and_gives_what_it_would_have_learned(farm, question):
    with small_windows():
        learned = ask(*question, *arguments(farm, "store"))
        with patch.object(explanation, "learn", side_effect=AssertionError("learned again")):
            assert ask(*question, *arguments(farm, "explained")) == learned


def test_a_real_day_has_the_same_causes_alone_as_in_the_whole_range(gaia):
    if not (config := gaia.parent.parent / "lpc/farm.toml").exists():
        pytest.skip("the folder lpc does not lie beside Gaia's")
    (alone,) = report("--config", config, "--from", "2005-01-08", "--to", "2005-01-08")
    assert alone["wait_hours"] > 1000
    assert alone == pytest.approx(next(day for day in report("--config", config) if day["day"] == alone["day"]))
