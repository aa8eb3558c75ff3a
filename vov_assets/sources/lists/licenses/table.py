"""Reads the licence tables that people keep, and says how their rows add up."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from vov_assets.sources.lists import thresholds
from vov_assets.sources.lists.cells import RowValues
from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.farm import License
from vov_assets.sources.lists.licenses.listed import Listed, by_name
from vov_assets.sources.lists.rows import read_entries
from vov_assets.sources.lists.sheet import DAY_HEADINGS, Form, Row, Sheet, read_sheet
from vov_assets.utils.days import ALL_DAYS, HOURS_PER_YEAR, DayRange
from vov_assets.utils.text import printable, some

_FOR_A_YEAR = [
    form.format(word) for word in ("fee", "price", "cost") for form in ("yearly{}", "annual{}", "{}peryear", "{}year")
]
_FOR_A_TOKEN = [
    form.format(fee, token)
    for fee in _FOR_A_YEAR
    for token in ("token", "seat", "license", "licence", "unit")
    for form in ("{0}per{1}", "{0}{1}", "{1}{0}")
]
FORM = Form(
    "license_list",
    {
        "name": "feature featurename name license licence licensename licencename",
        "tokens": "tokens tokensowned tokencount owned count seats quantity qty total licenses licences licensesissued "
        "licencesissued totalissued totallicenses totallicences issued",
        "token_hour": "tokenhour pricepertokenhour costpertokenhour tokenhourprice priceperhour costperhour "
        "hourlyprice",
        **DAY_HEADINGS,
        "aliases": "aliases alias othernames alsoknownas",
        "pool": "pool tokenpool",
        "weight": "weight tokensperuse",
        "contract": "contract contractnumber contractno contractid order ordernumber orderno po ponumber purchaseorder",
        # `Annual cost` alone may stand above what all of a row's tokens cost.
        "yearly_fee": " ".join([*_FOR_A_TOKEN, "yearlyfee", "annualfee"]),
    },
    names=("name",),
    required="tokens",
    instead=("token_hour", "yearly_fee", "aliases", "pool"),
)
_YEAR_0_IN_A_SPREADSHEET = date(2000, 1, 1)  # What it makes of `1-jan-0`.


@dataclass(frozen=True)
class TableRow(Listed):
    has_tokens: bool
    """False for an empty cell. A 0 and `uncounted` are tokens."""
    other_cells: tuple[str, ...]
    """They may tell two purchases apart."""


def read_table(path: Path, content: str | bytes) -> tuple[Sheet, list[TableRow]]:
    sheet = read_sheet(FORM, path, content)
    rows = []
    for row, (_, entry) in zip(sheet.rows, read_entries(sheet, _licenses), strict=True):
        others = (*row.unused, row.cells["contract"], row.cells["yearly_fee"])
        rows.append(TableRow(sheet, row.line, entry, bool(RowValues(sheet, row).text("tokens")), others))
    if lines := [row.line for row in sheet.rows if _has_two_prices(sheet, row)]:
        sheet.notes.append(
            Doubt(f"{sheet.where}: token_hour and yearly_fee disagree, and token_hour counts: lines {some(lines)}.")
        )
    return sheet, rows


def _licenses(values: RowValues) -> Iterator[License]:
    name, pool = _bare(values.name("name")), _bare(values.optional_name("pool"))
    is_uncounted = values.text("tokens").lower() in ("uncounted", "unlimited")
    tokens, weight = None if is_uncounted else values.count("tokens"), values.count("weight")
    if not name:
        raise ValueError("a licence needs a name, and its tokens or its pool")
    if pool.lower() == name.lower():
        pool = ""  # People write the pool's name on its own row too.
    if pool and weight == 0:
        raise ValueError("weight is 0: give the tokens that one use takes from the pool, or name no pool")
    if not pool and (weight or 1) > 1:
        raise ValueError(f"weight is {weight}, but the row names no pool to take those tokens from")
    days = values.days()
    yield License(
        name,
        tokens or 0,
        _price(values),
        DayRange(days.first) if days.last == _YEAR_0_IN_A_SPREADSHEET else days,
        counted=bool(tokens) if pool else tokens is not None,
        aliases=frozenset(map(_bare, values.words("aliases"))),
        pool=pool or None,
        weight=weight or 1,
        contract=values.label("contract") or None,
    )


def _bare(name: str) -> str:
    return re.sub(r"(?i)^'?(License:)?", "", name)


def _price(values: RowValues) -> float | None:
    if (hourly := values.price("token_hour")) is not None:
        return hourly
    fee = values.yearly_fee("yearly_fee")
    return None if fee is None else fee / HOURS_PER_YEAR


def _has_two_prices(sheet: Sheet, row: Row) -> bool:
    values = RowValues(sheet, row)
    with suppress(ValueError):  # A fee that is not used need not be readable.
        hourly, fee = values.price("token_hour"), values.yearly_fee("yearly_fee")
        if hourly is not None and fee is not None:
            return not math.isclose(hourly * HOURS_PER_YEAR, fee, rel_tol=thresholds.PRICE_ROUNDING)
    return False


def purchases(rows: Iterable[TableRow]) -> list[Listed]:
    """Returns the rows so that they add up. Each contract stands alone, and so do a table's rows that name none."""
    found: list[Listed] = []
    sums: dict[Sheet, list[list[TableRow]]] = {}
    for of_name in by_name(_without_repeats(rows)).values():
        by_origin: dict[Hashable, list[TableRow]] = {}
        for row in of_name:
            by_origin.setdefault(row.origin, []).append(row)
        for own in by_origin.values():
            found += _of_one_origin(own)
            if len(undated := [row for row in own if not row.days.first and row.license.counted]) > 1:
                sums.setdefault(undated[0].sheet, []).append(undated)
        _note_possible_renewals(of_name)
    for sheet, added in sums.items():
        _note_sums(sheet, added)
    return found


def _without_repeats(rows: Iterable[TableRow]) -> list[TableRow]:
    firsts: dict[Hashable, TableRow] = {}
    repeated: dict[Sheet, list[str]] = {}
    for row in rows:
        first = firsts.setdefault((row.license, row.other_cells, row.origin), row)
        if first is not row:
            lines = f"lines {first.line} and {row.line}" if first.sheet is row.sheet else row.place_of(first)
            repeated.setdefault(row.sheet, []).append(f"{printable(row.name, 60)} ({printable(lines)})")
    for sheet, names in repeated.items():
        sheet.notes.append(
            Doubt(
                f"{sheet.where}: rows that are alike in every cell count once: {some(names)}. "
                "If they are separate purchases, give each its own `contract`, or make them one row."
            )
        )
    return list(firsts.values())


def _of_one_origin(rows: list[TableRow]) -> list[TableRow]:
    """Rows with no `from` add up. A row with a `from` states the whole, and stands alone."""
    kept = sorted((row for row in rows if not row.days.first), key=lambda row: row.days.last or date.max)
    for row in sorted((row for row in rows if row.days.first), key=lambda row: row.days.first or date.min):
        overlapped = [other for other in kept[-2:] if other.days.overlaps(row.days)]
        if not overlapped:
            kept.append(row)
            continue
        other = overlapped[-1]
        if (len(overlapped) > 1 and not other.days.first) or _terms(other) != _terms(row):
            raise row.disagreement(other, "give each its own `contract` if they add up")
        row.note(
            f"{row.name} has the same tokens on {row.place_of(other)}, and they count once on the days of both rows. "
            "A row with a `from` gives all the tokens owned from then on.",
        )
        days = DayRange(other.days.first, other.days.last and row.days.last and max(other.days.last, row.days.last))
        kept[-1] = other.changed(days=days, aliases=other.license.aliases | row.license.aliases)
    return kept


def _terms(row: Listed) -> License:
    return replace(row.license, days=ALL_DAYS, aliases=frozenset(), contract=None)


def _note_possible_renewals(rows: list[TableRow]) -> None:
    """Finds a contract that repeats an earlier one, which has no end or ends on the day on which this one begins."""
    latest: dict[License, TableRow] = {}
    for row in sorted(rows, key=lambda row: row.days.first or date.min):
        earlier, latest[_terms(row)] = latest.get(_terms(row), row), row
        if earlier.origin != row.origin and row.days.first and earlier.days.last in (None, row.days.first):
            row.note(
                Doubt(
                    f"these tokens of {row.name} add to the same number on {row.place_of(earlier)}. "
                    "If they renew those, give that row an `until` before this one's `from`."
                )
            )


def _note_sums(sheet: Sheet, added: list[list[TableRow]]) -> None:
    sums, partly_priced = [], []
    for rows in added:
        name = printable(rows[0].name, 60)
        sums.append(f"{name} ({printable(' + '.join(str(row.license.tokens) for row in rows), 60)})")
        if len({row.license.token_hour is None for row in rows}) > 1:
            partly_priced.append(name)
    note = f"{sheet.where}: rows with no `from` are separate purchases, and add up: {some(sums)}."
    may_be_listed_twice = any(len({row.license.tokens for row in rows}) < len(rows) for rows in added)
    sheet.notes.append(Doubt(note) if may_be_listed_twice else note)
    if partly_priced:
        sheet.notes.append(
            Doubt(f"{sheet.where}: cost lacks the purchases that have no price, of {some(partly_priced)}.")
        )
