import tracemalloc
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.pipeline.opendc import hosts
from vov_assets.store import parquet
from vov_assets_tests.helpers import DAY, T0, job, rewrite, rows, vov, with_host_list, write_jobs
from vov_assets_tests.pipeline.opendc.test_audit import changed
from vov_assets_tests.pipeline.opendc.test_events import convert
from vov_assets_tests.reference import host_rows
from vov_assets_tests.strategies import histories

HOUR = 3600
LISTED = {"a": (2000, 8, 2), "b": (3000, 2, 0), "idle": (2500, 4, 1)}
HOST_LIST = "\n".join(f"{name},{cores},{mhz},,{gpus}" for name, (mhz, cores, gpus) in LISTED.items())
UNKNOWN = (
    *("tasks_error", "tasks_invalid", "cpu_time_steal", "cpu_time_lost", "power_draw", "energy_usage"),
    *("carbon_intensity", "carbon_emission", "embodied_carbon", "uptime", "downtime", "boot_time"),
)


def by_host(folder):
    samples = rows(folder / "host.parquet")
    return {
        host["host_name"]: [row for row in samples if row["host_id"] == host["host_id"]]
        for host in rows(folder / "meta/host.parquet")
    }


def column(samples, name):
    return [row[name] for row in samples]


def near(name, value):
    """Counters are rounded to whole milliseconds, and rates are float32."""
    return pytest.approx(value, rel=1e-6, abs=0.51 * ("_time_" in name)) if isinstance(value, float) else value


@given(histories(), st.sampled_from([20, 35, 300]), st.sampled_from([1, 30, 10**5]), st.booleans(), st.booleans())
def test_hosts_equal_the_plain_reference(tmp_path, jobs, interval, batch, relative, is_listed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hosts, "ROWS_PER_BATCH", batch)
        patch.setattr(parquet, "_ROWS_PER_BATCH", max(batch, 17))
        out = convert(tmp_path, jobs, "--interval", interval, *["--relative"] * relative, hosts=HOST_LIST * is_listed)
    (simulation,), stamps = rows(out / "meta/simulation.parquet"), column(rows(out / "service.parquet"), "timestamp")
    times = [(simulation["start_time"] + stamp) // 1000 for stamp in stamps]
    for name, samples in by_host(out).items():
        assert column(samples, "timestamp") == stamps
        size = LISTED[name] if is_listed and name in LISTED else (2500,)
        for row, wanted in zip(samples, host_rows(rows(out / "jobs.parquet"), times, name, *size), strict=True):
            wanted |= dict.fromkeys(UNKNOWN)
            assert {key: row[key] for key in wanted} == {key: near(key, value) for key, value in wanted.items()}


def test_the_columns_are_opendcs(tmp_path):
    out = convert(tmp_path, [job(1)], hosts="node1,8,,,2")
    per_gpu = "usage float, demand float, utilization float, time_active int64, time_idle int64, time_steal int64, "
    per_gpu = [text.split() for text in (per_gpu + "time_lost int64, power_draw float").split(", ")]
    assert ", ".join(f"{field.name} {field.type}" for field in pq.read_schema(out / "host.parquet")) == (
        "timestamp int64, host_id int32, host_state string, tasks_running int32, tasks_error int32, "
        "tasks_invalid int32, cpu_usage float, cpu_demand float, cpu_utilization float, cpu_time_active int64, "
        "cpu_time_idle int64, cpu_time_steal int64, cpu_time_lost int64, power_draw float, energy_usage float, "
        "carbon_intensity float, carbon_emission float, embodied_carbon float, uptime int64, downtime int64, "
        "boot_time int64, " + ", ".join(f"gpu_{name}_{n} {type}" for n in (0, 1) for name, type in per_gpu)
    )
    assert column(rows(out / "meta/host.parquet"), "cluster_id") == [0]
    assert rows(out / "meta/cluster.parquet") == [{"cluster_id": 0, "cluster_name": "farm", "data_center_id": 0}]
    assert rows(out / "meta/dataCenter.parquet") == [{"data_center_id": 0, "data_center_name": "site"}]


@pytest.mark.parametrize("options", [[], ["--relative"]])
def test_use_is_set_against_the_size_of_the_day_and_only_on_days_that_have_their_file(site, tmp_path, options):
    """The job runs from noon before the first file's day. The third day has no file."""
    days = [DAY + timedelta(n) for n in range(4)]
    site.write(DAY, [])
    site.write(days[1], [])
    site.write(days[3], [job(1, -12 * HOUR, 84 * HOUR, wait=0, RESOURCES="CORES/2", CPUTIME=2 * 96 * HOUR)])
    listing = f"name,cores,from,until\nnode1,4,,{DAY}\nnode1,8,{days[1]}\nlate,2,{days[1]}"
    options = [*options, *with_host_list(tmp_path, listing), "--interval", 12 * HOUR]
    vov("convert", site.jobs, "--out", tmp_path / "out", *options)
    found = by_host(tmp_path / "out")
    assert column(found["node1"], "cpu_utilization") == [None, 0.5, 0.5, 0.25, 0.25, None, None, 0.25, 0]
    assert column(found["late"], "cpu_utilization") == [None, None, None, 0, 0, None, None, 0, 0]
    idle_hours = [time // (HOUR * 1000) for time in column(found["node1"], "cpu_time_idle")]
    assert idle_hours == [0, 0, 24, 48, 120, 192, 192, 192, 264]


def test_a_pool_of_gpus_that_is_listed_as_one_host_shares_16_columns(tmp_path):
    out = convert(tmp_path, [job(1, 0, 400, RESOURCES="GPUS/100")], hosts="node1,8,,,400,1000\nsmall,8,,,1,900")
    pool, small = (list(host.values())[7:] for host in rows(out / "meta/host.parquet"))
    assert (pool, small) == ([25_000] * 16, [900] + [None] * 15)
    running = by_host(out)["node1"][0]
    assert {(running[f"gpu_usage_{n}"], running[f"gpu_utilization_{n}"]) for n in range(16)} == {(6250, 0.25)}


def test_a_host_that_lost_its_gpus_keeps_their_use(site, tmp_path):
    later = DAY + timedelta(1)
    site.write(DAY, [job(1, 0, 12 * HOUR, wait=0, RESOURCES="GPUS/2")])
    site.write(later, [job(2, 0, HOUR, day=later)])
    listing = with_host_list(tmp_path, f"name,cores,gpus,from,until\nnode1,8,4,,{DAY}\nnode1,8,0,{later}")
    vov("convert", site.jobs, "--out", out := tmp_path / "out", "--interval", 12 * HOUR, *listing)
    samples = by_host(out)["node1"]
    assert column(samples, "gpu_utilization_0") == [0.5, 0, None, None]
    assert (samples[-1]["gpu_time_active_0"], samples[-1]["gpu_time_idle_0"]) == (24 * HOUR * 1000, 72 * HOUR * 1000)


def test_all_stored_days_get_the_columns_of_the_host_with_most_gpus(site):
    site.configure('host_list = "hosts.csv"')
    (site.root / "hosts.csv").write_text("name,cores,gpus,from\nnode1,8,1\nnew,8,2,2030-01-01")
    site.write()
    site.build()
    (host,) = rows(site.folder() / "meta/host.parquet")
    assert (host["gpu_capacity_0"], host["gpu_capacity_1"]) == (site.settings.gpu_mhz, None)
    vov("check", site.store)
    (site.folder() / "meta/cluster.parquet").unlink()
    assert "meta/cluster.parquet is missing" in vov("check", site.store, status=1).stderr


@pytest.mark.parametrize(
    ("host", "wrong", "words"),
    [
        ("a", {"cpu_time_active": 0}, "the hosts of distributed jobs: their cpu_time_active"),
        ("b", {"cpu_demand": 0.0}, "the hosts of distributed jobs: their cpu_demand"),
        ("b", {"gpu_time_active_0": 5000}, "the hosts of distributed jobs: their gpu_time_active"),
        ("c", {"gpu_time_active_0": None, "gpu_time_active_1": None}, "gpu_time_active is 0, but its tasks have"),
        ("c", {"cpu_time_active": 0}, "cpu_time_active is 0, but its tasks have 30,000"),
        ("c", {"gpu_time_active_1": 0}, "gpu_time_active is 150,000, but its tasks have 300,000"),
    ],
)
def test_the_audit_pools_only_the_hosts_of_distributed_jobs(tmp_path, host, wrong, words):
    spread = job(1, 0, 1000, EXEHOST="a", DPHOSTS="a b", CPUTIME=1000)
    alone = job(2, 0, 1000, EXEHOST="c", RESOURCES="GPUS/1", CPUTIME=100)
    out = convert(tmp_path, [spread, alone], hosts="a,4,2000\nb,4,3000\nc,4,,,2")
    where = {"host_id": by_host(out)[host][0]["host_id"], "timestamp": (T0 + 300) * 1000}
    rewrite(out / "host.parquet", changed(where, **wrong))
    assert words in vov("check", out, status=1).stderr


def test_too_many_hosts_times_samples_are_refused_and_no_samples_give_no_rows(site, tmp_path):
    site.configure('host_list = "hosts.csv"\n[limits]\nmax_task_rows = 999')
    (site.root / "hosts.csv").write_text("node[1-100],8")
    site.write(jobs=[job(1, 100, 3000)])
    refusal = vov("convert", site.jobs, "--out", tmp_path / "out", status=1).stderr
    assert "1,000 host rows, over the 999 of limits.max_task_rows; choose a longer interval" in refusal
    vov("convert", site.jobs, "--out", tmp_path / "out", "--interval", 0)
    assert rows(tmp_path / "out/host.parquet") == []


def test_memory_does_not_follow_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(hosts, "ROWS_PER_BATCH", 10_000)
    source, options = write_jobs(tmp_path / "in", [job(1, 0, 60_000)]), with_host_list(tmp_path, "node[1-200],8")
    most = []
    for interval in (300, 300, 20):  # The first run loads modules.
        tracemalloc.start()
        vov("convert", source, "--out", tmp_path / "out", "--interval", interval, *options)
        most.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert pq.read_metadata(tmp_path / "out/host.parquet").num_rows > 600_000
    assert most[2] < 2 * most[1]
