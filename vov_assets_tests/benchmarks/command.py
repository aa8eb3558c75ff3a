"""Benchmarks of the command alone."""

import gzip
import math
from dataclasses import replace

import duckdb
import pandas as pd
import polars as pl

from vov_assets_tests.benchmarks import inputs
from vov_assets_tests.benchmarks.inputs import MILLION
from vov_assets_tests.benchmarks.measure import VOV, row, run, script, side_by_side
from vov_assets_tests.helpers import HEADER, job, write_jobs


def converting(work, source, *options):
    return [VOV, "convert", source, "--out", work / "out", *options]


def convert(work):
    source = inputs.clean(work, MILLION)

    def floor():
        cost = run(script("floor", source, work / "out", work / "floor"))
        return replace(cost, seconds=float(cost.output))

    def without_hosts():
        as_the_command_sets = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": 1}
        return run(script("without_hosts", "convert", source, "--out", work / "hostless"), **as_the_command_sets)

    ours, sql, least, hostless = side_by_side(
        converting(work, source),
        script("duckdb_baseline", source, work / "sql"),
        floor,
        without_hosts,
    )
    beside = f"DuckDB {sql.seconds:.2f} s; floor {least.seconds:.2f} s"
    row("`convert`, 1 M jobs: time", f"{ours.seconds:.2f} s", beside, ours.seconds / sql.seconds, 0.7)
    row("what `host.parquet` adds to it", ours, f"without it {hostless}", ours.seconds / hostless.seconds)
    for measure, name, other in (
        ("its processor time", "DuckDB", sql),
        ("what `host.parquet` adds to it", "without it", hostless),
    ):
        beside = f"{name} {other.cpu_seconds:.2f} s"
        row(measure, f"{ours.cpu_seconds:.2f} s", beside, ours.cpu_seconds / other.cpu_seconds)
    row("its peak memory", f"{ours.mb:,.0f} MB", f"DuckDB {sql.mb:,.0f} MB", ours.mb / sql.mb, 0.75)
    events, theirs = (work / name / "task.parquet" for name in ("out", "sql"))
    size, limit = (path.stat().st_size / 1e6 for path in (events, theirs))
    row("its `task.parquet`", f"{size:.1f} MB", f"DuckDB {limit:.1f} MB", size / limit, 1)
    _read_by_others(events, theirs)
    _hosts_agree(*(work / name / "host.parquet" for name in ("out", "sql")))

    for name, other in (
        ("gzip input", inputs.gzipped(work)),
        ("1 M attempts, most of them reruns", inputs.reruns(work)),
    ):
        (work / "input.gz").unlink(missing_ok=True)
        (work / "input.gz").symlink_to(other)
        baseline = work / "input.gz" if "gzip" in name else other  # DuckDB knows compression by the name.
        ours, sql = side_by_side(converting(work, other), script("duckdb_baseline", baseline, work / "sql"))
        row(name, ours, f"DuckDB {sql}", ours.seconds / sql.seconds, 0.75 if "reruns" in name else None)


def _read_by_others(events, theirs):
    columns = ["timestamp", "task_id", "schedule_time", "finish_time", "scheduling_delay", "num_failures"]
    sums = ", ".join(f"sum({name} % 1000003)" for name in columns)
    expected, by_duckdb = (
        list(duckdb.read_parquet(str(path)).aggregate(sums).fetchall()[0]) for path in (theirs, events)
    )
    by_polars = list(pl.read_parquet(events).select((pl.col(columns).cast(int) % 1_000_003).sum()).row(0))
    by_pandas = list((pd.read_parquet(events, dtype_backend="numpy_nullable")[columns] % 1_000_003).sum())
    assert expected == by_duckdb == by_polars == by_pandas


def _hosts_agree(*paths):
    sums = "count(*), count(host_state), sum(tasks_running), sum(cpu_usage), sum(cpu_demand), sum(cpu_time_active)"
    ours, theirs = (duckdb.read_parquet(str(path)).aggregate(sums).fetchall()[0] for path in paths)
    assert all(math.isclose(a, b, rel_tol=1e-7) for a, b in zip(ours, theirs, strict=True)), (ours, theirs)


def scale(work):
    small, large = side_by_side(*(converting(work, inputs.clean(work, n * MILLION)) for n in (1, 10)), rounds=3)
    row("10 M jobs: time", f"{large.seconds:.1f} s", f"1 M {small.seconds:.2f} s", large.seconds / small.seconds, 11)
    row("10 M jobs: memory", f"{large.mb:,.0f} MB", "", large.mb / 1000, 4, " GB")
    if gaia := inputs.gaia():
        usual, dense = side_by_side(*(converting(work, gaia, "--interval", n) for n in (300, 30)), rounds=3)
        row("Gaia at 30 s: memory", dense, f"at 300 s {usual}", dense.mb / usual.mb, 1.3)


def bad_input(work):
    sources = (inputs.clean(work, MILLION), inputs.few_bad_lines(work))
    clean, bad = side_by_side(*(converting(work, source) for source in sources))
    assert " 100 rejected" in bad.output
    row(
        "100 bad lines in 1 M", f"{bad.seconds:.2f} s", f"clean {clean.seconds:.2f} s", bad.seconds / clean.seconds, 1.3
    )

    (work / "long").write_bytes(HEADER.encode() + b"x" * 200 * 2**20)
    write_jobs(work / "rows", [job(n, -80_000_000, 0) for n in range(4000)])
    (work / "huge").write_bytes(gzip.compress(HEADER.encode()) + gzip.compress(b"\n" * 2**26) * 200)
    for name, source, setting in (
        ("refusing a 200 MB line", "long", "max_line_mb"),
        ("refusing over a billion rows", "rows", "max_task_rows"),
        ("refusing a gzip file of 13 GB", "huge", "max_file_gb"),
    ):
        cost = run(converting(work, work / source), status=1)
        assert setting in cost.output
        row(name, cost, "", cost.mb / 1000, 1, " GB")
