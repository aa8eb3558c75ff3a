"""Events, the lines of a log that take, return or are refused tokens, and their batches."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum

import pyarrow as pa

REQUEST_COLUMNS = ("feature", "user_name", "host")
EVENTS = pa.schema(
    {"time": pa.int64(), "kind": pa.int8()}
    | dict.fromkeys(REQUEST_COLUMNS, pa.string())
    | {"tokens": pa.int32(), "code": pa.int32()}
)
"""`time` is in epoch seconds. `code` is a denial's error, and else 0."""

NO_TOKENS_LEFT = -4


class EventKind(IntEnum):
    """In the order in which those of one second count."""

    OUT = 0
    IN = 1
    DENIED = 2


@dataclass(frozen=True)
class TimedBatch:
    """Rows that are read only when the time from `first` to `last`, in epoch seconds, is needed."""

    first: int
    last: int
    read: Callable[[], pa.Table]


def read_touching(batches: Iterable[TimedBatch], first: int, last: int, schema: pa.Schema) -> pa.Table:
    """Reads the batches that may have a row from `first` to `last`."""
    tables = [batch.read() for batch in batches if batch.first <= last and batch.last >= first]
    return pa.concat_tables([schema.empty_table(), *tables])
