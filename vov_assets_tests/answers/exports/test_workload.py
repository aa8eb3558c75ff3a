import json
from collections import Counter
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from vov_assets_tests.helpers import DAY, HEADER, T0, job, lines, parse, rows, vov, with_host_list, write_jobs
from vov_assets_tests.reference import attempts_of
from vov_assets_tests.strategies import histories

NEXT = DAY + timedelta(1)
HOST_LISTS = [None, "a,8,2000,8000\nb,8,3000,8000\nc,4,,,2,1000", "a,2,1000,500 MB"]


def export(folder, jobs, *options, hosts=None, status=0):
    options += with_host_list(folder, hosts)
    return vov("workload", write_jobs(folder / "file", jobs), "--out", folder / "out", *options, status=status)


def hosts_of(path):
    (cluster,) = json.loads(path.read_text())["clusters"]
    return cluster["hosts"]


def fits(task, host):
    return (
        task["cpu_count"] <= host["cpu"]["coreCount"]
        and task["cpu_capacity"] / task["cpu_count"] <= host["cpu"]["coreSpeed"]
        and task["mem_capacity"] / 1000 <= host["memory"]["memorySize"]
        and task.get("gpu_count", 0) <= (host["gpu"]["count"] * host["gpu"]["coreCount"] if "gpu" in host else 0)
    )


@given(jobs=histories(), hosts=st.sampled_from(HOST_LISTS))
def test_any_history_gives_a_workload_that_keeps_opendcs_rules(tmp_path_factory, jobs, hosts):
    folder = tmp_path_factory.mktemp("workload")
    ran = [a for a in attempts_of(parse(folder, HEADER + lines(jobs))[0]) if a.end > a.start]
    assume(ran)
    export(folder, jobs, hosts=hosts)
    tasks, fragments, real = (
        rows(folder / f"out/{name}.parquet") for name in ("workload/tasks", "workload/fragments", "real_tasks")
    )

    assert [task["id"] for task in tasks] == list(range(len(tasks)))
    assert tasks == sorted(tasks, key=lambda task: task["submission_time"])
    cores = Counter()
    for task, fragment, truth in zip(tasks, fragments, real, strict=True):
        start, end = truth["start_time"].timestamp(), truth["end_time"].timestamp()
        assert task["id"] == fragment["id"] == truth["task_id"]
        assert task["duration"] == fragment["duration"] == (end - start) * 1000
        assert task["submission_time"] == truth["start_time"].replace(tzinfo=None) - timedelta(0, truth["wait_seconds"])
        assert task["num_fragments"] == 1
        assert 0 < fragment["cpu_usage"] <= task["cpu_capacity"]
        assert any(fits(task, host) for host in hosts_of(folder / "out/topology.json"))
        cores[truth["job_id"], start, end, truth["wait_seconds"]] += task["cpu_count"]
    assert cores == {(a.job_id, a.start, a.end, a.wait): a.cores for a in ran}


def test_the_files_have_opendcs_schemas_and_units(tmp_path):
    jobs = [
        job(1, 100, 200, RESOURCES="CORES/4 RAM/2000", CPUTIME=100),
        job(2, 100, 200, RESOURCES="CORES/2"),
        job(3, None),
        job(4, 200, 200),
    ]
    assert "leaving out 1 that never started and 1 of no length" in export(tmp_path, jobs).stdout
    out = tmp_path / "out"
    schemas = [pq.read_schema(out / f"workload/{name}.parquet") for name in ("tasks", "fragments")]
    assert [[f"{field.name} {field.type}" for field in schema] for schema in schemas] == [
        [
            "id int32",
            "submission_time timestamp[ms]",
            "duration int64",
            "cpu_count int32",
            "cpu_capacity double",
            "mem_capacity int64",
            "num_fragments int32",
        ],
        ["id int32", "duration int64", "cpu_usage double"],
    ]
    assert not any(field.nullable for schema in schemas for field in schema)
    tasks = rows(out / "workload/tasks.parquet")
    assert [(task["cpu_capacity"], task["mem_capacity"]) for task in tasks] == [(10_000, 2_000_000), (5000, 0)]
    assert [fragment["cpu_usage"] for fragment in rows(out / "workload/fragments.parquet")] == [2500, 5000]
    assert hosts_of(out / "topology.json") == [
        {"name": "H1", "count": 1, "cpu": {"coreCount": 6, "coreSpeed": 2500}, "memory": {"memorySize": 2000}}
    ]
    assert json.loads((out / "experiment.json").read_text()) == {
        "name": "replay",
        "topologies": [{"pathToFile": "topology.json"}],
        "workloads": [{"pathToFile": "workload", "type": "ComputeWorkload"}],
        "exportModels": [{"exportInterval": 86400, "filesToExport": ["task"]}],
    }


def test_a_job_spread_over_hosts_is_a_task_on_each(tmp_path):
    export(tmp_path, [job(1, EXEHOST="a", DPHOSTS="a a b")])
    tasks = rows(tmp_path / "out/real_tasks.parquet")
    assert [(task["host_name"], task["cores"]) for task in tasks] == [("a", 2), ("b", 1)]


def test_the_range_takes_attempts_from_later_files_and_reruns_wait_from_their_last_end(site, tmp_path):
    site.write(DAY, [job(1, 100, 200, STATUS="Failed")])
    site.write(NEXT, [job(2, -500, 500, day=NEXT), job(1, 100, 200, day=NEXT, SUBMITTIME=T0 + 90)])

    def exported(day):
        vov("workload", site.jobs, "--out", tmp_path / "out", "--from", day, "--to", day)
        return [(task["job_id"], task["wait_seconds"]) for task in rows(tmp_path / "out/real_tasks.parquet")]

    assert exported(DAY) == [(1, 10), (2, 10)]
    assert exported(NEXT) == [(1, 86_300), (2, 10)]


def test_scale_writes_a_topology_for_each_size(tmp_path):
    printed = export(tmp_path, [job(1)], "--scale", "0.8,1,1.2", hosts="node[1-10],16\nbig,64").stdout
    experiment = json.loads((tmp_path / "out/experiment.json").read_text())
    counts = [
        sorted(h["count"] for h in hosts_of(tmp_path / "out" / t["pathToFile"])) for t in experiment["topologies"]
    ]
    assert counts == [[1, 7], [1, 10], [1, 13]]
    assert "topology-0.8.json: 8 hosts, 176 cores, 0.79 times the farm's" in printed


@pytest.mark.parametrize(
    ("scale", "hosts", "cause"), [("2", None, "needs a host list"), ("0", "a,1", "above 0"), ("x", "a,1", "factors")]
)
def test_a_wrong_scale_is_refused(tmp_path, scale, hosts, cause):
    assert cause in export(tmp_path, [job(1)], "--scale", scale, hosts=hosts, status=2).stderr


def test_a_range_in_which_nothing_ran_is_refused(tmp_path):
    assert "no job ran" in export(tmp_path, [job(1, None)], status=1).stderr


@pytest.mark.parametrize(
    "hosts", ["node1,100,,64000", "\n".join(f"node{n},{n + 20},,{64000 - n}" for n in range(1, 9))]
)
@pytest.mark.parametrize("scale", [0.5, 0.8, 1.2])
def test_scale_changes_the_cores_of_one_host_or_of_hosts_that_all_differ(tmp_path, hosts, scale):
    export(tmp_path, [job(1, RESOURCES="CORES/28 RAM/60000")], "--scale", scale, hosts=hosts)
    farms = [hosts_of(tmp_path / "out" / name) for name in ("topology.json", f"topology-{scale}.json")]
    before, after = (sum(host["count"] * host["cpu"]["coreCount"] for host in farm) for farm in farms)
    assert after / before == pytest.approx(scale, abs=0.06)
    for task in rows(tmp_path / "out/workload/tasks.parquet"):
        assert all(any(fits(task, host) for host in farm) for farm in farms)


def test_gpus_get_a_policy_that_knows_them_and_no_old_topology_stays(tmp_path):
    export(tmp_path, [job(1)], "--scale", "0.8", hosts="node[1-10],16")
    export(tmp_path, [job(1, RESOURCES="GPUS/1")], "--scale", "2", hosts="node1,16,,,2")
    assert sorted(path.name for path in (tmp_path / "out").glob("topo*")) == ["topology-2.json", "topology.json"]
    policies = json.loads((tmp_path / "out/experiment.json").read_text())["allocationPolicies"]
    assert policies == [{"type": "prefab", "policyName": "ProvisionedCpuGpuCores"}]


@pytest.mark.parametrize(("gpus", "devices"), [(4, 4), (3, 3), (8, 4), (6, 3), (5, 1)])
def test_each_gpu_is_a_device_as_far_as_opendc_has_room(tmp_path, gpus, devices):
    export(tmp_path, [job(1, RESOURCES="GPUS/3")], hosts=f"node1,16,,,{gpus},1200")
    (host,) = hosts_of(tmp_path / "out/topology.json")
    assert host["gpu"] == {"count": devices, "coreCount": gpus // devices, "coreSpeed": 1200}
    (task,), (fragment,) = (rows(tmp_path / f"out/workload/{name}.parquet") for name in ("tasks", "fragments"))
    assert (task["gpu_count"], task["gpu_capacity"], fragment["gpu_usage"]) == (3, 3600, 3600)


@pytest.mark.parametrize("command", ["convert", "workload"])
def test_an_export_repeats_only_the_notes_on_lists_that_can_make_it_wrong(tmp_path, command):
    source = write_jobs(tmp_path / "day/2026.03.15", [job(1)])
    options = with_host_list(tmp_path, "name,cores,queue,rack,untill\nnode1,4,night,r1,")
    said = vov(command, source, "--out", tmp_path / "out", *options).stderr
    assert "The host list has no host for the queue day." in said
    assert "untill" in said
    options = with_host_list(tmp_path, "name,cores,rack\nnode1,4,r1")
    assert "rack" not in vov(command, source, "--out", tmp_path / "other", *options).stderr
