"""Benchmarks of the commands that stream a history: reports, causes and replays."""

import json
import math
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from vov_assets_tests.benchmarks import inputs
from vov_assets_tests.benchmarks.command import converting
from vov_assets_tests.benchmarks.inputs import MILLION
from vov_assets_tests.benchmarks.measure import VOV, row, run, script, side_by_side
from vov_assets_tests.simulation.truth import FARMS
from vov_assets_tests.sites import ask

DAY_JOBS = 100_000
TABLE = ("--by", "user", "--format", "json")


def _rows(cost):
    return json.JSONDecoder().raw_decode(cost.output, cost.output.index("[\n"))[0]


def _beside_duckdb(ours, sql):
    for mine, theirs in zip(_rows(ours), json.loads(sql.output), strict=True):
        assert all(
            mine[name] == value or math.isclose(mine[name], value, rel_tol=1e-6) for name, value in theirs.items()
        )


def report(work):
    """From 10 days to 100 of 100,000 jobs, with lists and prices."""
    config = ("--config", inputs.farm(work, DAY_JOBS))
    stores, folders = ([make(work, days, DAY_JOBS) for days in (10, 100)] for make in (inputs.store, inputs.folder))
    run([VOV, "simulate", stores[0], *config])  # Compiles the replay.
    results = {}
    for name, sources, command, rounds in (
        ("table", stores, ("report", *TABLE), 3),
        ("page", stores, ("report", "--html", work / "page.html"), 3),
        ("table from a jobs folder", folders, ("report", *TABLE), 1),
        ("`jobs --top 10`", stores, ("jobs", "--top", 10), 1),
        ("`advise`", stores, ("advise",), 1),
        ("`simulate`", stores, ("simulate", "--tokens", "sim=+50"), 1),
    ):
        short, long = results[name] = side_by_side(
            *([VOV, *command, source, *config] for source in sources), rounds=rounds
        )
        row(f"{name}, 100 days: memory", f"{long.mb:,.0f} MB", f"10 days {short.mb:,.0f} MB", long.mb / short.mb, 1.3)
        row("its time", f"{long.seconds:.1f} s", f"10 days {short.seconds:.1f} s", long.seconds / short.seconds, 10)
    for days, page, table in zip((10, 100), results["page"], results["table"], strict=True):
        row(
            f"page against table, {days} days",
            f"{page.seconds:.1f} s",
            f"{table.seconds:.1f} s",
            page.seconds / table.seconds,
            3,
        )
    ours, sql = side_by_side([VOV, "report", stores[1], *TABLE], script("duckdb_report", stores[1]), rounds=1)
    _beside_duckdb(ours, sql)
    row("table with no lists, 100 days", ours, f"DuckDB {sql}", ours.seconds / sql.seconds, 3)


def causes(work):
    table = [VOV, "report", inputs.store(work, 1, MILLION), *TABLE]
    small_hosts = inputs.farm(work, MILLION, cores=6)  # Else some host would always have room.
    judged, plain = side_by_side([*table, "--config", small_hosts], table)
    assert all(sum(found[f"wait_{cause}_hours"] for found in _rows(judged)) for cause in ("license", "cores"))
    row("causes, 1 M jobs on 4,000 hosts", judged, f"no lists {plain}", judged.seconds / plain.seconds, 2)


def replay(work):
    def simulating(jobs, tokens="+500"):
        source, farm = inputs.clean(work, jobs), inputs.farm(work, jobs)
        return [VOV, "simulate", source, "--config", farm, "--tokens", f"sim={tokens}"]

    run(simulating(DAY_JOBS))  # Compiles it.
    contenders = simulating(MILLION), converting(work, inputs.clean(work, MILLION)), simulating(MILLION, 2000)
    ours, alone, deep = side_by_side(*contenders, rounds=3)
    row(
        "a replay and a what-if, 1 M jobs on 4,000 hosts",
        ours,
        f"`convert` {alone.seconds:.2f} s",
        ours.seconds / alone.seconds,
        4,
    )
    row("with a backlog of 700,000 jobs", deep, f"without {ours.seconds:.2f} s", deep.seconds / ours.seconds, 10)
    large = run(simulating(10 * MILLION))
    row("with 10 M jobs on 40,000 hosts", large, f"1 M {ours.seconds:.2f} s", large.seconds / ours.seconds, 11)


def accuracy(work):
    """Three seeds of each farm, of which the last two played no part in choosing the method."""
    for name, farm in FARMS.items():
        errors = [
            abs(found / truth - 1)
            for seed in (1, 11, 12)
            for found, truth in replace(farm, seed=seed).errors(Path(tempfile.mkdtemp(dir=work))).values()
        ]
        within = f"{sum(error <= 0.1 for error in errors)} of {len(errors)} within 10 %"
        row(
            f"error of the mean wait, {name}",
            f"mean {sum(errors) / len(errors):.1%}",
            within,
            100 * max(errors),
            10,
            " %",
        )
    if gaia := inputs.gaia():
        (work / "gaia.csv").write_text("gaia,2004")
        (work / "gaia.toml").write_text('timezone = "Europe/Luxembourg"\nhost_list = "gaia.csv"')
        history, replayed, *_ = ask("simulate", gaia, "--config", work / "gaia.toml")
        beside = f"history {history['wait_mean_s']:,.0f} s; {replayed['hold_share']:.1%} kept as holds"
        error = 100 * abs(replayed["wait_mean_s"] / history["wait_mean_s"] - 1)
        row("Gaia as it is: mean wait", f"{replayed['wait_mean_s']:,.0f} s", beside, error, unit=" %")


def year(work):
    """A million jobs a day, for as much of a year as the disk takes."""
    days = min(365, shutil.disk_usage(work).free // (80 * 2**20))
    store, config = inputs.store(work, days, MILLION), ("--config", inputs.farm(work, MILLION))
    additive = ("--columns", "jobs,failed_jobs,core_hours,cpu_hours,gpu_hours,failed_core_hours,unused_ram_gb_hours")
    ours, sql = run([VOV, "report", store, *TABLE, *additive]), run(script("duckdb_sums", store))
    _beside_duckdb(ours, sql)
    row(f"{days} days of 1 M jobs: additive figures by user", ours, f"DuckDB {sql}", ours.seconds / sql.seconds)
    row("all figures by user, with causes and cost", run([VOV, "report", store, *TABLE, *config]))
