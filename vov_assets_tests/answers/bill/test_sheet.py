"""The workbook for finance, and the table for a terminal."""

import openpyxl
import pytest

from vov_assets_tests.answers.bill.farms import (
    APRIL,
    MARCH,
    add_late_job,
    assert_lines_make_the_bill,
    bill,
    close,
    fill,
    price,
    run,
)
from vov_assets_tests.helpers import DAY, rows, vov

FORMULA = "=SUM(A1:A9)"


@pytest.fixture
def farm(site):
    licenses, departments = "name,tokens,token_hour\nsim,3,0.377", "project,department\nchip,cpu\n007,cpu"
    price(site, "[prices]\ncore_hour = 0.0513", licenses=licenses, departments=departments)
    fill(site, MARCH)
    site.write(DAY, [run(1, DAY, 7.77, FORMULA, asks="License:sim#2"), run(2, DAY, 1.23, "007")])
    return site


def workbook(site, month, *options):
    vov("bill", "--month", month, "--xlsx", site.root / "bill.xlsx", *options)
    return openpyxl.load_workbook(site.root / "bill.xlsx")


def lines(sheet):
    return [[value for value in row if value is not None] for row in sheet.values if any(row)]


def test_the_front_page(farm):
    sheet = workbook(farm, MARCH, "--by", "department,project")["Bill"]
    found = lines(sheet)
    assert found[:4] == [
        ["Farm bill for March 2026"],
        ["Period: 2026-03-01 to 2026-03-31 (UTC)"],
        ["Currency: EUR"],
        ["Status: open"],
    ]
    assert ["Subtotal, cpu", 1.6, 0, 0, 0, 1.6] in found
    assert ["Total (EUR)", 2, 5.86, 1215.28, 0, 1223.14] in found
    assert ["Cores of node hosts", pytest.approx(39 / 7440), 7440, "core hours", 0.0513, 381.67] in found
    assert ["Subtotal, licences", 841.47] in found
    assert ["Cost of owning (EUR)", 1223.14] in found
    cells = [cell for row in sheet for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells if cell.value in (FORMULA, "007")} == {"s"}
    assert all(cell.number_format != "General" for cell in cells)
    assert sheet.sheet_properties.pageSetUpPr.fitToPage


@pytest.mark.parametrize("idle", ["row", "spread"])
def test_the_details_are_the_lines_as_a_plain_table(farm, idle):
    close(MARCH)
    add_late_job(farm, MARCH)
    price(farm, "[prices]\ncore_hour = 0.0617", licenses="name,tokens,token_hour\nsim,3,0.377")
    sheet = workbook(farm, APRIL, "--idle", idle)["Details"]
    header, *values = sheet.values
    details = [dict(zip(header, row, strict=True)) for row in values]
    assert details == bill(APRIL, "--idle", idle, "--lines")
    assert_lines_make_the_bill(details, bill(APRIL, "--idle", idle))
    assert (sheet.auto_filter.ref, sheet.merged_cells.ranges) == (sheet.dimensions, set())
    assert {cell.data_type for row in sheet for cell in row if cell.value in (FORMULA, "007")} == {"s"}


def test_a_tiny_rate_has_no_exponent_in_the_csv(farm):
    price(farm, "[prices]\ncore_hour = 0.00002")
    assert ",core hours,0.00002," in vov("bill", "--month", MARCH, "--lines", "--format", "csv").stdout


def test_notes_on_a_list_are_for_inspect_and_doubts_are_not_for_finance(farm):
    price(farm, hosts="name,cores,owner\nnode1,10,ann")
    assert "not used: owner" in vov("inspect").stderr
    assert "host_list" not in vov("report").stderr + vov("bill", "--month", MARCH).stderr
    assert "list" not in str(lines(workbook(farm, MARCH)["Bill"]))
    price(farm, hosts="name,cores,untill\nnode1,10,2026-03-01")
    assert all("not used: untill" in vov(*command).stderr for command in (["report"], ["bill", "--month", MARCH]))
    front = str(lines(workbook(farm, MARCH)["Bill"]))
    assert "notes on the farm's lists" in front
    assert "host_list" not in front


def test_only_the_terminal_has_a_row_for_the_sum(farm, tmp_path):
    table = vov("bill", "--month", MARCH).stdout.splitlines()
    assert table[-3].split() == ["Total", "2.00", "5.86", "1,215.28", "0.00", "1,223.14"]
    assert table[-1] == "The cost of owning the farm was 1,223.14 EUR."
    text = vov("bill", "--month", MARCH, "--format", "csv", "--parquet", tmp_path / "bill.parquet").stdout
    assert [line.split(",")[0] for line in text.splitlines()] == ["project", f"'{FORMULA}", "chip", "007", "(idle)"]
    assert text.startswith("project,compute_cost,license_cost,idle_cost,adjustment,total\n")
    assert rows(tmp_path / "bill.parquet") == bill(MARCH)


def test_the_sheet_is_not_written_into_the_jobs_folder(farm):
    assert "only ever read" in vov("bill", "--month", MARCH, "--xlsx", farm.jobs / "bill.xlsx", status=2).stderr
