"""Reads the host list and the licence list into the inventory."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TypeVar

from vov_assets.config.settings import Settings
from vov_assets.inventory.cells import Cells
from vov_assets.inventory.farm import Host, HostNames, HostSize, Inventory, License
from vov_assets.inventory.sheet import Sheet, Spellings, read_sheet
from vov_assets.utils.days import ALL_DAYS
from vov_assets.utils.text import printable, some

Entry = TypeVar("Entry", Host, License)

_MOST_HOSTS = 1_000_000
_DAYS = {
    "from": "from validfrom fromdate since start startdate begin added installed inservice commissioned",
    "until": "until validuntil untildate to validto end enddate expires expiry expirydate expiration expirationdate "
    "removed retired decommissioned",
}
_HOST_HEADINGS = {
    "name": "hostname host name hosts hostnames range nameorrange node nodes nodename machine server tasker",
    "cores": "cores cpucores corecount coresperhost numcores ncores numberofcores cpus ncpus cpucount slots",
    "mhz": "mhz coremhz cpumhz ghz coreghz cpughz speed cpuspeed corespeed clock clockspeed frequency",
    "ram_mb": "ram memory mem ramsize memorysize",
    "gpus": "gpus gpucount numgpus ngpus gpu",
    "gpu_mhz": "gpumhz gpughz gpuspeed gpuclock",
    **_DAYS,
    "queue": "queue queues",
}
_LICENSE_HEADINGS = {
    "name": "feature featurename name license licence licensename licencename",
    "tokens": "tokens tokensowned tokencount owned count seats quantity qty total licenses licences",
    "token_hour": "tokenhour pricepertokenhour costpertokenhour tokenhourprice priceperhour costperhour hourlyprice",
    **_DAYS,
}


def load_inventory(settings: Settings) -> Inventory:
    """Reads the lists afresh. Raises ListError, which names the line, if one cannot be used."""
    hosts, host_notes = _read_list("host_list", settings.host_list, _HOST_HEADINGS, _hosts)
    licenses, license_notes = _read_list("license_list", settings.license_list, _LICENSE_HEADINGS, _licenses)
    named = {queue for host in hosts for queue in host.queues}
    if settings.queues and (unknown := named - {name.lower() for name in settings.queues}):
        host_notes.append(f"The host list names queues that [queues] lacks: {some(map(printable, sorted(unknown)))}.")
    return Inventory(hosts, licenses, tuple(settings.prices), (*host_notes, *license_notes))


def _read_list(
    setting: str, path: Path | None, headings: dict[str, str], read_row: Callable[[Cells], Iterator[Entry]]
) -> tuple[tuple[Entry, ...], list[str]]:
    if not path:
        return (), []
    spellings: Spellings = {column: words.split() for column, words in headings.items()}
    sheet = read_sheet(setting, path, spellings)
    entries: list[tuple[int, Entry]] = []
    for row in sheet.rows:
        if row is sheet.rows[-1] and len(sheet.rows) > 2 and not row.cells["name"]:
            sheet.notes.append(f"{sheet.where}, line {row.line}: passed over as a total, since it has no name.")
            continue
        try:
            entries += [(row.line, entry) for entry in read_row(Cells(sheet, row))]
        except ValueError as error:
            raise sheet.error(row.line, error) from None
        if len(entries) > _MOST_HOSTS:
            raise sheet.error(row.line, f"the list names over {_MOST_HOSTS:,} hosts")
    entries = _under_one_spelling(entries)
    _refuse_disagreement(sheet, entries)
    return tuple(entry for _, entry in entries), sheet.notes


def _hosts(cells: Cells) -> Iterator[Host]:
    if not (cores := cells.count("cores")):
        raise ValueError("cores must be given, and above 0")
    speed, gpu_speed = cells.megahertz("mhz"), cells.megahertz("gpu_mhz")
    size = HostSize(cores, speed, cells.megabytes("ram_mb"), cells.count("gpus") or 0, gpu_speed)
    days, queues = cells.days(), frozenset(re.findall(r"[^\s,;|/+]+", cells.text("queue").lower()))
    for name in _expand(cells.text("name").lower()):
        yield Host(name, size, days, frozenset() if queues & {"all", "*"} else queues)


def is_host_name(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]+", name))


def _expand(groups: str) -> Iterator[str]:
    """`node[01-02,07] gpu1` gives node01, node02, node07 and gpu1."""
    if re.search(r"(?:^|\s)[^\W\d]+\s+\w|\w\s+[^\W\d]+$", groups):
        raise ValueError(f"{groups!r} could be one description or several hosts: part hosts by commas")
    for group in re.findall(r"(?:\[[^\]]*\]|[^\s,;])+", groups) or [""]:
        if not re.fullmatch(r"(?:[\w.-]|\[\d{1,6}(?: ?[,-] ?\d{1,6})*\])+", group):
            raise ValueError(f"{group!r} is not a host name or a range such as node[001-400]")
        names = [""]
        for text, spans in re.findall(r"([^[]*)(?:\[(.*?)\])?", group):
            numbers = list(islice(_numbers(spans), _MOST_HOSTS + 1)) or [""]
            if len(names) * len(numbers) > _MOST_HOSTS:
                raise ValueError(f"{group} names over {_MOST_HOSTS:,} hosts")
            names = [name + text + number for name in names for number in numbers]
        yield from names


def _numbers(spans: str) -> Iterator[str]:
    """Padded like each span's first number, so `01-100` is a range. ClusterShell's NodeSet would refuse it."""
    for first, *rest in (span.split("-") for span in spans.replace(" ", "").split(",") if span):
        last = rest[0] if rest else first
        if len(rest) > 1 or int(first) > int(last):
            raise ValueError(f"[{spans}] is not a range such as [001-400]")
        yield from (str(number).zfill(len(first)) for number in range(int(first), int(last) + 1))


def _licenses(cells: Cells) -> Iterator[License]:
    name, tokens = re.sub(r"(?i)^'?(License:)?", "", cells.text("name")), cells.count("tokens")
    if not name or tokens is None:
        raise ValueError("a licence needs a name and its tokens")
    yield License(name, tokens, cells.price("token_hour"), cells.days())


def _under_one_spelling(entries: list[tuple[int, Entry]]) -> list[tuple[int, Entry]]:
    """Rows may name one licence in two cases, or one host with and without its domain."""
    full_names = HostNames({entry.name for _, entry in entries if isinstance(entry, Host) and "." in entry.name})
    spellings: dict[str, str] = {}
    renamed = []
    for line, entry in entries:
        name = full_names.resolve(entry.name)
        name = spellings.setdefault(name, name if isinstance(entry, Host) else entry.name)
        renamed.append((line, entry if name == entry.name else replace(entry, name=name)))
    return renamed


def _refuse_disagreement(sheet: Sheet, entries: list[tuple[int, Entry]]) -> None:
    reaching_furthest: dict[str, tuple[int, Entry]] = {}
    for line, entry in sorted(entries, key=lambda pair: pair[1].days.first or date.min):
        other_line, other = reaching_furthest.setdefault(entry.name, (line, entry))
        if other is entry:
            continue
        if other.days.overlaps(entry.days) and replace(other, days=ALL_DAYS) != replace(entry, days=ALL_DAYS):
            first, second = sorted((line, other_line))
            raise sheet.error(
                second,
                f"{entry.name} is listed twice for the same days, and differently on line {first}: "
                "end one row with `until` before the other's `from`, or make them one row",
            )
        if (entry.days.last or date.max) > (other.days.last or date.max):
            reaching_furthest[entry.name] = line, entry
