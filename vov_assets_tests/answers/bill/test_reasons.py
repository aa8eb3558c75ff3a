"""Why a closed month has changed, as its adjustments, `--restated` and a page tell it."""

import shutil
from collections import Counter

import openpyxl
import pytest

from vov_assets.answers.page.output import page_outputs, store_page
from vov_assets.api import Site
from vov_assets_tests.answers.bill.farms import (
    APRIL,
    MARCH,
    add_late_job,
    assert_lines_make_the_bill,
    bill,
    close,
    column,
    fill,
    price,
    run,
)
from vov_assets_tests.helpers import CASES, DAY, vov

LATE = "Late or changed jobs: more use is on record than was billed."
MOVED = "Use of project chip moved from department cpu to gpu."
PRICE = "The price of cores of node hosts changed from 1 to 2."
COUNT = "The count of cores of node hosts changed: the lists now give more."
IN_CPU, IN_GPU = (f"project,department\nchip,{name}\nlate,io" for name in ("cpu", "gpu"))


@pytest.fixture
def farm(site):
    price(site, departments=IN_CPU)
    fill(site, MARCH)
    close(MARCH)
    return site


def adjustments(*options):
    """The amounts by department and reason."""
    asked = (APRIL, "--by", "department", *options)
    lines, found = bill(*asked, "--lines"), Counter()
    assert_lines_make_the_bill(lines, bill(*asked), ["department"])
    for line in lines:
        if line["kind"] == "adjustment":
            found[line["department"], line["reason"]] += line["amount"]
    return {key: round(amount, 2) for key, amount in found.items()}


def test_a_move_and_a_late_job_in_one_file_each_have_their_own_amount(farm):
    price(farm, departments=IN_GPU)
    farm.write(DAY, [run(DAY.toordinal(), DAY, 1), run(1, DAY, 4)])
    assert adjustments() == {("cpu", MOVED): -31, ("gpu", MOVED): 31, ("gpu", LATE): 4, ("(idle)", LATE): -4}
    said = vov("bill", "--month", APRIL, "--by", "department").stderr
    assert f"For 2026-03, 31.00 charged and 31.00 credited. {MOVED}" in said
    assert {line["reason"] for line in bill(APRIL, "--lines")} == {None, LATE}


def test_a_move_alone_is_not_told_as_a_change_of_zero(farm):
    price(farm, departments=IN_GPU)
    said = vov("bill", "--month", APRIL, "--by", "department").stderr
    assert MOVED in said
    assert "+0.00" not in said


@pytest.mark.parametrize(
    ("change", "idle", "expected"),
    [
        ({"prices": "[prices]\ncore_hour = 2"}, "row", {("cpu", PRICE): 31, ("(idle)", PRICE): 7409}),
        ({"hosts": "name,cores\nnode1,11"}, "spread", {("cpu", COUNT): 744}),
    ],
)
def test_a_price_is_told_from_a_count(farm, change, idle, expected):
    price(farm, departments=IN_CPU, **change)
    assert adjustments("--idle", idle) == expected


def test_a_host_of_another_type_is_no_change_of_either_price(farm):
    price(farm, departments=IN_CPU, hosts="name,cores,type,core_hour\nnode1,10,big,5")
    moved = "Use now counts under another licence or host type. That takes its rate from 1 to 5."
    assert adjustments()["cpu", moved] == 4 * 31


def test_a_closed_month_tells_what_held_then_from_what_holds_now(site):
    price(site, hosts="name,cores,untill\nnode1,10,")
    site.write(MARCH.last, [run(1, MARCH.last, 1 / 3)])
    close(MARCH, "--force")
    price(site)
    said = vov("bill", "--month", MARCH, "--lines", "--xlsx", site.root / "bill.xlsx")
    assert "Note: When it was closed: host_list: " in said.stderr
    assert " 0.3333  core hours" in said.stdout
    assert "untill" not in str(list(openpyxl.load_workbook(site.root / "bill.xlsx")["Bill"].values))
    restated = vov("bill", "--month", MARCH, "--restated").stderr
    assert ("are provisional" in restated, "untill" in restated) == (True, False)


def test_a_restated_month_stands_beside_its_bill_and_what_later_bills_carried(farm):
    def restated():
        return {row.pop("department"): tuple(row.values()) for row in bill(MARCH, "--restated", "--by", "department")}

    assert restated() == {"cpu": (31, 31, 0, 0, None), "(idle)": (7409, 7409, 0, 0, None)}
    add_late_job(farm, MARCH)
    close(APRIL, "--force")
    price(farm, departments=IN_GPU)
    assert restated() == {
        "cpu": (31, 0, -31, 0, MOVED),
        "gpu": (0, 31, 31, 0, MOVED),
        "io": (0, 10, 10, 10, LATE),
        "(idle)": (7409, 7399, -10, -10, LATE),
    }
    lines = Site().bill(month="2026-03", restated=True, lines=True)
    assert lines.groupby("project")["amount"].sum().to_dict() == {"chip": 31, "late": 10, "(idle)": 7399}
    assert set(zip(lines["month"], lines["status"], strict=True)) == {("2026-03", "restated")}
    price(farm, "[prices]\ngpu_hour = 1")
    assert "for lack of a price on some or all of the days: cores" in vov("bill", "--month", MARCH, "--restated").stderr
    assert "is not closed" in vov("bill", "--month", APRIL.next, "--restated", status=2).stderr


def test_a_page_says_where_it_differs_from_a_closed_bill(farm, tmp_path):
    def page(*options):
        vov("report", "--html", tmp_path / "page.html", *options)
        return (tmp_path / "page.html").read_text()

    assert "differ from its bill" not in page()
    price(farm, departments=IN_CPU, toml='timezone = "Asia/Tokyo"')
    assert "may differ from its bill. The time zone has changed" in page("--where", "project=chip")
    price(farm, departments=IN_GPU)
    add_late_job(farm, MARCH)
    farm.file(DAY).unlink()
    whole = page()
    assert "March 2026 is closed, and the costs here differ from its bill." in whole
    assert "The cost of use was billed as 31.00, and is 40.00 here." in whole
    assert f"jobs files that this page lacks: {DAY}." in whole
    assert MOVED in whole
    own = page("--where", "project=late", "--from", "2026-03-20")
    assert "for 2026-03-20 to 2026-03-31 differ from its bill. The cost of use was billed as 0.00, and is 10.00" in own
    assert "project chip" not in own


def test_the_stored_page_is_due_when_a_month_is_closed_and_says_so_too(site):
    price(site, departments=IN_CPU)
    site.write(DAY, [run(1, DAY, 3)])
    site.build(DAY)
    (before,) = page_outputs(site.settings)
    close(MARCH, "--force")
    assert page_outputs(site.settings)[0].inputs != before.inputs
    price(site, departments=IN_GPU)
    page = store_page(site.settings, *page_outputs(site.settings))
    assert "By department: cpu -3.00, gpu +3.00." in page.warnings[-1]
    assert {sub.name: "is 3.00 here" in str(sub.page.warnings) for sub in page.subpages} == {"gpu": True, "chip": False}
    assert [sub.name for sub in page.subpages if "vov-assets" in str(sub.page.warnings)] == []


def test_a_month_that_the_release_closed_has_its_lines(site):
    shutil.copytree(CASES / "store-e5b3202/bills", site.store / "bills")
    lines = bill(MARCH, "--lines", "--idle", "spread")
    assert {line["status"] for line in lines} == {"closed"}
    assert_lines_make_the_bill(lines, bill(MARCH, "--idle", "spread"))


def test_what_was_adjusted_is_what_the_later_bill_booked_to_the_cent(site):
    site.write(MARCH.last, [run(1, MARCH.last, 1, "a"), run(2, MARCH.last, 1, "b")])
    site.write(APRIL.first, [run(3, APRIL.first, 1, "a"), run(4, APRIL.first, 1, "b")])
    price(site)
    close(MARCH, "--force")
    price(site, "[prices]\ncore_hour = 1.0055")
    close(APRIL, "--force")
    assert column("adjusted", MARCH, "--restated") == column("adjustment", APRIL)
