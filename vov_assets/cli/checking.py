"""The commands that tell whether all is well."""

import csv
import json
import sys

import click

from vov_assets.cli import options
from vov_assets.cli.output import progress, warn
from vov_assets.cli.running import raise_together
from vov_assets.config.places import queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.utils.errors import DataError, VovError
from vov_assets.utils.text import count, printable


@click.command()
@click.argument("location", metavar="[DIR]", required=False)
@options.pipeline_settings
def check(location: str | None, settings: Settings) -> None:
    """Check a run folder, or the days, licence history and closed months of a store.

    The checks are those that Dagster shows: row order, nulls, counters, ids, schema, and agreement with the jobs.
    It also says whether all that cannot be rebuilt is whole. With no DIR, it checks every store of the settings.
    """
    if not (location or settings.jobs_dir or settings.queues):
        raise click.UsageError("Missing argument 'DIR'.")
    from vov_assets.answers.bill.books import CLOSED_MONTHS
    from vov_assets.sources.licenses.stored import LICENSE_HISTORY
    from vov_assets.store.locations import open_folder

    errors, holders = [], {}
    places = [location] if location else [store_location(queue) for queue in queue_settings(settings).values()]
    for records in (CLOSED_MONTHS, LICENSE_HISTORY):
        try:
            holders[records] = place = location or records.location(settings)
            places += [place] if place not in places and open_folder(place).names() else []
        except VovError as error:
            errors.append(error)
    for place in places:
        try:
            _check_location(place, settings, *(holders.get(x) == place for x in (CLOSED_MONTHS, LICENSE_HISTORY)))
        except VovError as error:
            errors.append(error)
    raise_together(errors)


def _check_location(location: str, settings: Settings, has_books: bool, has_licenses: bool) -> None:
    from vov_assets.answers.bill.books import Books
    from vov_assets.pipeline.daily.verify import run_folders, verify_folder
    from vov_assets.sources.licenses.checks import verify_store
    from vov_assets.store.days import Store

    books, failed = Books(location), []
    results = {books.folder(month): [result] for month, result in (books.verify() if has_books else {}).items()}
    if has_licenses and (license_results := verify_store(books.store.folder)):
        results[books.store.folder] = license_results
    # Months can be closed from jobs files alone, and then the store has no days.
    folders = run_folders(location) if not results or books.store.days() else []
    warn(
        f"the last run of {day} failed: {printable(why.message, 400)}"
        for day, why in Store(location).failures().items()
    )
    with progress("Checking", "day", len(folders)) as advance:
        for folder in folders:
            results[folder] = verify_folder(folder, settings)
            advance(1)
    for folder, findings in results.items():
        told: set[str] = set()  # A table that cannot be read fails several checks for one reason.
        for finding in findings:
            label = "Failed" if finding.is_error else "Warning"
            label += f" {finding.check.name}" + (f" in {folder}" if len(results) > 1 else "")
            warn((problem for problem in finding.problems if problem not in told), label)
            told.update(finding.problems)
            failed += [folder] if finding.is_error else []
    checks = count(sum(map(len, results.values())), "check")
    if failed:
        raise DataError(f"{len(failed):,} of {checks} failed in {location}")
    click.echo(f"{checks} passed in {location}")


@click.command()
@options.style
@options.pipeline_settings
def status(style: str, settings: Settings) -> None:
    """Show the last day built, and each failed or missing one.

    For cron and monitoring: it exits 1 if a day failed, a list, a licence log or a folder cannot be read, or the newest
    day with a file ended over stale_after_hours ago. It warns of tokens that expire within 60 days.
    """
    from tabulate import tabulate

    from vov_assets.pipeline.daily.status import StatusRow, condensed, farm_status

    rows, alarms, warnings = farm_status(settings)
    if style == "json":
        click.echo(json.dumps([row._asdict() for row in rows], indent=1, default=str))
    elif style == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([StatusRow._fields, *rows])
    else:
        click.echo(tabulate(condensed(rows), StatusRow._fields, disable_numparse=bool(rows)))
    warn(warnings)
    if alarms:
        raise DataError("\n".join(alarms))
