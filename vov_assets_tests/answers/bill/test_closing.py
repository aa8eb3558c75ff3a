"""A closed month never changes, and what would have changed it is billed exactly once."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow.compute as pc
import pytest

from vov_assets.answers.bill import biller
from vov_assets.answers.bill.biller import Biller
from vov_assets.answers.bill.books import Books
from vov_assets.answers.bill.reading import read_use
from vov_assets.farm.figures.keys import BILL_KEYS
from vov_assets.farm.history.queues import choose_queues
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.folder import LocalFolder
from vov_assets_tests.answers.bill.farms import (
    APRIL,
    FEBRUARY,
    JANUARY,
    MARCH,
    add_late_job,
    bill,
    close,
    column,
    fill,
    price,
    run,
)
from vov_assets_tests.helpers import CASES, DAY, job, rewrite, vov, write_jobs

pytestmark = pytest.mark.slow

DOUBLED = "[prices]\ncore_hour = 2"
SPREAD = ("--idle", "spread")


@pytest.fixture
def farm(site):
    price(site)
    fill(site, MARCH)
    return site


def closed_file(site, month):
    return site.store / f"bills/month={month}/closed.parquet"


def prune(site, days):
    for day in days:
        site.file(day).unlink(missing_ok=True)


def drawn_up(site, month):
    settings = site.settings
    return Biller(choose_queues([], settings), settings, load_inventory(settings)).draw_up(month, None)


def test_a_closed_month_needs_no_files_lists_or_prices_under_any_key(farm):
    price(farm, licenses="name,tokens,token_hour\nsim,3,0.37", departments="project,department\nsoc,cpu")
    farm.write(DAY, [run(1, DAY, 7.77, "soc", asks="License:sim#2", USER="bob", JOBCLASS="night", GROUP="/time")])
    asked = [("--by", ",".join(BILL_KEYS)), ("--by", "department", *SPREAD), ("--by", "license,user", *SPREAD)]
    before = [bill(MARCH, *options) for options in asked]
    assert "Warning" not in close(MARCH).stderr
    shutil.rmtree(farm.jobs)
    price(farm, "", hosts="name,cores\nnode1,many")
    assert [bill(MARCH, *options) for options in asked] == before
    assert "in EUR, closed on" in vov("bill", "--month", MARCH).stdout


def test_a_late_job_moves_cost_from_idle_to_its_project_in_the_next_month(farm):
    close(MARCH)
    assert column("adjustment", APRIL) == {}
    add_late_job(farm, MARCH)
    assert "late" not in column("total", MARCH)
    assert column("adjustment", APRIL) == {"late": 10, "(idle)": -10}
    share = 7440 * 10 / (31 + 10)
    assert column("adjustment", APRIL, *SPREAD) == pytest.approx({"late": share, "chip": -share}, abs=0.01)
    assert sum(column("total", APRIL).values()) == 7200
    assert "cost of use changed by +10.00" in vov("bill", "--month", APRIL).stderr


def test_a_new_department_list_moves_cost_between_departments(farm):
    close(MARCH)
    price(farm, departments="project,department,from\nchip,cpu,2026-03-22")
    assert column("adjustment", APRIL, "--by", "department") == {"cpu": 10, "(none)": -10}
    assert column("adjustment", APRIL) == {}


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2), (0, 2, 1)])
def test_the_bills_together_are_right_in_whatever_order_months_are_closed(site, order):
    months = [JANUARY, FEBRUARY, MARCH, APRIL]
    for month in months:
        site.write(month.first, [run(1, month.first, 3)])
    for step, index in enumerate(order, 1):
        price(site, f"[prices]\ncore_hour = 0.{step}137")
        close(months[index], "--force")
        add_late_job(site, months[index], f"late{step}")
    price(site, "[prices]\ncore_hour = 0.7713")

    def billed(*options):
        totals = [column("total", month, *options) for month in months]
        return {name: sum(own.get(name, 0) for own in totals) for own in totals for name in own}

    found = [billed(), billed(*SPREAD)]
    assert "3 checks passed" in vov("check").stdout
    shutil.rmtree(site.store)
    for sums, right in zip(found, [billed(), billed(*SPREAD)], strict=True):
        assert sums == pytest.approx(right, abs=0.06)
        assert sum(sums.values()) == pytest.approx(sum(right.values()), abs=1e-6)


def test_only_the_first_open_month_carries_a_change(farm):
    fill(farm, FEBRUARY)
    close(FEBRUARY)
    price(farm, DOUBLED)
    assert sum(column("adjustment", MARCH).values()) == 28 * 240
    assert column("adjustment", APRIL) == {}
    close(MARCH)
    assert column("adjustment", APRIL) == {}


@pytest.mark.parametrize("days", [MARCH.days[:20], MARCH.days, [*MARCH.days, *APRIL.days]], ids=len)
def test_pruned_files_are_no_refund_and_new_prices_still_apply(farm, days):
    farm.write(APRIL.next.first)
    close(MARCH)
    prune(farm, days)
    assert column("adjustment", APRIL) == column("adjustment", APRIL, *SPREAD) == {}
    price(farm, DOUBLED)
    assert column("adjustment", APRIL) == {"chip": 31, "(idle)": 7440 - 31}


def test_a_late_job_is_billed_once_though_files_are_pruned_before_and_after(farm):
    close(MARCH)
    prune(farm, MARCH.days)
    add_late_job(farm, MARCH)
    close(APRIL, "--force")
    assert column("adjustment", APRIL) == {"late": 10, "(idle)": -10}
    farm.write(APRIL.next.first)
    assert column("adjustment", APRIL.next) == {}
    prune(farm, APRIL.days)
    assert column("adjustment", APRIL.next) == column("adjustment", APRIL.next, *SPREAD) == {}


def test_a_job_that_a_corrected_file_lacks_is_refunded(farm):
    close(MARCH)
    farm.write(DAY, [run(1, DAY, 1, "soc")])
    assert column("adjustment", APRIL) == {"chip": -1, "soc": 1}


def test_neither_a_renamed_queue_nor_a_new_one_changes_a_closed_month(farm):
    close(MARCH)
    farm.add_queue(toml=(farm.root / "vov.toml").read_text()).write(APRIL.first)
    assert column("adjustment", APRIL) == column("adjustment", APRIL, *SPREAD) == {}
    assert "SRC lacks night" in vov("bill", farm.jobs, "--month", APRIL, "--close", status=2).stderr


def test_a_new_server_of_the_same_name_is_not_taken_for_the_one_that_was_billed(farm):
    close(MARCH)
    os.environ["VOV_JOBS_DIR"] = str(new := farm.root / "new/vnc.swd/jobs")
    write_jobs(new / f"{DAY:%Y.%m.%d}", [run(1, DAY, 3, "soc")])
    assert column("adjustment", APRIL) == {"soc": 3, "(idle)": -3}
    assert "The queue vnc is no longer read" in vov("bill", "--month", APRIL).stderr


def test_a_folder_that_moves_after_its_files_were_pruned_is_still_its_queue(farm):
    close(MARCH)
    prune(farm, MARCH.days)
    add_late_job(farm, MARCH)
    (farm.root / "new").mkdir()
    os.environ["VOV_JOBS_DIR"] = str((farm.root / "vnc.swd").rename(farm.root / "new/vnc.swd") / "jobs")
    assert column("adjustment", APRIL, "--by", "queue") == {"vnc": 10, "(idle)": -10}
    assert "no longer read" not in vov("bill", "--month", APRIL).stderr


@pytest.mark.parametrize("licenses", ["sim2,3,0.5,sim", "sim2,3,0.5,"])
def test_a_licence_and_a_host_type_that_are_renamed_after_pruning_refund_nobody(farm, licenses):
    header = "name,tokens,token_hour,aliases\n"
    price(farm, hosts="name,cores,type\nnode1,10,old", licenses=header + "sim,3,0.5,")
    farm.write(DAY, [run(1, DAY, 7, "soc", asks="License:sim#2")])
    close(MARCH)
    prune(farm, MARCH.days)
    price(farm, hosts="name,cores,type\nnode1,10,new", licenses=header + licenses)
    assert column("adjustment", APRIL) == column("adjustment", APRIL, *SPREAD) == {}


@pytest.mark.parametrize(("zone", "hour"), [("Etc/GMT+2", 0), ("Etc/GMT-3", 22)])
def test_a_job_that_lay_in_another_day_in_the_old_zone_is_not_refunded(site, zone, hour):
    price(site, toml=f'timezone = "{zone}"')
    site.write(DAY, [job(1, hour * 3600, (hour + 1) * 3600)])
    close(MARCH, "--force")
    price(site, toml='timezone = "UTC"')
    assert (column("compute_cost", MARCH), column("adjustment", APRIL)) == ({"chip": 1}, {})


@pytest.mark.parametrize("change", ["ruined file", "currency"])
def test_a_month_that_cannot_be_worked_out_again_stops_no_bill(farm, change):
    close(MARCH)
    price(farm, DOUBLED)
    if change == "currency":
        farm.configure((farm.root / "vov.toml").read_text().replace("EUR", "USD"))
    else:
        farm.file(DAY).write_bytes(b"\x1f\x8b ruined")
    assert column("adjustment", APRIL) == {}
    assert "Changes to 2026-03 are not in this bill" in vov("bill", "--month", APRIL).stderr


def test_a_month_that_is_closed_by_force_warns_and_its_missing_day_comes_later(farm):
    prune(farm, [DAY])
    assert "Warning: 2026-03 was not settled" in close(MARCH, "--force").stderr
    fill(farm, MARCH)
    assert column("adjustment", APRIL) == {"chip": 1, "(idle)": 239, "(unknown)": -240}


def test_a_closed_month_is_read_again_only_while_it_differs_from_the_last_close(farm, monkeypatch):
    read = []
    monkeypatch.setattr(
        biller, "read_use", lambda found, *rest: read.append(found and found.first) or read_use(found, *rest)
    )
    close(MARCH)
    price(farm, hosts="name,cores,from\nnode1,10,\nnode2,10,2026-04-02")
    bill(APRIL)
    assert read == [MARCH.first, APRIL.first]
    add_late_job(farm, MARCH)
    close(APRIL, "--force")
    bill(APRIL.next)
    assert read[2:] == [APRIL.first, MARCH.first, None]


def test_a_month_that_an_earlier_version_closed_keeps_its_cents(site):
    shutil.copytree(CASES / "closed-month", site.store)
    assert "1 check passed" in vov("check").stdout
    assert column("total", MARCH) == {"a": 0.43, "b": 0.43, "c": 0.43, "(idle)": 38.17, "(unknown)": 1183.68}
    assert column("total", MARCH, *SPREAD) == {"a": 13.16, "b": 13.15, "c": 13.15, "(unknown)": 1183.68}


def test_a_second_close_changes_nothing(farm):
    close(MARCH)
    content = closed_file(farm, MARCH).read_bytes()
    price(farm, DOUBLED)
    assert "closed already" in close(MARCH).stderr
    assert closed_file(farm, MARCH).read_bytes() == content


def test_of_several_closes_at_once_one_wins(farm):
    bills = []
    for rate in (1, 2, 3):
        price(farm, f"[prices]\ncore_hour = {rate}")
        bills.append(drawn_up(farm, MARCH))
    with ThreadPoolExecutor(3) as pool:
        won = list(pool.map(lambda own: Books(str(farm.store)).close(own), bills))
    assert sorted(won) == [False, False, True]
    assert sum(column("total", MARCH).values()) == 7440 * (won.index(True) + 1)


@pytest.mark.parametrize("is_published", [False, True])
def test_a_crash_leaves_a_month_open_or_closed_whole(farm, monkeypatch, is_published):
    put_new = LocalFolder.put_new

    def crash(*arguments):
        if is_published:
            put_new(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(LocalFolder, "put_new", crash)
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)  # A killed process tidies nothing up.
        vov("bill", "--month", MARCH, "--close", status=1)
    price(farm, DOUBLED)
    close(MARCH)
    assert sum(column("total", MARCH).values()) == (7440 if is_published else 14880)
    assert "1 check passed" in vov("check").stdout


def double_costs(path):
    rewrite(
        path,
        lambda table: table.set_column(
            table.schema.names.index("cost"), table.field("cost"), pc.multiply(table["cost"], 2)
        ),
    )


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (double_costs, "is not what 2026-03 was closed with"),
        (lambda path: path.write_bytes(path.read_bytes()[:-99]), "is damaged"),
        (os.unlink, "month=2026-03/closed.parquet is missing"),
    ],
)
def test_check_finds_a_closed_month_that_was_changed(farm, damage, words):
    close(MARCH)
    close(APRIL, "--force")
    damage(closed_file(farm, MARCH))
    assert words in vov("check", status=1).stderr
    price(farm, DOUBLED)
    assert words in vov("bill", "--month", APRIL.next, status=1).stderr


def test_a_month_that_was_deleted_cannot_be_closed_anew_under_one_that_adjusted_it(farm):
    close(MARCH)
    close(APRIL, "--force")
    closed_file(farm, MARCH).unlink()
    shutil.rmtree(farm.store / "_state")
    assert "2026-04 was closed after 2026-03" in vov("check", status=1).stderr
    assert "2026-04 was closed after 2026-03" in vov("bill", "--month", MARCH, "--close", status=1).stderr
    assert not closed_file(farm, MARCH).exists()


def test_the_books_are_those_of_the_sources(farm, tmp_path):
    farm.build(DAY)
    close(MARCH)
    other = shutil.copytree(farm.jobs, tmp_path / "other/jobs")
    assert "closed on" in vov("bill", farm.jobs, "--month", MARCH).stdout
    assert "closed on" not in vov("bill", other, "--month", MARCH).stdout
    assert "kept in a store" in vov("bill", other, "--month", MARCH, "--close", status=2).stderr
    del os.environ["VOV_JOBS_DIR"], os.environ["VOV_STORE"]
    assert "closed on" in vov("bill", farm.store, "--month", MARCH).stdout
