"""The commands that run Dagster, and the one that gives it something to run on."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vov_assets.cli import options
from vov_assets.cli.output import progress, warn
from vov_assets.config.loading import with_current_prices
from vov_assets.config.places import farm_store, queue_settings, store_location
from vov_assets.config.settings import Settings
from vov_assets.utils.days import DayRange
from vov_assets.utils.errors import DataError, SettingsError, VovError
from vov_assets.utils.text import count, some

if TYPE_CHECKING:
    from vov_assets.orchestration.backfill import DayResult
    from vov_assets.pipeline.daily.plan import Order
    from vov_assets.store.outputs import Output


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True, help="Port on 127.0.0.1.")
@click.option(
    "--definitions",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="A Python file whose `defs` adds your own assets or sensors to ours.",
)
@options.pipeline_settings
def ui(port: int, definitions: Path | None, settings: Settings) -> None:
    """Start Dagster's web server and daemon.

    They keep the store current. With no jobs folder set, they run on a made-up farm that has its own store and history.
    """
    from vov_assets.demo.files import or_demo
    from vov_assets.orchestration.processes import serve

    if not (settings.jobs_dir or settings.queues):
        warn(["VOV_JOBS_DIR is not set, so this is a made-up farm."], "Note")
        os.environ.pop("DAGSTER_HOME", None)
        settings = or_demo(settings)
    options.pass_on_settings()
    sys.exit(serve(settings, port, click.echo, definitions))


@click.command()
@options.days
@click.option("--queue", "only", metavar="NAME", help="Only this one of the [queues].")
@click.option("--force", is_flag=True, help="Redo current days too, and accept files that have shrunk.")
@click.option("--workers", type=click.IntRange(1), help="Days at once.  [default: one per core, at most 4]")
@click.option("--no-report", is_flag=True, help="Leave the plan, the farm report and the bills as they are.")
@options.pipeline_settings
def backfill(
    days: DayRange, only: str | None, force: bool, workers: int | None, no_report: bool, settings: Settings
) -> None:
    """Materialize missing, failed and outdated days, and what comes after them.

    That is the licence logs, the causes of waits, the bills, the plan and the farm report. It needs no web server. The
    runs and their checks are recorded in the Dagster instance that `ui` shows.
    """
    from vov_assets.pipeline.daily.plan import plan_backfill

    queues = queue_settings(settings)
    if only and only not in queues:
        raise SettingsError(f"--queue {only} is none of the queues: {some(queues)}")
    plans, errors = {}, list[VovError]()
    for name in [only] if only else queues:
        with _noting(errors):  # One queue's trouble stops no other.
            plans[name] = plan_backfill(name, queues[name], days, force)
            warn(plans[name].notes, f"Note, {name}" if len(queues) > 1 else "Note")
    orders = sorted((order for plan in plans.values() for order in plan.orders), key=lambda o: o.day, reverse=True)
    outcomes = _materialize(settings, orders, workers or min(os.cpu_count() or 1, 4)) if orders else []
    for name, plan in plans.items():
        done = count(sum(o.order.queue == name and not (o.error or o.is_gap) for o in outcomes), "day")
        click.echo(f"Materialized {done} in {store_location(queues[name])}; {plan.current_days:,} already current")
    if failed := sorted(_label(outcome.order, settings) for outcome in outcomes if outcome.error):
        errors.append(DataError(f"{count(len(failed), 'day')} failed: {some(failed, len(failed))}"))
    errors += _refresh_outputs(settings, with_reports=bool(plans) and not no_report, force=force)
    raise_together(errors)


def raise_together(errors: list[VovError]) -> None:
    """Raises one error with all their messages. The first decides the exit status."""
    if errors:
        raise type(errors[0])("\n".join(dict.fromkeys(map(str, errors))))


def _materialize(settings: Settings, orders: list[Order], workers: int) -> list[DayResult]:
    from vov_assets.orchestration.backfill import materialize_days

    outcomes = []
    with progress("Materializing", "day", len(orders)) as advance:
        for outcome in materialize_days(settings, orders, workers):
            warn(outcome.warnings, f"Warning, {_label(outcome.order, settings)}")
            warn([outcome.error] if outcome.error else [], f"Failed, {_label(outcome.order, settings)}")
            outcomes.append(outcome)
            advance(1)
    return outcomes


def _label(order: Order, settings: Settings) -> str:
    return f"{order.queue} {order.day}" if len(settings.queues) > 1 else str(order.day)


def _refresh_outputs(settings: Settings, with_reports: bool, force: bool) -> list[VovError]:
    """Runs what is not current, as the sensors would. One's trouble stops no other."""
    from vov_assets.answers.bill.output import bill_outputs
    from vov_assets.answers.page.output import page_outputs
    from vov_assets.answers.waits.output import remove_waits, wait_outputs
    from vov_assets.sources.licenses.output import log_outputs
    from vov_assets.sources.lists.loading import load_inventory
    from vov_assets.store.locations import open_folder

    errors: list[VovError] = []
    with _noting(errors):
        errors += _refresh("the tables of the licence logs", log_outputs(settings), settings)
    with _noting(errors):
        if not (months := wait_outputs(settings)):
            remove_waits(open_folder(farm_store(settings)))
        errors += _refresh("the causes of waits", months, settings)
    with _noting(errors):
        settings = with_current_prices(settings)
        load_inventory(settings)  # A broken list or price is an error even if nothing needs it.
        if with_reports:
            with _noting(errors):
                errors += _refresh("the bill", bill_outputs(settings), settings)
            with _noting(errors):
                _refresh_plan(settings, force)  # Before the report, which quotes it.
            errors += _refresh("the farm report", page_outputs(settings), settings)
    return errors


def _refresh_plan(settings: Settings, force: bool) -> None:
    from vov_assets.answers.plan.output import plan_outputs
    from vov_assets.store.outputs import NothingToMakeError

    try:
        for output in (output for output in plan_outputs(settings) if not output.is_current()):
            from vov_assets.orchestration.backfill import is_under_way, run_plan

            if is_under_way(settings, output):
                warn(["Another run is making the plan."], "Note")
                return
            click.echo("Making the plan, which may take minutes")
            if reason := run_plan(settings, output, force):
                raise DataError(f"the plan failed: {reason}")
            plan_outputs(settings)  # The run may have found nothing to plan.
            click.echo(f"Refreshed the plan in {output.store.folder}/{output.paths[0]}")
    except NothingToMakeError as nothing:
        warn([str(nothing)], "Note")


@contextmanager
def _noting(errors: list[VovError]) -> Iterator[None]:
    try:
        yield
    except VovError as error:
        errors.append(error)


def _refresh(noun: str, outputs: list[Output], settings: Settings) -> list[VovError]:
    if not (due := [output for output in outputs if not output.is_current()]):
        return []
    from vov_assets.orchestration.backfill import run_job

    def named(months: Iterable[str | None]) -> str:
        return f"{noun} for {some(months)}" if due[0].month else noun

    reasons = {output.month: run_job(settings, output.job.value, output.month) for output in due}
    if done := [month for month, reason in reasons.items() if not reason]:
        place = "" if due[0].month else f" in {due[0].store.folder}/{due[0].paths[0]}"
        click.echo(f"Refreshed {named(done)}{place}")
    return [DataError(f"{named([month])} failed: {reason}") for month, reason in reasons.items() if reason]


@click.command()
@click.option("--slots", type=click.IntRange(1), default=1, show_default=True, help="Days at once on this machine.")
@options.pipeline_settings
def worker(slots: int, settings: Settings) -> None:
    """Take runs from a cluster's queue.

    It needs VOV_POSTGRES_URL and VOV_REDIS_URL, and the same settings as the machine that runs `ui`.
    """
    from vov_assets.orchestration.processes import work

    options.pass_on_settings()
    work(settings, slots)
