"""Benchmarks of Dagster's part."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import timedelta
from itertools import product
from pathlib import Path
from unittest.mock import patch

import dagster as dg

from vov_assets.defs.scope import queue_scopes
from vov_assets.defs.wiring import build_definitions
from vov_assets.orchestration.instance import prepare_instance
from vov_assets.store.tables.registry import DAY_TABLES
from vov_assets_tests import servers
from vov_assets_tests.benchmarks import inputs
from vov_assets_tests.benchmarks.command import converting
from vov_assets_tests.benchmarks.measure import VOV, row, run, script, side_by_side
from vov_assets_tests.cluster import services
from vov_assets_tests.helpers import DAY, ROOT, Site, write_jobs


def _backfill(work, jobs, **variables):
    """Into an empty store, with an instance that exists already."""
    shutil.rmtree(work / "store", ignore_errors=True)
    places = {"VOV_JOBS_DIR": jobs, "VOV_STORE": work / "store", "DAGSTER_HOME": work / "dagster"}
    return run([VOV, "backfill", "--no-report"], **places, **variables)


def backfill(work):
    source, empty = inputs.clean(work, inputs.MILLION), write_jobs(work / "empty" / inputs.FILE, [])
    _backfill(work, empty.parent)
    alone, full, idle = side_by_side(
        converting(work, source), lambda: _backfill(work, source.parent), lambda: _backfill(work, empty.parent)
    )
    beside = f"`convert` {alone.seconds:.2f} s; empty day {idle.seconds:.2f} s"
    row("1 M day through Dagster, less an empty day", full, beside, (full.seconds - idle.seconds) / alone.seconds, 1.5)
    if not (gaia := inputs.gaia()):
        return
    (home := work / "yardstick").mkdir()
    shutil.copy(ROOT / "dagster.yaml", home)
    yardstick = [sys.executable, "-m", "dagster", "asset", "materialize", "--select", "*", "--partition", "2014-07-16"]
    ours, nothing = side_by_side(
        lambda: _backfill(work, gaia, VOV_TIMEZONE="Europe/Luxembourg"),
        lambda: run([*yardstick, "-f", script("empty_day")[1]], DAGSTER_HOME=home),
        rounds=3,
    )
    each = ours.seconds / len(list(gaia.iterdir()))
    row(
        "`backfill` over Gaia, per day",
        f"{each:.2f} s",
        f"empty run {nothing.seconds:.2f} s",
        each / nothing.seconds,
        0.4,
    )


def sensor(work):
    """Ten years of files, all current and known to Dagster."""
    with patch.dict(os.environ):
        site = Site(work / "ten-years")
        write_jobs(site.file(), [])
        site.build()
        days = [DAY - timedelta(n) for n in range(3653)]
        for day in days[1:]:
            shutil.copy(site.file(), site.file(day))
            shutil.copytree(site.folder(), site.folder(day))
        prepare_instance(site.settings)
        defs, opened, seconds = build_definitions(site.settings, queue_scopes(site.settings)), [], []
        with dg.DagsterInstance.get() as instance:
            for day, asset in product(days, ["jobs_file", *(table.asset for table in DAY_TABLES)]):
                instance.report_runless_asset_event(dg.AssetMaterialization(asset, partition=str(day)))
            sys.addaudithook(
                lambda event, args: event == "open" and str(site.jobs) in str(args[0]) and opened.append(1)
            )
            for _ in range(8):
                opened.clear()
                began = time.perf_counter()
                context = dg.build_sensor_context(instance, definitions=defs)
                tick = defs.resolve_sensor_def("jobs_folder_sensor").evaluate_tick(context)
                seconds.append(time.perf_counter() - began)
    assert tick.skip_message == "3,653 days current."
    idle = statistics.median(seconds[3:])
    row("idle sensor tick, ten years of files", f"{idle:.2f} s, {len(opened)} files opened", "", idle, 1, " s")


def cluster(work):
    """Eight days of a million jobs into S3. All servers and workers share this machine."""
    source, days = inputs.clean(work, inputs.MILLION), 8
    for workers in (1, 2):
        with patch.dict(os.environ, VOV_MAX_RUNS=str(workers)), ExitStack() as stack:
            site = Site(Path(stack.enter_context(tempfile.TemporaryDirectory(dir=work))))
            for offset in range(days):
                site.file(DAY + timedelta(offset)).symlink_to(source)
            for service in (services.s3, services.postgres, services.redis):
                stack.enter_context(service(site.root))
            for number in range(workers):
                stack.enter_context(services.worker(site.root / f"worker{number}"))
            seconds = _seconds_to_finish(stack.enter_context(servers.ui(site.root)), days)
        rate = f"{days * inputs.MILLION / seconds:,.0f} jobs/s"
        row(f"cluster, {workers} worker{'s' * (workers > 1)}: a 1 M day", f"{seconds / days:.1f} s, {rate}")


def _seconds_to_finish(ui, days):
    """From the first run's creation to the last one's end."""
    query = """{runsOrError(filter: {pipelineName: "materialize_day", statuses: [SUCCESS]})
        {... on Runs {results {creationTime endTime}}}}"""
    while len(runs := ui.wait_for(lambda: ui.ask(query))["runsOrError"]["results"]) < days:
        time.sleep(5)
    return max(run["endTime"] for run in runs) - min(run["creationTime"] for run in runs)
