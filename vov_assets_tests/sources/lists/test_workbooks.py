"""Workbooks hold more than they show, and show more than they hold."""

import io
import re
import zipfile
from datetime import date

import openpyxl
import pytest

from vov_assets.sources.lists.sheet import ListError

HEADINGS = ["name", "cores", "until"]


def workbook(*sheets, hidden=(), merged=(), edit=lambda xml: xml):
    book, saved, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        sheet.sheet_state = "hidden" if number in hidden else "visible"
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            target.writestr(name, edit(source.read(name).decode()))
    return edited.getvalue()


def cores(inventory):
    return {host.name: host.size.cores for host in inventory.hosts}


def test_a_hidden_sheet_is_named_and_not_read(load):
    inventory = load(workbook([HEADINGS, ["a", 16]], [HEADINGS, ["a", 8]], hidden=[0]))
    assert cores(inventory) == {"a": 8}
    assert "only the sheet 'S1' is read, not 'S0' (hidden)" in inventory.notes[0]
    with pytest.raises(ListError, match="unhide it"):
        load(workbook([HEADINGS, ["a", 16]], hidden=[0]))


@pytest.mark.parametrize("second", [[HEADINGS, ["b", 4]], [["b", 4], ["c", 4]]])
def test_a_second_sheet_of_hosts_is_named(load, second):
    (note,) = load(workbook([HEADINGS, ["a", 8]], second, [["Kept by the farm team"]])).notes
    assert "only the sheet 'S0' is read, not 'S1'." in note


def test_merged_cells_hold_for_each_of_their_rows_and_a_merged_title_stays_one(load):
    rows = [["Our hosts"], HEADINGS, ["a", 8, date(2026, 1, 31)], ["b"], [], ["c", 4]]
    inventory = load(workbook(rows, merged=["A1:C1", "B3:B4", "C3:C6"]))
    assert cores(inventory) == {"a": 8, "b": 8, "c": 4}
    assert {host.days.last for host in inventory.hosts} == {date(2026, 1, 31)}


@pytest.mark.parametrize("size", ["A1", "A1:B10", "A1:XFD1048576"])
def test_the_size_that_a_sheet_states_is_not_believed(load, size):
    rows = [HEADINGS, *([f"n{number}", 8] for number in range(50))]
    raw = workbook(rows, edit=lambda xml: re.sub(r'dimension ref="[^"]*"', f'dimension ref="{size}"', xml))
    assert len(load(raw).hosts) == 50


def with_result(result):
    return lambda xml: re.sub(r"<v ?/>|<v></v>", f"<v>{result}</v>", xml)


@pytest.mark.parametrize("result", ["", "0"])
def test_a_formula_with_no_result_is_refused(load, result):
    with pytest.raises(ListError, match=r"line 2: gpus is '=2\*2', a formula with no stored result"):
        load(workbook([["name", "cores", "gpus"], ["a", 8, "=2*2"]], edit=with_result(result)))


def test_formulas_with_results_or_outside_the_list_are_no_trouble(load):
    assert cores(load(workbook([HEADINGS, ["a", "=2*4"]], edit=with_result(8)))) == {"a": 8}
    assert cores(load(workbook([["name", "cores", "age"], ["a", 8, "=1"], ["Total", "=B2"]]))) == {"a": 8}


def test_a_row_whose_name_is_a_spreadsheet_error_is_no_comment(load):
    with pytest.raises(ListError, match=r"line 3: name is '#REF!'"):
        load(workbook([HEADINGS, ["a", 8], ["#REF!", 8]]))
