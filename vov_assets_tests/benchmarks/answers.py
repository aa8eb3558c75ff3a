"""Benchmarks of the commands that stream a history: reports and causes."""

import json
import math
import shutil

from vov_assets_tests.benchmarks import inputs
from vov_assets_tests.benchmarks.inputs import MILLION
from vov_assets_tests.benchmarks.measure import VOV, row, run, script, side_by_side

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
    built = [inputs.built(work, days, DAY_JOBS) for days in (10, 100)]
    run([VOV, "simulate", *built[0]])  # Compiles the replay.
    results = {}
    for name, sources, command, rounds in (
        ("table", built, ("report", *TABLE), 3),
        ("page", built, ("report", "--html", work / "page.html"), 3),
        ("table from a jobs folder", [(folder, *config) for folder in folders], ("report", *TABLE), 1),
        ("`jobs --top 10`", built, ("jobs", "--top", 10), 1),
        ("`advise`", built, ("advise",), 1),
        ("`simulate`", built, ("simulate", "--tokens", "sim=+50"), 1),
    ):
        short, long = results[name] = side_by_side(*([VOV, *command, *source] for source in sources), rounds=rounds)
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
    listed, first = run([VOV, "jobs", *built[0], "--format", "csv"]), results["`jobs --top 10`"][0]
    row("`jobs --format csv`, every row of 10 days: memory", listed, f"`--top 10` {first}", listed.mb / first.mb, 1.5)
    ours, sql = side_by_side([VOV, "report", stores[1], *TABLE], script("duckdb_report", stores[1]), rounds=1)
    _beside_duckdb(ours, sql)
    row("table with no lists, 100 days", ours, f"DuckDB {sql}", ours.seconds / sql.seconds, 3)
    judged, plain = side_by_side([VOV, "report", *built[1], *TABLE], [VOV, "report", stores[1], *TABLE], rounds=3)
    row("table with lists, 100 days", judged, f"no lists {plain}", judged.seconds / plain.seconds, 1.5)


def causes(work):
    table, store = [VOV, "report", *TABLE], inputs.store(work, 1, MILLION)
    small_hosts = inputs.built(work, 1, MILLION, cores=6)  # Else some host would always have room.
    judged, plain = side_by_side([*table, *small_hosts], [*table, store])
    assert all(sum(found[f"wait_{cause}_hours"] for found in _rows(judged)) for cause in ("license", "cores"))
    row("causes, 1 M jobs on 4,000 hosts", judged, f"no lists {plain}", judged.seconds / plain.seconds, 1.5)
    shutil.rmtree(store / "waits")
    shutil.rmtree(store / "farm_model")
    learned, plain = side_by_side([*table, *small_hosts], [*table, store], rounds=3)
    assert _rows(learned) == _rows(judged)
    row("the same, with no causes stored", learned, f"no lists {plain}", learned.seconds / plain.seconds)


def year(work):
    """A million jobs a day, for as much of a year as the disk takes."""
    days = min(365, shutil.disk_usage(work).free // (80 * 2**20))
    store, config = inputs.store(work, days, MILLION), ("--config", inputs.farm(work, MILLION))
    additive = ("--columns", "jobs,failed_jobs,core_hours,cpu_hours,gpu_hours,failed_core_hours,unused_ram_gb_hours")
    ours, sql = run([VOV, "report", store, *TABLE, *additive]), run(script("duckdb_sums", store))
    _beside_duckdb(ours, sql)
    row(f"{days} days of 1 M jobs: additive figures by user", ours, f"DuckDB {sql}", ours.seconds / sql.seconds)
    row("all figures by user, with causes and cost", run([VOV, "report", store, *TABLE, *config]))
