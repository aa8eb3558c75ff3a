"""Keeps the same tokens from counting twice when several files tell of them."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from itertools import combinations

from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.farm import short_host_name
from vov_assets.sources.lists.licenses.license_file import Grant, ServerLines
from vov_assets.sources.lists.licenses.listed import Listed, by_name, day_by_day
from vov_assets.sources.lists.licenses.lmstat import Count
from vov_assets.sources.lists.licenses.table import TableRow
from vov_assets.sources.lists.sheet import ListError
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some

_ANY_MACHINE = {"this_host", "localhost", "127.0.0.1"}


def distinct_tables(tables: Iterable[list[TableRow]]) -> list[TableRow]:
    """Returns the rows of all tables but those that say just what an earlier one does."""
    firsts: dict[object, list[TableRow]] = {}
    for rows in tables:
        if (first := firsts.setdefault(tuple((row.license, row.other_cells) for row in rows), rows)) is not rows:
            sheet = rows[0].sheet
            sheet.notes[:] = [
                f"{sheet.where} has the same rows as {first[0].sheet.path}, and they count once. "
                "If they are separate purchases, give each its own `contract`."
            ]
    return [row for rows in firsts.values() for row in rows]


def distinct_files(files: Iterable[ServerLines]) -> list[ServerLines]:
    """Makes one of a server's files that share a line, as they are versions of one file."""
    kept: list[ServerLines] = []
    for new in files:
        rivals = (x for x in kept if not _are_two_servers(x.server, new.server))
        first = next((x for x in rivals if not x.grants.keys().isdisjoint(new.grants)), None)
        if not first:
            kept.append(new)
            continue
        only_in = [
            {x.grants[text].name for text in x.grants.keys() - y.grants.keys()} for x, y in ((new, first), (first, new))
        ]
        if changed := only_in[0] & only_in[1]:
            raise ListError(
                f"{new.sheet.where} and {first.sheet.path} share lines, but differ for "
                f"{some(map(printable, sorted_names(changed)))}: name only the current one"
            )
        new.sheet.notes.append(f"{new.sheet.where}: the lines that are also in {first.sheet.path} count once.")
        first.grants = new.grants | first.grants
        first.packages += new.packages
        first.hosts += new.hosts
    return kept


def _are_two_servers(ids: frozenset[str], other_ids: frozenset[str]) -> bool:
    return bool(ids and other_ids and ids.isdisjoint(other_ids))


def distinct_counts(of_files: Sequence[Count], of_lmstat: Sequence[Count]) -> list[Listed]:
    """Drops what lmstat says of tokens that are known already. Licence files come first, then all else with dates."""
    kept, machines = list(of_files), _machine_finder([*of_files, *of_lmstat])
    for new in sorted(of_lmstat, key=lambda count: not any(row.days.last for row in count.rows)):
        possible = [x for x in kept if not (x.ports and new.ports) or x.ports & new.ports]
        certain = [x for x in possible if machines(x) & machines(new)]
        possible = [x for x in possible if not (machines(x) and machines(new))]
        for others in [certain] if certain else [*([x] for x in possible), possible]:
            known, own = by_name(row for x in others for row in x.rows), by_name(new.rows)
            shared = [name for name in own if name in known]
            day = new.day or min((row.days.last or date.max for row in new.rows), default=date.max)
            unequal = [name for name in shared if _tokens(own[name], day) != _tokens(known[name], day)]
            if unequal and certain:
                raise _contradiction(own[unequal[0]], known[unequal[0]], day)
            if shared and not unequal:
                row, other = own[shared[0]][0], known[shared[0]][0]
                names = some(printable(own[name][0].name, 60) for name in shared)
                row.note(f"these tokens are taken for those of {row.place_of(other)}, and count once: {names}.")
                new.rows = [row for row in new.rows if row.name.lower() not in known]
                if len(others) == 1 and others[0].hosts:
                    others[0].hosts = others[0].hosts + new.hosts  # It is this server, and so no other.
        kept.append(new)
    return [row for count in kept for row in count.rows]


def _contradiction(own: list[Listed], known: list[Listed], day: date) -> ListError:
    row = own[0]
    return row.error(
        f"{row.name} has {_tokens(own, day)} tokens here, but {_tokens(known, day)} on the same server by "
        f"{row.place_of(known[0])}: keep only the current one"
    )


def _machine_finder(counts: Iterable[Count]) -> Callable[[Count], set[str]]:
    """Gives a count's hosts by their full names. `lic1` names none where there are `lic1.us` and `lic1.eu`."""
    names = {host.lower() for count in counts for host in count.hosts}
    names = {name for name in names if short_host_name(name) not in _ANY_MACHINE}
    full = {name for name in names if not any(other.startswith(f"{name}.") for other in names)}
    meanings = {name: [other for other in full if f"{other}.".startswith(f"{name}.")] for name in names}
    return lambda count: {meant[0] for host in count.hosts if len(meant := meanings.get(host.lower(), [])) == 1}


def _tokens(rows: Iterable[Listed], day: date) -> int:
    return sum(row.license.tokens for row in rows if day in row.days)


def after_earlier_totals(served: list[Listed], listed: list[Listed]) -> list[Listed]:
    """Takes FlexNet's rows off the days for which a table tells what was owned before them."""
    tables = by_name(row for row in listed if row.license.counted and not row.license.contract)
    kept = [row for row in served if row.license.pool]  # A suite's tokens are not its components' own.
    for name, own in by_name(row for row in served if not row.license.pool).items():
        current_on = max((row.current_on for row in own if row.current_on), default=None)
        present = current_on or max(row.days.last or date.max for row in own)
        totals = [row for row in tables.get(name, ()) if (row.days.last or date.max) < present]
        for total in totals:
            if other := next((row for row in own if row.days.overlaps(total.days)), None):
                total.note(
                    f"this is taken for all that was owned of {total.name} on its days, in place of "
                    f"{total.place_of(other)}. If it adds to that, give it a `contract`."
                )
        kept += day_by_day([*own, *totals], _unless_listed) if totals else own
    return kept


def _unless_listed(held: list[Listed]) -> list[Listed]:
    return [] if any(isinstance(row, TableRow) for row in held) else held


def doubtful_sums(rows: Iterable[Listed]) -> list[str]:
    """Returns a note on the features that add up over files with nothing to show that their tokens are different."""
    doubtful = []
    for own in by_name(row for row in rows if row.license.tokens).values():
        pairs = combinations(own, 2) if len({row.sheet for row in own}) > 1 else ()
        if pair := next((pair for pair in pairs if _may_be_one_purchase(*pair)), None):
            parts = (f"{row.license.tokens} in {row.sheet.path.name}" for row in pair)
            doubtful.append(f"{printable(own[0].name, 60)} ({printable(' + '.join(parts), 200)})")
    return [Doubt(f"license_list: these are in several files, and add up: {some(doubtful)}.")] if doubtful else []


def _may_be_one_purchase(one: Listed, other: Listed) -> bool:
    if one.sheet is other.sheet or not one.days.overlaps(other.days):
        return False
    if isinstance(one, Grant) and isinstance(other, Grant):
        return not _are_two_servers(one.server, other.server)
    return not (one.license.contract and other.license.contract)
