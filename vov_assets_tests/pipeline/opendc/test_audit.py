"""Each check against data corrupted for it, through `vov-assets check`."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from vov_assets.store import parquet
from vov_assets_tests.helpers import WORKED, job, rewrite, rows, vov, write_jobs


def changed(where, /, **values):
    def change(table):
        found = table.to_pylist()
        next(row for row in found if where.items() <= row.items()).update(values)
        lenient = pa.schema(
            [field.with_nullable(field.nullable or field.name in _nulls(values)) for field in table.schema]
        )
        return pa.Table.from_pylist(found, lenient)

    return change


def _nulls(values):
    return [name for name, value in values.items() if value is None]


def without(**where):
    return lambda table: table.filter([not where.items() <= row.items() for row in table.to_pylist()])


def swapped_tie(table):
    stamps, tasks = table["timestamp"].to_pylist(), table["task_id"].to_pylist()
    at = next(i for i in range(len(table)) if stamps[i] == stamps[i + 1] and tasks[i] != tasks[i + 1])
    return table.take([*range(at), at + 1, at, *range(at + 2, len(table))])


SAMPLE = {"task_id": 101, "timestamp": 1773533100000}
QUEUED, DONE = {"task_state": "PROVISIONING"}, {"task_id": 101, "task_state": "COMPLETED"}
BUSY = {"timestamp": SAMPLE["timestamp"], "tasks_running": 1}
CORRUPTIONS = [
    ("task", lambda t: t.sort_by([("task_id", "ascending"), ("timestamp", "ascending")]), "row_order", "earlier than"),
    (
        "task",
        lambda t: t.sort_by([("timestamp", "ascending"), ("task_id", "ascending")]),
        "row_order",
        "same timestamp",
    ),
    ("task", swapped_tie, "row_order", "same timestamp"),
    ("task", without(**SAMPLE), "row_order", "sample is missing"),
    ("task", changed(SAMPLE, timestamp=1773533099000), "row_order", "no sample is due"),
    ("task", without(task_id=101, **QUEUED), "row_order", "row 4 (task 101, RUNNING at 1773532840000): a task must"),
    ("task", without(task_id=105, task_state="TERMINATED"), "row_order", "never ends"),
    ("task", changed(SAMPLE, task_state="PROVISIONING"), "row_order", "cannot follow RUNNING"),
    ("task", changed(DONE, task_state="DONE"), "row_order", "unknown state"),
    ("task", changed(QUEUED, host_id=1), "null_semantics", "row 1 (task 101, PROVISIONING"),
    ("task", changed(SAMPLE, host_id=None), "null_semantics", "host_id is null"),
    ("task", changed(SAMPLE, schedule_time=None), "null_semantics", "schedule_time is null"),
    ("task", changed(SAMPLE, finish_time=1), "null_semantics", "finish_time should be null"),
    ("task", changed({"task_state": "PAUSED"}, finish_time=1), "null_semantics", "finish_time should be null"),
    ("task", changed(DONE, finish_time=None), "null_semantics", "finish_time is null"),
    ("task", changed(DONE, cpu_time_steal=None), "null_semantics", "cpu_time_steal is null"),
    ("task", changed(DONE, cpu_usage=1.0), "null_semantics", "cpu_usage is not 0"),
    ("task", changed(DONE, cpu_time_idle=0), "counters", "cpu_time_idle decreases"),
    ("task", changed({"task_id": 102, "task_state": "COMPLETED"}, num_failures=0), "counters", "num_failures"),
    ("task", changed(DONE, cpu_time_active=10**7), "reconciliation", "ms of CPU time"),
    ("task", without(task_id=103), "reconciliation", "6 attempts, but jobs.parquet has 7"),
    ("task", lambda t: t.drop_columns("num_pauses"), "schema", "num_pauses is missing"),
    ("task", lambda t: t.set_column(1, "task_id", t["task_id"].cast("int64")), "schema", "not required int32"),
    ("meta/task", without(task_id=104), "ids_in_meta", "task_id is not in meta/task.parquet"),
    ("meta/task", lambda t: pa.concat_tables([t, t[:1]]), "ids_in_meta", "twice"),
    ("meta/host", without(host_name="node2"), "ids_in_meta", "host_id is not in meta/host.parquet"),
    ("host", changed(BUSY, tasks_running=0), "hosts_match_tasks", "tasks_running is 0, but its tasks have 1"),
    ("host", changed(BUSY, cpu_usage=0.0), "hosts_match_tasks", "cpu_usage is 0, but"),
    ("host", changed(BUSY, cpu_demand=1.0), "hosts_match_tasks", "cpu_demand is 1, but"),
    ("host", changed(BUSY, cpu_time_active=7), "hosts_match_tasks", "cpu_time_active is 7, but"),
    ("host", changed(BUSY, host_id=7), "hosts_match_tasks", "must have the hosts of meta/host.parquet"),
    ("host", lambda t: t.sort_by("host_id"), "hosts_match_tasks", "each sample in turn"),
    ("host", without(timestamp=SAMPLE["timestamp"]), "hosts_match_tasks", "rows for"),
    ("host", lambda t: t.drop_columns("uptime"), "hosts_match_tasks", "uptime is missing"),
    ("task", changed(SAMPLE, cpu_usage=1.0), "hosts_match_tasks", "but its tasks have 1"),
    ("meta/cluster", lambda t: t.drop_columns("cluster_name"), "schema", "cluster_name is missing"),
    ("jobs", without(job_id=104), "lines_accounted_for", "7 data lines, but 6"),
    ("jobs", lambda t: t.drop_columns("extra"), "schema", "extra is missing"),
]


@pytest.fixture(params=[2, 1000], ids=["small batches", "one batch"])
def run(tmp_path, monkeypatch, request):
    monkeypatch.setattr(parquet, "_ROWS_PER_BATCH", request.param)
    vov("convert", WORKED, "--out", tmp_path / "run")
    return tmp_path / "run"


@pytest.mark.parametrize(("table", "change", "check", "words"), CORRUPTIONS)
def test_a_corruption_fails_its_check_and_is_named(run, table, change, check, words):
    rewrite(run / f"{table}.parquet", change)
    failures = vov("check", run, status=1).stderr.splitlines()
    assert any(line.startswith(f"Failed {check}:") and words in line for line in failures), failures


def test_a_folder_saved_again_by_another_tool_passes(run):
    pq.write_table(pq.read_table(run / "task.parquet").replace_schema_metadata(), run / "task.parquet")
    assert "passed" in vov("check", run).stdout


def test_tables_of_different_reads_are_detected(run, tmp_path):
    vov("convert", write_jobs(tmp_path / "other", [job(1)]), "--out", tmp_path / "other-run")
    (tmp_path / "other-run/meta/simulation.parquet").replace(run / "meta/simulation.parquet")
    assert "different reads" in vov("check", run, status=1).stderr


@pytest.mark.parametrize("name", ["task", "jobs", "rejects", "meta/task", "meta/host", "meta/cluster", "host"])
def test_a_damaged_file_is_named(run, name):
    path = run / f"{name}.parquet"
    path.write_bytes(path.read_bytes()[:-20])
    assert f"{name}.parquet is damaged" in vov("check", run, status=1).stderr


def test_a_file_with_no_jobs_gives_valid_empty_tables(tmp_path):
    (tmp_path / "empty").touch()
    vov("convert", tmp_path / "empty", "--out", tmp_path / "run")
    vov("check", tmp_path / "run")
    assert rows(tmp_path / "run/task.parquet") == []
    assert len(pq.read_schema(tmp_path / "run/task.parquet")) == 17
