"""The optional CSV list of the farm's hosts, with their sizes and speeds."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vov_assets.utils.errors import SettingsError

# Headings are compared without case, spaces or punctuation. Without a heading row, this is the order.
_HEADINGS = {
    "name": ("name", "host", "hostname", "hosts", "range", "nameorrange"),
    "cores": ("cores", "corecount", "cpus"),
    "mhz": ("mhz", "coremhz", "cpumhz"),
    "ram_mb": ("ram", "rammb", "rammib", "memory", "memorymb"),
    "gpus": ("gpus", "gpu", "gpucount"),
    "gpu_mhz": ("gpumhz",),
}
_MOST_HOSTS = 1_000_000


@dataclass(frozen=True)
class HostSize:
    cores: int
    mhz: float | None = None
    ram_mb: int | None = None
    gpus: int = 0
    gpu_mhz: float | None = None


def read_host_list(path: Path) -> dict[str, HostSize]:
    """Each host's size, by its name in lower case."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise SettingsError(f"host_list: cannot read {path}: {error.strerror}") from None
    text = raw.decode("utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=max(",;\t", key=text.count), skipinitialspace=True)
    columns = list(_HEADINGS)
    hosts: dict[str, HostSize] = {}
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells[0].startswith("#"):
                continue
            if not hosts and "cores" in map(_column_of, cells):
                columns = _read_headings(cells)
                continue
            if any(cells[len(columns) :]):
                raise ValueError(f"there are more values than the columns {', '.join(columns)}")
            values = dict(zip(columns, cells, strict=False))
            size = _read_size(values)
            for name in _expand(values.get("name", "").lower()):
                if name in hosts:
                    raise ValueError(f"{name} is listed twice")
                hosts[name] = size
    except (ValueError, csv.Error) as error:
        raise SettingsError(f"host_list: {path}, line {rows.line_num}: {error}") from None
    if not hosts:
        raise SettingsError(f"host_list: {path} lists no hosts")
    return hosts


def _column_of(heading: str) -> str | None:
    word = re.sub(r"[\W_]", "", heading.lower())
    return next((column for column, spellings in _HEADINGS.items() if word in spellings), None)


def _read_headings(cells: list[str]) -> list[str]:
    for cell in cells:
        if cell and not _column_of(cell):
            raise ValueError(f"unknown column {cell!r}; the columns are {', '.join(_HEADINGS)}")
    return [_column_of(cell) or "" for cell in cells]


def _read_size(values: dict[str, str]) -> HostSize:
    cores, mhz, ram_mb, gpus, gpu_mhz = (_number(column, values.get(column, "")) for column in list(_HEADINGS)[1:])
    if not cores:
        raise ValueError("cores must be given, and above 0")
    return HostSize(int(cores), mhz or None, int(ram_mb) or None, int(gpus), gpu_mhz or None)


def _number(column: str, text: str) -> float:
    if not text:
        return 0
    whole = not column.endswith("mhz")
    if not re.fullmatch(r"\d{1,9}([.,]0{1,2})?" if whole else r"\d{1,9}(\.\d+|,\d{1,2})?", text):
        raise ValueError(f"{column} is {text!r}, not a {'whole ' if whole else ''}number")
    return float(text.replace(",", "."))


def _expand(pattern: str) -> Iterator[str]:
    """`node[01-03,07]` gives node01, node02, node03 and node07."""
    parts = re.split(r"\[([^\]]*)\]", pattern)
    if not pattern or re.search(r"[\[\]]", "".join(parts[::2])):
        raise ValueError(f"{pattern!r} is not a host name or a range such as node[001-400]")
    choices = [_numbers(part) if index % 2 else [part] for index, part in enumerate(parts)]
    if math.prod(map(len, choices)) > _MOST_HOSTS:
        raise ValueError(f"{pattern} names over {_MOST_HOSTS:,} hosts")
    return map("".join, itertools.product(*choices))


def _numbers(spans: str) -> list[str]:
    numbers: list[str] = []
    for span in spans.split(","):
        match = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", span.strip())
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise ValueError(f"[{spans}] is not a range such as [001-400]")
        numbers += [str(n).zfill(len(match[1])) for n in range(int(match[1]), int(match[2] or match[1]) + 1)]
    return numbers
