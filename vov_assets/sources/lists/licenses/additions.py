"""Applies the rows with no tokens, which give a price, aliases or a pool to a feature of another file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product

from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.farm import Inventory
from vov_assets.sources.lists.licenses.license_file import Grant
from vov_assets.sources.lists.licenses.listed import Listed, by_name, day_by_day
from vov_assets.sources.lists.licenses.table import TableRow
from vov_assets.sources.lists.sheet import Sheet
from vov_assets.utils.days import ALL_DAYS
from vov_assets.utils.text import printable, some

_Place = tuple[Sheet, int]
_REMEDY = "if they price two purchases, give each its SN as `contract`, or any `contract` and its expiry as `until`"


def split_off_additions(rows: list[TableRow], served: Sequence[Listed]) -> tuple[list[TableRow], list[TableRow]]:
    """Returns the purchases and the additions. A pool's member that no other file counts is a licence of its own."""
    finder = _Finder([*served, *(row for row in rows if row.has_tokens)])
    own, additions = list[TableRow](), list[TableRow]()
    for row in rows:
        is_own = row.has_tokens or (row.license.pool and not finder.in_another_file(row))
        (own if is_own else additions).append(row)
    return own, additions


def with_additions(owned: list[Listed], additions: Sequence[TableRow], has_several_files: bool) -> list[Listed]:
    """With one file, a row with no tokens can only have lost them."""
    finder, features = _Finder(owned), by_name(owned)
    added: dict[str, list[Listed]] = {}
    unknown: dict[Sheet, list[str]] = {}
    for row in additions:
        if name := finder.in_another_file(row):
            added.setdefault(name, []).append(row)
        elif parts := [x.name for x in owned if isinstance(x, Grant) and (x.package or "").lower() == row.name.lower()]:
            row.note(
                Doubt(
                    f"this row is not used: {row.name} is a PACKAGE but no suite, so jobs take only its components. "
                    f"Divide its price among them, with a row for each: {some(dict.fromkeys(parts))}."
                )
            )
        elif has_several_files and row.name.lower() not in features:
            unknown.setdefault(row.sheet, []).append(f"{printable(row.name, 60)} (line {row.line})")
        else:
            raise row.error(f"{row.name} needs its tokens or its pool, unless another file of license_list counts it")
    for sheet, names in unknown.items():
        sheet.notes.append(
            Doubt(f"{sheet.where}: these rows have no tokens, and no other file has their feature: {some(names)}.")
        )
    for name, rows in added.items():
        aliases = {alias for row in rows for alias in (row.name, *row.license.aliases) if alias.lower() != name}
        named = [row.changed(aliases=row.license.aliases | aliases) for row in features[name]]
        complete = partial(_completed, frozenset(row.changed(days=ALL_DAYS) for row in rows), _contracts(named, rows))
        features[name] = day_by_day([*named, *rows], complete)
    return [row for rows in features.values() for row in rows]


class _Finder:
    def __init__(self, owned: Iterable[Listed]) -> None:
        self._rows = by_name(owned)
        self._names = Inventory(licenses=tuple(row.license for rows in self._rows.values() for row in rows))

    def in_another_file(self, row: Listed) -> str | None:
        """Returns, in lower case, the feature that the row means by its name or else by an alias."""
        for written in (row.name, *sorted(row.license.aliases)):
            name = (self._names.listed_license(written) or "").lower()
            if any(other.sheet is not row.sheet for other in self._rows.get(name, ())):
                return name
        return None


def _contracts(purchases: list[Listed], additions: list[Listed]) -> dict[_Place, set[object]]:
    """Pairs the purchases that name no contract with the contracts that fit them, where neither has a better fit."""
    fits = [(_fit(x, row), (row.sheet, row.line), x.origin) for x, row in product(additions, purchases)]
    best: dict[object, int] = {}
    contracts: dict[_Place, set[object]] = {}
    for fit, place, contract in sorted(fits, key=lambda pair: -pair[0]):
        if fit and best.get(place, fit) == best.get(contract, fit) == fit:
            best[place] = best[contract] = fit
            contracts.setdefault(place, set()).add(contract)
    return contracts


def _fit(addition: Listed, purchase: Listed) -> int:
    """Rates a serial number highest, then the same first and last day, then the same last day."""
    if purchase.license.contract or not addition.license.contract:
        return 0
    if isinstance(purchase, Grant) and purchase.attributes.get("SN", "").lower() == addition.origin:
        return 3
    expiry = purchase.expiry if isinstance(purchase, Grant) else purchase.days.last
    has_its_start = bool(addition.days.first) and addition.days.first == purchase.days.first
    return 1 + has_its_start if addition.days.last == expiry else 0


def _completed(
    additions: frozenset[Listed], contracts: Mapping[_Place, set[object]], held: list[Listed]
) -> Iterator[Listed]:
    """Yields a day's purchases. One that has its own price keeps it."""
    paired = set[object]().union(*contracts.values())
    for row in (row for row in held if row not in additions):
        own = [
            x
            for x in held
            if x in additions and (x.origin == row.origin or not (x.license.contract and row.license.contract))
        ]
        prices = [x for x in own if x.license.token_hour is not None]
        if its_own := [x for x in prices if x.origin in contracts.get((row.sheet, row.line), ())]:
            row = row.changed(contract=its_own[0].license.contract)
        priced = _agreeing(its_own or [x for x in prices if x.origin not in paired], "token_hour")
        if priced and row.license.token_hour is None:
            row = row.changed(token_hour=priced.license.token_hour)
        if pooled := _agreeing([x for x in own if x.license.pool], "pool", "weight"):
            row = row.changed(pool=pooled.license.pool, weight=pooled.license.weight)
        yield row


def _agreeing(rows: list[Listed], *fields: str) -> Listed | None:
    for row in rows[1:]:
        if any(getattr(row.license, name) != getattr(rows[0].license, name) for name in fields):
            raise row.disagreement(rows[0], _REMEDY)
    return rows[0] if rows else None
