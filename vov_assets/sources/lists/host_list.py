"""Reads the host list."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from vov_assets.sources.lists import thresholds
from vov_assets.sources.lists.cells import MHZ_OR_GHZ, RowValues
from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.farm import Host, HostNames, HostSize
from vov_assets.sources.lists.rows import read_entries, refuse_disagreement
from vov_assets.sources.lists.sheet import DAY_HEADINGS, Form, Row, Sheet, read_content, read_sheet

_FORM = Form(
    "host_list",
    {
        "name": "hostname host name hosts hostnames range nameorrange node nodes nodename machine server tasker",
        "cores": "corestotal totalcores cores cpucores corecount coresperhost numcores ncores numberofcores cpus ncpus "
        "cpucount slotstotal slots",
        "mhz": "mhz coremhz cpumhz ghz coreghz cpughz speedmhz speedghz speedinmhz speedinghz "
        "cpuspeed corespeed clock clockspeed frequency",
        "ram_mb": "ramtotal totalram memtotal totalmemory ram memory mem ramsize memorysize",
        "gpus": "gpus gpucount numgpus ngpus gpu",
        "gpu_mhz": "gpumhz gpughz gpuspeed gpuclock",
        **DAY_HEADINGS,
        "queue": "queue queues",
        "type": "type hosttype nodetype machinetype",
        "resources": "resources resource offers features",
        "core_hour": "corehour pricepercorehour costpercorehour corehourprice",
        "gpu_hour": "gpuhour pricepergpuhour costpergpuhour gpuhourprice",
        "speed": "speed relativespeed speedfactor",
    },
    names=("name",),
    required="cores",
)
_FORM_WITH_SPEED_AS_CLOCK = replace(
    _FORM,
    headings={
        **_FORM.headings,
        "mhz": _FORM.headings["mhz"].replace("speedmhz", "speed speedmhz"),
        "speed": _FORM.headings["speed"].removeprefix("speed "),
    },
)
_CLOCK = re.compile(r"(?i).*hz|(?:\d{3,}|\d\d?[' ]\d{3})(?:[.,]\d+)?|\d[.,]\d{3}[.,]\d+")
_FACTOR = re.compile(r"(?i)[x\xd7]? ?[\d.,]+ ?[x\xd7%]?")
_PLAIN_NAME = re.compile(r"\w+(?:\.\w+)*")
_FIRST_TO_LAST = re.compile(
    r"(?<![\w.-])([a-z][\w.-]{0,62}?)(\d{1,6})((?:\.[a-z][\w.-]{0,200}?)?)"
    r"(?: ?(?:-|\u2013|\.\.+| to ) ?\1| ?\.\.+ ?)(\d{1,6})\3(?![\w.-])"
)


def read_hosts(path: Path) -> tuple[list[Host], list[str]]:
    """Returns the hosts, and notes on what was passed over."""
    sheet = _read_sheet(path)
    entries = list(islice(read_entries(sheet, partial(_hosts, alike={})), thresholds.MOST_HOSTS + 1))
    if len(entries) > thresholds.MOST_HOSTS:
        raise sheet.error(entries[-1][0], f"the list names over {thresholds.MOST_HOSTS:,} hosts")
    # Rows may name one host with and without its domain.
    full_names = HostNames({host.name for _, host in entries if "." in host.name})
    for index, (line, host) in enumerate(entries):
        if (name := full_names.resolve(host.name)) != host.name:
            entries[index] = line, replace(host, name=name)
    refuse_disagreement(sheet, entries, lambda host: host.name)
    _note_possible_ranges(sheet, entries)
    return [host for _, host in entries], sheet.notes


def is_host_name(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]+", name))


def _read_sheet(path: Path) -> Sheet:
    """A column headed `speed` may also hold clock rates, or beside those something else, such as the network's."""
    content = read_content(_FORM.setting, path)
    sheet = read_sheet(_FORM, path, content)
    cells = {text: row.line for row in reversed(sheet.rows) if (text := RowValues(sheet, row).label("speed"))}
    is_clock = any(map(_CLOCK.fullmatch, cells)) or all(map(MHZ_OR_GHZ.fullmatch, cells))
    is_other = "mhz" in sheet.units and not any(map(_FACTOR.fullmatch, cells))
    if not (cells and sheet.has_headings and (sheet.units["speed"] or is_clock or is_other)):
        return sheet
    sheet = read_sheet(_FORM_WITH_SPEED_AS_CLOCK, path, content)
    if doubtful := next((row for row in sheet.rows if row.cells["mhz"] in cells and _is_slow_clock(row)), None):
        text = f"a speed of {doubtful.cells['mhz']} is read as MHz. For one against other hosts, write 1.5 or 150%."
        sheet.note(doubtful.line, Doubt(text))
    return sheet


def _is_slow_clock(row: Row) -> bool:
    return bool(re.fullmatch(r"\d{3}|1[.,]000", row.cells["mhz"]))


def _hosts(values: RowValues, alike: dict[tuple[str, ...], Host]) -> Iterator[Host]:
    """Yields a row's hosts. Most rows of a long list differ only in their name, so the rest is read once."""
    if (key := values.besides("name")) not in alike:
        alike[key] = _nameless_host(values)
    same, given_type = alike[key], values.optional_name("type").lower()
    for name in _expand(values.name("name").lower()):
        yield Host(
            name,
            same.size,
            same.days,
            same.queues,
            given_type,
            same.resources,
            same.core_hour,
            same.gpu_hour,
            same.speed,
        )


def _nameless_host(values: RowValues) -> Host:
    if not (cores := values.count("cores")):
        raise ValueError("cores must be given, and above 0")
    mhz, gpu_mhz = values.megahertz("mhz"), values.megahertz("gpu_mhz")
    queues = frozenset(re.findall(r"[^\s,;|/+]+", values.optional_name("queue").lower()))
    return Host(
        "",
        HostSize(cores, mhz, values.megabytes("ram_mb", cores), values.count("gpus") or 0, gpu_mhz),
        values.days(),
        frozenset() if queues & {"all", "*"} else queues,
        resources=frozenset(map(str.lower, values.words("resources"))) or None,
        core_hour=values.price("core_hour"),
        gpu_hour=values.price("gpu_hour"),
        speed=values.speed("speed"),
    )


def _expand(groups: str) -> Iterator[str]:
    """Yields each name in a cell.

    >>> list(_expand("node[01-02,07] gpu1-gpu2"))
    ['node01', 'node02', 'node07', 'gpu1', 'gpu2']
    """
    if _PLAIN_NAME.fullmatch(groups):
        yield groups
        return
    groups = _FIRST_TO_LAST.sub(r"\1[\2-\4]\3", re.sub(r"\{(\d+)\.\.(\d+)\}", r"[\1-\2]", groups))
    if re.search(r"(?:^|\s)[^\W\d]+\s+\w|\w\s+[^\W\d]+$|\s-\s+\D", groups):
        raise ValueError(f"{groups!r} could be one description or several hosts: part hosts by commas")
    for group in re.findall(r"(?:\[[^\]]*\]|[^\s,;])+", groups) or [""]:
        if ".." in group or not re.fullmatch(r"(?:[\w.-]|\[\d{1,6}(?: ?[,-] ?\d{1,6})*\])+", group):
            raise ValueError(f"{group!r} is not a host name or a range such as node[001-400]")
        names = [""]
        for text, spans in re.findall(r"([^[]*)(?:\[(.*?)\])?", group):
            numbers = list(islice(_numbers(spans), thresholds.MOST_HOSTS + 1)) or [""]
            if len(names) * len(numbers) > thresholds.MOST_HOSTS:
                raise ValueError(f"{group} names over {thresholds.MOST_HOSTS:,} hosts")
            names = [name + text + number for name in names for number in numbers]
        yield from names


def _numbers(spans: str) -> Iterator[str]:
    """Pads like each span's first number, so `01-100` is a range. ClusterShell's NodeSet would refuse it."""
    for first, *rest in (span.split("-") for span in spans.replace(" ", "").split(",") if span):
        last = rest[0] if rest else first
        if len(rest) > 1 or int(first) > int(last):
            raise ValueError(f"[{spans}] is not a range such as [001-400]")
        yield from (str(number).zfill(len(first)) for number in range(int(first), int(last) + 1))


def _note_possible_ranges(sheet: Sheet, entries: list[tuple[int, Host]]) -> None:
    """Notes a name like `node001-400`, unless others like `node001-401` show that it is a rack and a place in it."""
    found = [(line, m) for line, host in entries if (m := re.fullmatch(r"(\D+)(\d{1,6})-(\d{1,6})", host.name))]
    racks = Counter(match.group(1, 2) for _, match in found)
    for line, match in found:
        stem, first, last = match.groups()
        if racks[stem, first] == 1 and int(first) < int(last):
            sheet.note(line, Doubt(f"{match[0]} is read as one host. For a range, write {stem}[{first}-{last}]."))
            return
