"""Turns consecutive records into typed columns. Python runs per distinct value or per bad line, never per job."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from vov_assets.sources.accelerator import thresholds
from vov_assets.sources.accelerator.holdings import HOLDING_FIELDS, holdings
from vov_assets.sources.accelerator.numbers import read_numbers
from vov_assets.sources.accelerator.records import Records
from vov_assets.sources.accelerator.warnings import Warnings
from vov_assets.sources.accelerator.wild import without_wild_values
from vov_assets.store.tables.jobs import FIELDS, JOBS, LONGEST_SECONDS, TEXT, TIME
from vov_assets.utils.arrays import Array, encode, to_numpy

_TIMES = ("SUBMITTIME", "STARTTIME", "ENDTIME")
_CODES = ("SPRIORITY", "XPRIORITY", "EXIT")
_MEASURES = ("MAXRAM", "CPUTIME", "QUEUE")
_MOSTLY_DISTINCT = {"ID", "DIR", "JOBNAME", *_TIMES, *_MEASURES}
_FLAGS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes"), True) | dict.fromkeys(
    ("0", "0.0", "0,0", "false", "no"), False
)
_ENCODED = pa.dictionary(pa.int32(), TEXT)
_ARROW_BLOCK_BYTES = 2**20  # Converts quickest when a block fits the processor's cache.


@dataclass
class Parsed:
    records: Records
    jobs: pa.Table
    rows: Array
    """For each job, its index in `records`."""
    rejected: dict[str, Array]
    """Indices in `records`, by reason."""
    warnings: Warnings


def parse(records: Records, file: str) -> Parsed:
    rejected: dict[str, Array] = {}
    fields, rows = _split_fields(records, rejected)
    keys, problems = _read_keys(fields, records.layout.delimiter)
    good = np.ones(len(rows), bool)
    for reason, bad in (_padding_problems(fields, records) | problems).items():
        if (bad := bad & good).any():
            rejected[reason] = np.concatenate((rejected.get(reason, rows[:0]), rows[bad]))
            good &= ~bad
    if not good.all():
        fields, rows, keys = fields.filter(good), rows[good], {name: key[good] for name, key in keys.items()}
    builder = _JobsBuilder(fields, records.lines[rows], records.layout.delimiter)
    return Parsed(records, builder.build(keys, file, _extra_names(records)), rows, rejected, builder.warnings)


def _column_names(records: Records) -> list[str]:
    """Names the columns: known fields by name, the others by position."""
    names = records.layout.header.names
    return [names[i] if i < len(names) and names[i] in FIELDS else str(i) for i in range(records.layout.width)]


def _extra_names(records: Records) -> dict[str, str]:
    """Returns the key in `extra` of each unknown field, by its column name."""
    names = records.layout.header.names
    return {
        str(i): name if name and name not in names[:i] else f"{name or 'field'}_{i + 1}"
        for i, name in enumerate(names)
        if name not in FIELDS
    }


def _wrong_width(found: int, records: Records) -> str:
    expected = records.layout.width
    hint = "a delimiter outside quotes, or two lines run together" if found > expected else "the line is cut short"
    return f"wrong number of fields, {found} for the header's {expected}: {hint}"


def _split_fields(records: Records, rejected: dict[str, Array]) -> tuple[pa.Table, Array]:
    """Returns the records that have the right number of fields as text columns, and their indices."""
    names = _column_names(records)
    types = {name: TEXT if name in _MOSTLY_DISTINCT or name not in FIELDS else _ENCODED for name in names}
    widths = np.full(len(records.csv), len(names))

    def note_width(row: csv.InvalidRow) -> str:
        widths[row.number - 1] = row.actual_columns  # Arrow numbers rows only when it reads on one thread.
        return "skip"

    fields = pa.schema(types).empty_table()
    if len(records.csv):
        offsets = np.frombuffer(records.csv.buffers()[1], np.int64)[records.csv.offset :][: len(records.csv) + 1]
        block_bytes = max(_ARROW_BLOCK_BYTES, 2 * int(np.diff(offsets).max()))
        fields = csv.read_csv(
            records.csv.buffers()[2][offsets[0] : offsets[-1]],
            csv.ReadOptions(column_names=names, use_threads=False, block_size=block_bytes),
            csv.ParseOptions(
                delimiter=records.layout.delimiter,
                newlines_in_values=records.csv is not records.written,
                invalid_row_handler=note_width,
            ),
            csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False),
        )
    fitting = widths == len(names)
    for width in np.unique(widths[~fitting]):
        rejected[_wrong_width(width, records)] = np.flatnonzero(widths == width)
    return fields.combine_chunks(), np.flatnonzero(fitting)


def _padding_problems(fields: pa.Table, records: Records) -> dict[str, Array]:
    """Finds lines with a value where a spreadsheet pads the other rows, which means that their fields are shifted."""
    named = len(records.layout.header.names)
    return {
        f"wrong number of fields, more than the header's {named}: a delimiter outside quotes": np.logical_or.reduce(
            [np.zeros(len(fields), bool), *(to_numpy(_trim(pad.chunk(0)).is_valid()) for pad in fields.columns[named:])]
        )
    }


def _field(fields: pa.Table, name: str) -> pa.Array:
    if name in fields.column_names:
        return fields[name].chunk(0) if fields[name].num_chunks == 1 else fields[name].combine_chunks()
    return pa.nulls(len(fields), TEXT if name in _MOSTLY_DISTINCT else _ENCODED)


def _read_keys(fields: pa.Table, delimiter: str) -> tuple[dict[str, Array], dict[str, Array]]:
    """Returns ID and the three times (0 for none), and the rows to reject for them, by reason."""
    ids = read_numbers(_field(fields, "ID"), delimiter, whole=True).values
    keys = {"ID": ids}
    problems = {"no readable ID": ~((ids >= 0) & (ids == np.floor(ids)))}
    for name in reversed(_TIMES):
        texts = _field(fields, name)
        values, unreadable = read_numbers(texts, delimiter, whole=True)
        keys[name] = times = np.nan_to_num(values)
        if unreadable.any():
            rounded = to_numpy(pc.match_substring_regex(texts, r"\d[eE]\+?\d+\s*$"), null=False)
            problems[f"{name} has lost its digits to a spreadsheet's rounding: use the original file"] = rounded
        problems[f"{name} is not whole epoch seconds before the year 2100"] = (
            unreadable | (times < 0) | (times >= thresholds.YEAR_2100_EPOCH_SECONDS) | (times != np.floor(times))
        )
    start, end = keys["STARTTIME"], keys["ENDTIME"]
    problems["ENDTIME is 0 or empty"] = end == 0
    problems["ENDTIME is before STARTTIME"] = end < start
    problems["STARTTIME is over 3 years before ENDTIME"] = (start > 0) & (end - start > LONGEST_SECONDS)
    return keys, problems


def _trim(texts: pa.Array) -> pa.Array:
    """Drops the spaces around each text, and gives null if nothing is left."""
    if pa.types.is_dictionary(texts.type):
        trimmed = _trim(texts.dictionary)
        return texts if trimmed is texts.dictionary or trimmed == texts.dictionary else _take(trimmed, texts.indices)
    trimmed = pc.ascii_trim(texts, " \t")
    if pc.sum(pc.binary_length(trimmed)) == pc.sum(pc.binary_length(texts)):
        return texts
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _take(values: pa.Array, indices: pa.Array) -> pa.Array:
    return values.dictionary_encode().take(indices)


def _integers(values: Array) -> pa.Array:
    unknown = np.isnan(values)
    return pa.array(np.rint(np.where(unknown, 0, values)).astype(np.int64), mask=unknown)


class _JobsBuilder:
    def __init__(self, fields: pa.Table, lines: Array, delimiter: str) -> None:
        self._fields = fields
        self._lines = lines
        self._delimiter = delimiter
        self.warnings = Warnings()

    def build(self, keys: dict[str, Array], file: str, extra_names: dict[str, str]) -> pa.Table:
        submit, start, end = (keys[name].astype(np.int64) for name in _TIMES)
        self.warnings.add_where(
            "SUBMITTIME is after the start (clock skew): the events use the earlier time",
            submit > np.where(start > 0, start, end),
            self._lines,
        )
        columns = {
            "job_id": keys["ID"].astype(np.int64),
            "submit_time": pa.array(submit * 1000, TIME, mask=submit == 0),
            "start_time": pa.array(start * 1000, TIME, mask=start == 0),
            "end_time": pa.array(end * 1000, TIME),
            "distributed": self._flag("DP"),
            **{FIELDS[name]: self._code(name) for name in _CODES},
            "max_ram_mb": _integers(self._measure("MAXRAM")),
            "queue_seconds": _integers(self._measure("QUEUE")),
            "cpu_seconds": pa.array(self._measure("CPUTIME"), from_pandas=True),
            "file": pa.DictionaryArray.from_arrays(np.zeros(len(end), np.int32), pa.array([file])),
            "line": self._lines,
            "extra": self._extra(extra_names),
            **holdings({name: _field(self._fields, name) for name in HOLDING_FIELDS}, self._lines, self.warnings),
        }
        texts = {column: self._text(name) for name, column in FIELDS.items() if column not in columns}
        return without_wild_values(JOBS.table(**columns, **texts), self.warnings)

    def _text(self, name: str) -> pa.Array:
        return _trim(_field(self._fields, name))

    def _warn(self, kind: str, name: str, odd: Array) -> None:
        self.warnings.add_where(kind, odd, self._lines, lambda row: self._fields[name][row].as_py())

    def _warn_unreadable(self, name: str, unreadable: Array) -> None:
        self._warn(f"{name} is unreadable or ambiguous, and stored as null", name, unreadable)

    def _flag(self, name: str) -> pa.Array:
        codes, texts = encode(self._text(name))
        flags = [_FLAGS.get((text or "").lower()) for text in texts]
        unreadable = [text is not None and flag is None for text, flag in zip(texts, flags, strict=True)]
        self._warn_unreadable(name, np.array(unreadable)[codes])
        return pa.array(flags, pa.bool_()).take(codes)

    def _code(self, name: str) -> pa.Array:
        codes, texts = encode(_field(self._fields, name))
        values, unreadable = read_numbers(pa.array(texts, TEXT), self._delimiter, whole=True)
        unreadable |= values % 1 > 0
        self._warn_unreadable(name, unreadable[codes])
        return _integers(np.where(unreadable, np.nan, values)).take(codes)

    def _measure(self, name: str) -> Array:
        """Reads a number, with NaN where it is unknown, which a negative value also means."""
        values, unreadable = read_numbers(_field(self._fields, name), self._delimiter, whole=False)
        unreadable |= values > thresholds.LARGEST_MEASURE
        self._warn_unreadable(name, unreadable)
        return np.where(unreadable | (values < 0), np.nan, values)

    def _extra(self, names: dict[str, str]) -> pa.Array:
        rows = len(self._lines)
        if not names:
            return pa.nulls(rows, JOBS.schema.field("extra").type)
        values = pa.concat_arrays([self._text(column) for column in names])
        row, column = np.nonzero(to_numpy(values.is_valid()).reshape(len(names), rows).T)
        offsets = np.searchsorted(row, np.arange(rows + 1)).astype(np.int32)
        keys = pa.array(list(names.values())).take(column)
        return pa.MapArray.from_arrays(
            offsets, keys, values.take(column * rows + row), mask=pa.array(np.diff(offsets) == 0)
        )
