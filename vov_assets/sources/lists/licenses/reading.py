"""Reads the files of `license_list`, each by its kind, into one list of purchases."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.farm import License
from vov_assets.sources.lists.licenses.additions import split_off_additions, with_additions
from vov_assets.sources.lists.licenses.copies import (
    after_earlier_totals,
    distinct_counts,
    distinct_files,
    distinct_tables,
    doubtful_sums,
)
from vov_assets.sources.lists.licenses.finding import find_lists
from vov_assets.sources.lists.licenses.license_file import ServerLines, is_license_file, read_license_file
from vov_assets.sources.lists.licenses.listed import AnyListed, Listed, by_name, day_by_day, without_node_locked
from vov_assets.sources.lists.licenses.lmstat import Count, is_lmstat_output, read_lmstat
from vov_assets.sources.lists.licenses.pools import with_listed_pools, with_suites
from vov_assets.sources.lists.licenses.served import served
from vov_assets.sources.lists.licenses.table import FORM, TableRow, purchases, read_table
from vov_assets.sources.lists.sheet import ListError, Sheet, read_content
from vov_assets.utils.text import printable, some

_RLM = re.compile(
    r"(?im)^[ \t]*(?:LICENSE(?:[ \t]+\S+){3}[ \t]+(?:permanent|\d+-\w+-\d+)[ \t]+(?:\d|uncounted|single|token)"
    r"|HOST[ \t].*\s+ISV[ \t]|rlm status on |\S+ license pool status on )"
)


@dataclass
class _Files:
    sheets: list[Sheet] = field(default_factory=list)
    tables: list[list[TableRow]] = field(default_factory=list)
    license_files: list[ServerLines] = field(default_factory=list)
    lmstat: list[Count] = field(default_factory=list)

    def read(self, path: Path) -> None:
        content, sheet = read_content(FORM.setting, path), Sheet(FORM.setting, path)
        text = content if isinstance(content, str) else ""
        if _RLM.search(text):
            raise ListError(
                f"{sheet.where} is from the licence manager RLM, whose files are not read. List its tokens in a table "
                "with the columns name and tokens, and for their use give Altair Monitor's files as license_logs"
            )
        is_file, is_output = is_license_file(text), is_lmstat_output(text)
        if is_file:
            self.license_files += read_license_file(sheet, text)
        if is_output:
            self.lmstat += read_lmstat(sheet, text)
        if not (is_file or is_output):
            sheet, rows = read_table(path, content)
            self.tables.append(rows)
        self.sheets.append(sheet)

    def served(self) -> list[Listed]:
        """Returns what FlexNet's own files say is owned."""
        packages = [package for lines in self.license_files for package in lines.packages]
        counts = [
            Count(x.sheet, hosts=x.hosts, rows=[*served(x, packages)]) for x in distinct_files(self.license_files)
        ]
        return distinct_counts(counts, self.lmstat)


def read_licenses(patterns: Sequence[Path]) -> tuple[list[License], list[str]]:
    """Returns the purchases, and notes on what was passed over or added up."""
    files, (paths, passed_over) = _Files(), find_lists(patterns)
    for path in paths:
        files.read(path)
    rows = files.served()
    own, additions = split_off_additions(distinct_tables(files.tables), rows)
    spellings = {name: same[0].name for name, same in by_name([*rows, *own]).items()}
    listed = purchases(_spelled(row, spellings) for row in own)
    rows = without_node_locked([*after_earlier_totals([_spelled(row, spellings) for row in rows], listed), *listed])
    sums = doubtful_sums(rows)
    rows, suites = with_suites(rows)
    rows = with_listed_pools(with_additions(rows, additions, len(paths) > 1), additions)
    if patterns and not rows:
        raise ListError(f"license_list: no file gives any tokens: {some(paths)}")
    rows, unpriced = _without_part_prices(rows)
    licenses = [row.license for row in rows]
    of_files = [note for sheet in files.sheets for note in sheet.notes]
    return licenses, list(dict.fromkeys([*passed_over, *of_files, *sums, *suites, *unpriced, *_on_keywords(licenses)]))


def _spelled(row: AnyListed, spellings: Mapping[str, str]) -> AnyListed:
    pool = row.license.pool
    return row.changed(name=spellings[row.name.lower()], pool=pool and spellings.get(pool.lower(), pool))


def _without_part_prices(rows: list[Listed]) -> tuple[list[Listed], list[str]]:
    """Makes a licence's price unknown while one of its contracts or files has none: the mean would be too low."""
    lacking: dict[str, Listed] = {}

    def on_one_day(held: list[Listed]) -> list[Listed]:
        priced = {row.origin for row in held if row.license.token_hour is not None}
        unpriced = [row for row in held if row.license.tokens and row.origin not in priced]
        if not (priced and unpriced):
            return held
        lacking.setdefault(unpriced[0].name, unpriced[0])
        return [row.changed(token_hour=None) for row in held]

    checked = []
    for own in by_name(rows).values():
        checked += day_by_day(own, on_one_day) if len({row.license.token_hour is None for row in own}) > 1 else own
    places = some(printable(f"{name} (line {x.line} of {x.sheet.path.name})", 200) for name, x in lacking.items())
    note = (
        f"license_list: these have no price on the days of a purchase that lacks one: {places}. Write 0 if it is free."
    )
    return checked, [Doubt(note)] if lacking else []


def _on_keywords(licenses: Sequence[License]) -> Iterable[str]:
    if names := dict.fromkeys(printable(entry.name, 60) for entry in licenses if entry.shares_tokens):
        yield (
            f"license_list: by DUP_GROUP, one user's jobs may share a token of {some(names)}. "
            "Jobs may then seem to hold more tokens than the server gave out, or than are owned."
        )
    if names := dict.fromkeys(printable(entry.name, 60) for entry in licenses if entry.overdraft):
        yield (
            f"license_list: by OVERDRAFT, the server may give more tokens of {some(names)} than are owned. "
            "Those are not counted as owned, and the vendor may charge for them."
        )
