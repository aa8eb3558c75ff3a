import csv

import duckdb
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.pipeline.attempts.placement import host_ids
from vov_assets.pipeline.opendc import timeline
from vov_assets_tests.helpers import CASES, T0, WORKED, job, rows, vov, with_host_list, write_jobs
from vov_assets_tests.reference import events_of
from vov_assets_tests.strategies import histories


def named_events(folder):
    names = {host["host_id"]: host["host_name"] for host in rows(folder / "meta/host.parquet")}
    return [row | {"host_id": names.get(row["host_id"])} for row in rows(folder / "task.parquet")]


def convert(folder, jobs, *options, hosts=None):
    options += with_host_list(folder, hosts)
    vov("convert", write_jobs(folder / "in", jobs), "--out", folder / "out", *options)
    return folder / "out"


def test_the_worked_case_is_reproduced_exactly(tmp_path):
    vov("convert", WORKED, "--out", tmp_path)
    with (CASES / "worked/task.csv").open() as file:
        expected = list(csv.reader(file))
    found = named_events(tmp_path)
    cells = [["" if v is None else f"{v:g}" if isinstance(v, float) else str(v) for v in row.values()] for row in found]
    assert [list(found[0]), *cells] == expected


@given(histories(), st.sampled_from([0, 7, 20, 300]), st.sampled_from([1, 3, 10**5]), st.randoms())
def test_events_equal_the_plain_reference_in_any_order_of_lines(tmp_path, jobs, interval, window, random):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(timeline, "SAMPLES_PER_WINDOW", window)
        patch.setattr(timeline, "ATTEMPTS_PER_WINDOW", window)
        out = convert(tmp_path, jobs, "--interval", interval, hosts="z,4,,,1")
    found, expected = named_events(out), events_of(rows(out / "jobs.parquet"), interval)
    assert len(found) == len(expected)
    for row, wanted in zip(found, expected, strict=True):
        assert {name: row[name] for name in wanted} == wanted | {
            name: pytest.approx(wanted[name], rel=1e-6) for name in ("cpu_usage", "cpu_demand")
        }
    random.shuffle(jobs)
    assert named_events(convert(tmp_path, jobs, "--interval", interval, hosts="z,4,,,1")) == found


@given(histories(), st.sampled_from([7, 20]), st.booleans())
def test_the_service_table_agrees_with_the_events(tmp_path, jobs, interval, relative):
    out = convert(tmp_path, jobs, "--interval", interval, *["--relative"] * relative)
    events, service = rows(out / "task.parquet"), rows(out / "service.parquet")
    assert service[-1]["timestamp"] >= events[-1]["timestamp"]
    assert service[-1]["tasks_completed"] + service[-1]["tasks_terminated"] == len({e["task_id"] for e in events})
    for sample in service:
        latest = {row["task_id"]: row["task_state"] for row in events if row["timestamp"] <= sample["timestamp"]}
        states = list(latest.values())
        assert sample["timestamp"] % (interval * 1000) == 0
        assert [sample[f"tasks_{name}"] for name in ("total", "pending", "active", "completed", "terminated")] == [
            len(states),
            *map(states.count, ("PROVISIONING", "RUNNING", "COMPLETED", "TERMINATED")),
        ]


def test_only_three_columns_are_nullable_and_other_tools_read_the_same(tmp_path):
    vov("convert", WORKED, "--out", tmp_path)
    path = tmp_path / "task.parquet"
    assert [field.name for field in pq.read_schema(path) if field.nullable] == [
        "host_id",
        "schedule_time",
        "finish_time",
    ]
    for name in ("task.parquet", "meta/task.parquet", "service.parquet", "host.parquet"):
        expected = rows(tmp_path / name)
        assert pl.read_parquet(tmp_path / name).to_dicts() == expected
        assert duckdb.read_parquet(str(tmp_path / name)).fetchall() == [tuple(row.values()) for row in expected]
        assert pd.read_parquet(tmp_path / name, dtype_backend="pyarrow").to_dict("records") == expected
    assert pl.read_parquet(tmp_path / "jobs.parquet")["job_id"].to_list() == [103, 102, 104, 102, 105, 101, 101]


def test_a_host_list_gives_speeds_sizes_and_the_gpu_columns(tmp_path):
    jobs = [job(1, 0, 100, EXEHOST="GPU02", RESOURCES="CORES/2 GPUS/2", CPUTIME=100), job(2, EXEHOST="stray")]
    out = convert(tmp_path, jobs, hosts="name,cores,MHz,RAM,GPUs,GPU MHz\ngpu[01-02],8,3000,64000,4,1200\n")
    running, done = (row for row in rows(out / "task.parquet") if row["task_id"] == 1 and row["host_id"] is not None)
    assert len(running) == 23
    assert [running[name] for name in ("cpu_usage", "cpu_demand", "gpu_usage", "gpu_demand")] == [
        3000,
        6000,
        2400,
        2400,
    ]
    assert (done["gpu_usage"], done["gpu_time_active"]) == (0, 200_000)
    hosts = {row["host_name"]: list(row.values())[3:] for row in rows(out / "meta/host.parquet")}
    listed = [8, 24_000, 64_000, "host_list", 1200, 1200, 1200, 1200]
    assert hosts == {"gpu01": listed, "gpu02": listed, "stray": [1, 2500, 0, "peak_seen", None, None, None, None]}


def test_peaks_spread_a_distributed_job_over_its_hosts(tmp_path):
    jobs = [job(1, 0, 100, DPHOSTS="a a b", RESOURCES="CORES/6 RAM/600", EXEHOST="a"), job(2, 50, 60, EXEHOST="b")]
    hosts = rows(convert(tmp_path, [*jobs, job(3, 100, 110, EXEHOST="a")]) / "meta/host.parquet")
    assert [(row["host_name"], row["core_count"], row["mem_capacity"]) for row in hosts] == [
        ("a", 4, 400),
        ("b", 3, 200),
    ]


def test_task_meta_has_the_last_attempt_but_the_first_submission(tmp_path):
    first, rerun = job(7, 100, 200, STATUS="Failed", EXIT=1), job(7, 300, 400, RESOURCES="CORES/3", MAXRAM=55)
    assert rows(convert(tmp_path, [rerun, first]) / "meta/task.parquet") == [
        {"task_id": 7, "cpu_count": 3, "mem_capacity": 55, "gpu_count": 0, "submission_time": (T0 + 90) * 1000}
        | {"job_id": 7, "job_name": "job7", "user_name": "ann", "project": "chip", "job_class": None}
        | {"status": "Done", "exit_code": 0, "attempts": 2}
    ]


def test_relative_times_count_from_the_first_submission(tmp_path):
    out = convert(tmp_path, [job(1, 107, 700, wait=100)], "--relative")
    assert rows(out / "meta/simulation.parquet") == [{"start_time": (T0 + 7) * 1000}]
    assert [row["timestamp"] // 1000 for row in rows(out / "task.parquet")] == [0, 100, 300, 600, 693]


def test_an_unknown_status_is_named_and_can_be_mapped(tmp_path):
    source = write_jobs(tmp_path / "in", [job(1, STATUS="Zombie")])
    assert "Zombie" in vov("convert", source, "--out", tmp_path / "out").stderr
    assert rows(tmp_path / "out/task.parquet")[-1]["task_state"] == "TERMINATED"
    (tmp_path / "vov.toml").write_text('status_map = {zombie = "completed"}')
    assert not vov("convert", source, "--out", tmp_path / "out", "--config", tmp_path / "vov.toml").stderr
    assert rows(tmp_path / "out/task.parquet")[-1]["task_state"] == "COMPLETED"


def test_host_ids_are_stable_and_a_collision_takes_the_next_free_id():
    names = [f"h{n}" for n in range(120_000)]
    alone = {name: int(host_ids([name])[0]) for name in names}
    owners = {}
    first, second = next(
        sorted((owners[id], name)) for name, id in alone.items() if owners.setdefault(id, name) != name
    )
    assert host_ids([second, "h1", first]).tolist() == [alone[first] + 1, alone["h1"], alone[first]]
