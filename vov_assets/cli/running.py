"""The commands that run Dagster, and the one that gives it something to run on."""

import os
import sys
from datetime import date
from pathlib import Path

import click

from vov_assets.cli import options
from vov_assets.cli.output import progress, warn
from vov_assets.config.places import jobs_folder, store_location
from vov_assets.config.settings import Settings
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import DataError
from vov_assets.utils.text import count, some


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="Port on 127.0.0.1.")
@options.settings
def ui(port: int, settings: Settings) -> None:
    """Start Dagster's web server and daemon.

    They keep the store current. With no jobs folder set, they run on a made-up farm that has its own store and history.
    """
    from vov_assets.demo.files import or_demo
    from vov_assets.deploy.processes import serve

    if not settings.jobs_dir:
        warn(["VOV_JOBS_DIR is not set, so this is a made-up farm."], "Note")
        os.environ.pop("DAGSTER_HOME", None)
    options.pass_on_settings()
    sys.exit(serve(or_demo(settings), port, announce=click.echo))


@click.command()
@options.days
@click.option("--force", is_flag=True, help="Redo current days too, and accept files that have shrunk.")
@click.option("--workers", type=click.IntRange(1), help="Days at once.  [default: one per core, at most 4]")
@options.settings
def backfill(days: DayRange, force: bool, workers: int | None, settings: Settings) -> None:
    """Materialize missing, failed and outdated days.

    It needs no web server. The runs and their checks are recorded in the Dagster instance that `ui` shows.
    """
    from vov_assets.daily.survey import survey

    jobs_folder(settings, must_exist=True)
    found = survey(settings, settings.first_day)
    known = [day for day in found.days if day in days]
    due = {day: None if force else found.days[day].assets for day in known if force or found.days[day].need}
    warn(found.notes, "Note")
    failed = _materialize(settings, due, force, workers or min(os.cpu_count() or 1, 4)) if due else []
    done = count(len(due) - len(failed), "day")
    click.echo(f"Materialized {done} in {store_location(settings)}; {len(known) - len(due):,} already current")
    if failed:
        raise DataError(f"{count(len(failed), 'day')} failed: {some(sorted(failed), len(failed))}")


def _materialize(settings: Settings, days: dict[date, tuple[str, ...] | None], force: bool, workers: int) -> list[date]:
    """Returns the days that failed."""
    from vov_assets.deploy.backfill import Order, materialize_days

    failed = []
    with progress("Materializing", "day", len(days)) as advance:
        for outcome in materialize_days(settings, [Order(*day, force) for day in days.items()], workers):
            warn(outcome.warnings, f"Warning, {outcome.day}")
            if outcome.error:
                warn([outcome.error], f"Failed, {outcome.day}")
                failed.append(outcome.day)
            advance(1)
    return failed


@click.command()
@click.option("--slots", type=click.IntRange(1), default=1, show_default=True, help="Days at once on this machine.")
@options.settings
def worker(slots: int, settings: Settings) -> None:
    """Take runs from a cluster's queue.

    It needs VOV_POSTGRES_URL and VOV_REDIS_URL, and the same settings as the machine that runs `ui`.
    """
    from vov_assets.deploy.processes import work

    options.pass_on_settings()
    work(settings, slots)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--days", type=click.IntRange(1, 10_000), default=14, show_default=True, help="Days, ending today.")
@click.option("--jobs-per-day", type=click.IntRange(1, 10**7), default=3000, show_default=True, help="On average.")
@click.option("--host-list", type=options.FILE, help="Also write the farm's host list.")
@options.settings
def demo(folder: Path, days: int, jobs_per_day: int, host_list: Path | None, settings: Settings) -> None:
    """Write the jobs files of a made-up farm."""
    from vov_assets.demo.files import write_demo

    with progress("Simulating", "day", days) as advance:
        jobs = write_demo(folder, settings.zone, days, jobs_per_day, host_list, advance)
    click.echo(f"Wrote {count(jobs, 'made-up job')} in {count(days, 'file')} to {folder}")
