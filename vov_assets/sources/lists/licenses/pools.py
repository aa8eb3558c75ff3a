"""Ties licences to their pools: those that a table names, and FlexNet's suites."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.licenses.license_file import Grant
from vov_assets.sources.lists.licenses.listed import Listed, by_name, day_by_day
from vov_assets.utils.text import printable, some


def with_suites(rows: list[Listed]) -> tuple[list[Listed], list[str]]:
    """Makes each suite the pool of its components. Returns the rows, and a note on those for which that cannot be."""
    names = {name for row in rows if _is_in_suite(row) for name in (row.name, row.license.pool)}
    shared: dict[str, set[str]] = {}

    def on_one_day(held: list[Listed]) -> Iterator[Listed]:
        features = by_name(held)
        pools = {name: {row.license.pool for row in own} for name, own in features.items()}
        tokens = {name: sum(row.license.tokens for row in own) for name, own in features.items()}
        either_way = [row for row in held if _is_in_suite(row) and len(pools[row.name.lower()]) > 1]
        for row in either_way:
            shared.setdefault(row.name, set()).add(str(row.license.pool))
        unknown_use = {row.license.pool for row in either_way}
        for row in held:
            if row.name in unknown_use:
                row = row.changed(counted=False)
            if not _is_in_suite(row):
                yield row
            elif len(pools[row.name.lower()]) > 1:
                yield row.changed(pool=None)
            elif tokens[row.name.lower()] == tokens.get(str(row.license.pool).lower()):
                yield row.changed(tokens=0, counted=False, overdraft=0)  # The suite's limit is the only one.
            else:
                yield row

    resolved = day_by_day([row for row in rows if row.name in names], on_one_day)
    listed = some(printable(f"{name} (in {', '.join(sorted(suites))})", 200) for name, suites in shared.items())
    note = (
        f"license_list: a job does not say whether it took these from a suite, or from which: {listed}. Each has "
        "all the tokens that it could take. Those suites count as having no limit, and their use lacks these features."
    )
    return [row for row in rows if row.name not in names] + resolved, [Doubt(note)] if shared else []


def _is_in_suite(row: Listed) -> bool:
    return isinstance(row, Grant) and bool(row.license.pool)


def with_listed_pools(rows: Sequence[Listed], stated: Sequence[Listed]) -> list[Listed]:
    """Gives each pool its listed name, and sees that no name means two licences and no use has two prices.

    `stated` are the rows that added a pool to another file's feature. An error names those first.
    """
    owners = {row.name.lower(): row for row in reversed(rows)}
    for row in rows:
        for alias in sorted(row.license.aliases):
            if (other := owners.setdefault(alias.lower(), row)).name != row.name:
                row = next((x for x in stated if alias in x.license.aliases), row)
                raise row.error(
                    f"{alias} is an alias of {row.name} here, but means {other.name} on {row.place_of(other)}: keep one"
                )
    members = {row.name for row in rows if row.license.pool}
    for row in (*stated, *rows):
        if (pool := row.license.pool) and pool.lower() not in owners:
            raise row.error(f"the pool {pool} needs a row of its own, with its tokens")
        if pool and owners[pool.lower()].name in members:
            raise row.error(f"the pool {owners[pool.lower()].name} is itself in a pool: name that one instead")
    priced = {row.name for row in rows if row.license.token_hour is not None}
    resolved = []
    for row in rows:
        if pool := row.license.pool:
            row = row.changed(pool=(pool := owners[pool.lower()].name))
            if not row.license.counted and row.license.token_hour is not None and pool in priced:
                row.note(f"the price of {row.name} is not used, as its use is paid for in {pool}.")
                row = row.changed(token_hour=None)
        resolved.append(row)
    _refuse_two_pools(resolved)
    return resolved


def _refuse_two_pools(rows: Sequence[Listed]) -> None:
    for own in by_name(rows).values():
        if len({(row.license.pool, row.license.weight) for row in own}) > 1:
            for one, other in combinations(own, 2):
                differ = (one.license.pool, one.license.weight) != (other.license.pool, other.license.weight)
                if differ and one.days.overlaps(other.days):
                    raise other.disagreement(one, "give both the same pool and weight")
