"""Closed months and licence history belong to the site, wherever its queues and their folders go."""

import os
import shutil
from pathlib import Path

import pytest

from vov_assets.answers.bill.month import Month
from vov_assets.config.places import first_queue, store_location
from vov_assets_tests.answers.bill.farms import APRIL, HOUR, MARCH, close, column, fill, price, run
from vov_assets_tests.helpers import CASES, DAY, report, snapshot, vov
from vov_assets_tests.sources.licenses.logs import stamps, text, use

pytestmark = pytest.mark.slow

LOGS = 'license_logs = "*.log"'


def configure(site, *queues, toml="", prices="[prices]\ncore_hour = 1"):
    """Each queue is a name, or a name and its own store."""
    tables = (
        f'[queues.{name}]\njobs_dir = "{name}.swd/jobs"\n' + "".join(f'store = "{path}"\n' for path in store)
        for name, *store in map(str.split, queues)
    )
    price(site, prices + "\n" + "".join(tables), toml, licenses="name,tokens,token_hour\nsim,2,0.5")


@pytest.fixture
def farm(site):
    """Two queues, `vnc` and `night`, with no store set."""
    night = site.add_queue()
    del os.environ["VOV_STORE"]
    configure(site, "vnc", "night")
    fill(site, MARCH)
    for day in (*MARCH.days, *APRIL.days[:3]):
        night.write(day, [run(1, day, 2, "owl")])
    (site.root / "a.log").write_text(text(*stamps(-HOUR, 30 * HOUR), *use(0, 12 * HOUR)))
    return site


def default_store(site, queue):
    return Path(
        store_location(site.settings.model_copy(update={"jobs_dir": site.root / f"{queue}.swd/jobs", "store": None}))
    )


def closed_by_the_release(store):
    shutil.copytree(CASES / "store-e5b3202/bills", store / "bills")


def is_closed(*options):
    return "closed on" in vov("bill", "--month", MARCH, *options).stdout


def test_a_month_is_not_closed_in_a_store_that_moves_with_the_jobs_folder(farm):
    said = vov("bill", "--month", MARCH, "--close", "--force", status=2).stderr
    stores = {name: default_store(farm, name) for name in ("vnc", "night")}
    assert [f'store = "{path}" under [queues.{name}]' in said for name, path in stores.items()] == [True, True]
    assert not is_closed()
    configure(farm, *(f"{name} {path}" for name, path in stores.items()))
    close(MARCH)
    assert is_closed()


def test_a_month_that_is_not_settled_is_refused_before_anything_is_written(site):
    price(site)
    site.write(today := site.settings.today())
    said = vov("bill", "--month", "this-month", "--close", status=2).stderr
    assert ["The month is not over" in said, "--force" in said, site.store.exists()] == [True, True, False]
    assert "was not settled" in close(Month.of(today), "--force").stderr
    assert "goes with --close" in vov("bill", "--force", status=2).stderr


@pytest.mark.parametrize(("toml", "queues"), [('store = "kept"', ("vnc", "night")), ("", ("vnc one", "night two"))])
def test_swapped_queues_keep_their_days_the_closed_month_and_the_licence_history(farm, toml, queues):
    configure(farm, *queues, toml=f"{toml}\n{LOGS}")
    vov("backfill", "--no-report", "--from", DAY, "--to", DAY)
    close(MARCH)
    before = column("total", MARCH, "--by", "queue"), vov("report", "--by", "queue,license", "--format", "csv").stdout
    configure(farm, *reversed(queues), toml=f"{toml}\n{LOGS}")
    for path in farm.root.glob(f"*.swd/jobs/{DAY:%Y.%m.%d}"):
        path.unlink()
    (farm.root / "a.log").write_text("")
    vov("backfill", "--no-report", "--from", DAY, "--to", DAY)
    after = column("total", MARCH, "--by", "queue"), vov("report", "--by", "queue,license", "--format", "csv").stdout
    assert (after, is_closed(), column("adjustment", APRIL, "--by", "queue")) == (before, True, {})
    assert [row["outside_token_hours"] for row in report("--by", "license", "--where", "license=sim")] == [12]
    assert len(list(farm.root.rglob("checkouts.parquet"))) == 1
    vov("check")


def test_a_month_that_the_release_closed_in_a_default_store_survives_a_swap(farm):
    closed_by_the_release(default_store(farm, "vnc"))
    configure(farm, "night", "vnc")
    assert is_closed()
    assert column("adjustment", APRIL) == {}


@pytest.mark.parametrize("change", ["moved", "retired", "a new store"])
def test_nothing_starts_afresh_beside_a_default_store_that_was_left_behind(farm, change):
    closed_by_the_release(orphan := default_store(farm, "vnc"))
    configure(farm, "vnc", "night", toml=LOGS)
    vov("backfill", "--no-report", "--from", DAY, "--to", DAY)
    if change == "moved":
        (farm.root / "vnc.swd").rename(farm.root / "moved.swd")
    queues = {"moved": ("moved", "night"), "retired": ("night",)}.get(change, ("vnc", "night"))
    configure(farm, *queues, toml=LOGS + '\nstore = "new"' * (change == "a new store"))
    assert f"{orphan} seems to have this site's closed months" in vov("bill", "--month", MARCH, status=2).stderr
    assert f"{orphan} seems to have this site's closed months" in vov("check", status=2).stderr
    assert f"{orphan} seems to have this site's licence history" in vov("status", status=1).stderr
    assert f"{orphan} seems to have this site's licence history" in vov("report", "--by", "license").stderr
    vov("backfill", "--from", DAY, "--to", DAY, status=2)
    assert len(list(farm.root.rglob("checkouts.parquet"))) == 1

    for name in ("bills", "licenses"):
        (orphan / name).rename(Path(store_location(first_queue(farm.settings))) / name)
    assert is_closed()
    vov("check")


@pytest.mark.parametrize("toml", ["", 'store = "new"'])
def test_a_default_store_that_has_closed_months_and_no_days_is_never_passed_over(farm, toml):
    closed_by_the_release(orphan := default_store(farm, "vnc"))
    (farm.root / "vnc.swd").rename(farm.root / "archive.swd")
    configure(farm, "archive", toml=toml)
    assert f"{orphan} seems to have" in vov("bill", "--month", MARCH, "--close", status=2).stderr


def test_a_copy_of_a_site_has_a_history_of_its_own(farm):
    configure(farm, "vnc", toml=LOGS)
    vov("backfill", "--no-report", "--from", DAY, "--to", DAY)
    shutil.copytree(farm.root / "vnc.swd", farm.root / "copy.swd")
    configure(farm, "copy", toml=LOGS)
    assert "set store to a new folder" in vov("status", status=1).stderr  # With the same logs, it may be a move.
    (farm.root / "a.log").rename(farm.root / "b.log")
    assert "licence logs" in vov("backfill", "--no-report", "--from", DAY, "--to", DAY).stdout


def test_a_retired_queue_does_not_take_the_closed_months_with_it(farm):
    configure(farm, "vnc one", "night two")
    close(MARCH)
    configure(farm, "night two")
    assert (
        f"{farm.root / 'one'} seems to have this site's closed months" in vov("bill", "--month", APRIL, status=2).stderr
    )
    configure(farm, "night two", toml='store = "one"')
    assert (is_closed(), column("adjustment", APRIL)) == (True, {})


def test_closed_months_in_two_stores_are_refused(farm):
    configure(farm, "vnc one", "night two")
    for store in ("one", "two"):
        closed_by_the_release(farm.root / store)
    assert "move bills/ out of one of them" in vov("bill", "--month", MARCH, status=2).stderr


@pytest.mark.parametrize("lost", ["closed.parquet", "bills", "closed.parquet of the release"])
def test_the_newest_closed_month_is_missed_and_its_last_copy_stays(farm, lost):
    configure(farm, "vnc", "night", toml='store = "store"')
    closed_by_the_release(farm.store) if "release" in lost else close(MARCH)
    if lost == "closed.parquet":
        vov("backfill", "--from", DAY, "--to", DAY)
    shutil.rmtree(farm.store / "bills") if lost == "bills" else next(farm.store.rglob("closed.parquet")).unlink()
    before, said = snapshot(farm.store / "bills"), "closed.parquet is missing. A closed month cannot be rebuilt"
    configure(farm, "vnc", "night", toml='store = "store"', prices="[prices]\ncore_hour = 2")
    for command in (["check"], ["backfill", "--from", DAY, "--to", DAY], ["bill", "--month", APRIL]):
        assert said in vov(*command, status=1).stderr
    assert said in vov("bill", "--month", MARCH, "--close", "--force", status=1).stderr
    assert snapshot(farm.store / "bills") == before
