"""Three months of a real cluster: log UniLu-Gaia-2014-2 of the Parallel Workloads Archive, from Joseph Emeras (SnT)."""

import os
import subprocess

import duckdb
import pytest

from vov_assets_tests.helpers import COMMAND, report, rows, vov
from vov_assets_tests.sites import ask

pytestmark = pytest.mark.slow

STATES = {
    "PROVISIONING": 51_959,
    "RUNNING": 2_533_693,
    "COMPLETED": 41_268,
    "FAILED": 10_592,
    "PAUSED": 99,
    "TERMINATED": 10_691,
}
CORE_SECONDS, CPU_SECONDS, SECONDS_WAITED = 6_978_070_499, 1_269_480_995, 46_010_092


def test_every_day_materializes_through_dagster_with_the_known_totals(site, gaia):
    os.environ |= {"VOV_JOBS_DIR": str(gaia), "VOV_TIMEZONE": "Europe/Luxembourg"}
    backfill = subprocess.run([*COMMAND, "backfill"], capture_output=True, text=True, check=True)
    assert "Materialized 82 days" in backfill.stdout

    def query(sql, table):
        return duckdb.execute(sql.replace("TABLE", "read_parquet(?)"), [f"{site.store}/day=*/{table}"]).fetchall()

    assert query("select count(*), count(distinct user_name) from TABLE", "jobs.parquet") == [(51_959, 84)]
    assert query("select reason, count(*) from TABLE group by 1", "rejects.parquet") == [
        ("ENDTIME is before STARTTIME", 28)
    ]
    assert dict(query("select task_state, count(*) from TABLE group by 1", "task.parquet")) == STATES
    assert query(
        "select sum(cpu_time_active), sum(scheduling_delay) from TABLE where task_state in ('COMPLETED', 'TERMINATED')",
        "task.parquet",
    ) == [(CPU_SECONDS * 1000, SECONDS_WAITED * 1000)]

    (farm,) = report(site.store, "--by", "queue")
    assert (farm["jobs"], farm["users"], farm["peak_cores"]) == (51_959, 84, 1978)
    seconds = (farm["core_hours"] * 3600, farm["cpu_hours"] * 3600, farm["wait_mean_s"] * 51_959)
    assert list(map(round, seconds)) == [CORE_SECONDS, CPU_SECONDS, SECONDS_WAITED]


def test_the_workload_conserves_core_seconds(gaia, tmp_path):
    vov("workload", gaia, "--out", tmp_path / "out", "--timezone", "Europe/Luxembourg")
    tasks = rows(tmp_path / "out/workload/tasks.parquet")
    assert sum(task["cpu_count"] * task["duration"] for task in tasks) == CORE_SECONDS * 1000


def test_the_advice_leads_with_the_time_limits_and_one_users_idle_cores(gaia):
    found = ask("advise", gaia, "--timezone", "Europe/Luxembourg", "--top", 2)
    assert [(row["kind"], row["user"]) for row in found] == [("failures", None), ("cores", "user2")]
    assert min(row["worth_hours"] for row in found) > 0.15 * CORE_SECONDS / 3600
