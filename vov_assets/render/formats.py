"""Writes tables for programs and spreadsheets: JSON, CSV, Parquet and workbooks.

A table comes as one or more frames with the same columns, so that a long one is never in memory whole.
"""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from vov_assets.render.columns import Column, Describe, records
from vov_assets.utils.errors import SettingsError
from vov_assets.utils.spool import naming_temporary_folder
from vov_assets.utils.text import printable, spreadsheet_text
from vov_assets.utils.units import Unit

Frames = Iterable[pd.DataFrame]

_MOST_SHEET_ROWS = 2**20 - 1


def as_json(frames: Frames) -> Iterator[str]:
    """Yields the text of one list of objects."""
    before = "["
    for frame in frames:
        if len(frame):
            yield before + json.dumps(records(frame), indent=1).removeprefix("[").removesuffix("\n]")
            before = ","
    yield "[]\n" if before == "[" else "\n]\n"


def as_csv(frames: Frames) -> Iterator[str]:
    for index, frame in enumerate(frames):
        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        if index == 0:
            writer.writerow(frame.columns)
        writer.writerows([_csv_cell(value) for value in record.values()] for record in records(frame))
        yield out.getvalue()


def as_typed_frame(frames: Frames, describe: Describe, timezone: str) -> pd.DataFrame:
    """Joins the frames. Whole numbers and flags stay so where some are unknown, and times are in the zone."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}
    table = pa.concat_tables(_as_arrow(frames, describe))
    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable.get, date_as_object=False)
    return frame.assign(
        **{name: frame[name].dt.tz_convert(timezone) for name in frame.select_dtypes("datetimetz").columns}
    )


def write_parquet(file: IO[bytes], frames: Frames, describe: Describe, notes: Sequence[str]) -> None:
    """The notes are a JSON list in the footer, under `notes`."""
    tables = _as_arrow(frames, describe)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema.with_metadata({"notes": json.dumps(notes)}), compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def check_sheet_size(rows: int) -> None:
    if rows > _MOST_SHEET_ROWS:
        raise SettingsError(f"{rows:,} rows are more than a worksheet holds: use --format csv, or fewer keys")


def as_workbook(frames: Frames, describe: Describe, notes: Sequence[str]) -> bytes:
    """Makes a workbook. Notes and the meanings of columns have sheets of their own, so they travel with the figures."""
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    figures, remarks, columns = (workbook.create_sheet(name) for name in ("Figures", "Notes", "Columns"))
    try:
        with naming_temporary_folder():
            names = _fill_sheet(figures, frames, describe)
            for note in notes:
                remarks.append([_sheet_cell(remarks, note, Unit.TEXT)])
            columns.column_dimensions["A"].width = columns.column_dimensions["B"].width = 24
            for name in names:
                columns.append([name, describe(name).title, describe(name).meaning])
            workbook.save(out := io.BytesIO())
    except BaseException:
        for sheet in (figures, remarks, columns):
            with suppress(Exception):  # A sheet that is left half-written prints a traceback when Python ends.
                sheet.close()
        raise
    return out.getvalue()


def _fill_sheet(sheet: Any, frames: Frames, describe: Describe) -> list[str]:
    """Writes the rows under a heading, and returns the names of the columns."""
    from openpyxl.utils import get_column_letter

    units: dict[str, Unit] = {}
    sheet.freeze_panes = "A2"
    for frame in frames:
        if not units:
            units = {name: describe(name).unit for name in frame.columns}
            for index, name in enumerate(units, 1):
                sheet.column_dimensions[get_column_letter(index)].width = max(len(name), 12) + 2
            sheet.append(list(units))
        for record in records(frame):
            sheet.append([_sheet_cell(sheet, value, units[name]) for name, value in record.items()])
    return list(units)


def _sheet_cell(sheet: Any, value: Any, unit: Unit) -> object:
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, printable(value, 32_000) if isinstance(value, str) else value)
    if isinstance(value, str):
        cell.data_type = "s"  # Else one that begins with = would be a formula.
    elif isinstance(value, float):
        cell.number_format = "0.0%" if unit in (Unit.SHARE, Unit.CHANGE) else "#,##0.00"
    return cell


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and "e" in (text := repr(value)):
        return f"{Decimal(text):f}"  # Finance systems refuse an exponent.
    return spreadsheet_text(value) if isinstance(value, str) else value


def _typed(series: "pd.Series[Any]", column: Column) -> pa.Array:
    """Gives a column its type, which must not depend on whether it has any value."""
    values = pa.array(series, from_pandas=True)
    if pa.types.is_temporal(column.type):
        return values.cast(pa.string()).cast(column.type)
    return values.cast(column.type) if values.type == pa.null() else values


def _as_arrow(frames: Frames, describe: Describe) -> Iterator[pa.Table]:
    """Yields tables in which days are dates and times are timestamps."""
    return (pa.table({name: _typed(frame[name], describe(name)) for name in frame.columns}) for frame in frames)
