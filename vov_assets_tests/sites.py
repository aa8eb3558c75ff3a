"""Farms with lists and prices, and the answers of the commands that read them."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime
from unittest.mock import patch

from vov_assets.answers.advice import thresholds as advice_thresholds
from vov_assets.farm.history import catalog, stream, thresholds
from vov_assets.store.parquet import TableWriter
from vov_assets_tests.helpers import vov

HOUR, DAY_SECONDS = 3600, 86_400


def describe(site, hosts=None, licenses=None, toml=""):
    """Gives the site lists with these texts."""
    named = {name: text for name, text in (("host_list", hosts), ("license_list", licenses)) if text}
    for name, text in named.items():
        (site.root / f"{name}.csv").write_text(text)
    site.configure("".join(f'{name} = "{name}.csv"\n' for name in named) + toml)


def demo_site(folder):
    """The demo's jobs depend on the date, so that is fixed."""
    with patch("vov_assets.demo.files.time", time=datetime(2026, 12, 24, 12, tzinfo=UTC).timestamp):
        vov("demo", folder, "--site", "--days", 8)
    return "--config", folder / "farm.toml"


def idle_after_a_day():
    """Has licences judged on a few days as they are on weeks."""
    return patch.object(advice_thresholds, "FEWEST_IDLE_DAYS", 1)


def ask(command, *arguments):
    return json.loads(vov(command, *arguments, "--format", "json").stdout)


def column(rows, name):
    """By the first value of each row."""
    return {next(iter(row.values())): row[name] for row in rows}


def said(*arguments, status=0):
    return vov(*arguments, status=status).stderr


@contextmanager
def stored_in_row_groups_of(jobs):
    """Has a few jobs stored as many would be, so that they are read back in batches."""
    whole = TableWriter.write

    def in_parts(self, table):
        rows = jobs if "line" in table.column_names else len(table) + 1
        for offset in range(0, len(table), rows):
            whole(self, table[offset : offset + rows])

    with patch.object(TableWriter, "write", in_parts):
        yield


@contextmanager
def in_batches_of(jobs):
    """Has a few jobs read as many would be, which must change no figure."""
    whole = catalog.Catalog._spooled

    def in_parts(self, table):
        return [batch for offset in range(0, len(table), jobs) for batch in whole(self, table[offset : offset + jobs])]

    with patch.object(stream, "ATTEMPTS_AT_ONCE", jobs), patch.object(catalog.Catalog, "_spooled", in_parts):
        yield


@contextmanager
def in_windows_of(jobs):
    """Has a few jobs streamed as many would be: in batches, with attempts carried from window to window."""
    with in_batches_of(jobs), patch.multiple(thresholds, MOST_ENDS_IN_A_WINDOW=jobs, SHORTEST_HALVED_SECONDS=1800):
        yield
