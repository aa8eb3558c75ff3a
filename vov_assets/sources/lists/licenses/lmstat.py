"""Reads the output of `lmstat -a`, of `lmstat -i`, or of both."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from vov_assets.sources.lists.cells import RowValues
from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.farm import License
from vov_assets.sources.lists.licenses.listed import Listed, by_name
from vov_assets.sources.lists.sheet import ListError, Row, Sheet
from vov_assets.utils.days import DayRange
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some

_EXPIRY = r"(?i:\d\d?-[a-z]{3}-(?:\d{4}|0+)(?!\d)|permanent)"
_BEGINNING = re.compile(r"[> ]*(?:lm(?:stat|util) - Copyright|License server status:|Users of \S+: \()")
_STATUS_ON = re.compile(r"Flexible License Manager status on \w+ (\d\d?)/(\d\d?)/(\d{4})")
_DAEMONS, _FEATURES = "Vendor daemon status", "Feature usage info"
_USERS_OF = re.compile(r"Users of (\S+): \((?:Total of (\d{1,9}) licenses? issued|Uncounted)")
_NOT_SERVED = re.compile(r"Users of (\S+): (?:\(Error: |.*No such feature exists)")
_FAULT = re.compile(
    r"\(-\d+,\d+|^Error getting status|^lmgrd is not running|^\S+: (?:license server )?DOWN\b|: Cannot "
)
_TABLE_HEADING = re.compile(r"Feature Version # ?licenses (Vendor Expires|Expires Vendor)")
_TABLE_ROW = re.compile(rf"(\S+) \S+ (\d{{1,9}}|(?i:uncounted)) (?:\S+ )?({_EXPIRY}).*")
_LIKE_A_ROW = re.compile(rf"^\S+ \d[\d.]*(?: |$)| \d+ (?:\S+ )?{_EXPIRY}")
_REMEDY = (
    "run `lmstat -a` again while all servers are up, or delete that server's part if you need none of its licences"
)


@dataclass
class Count:
    """The tokens of one server, or in one table of `lmstat -i`, which names none."""

    sheet: Sheet
    line: int = 1
    day: date | None = None
    hosts: list[str] = field(default_factory=list)
    ports: frozenset[str] = frozenset()
    is_table: bool = False
    section: str = ""
    """The last heading that the server's part reached: that of its daemons, or of its features."""
    rows: list[Listed] = field(default_factory=list)


def is_lmstat_output(text: str) -> bool:
    return any(_BEGINNING.match(line) or _TABLE_HEADING.fullmatch(line) for _, line in _lines(text))


def read_lmstat(sheet: Sheet, text: str) -> list[Count]:
    """The servers' own counts win, and a table beside them only says when their tokens expire."""
    counts, faults = _counts(sheet, text)
    if not any(count.rows for count in counts):
        cause = f" (line {faults[0][0]}: {printable(faults[0][1], 200)})" if faults else ""
        raise ListError(
            f"{sheet.where} is from lmstat, but counts no feature{cause}: run `lmstat -a` while the server is up"
        )
    if faults:
        line, fault = faults[0]
        raise sheet.error(line, f"{printable(fault, 200)}, so tokens are missing: {_REMEDY}")
    tables = [count for count in counts if count.is_table]
    if not (servers := [count for count in counts if count.rows and not count.is_table]):
        return tables
    for count in counts:
        is_cut_off = not count.rows and (count.section != _FEATURES or count is counts[-1])
        if count.hosts and is_cut_off and not any(count.hosts == other.hosts for other in servers):
            raise sheet.error(count.line, f"the output for {some(count.hosts)} stops before its features: {_REMEDY}")
    if tables:
        _add_expiry(sheet, servers, tables)
    return servers


def _lines(text: str) -> Iterator[tuple[int, str]]:
    return ((number, " ".join(line.split())) for number, line in enumerate(re.split(r"\r*\n|\r", text), 1))


def _counts(sheet: Sheet, text: str) -> tuple[list[Count], list[tuple[int, str]]]:
    """Returns the counts, and the lines that tell of a server or a daemon that did not answer."""
    counts, faults, not_served, repeated = [count := Count(sheet)], [], [], []
    seen: set[License] = set()
    for number, line in _lines(text):
        if match := _STATUS_ON.match(line):
            counts.append(count := Count(sheet, number))
            with suppress(ValueError):
                count.day = date(int(match[3]), int(match[1]), int(match[2]))
        elif line.startswith("License server status:"):
            ports, hosts = re.findall(r"(\d+)@", line), re.findall(r"@([^\s,:;]+)", line)
            counts.append(count := Count(sheet, number, count.day, hosts, frozenset(ports)))
        elif _TABLE_HEADING.fullmatch(line):
            counts.append(count := Count(sheet, number, count.day, is_table=True))
        elif match := re.match(f"{_DAEMONS}|{_FEATURES}", line):
            count.section = match[0]
        elif match := _USERS_OF.match(line):
            if count.is_table:
                counts.append(count := Count(sheet, number, count.day))
            if not count.rows:
                seen.clear()
            if (entry := License(match[1], int(match[2] or 0), counted=bool(match[2]))) in seen:
                repeated.append(number)
            else:
                seen.add(entry)
                count.rows.append(Listed(sheet, number, entry, is_node_locked=not entry.counted, current_on=count.day))
        elif match := _NOT_SERVED.match(line):
            not_served.append(printable(match[1], 60))
        elif _FAULT.search(line):
            # Any two of three redundant servers serve all tokens. With fewer, the output has no features.
            if len(count.hosts) < 2 or count.section or count.rows:
                faults.append((number, f"{some(count.hosts) or 'a server'} did not answer in full ({line})"))
        elif re.search(r"\bUsers of (?!features )|\bTotal of \d+ licenses? issued", line):
            raise sheet.error(number, "this line of lmstat's is cut off or changed, and its count cannot be read")
        elif count.is_table:
            count.rows += _table_row(sheet, number, line, count.day)
    if not_served:
        sheet.notes.append(Doubt(f"{sheet.where}: lmstat gave an error in place of a count for {some(not_served)}."))
    if repeated:
        sheet.notes.append(
            f"{sheet.where}: these lines repeat a count of their server, and add nothing: {some(repeated)}."
        )
    return counts, faults


def _table_row(sheet: Sheet, number: int, line: str, day: date | None) -> list[Listed]:
    if not (match := _TABLE_ROW.fullmatch(line)):
        if _LIKE_A_ROW.search(line):
            raise sheet.error(
                number, "this row of lmstat's table needs a version, a count and an expiry such as 31-dec-2026"
            )
        return []
    tokens = int(match[2]) if match[2].isdigit() else 0
    try:
        days = RowValues(sheet, Row(number, {"from": "", "until": match[3]})).days()
    except ValueError as error:
        raise sheet.error(number, error) from None
    entry = License(match[1], tokens, days=days, counted=tokens > 0)
    return [Listed(sheet, number, entry, is_node_locked=not tokens, current_on=day)]


def _add_expiry(sheet: Sheet, servers: list[Count], tables: list[Count]) -> None:
    """Deals the tables' expiry dates out to the tokens, the latest first: a table also lists what was superseded."""
    distinct = {tuple(row.license for row in table.rows): table for table in tables}.values()
    holding = [
        row for table in distinct for row in table.rows if row.license.counted and (table.day or date.min) in row.days
    ]
    dated = by_name(sorted(holding, key=lambda row: row.days.last or date.max))
    unequal = set()
    for server in {(tuple(x.hosts), x.ports): x for x in reversed(servers)}.values():
        counted, server.rows = server.rows, []
        for row in counted:
            left, purchases = row.license.tokens, dated.get(row.name.lower(), [])
            while left and purchases:
                purchase = purchases.pop()
                taken = min(left, purchase.license.tokens)
                if rest := purchase.license.tokens - taken:
                    purchases.append(purchase.changed(tokens=rest))
                server.rows.append(row.changed(tokens=taken, days=DayRange(None, purchase.days.last)))
                left -= taken
            if left or not row.license.tokens:
                server.rows.append(row.changed(tokens=left))
            if left:
                unequal.add(row.name)
    if unequal := unequal | {rows[0].name for rows in dated.values() if rows}:
        sheet.notes.append(
            Doubt(
                f"{sheet.where}: the servers' counts hold where the table of `lmstat -i` has others, so these may "
                f"expire sooner than is shown: {some(printable(name, 60) for name in sorted_names(unequal))}."
            )
        )
