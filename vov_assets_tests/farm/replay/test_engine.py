"""The compiled loop: its order against a plain one, its state from one part of the time to the next, and its cache."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import or_
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.config.loading import load_settings
from vov_assets.farm.figures.scan import Scan
from vov_assets.farm.history.history import open_history
from vov_assets.farm.history.queues import choose_queues
from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.demand import COLUMNS, Demand
from vov_assets.farm.replay.fairshare import FairShare
from vov_assets.farm.replay.fitting import with_fitted_reservations
from vov_assets.farm.replay.guesses import LIKELY
from vov_assets.farm.replay.runner import Runner
from vov_assets.farm.replay.scenario import Count, Scenario
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.utils.days import ALL_DAYS
from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.farm.replay.truth.scheduler import MOST_DRAINED_HOSTS
from vov_assets_tests.helpers import ROOT, T0, job, write_jobs

pytestmark = pytest.mark.slow


def demand_of(config):
    settings = load_settings(config)
    history = open_history(choose_queues([], settings), ALL_DAYS, COLUMNS, settings, load_inventory(settings))
    return Demand.collect(Scan(history))


def starts(demand, scenario):
    (table,) = Runner(demand).run([(scenario, LIKELY)], pa.concat_tables)
    return dict(zip(table["serial"].to_pylist(), table["new_start"].to_pylist(), strict=True))


def plain_starts(jobs, cores, tokens):
    """Second by second: the user with the fewest running jobs, then the priority, then the age."""
    found, waiting = {}, sorted(jobs, key=lambda one: (one["queued"], one["id"]))
    for now in range(10_000):
        while waiting:
            running = [one for one in jobs if found.get(one["id"], now + 1) <= now < found[one["id"]] + one["seconds"]]
            held, shares = sum((one["needs"] for one in running), Counter()), Counter(one["user"] for one in running)
            able = [
                one for one in waiting if one["queued"] <= now and held + one["needs"] <= Counter(cores=cores, **tokens)
            ]
            if not able:
                break
            waiting.remove(best := min(able, key=lambda one: (shares[one["user"]], -one["priority"])))
            found[best["id"]] = now
        if not waiting:
            return found
    raise AssertionError("a job never starts")


def drawn_jobs(needs):
    one = st.tuples(
        st.integers(0, 30),
        st.integers(1, 20),
        st.sampled_from("uvwxyz"),
        st.integers(1, 3),
        st.integers(1, 3),
        needs,
        st.sampled_from([0, 500, 1000, 2000, 3000, 5000, 7000]),
    )
    return st.lists(one, min_size=5, max_size=40)


@given(drawn_jobs(st.dictionaries(st.sampled_from("abc"), st.integers(1, 2))))
def test_jobs_start_as_a_plain_scheduler_has_them(tmp_path_factory, drawn):
    assert_plain_starts(tmp_path_factory.mktemp("order"), drawn, {"a": 2, "b": 3, "c": 4}, host_cores=7, host_mb=8000)


RARE_TOKENS = {f"f{number}": 2 + number % 2 for number in range(12)}
rare_needs = st.dictionaries(st.sampled_from(list(RARE_TOKENS)), st.integers(1, 2), min_size=1, max_size=4)
common_needs = st.dictionaries(st.just("sim"), st.integers(1, 2))


@given(drawn_jobs(st.builds(or_, rare_needs, common_needs)), st.sampled_from([7, 30]), st.sampled_from([2, 4096]))
def test_so_they_do_with_many_licences_that_are_all_short(tmp_path_factory, drawn, cores, most_searched):
    with patch.object(thresholds, "MOST_BUCKETS_SEARCHED", most_searched):
        assert_plain_starts(tmp_path_factory.mktemp("order"), drawn, RARE_TOKENS | {"sim": 4}, cores, 1200 * cores)


def assert_plain_starts(folder, drawn, tokens, host_cores, host_mb):
    jobs = [
        {"id": n, "queued": queued, "seconds": seconds, "user": user, "priority": priority}
        | {"needs": Counter(cores=cores, ram=ram, **needs)}
        for n, (queued, seconds, user, priority, cores, needs, ram) in enumerate(drawn)
    ]
    lines = [
        job(n, queued, queued + seconds, wait=0, USER=user, SPRIORITY=priority)
        | {
            "RESOURCES": " ".join(
                [f"CORES/{cores} RAM/{ram}", *(f"License:{name}#{count}" for name, count in needs.items())]
            )
        }
        for n, (queued, seconds, user, priority, cores, needs, ram) in enumerate(drawn)
    ]
    write_jobs(folder / "jobs/2026.03.15", lines)
    (folder / "hosts").write_text(f"node1,{host_cores},,{host_mb} MB")
    (folder / "licenses").write_text("\n".join(f"{name},{count}" for name, count in tokens.items()))
    (folder / "toml").write_text('jobs_dir = "jobs"\nhost_list = "hosts"\nlicense_list = "licenses"')
    demand = replace(demand_of(folder / "toml"), fairshare=FairShare())
    (table,) = Runner(demand).run([(Scenario(), LIKELY)], pa.concat_tables)
    found = dict(zip(table["job_id"].to_pylist(), (table["new_start"].to_numpy() - T0).tolist(), strict=True))
    assert found == plain_starts(jobs, host_cores, tokens | {"ram": host_mb})


def loads_between(record, opens, closes):
    """Cuts a record of unseen load, so that it opens with what held at the time."""
    loads = record.to_pandas().query("time < @closes").assign(time=lambda rows: rows["time"].clip(lower=opens))
    loads = loads.drop_duplicates(["resource", "time"], keep="last")
    return pa.table({name: loads[name].to_numpy() for name in loads})


def in_parts(demand, seconds):
    """Has the same jobs, and all that was learned from them, come in many parts."""
    (whole,) = demand.arrivals
    jobs, edges = whole.jobs(), [*range(whole.opens, whole.closes, seconds), whole.closes]
    queued = jobs["wait_from"].to_numpy()
    parts = [
        replace(
            whole,
            opens=opens,
            closes=closes,
            jobs=lambda own=(queued >= opens) & (queued < closes): jobs.filter(own),
            unseen=partial(loads_between, whole.unseen(), opens, closes),
        )
        for opens, closes in pairwise(edges)
    ]
    return replace(demand, arrivals=parts)


@pytest.mark.parametrize("name", ["short of both", "many holds, no cycle", "chains", "limits, named"])
def test_cutting_history_changes_no_start_with_holds_weights_chains_and_limits(tmp_path, name):
    demand = demand_of(replace(FARMS[name], days=2).write(tmp_path))
    assert demand.fairshare.weights is not None
    assert demand.arrivals[0].jobs()["hold"].to_numpy().any()
    fewer = Scenario(tokens={"sim": Count(-2, relative=True)})
    whole, cut = starts(demand, fewer), starts(in_parts(demand, 7000), fewer)
    assert cut == whole


@pytest.mark.parametrize("seed", [1, 2, 3, 5, 6, 8])
def test_the_number_of_hosts_that_are_emptied_at_once_is_learned(tmp_path, seed):
    demand = demand_of(replace(FARMS["drained hosts"], days=7, seed=seed).write(tmp_path))
    assert with_fitted_reservations(demand).reservations.hosts == MOST_DRAINED_HOSTS


LOAD = "from vov_assets.farm.replay.engine.entry import compiled_loop as loop; print(len(loop().stats.cache_hits))"


@pytest.fixture
def installed(tmp_path):
    """A copy of the package whose loop does nothing, so that compiling it is quick."""
    shutil.copytree(ROOT / "vov_assets", tmp_path / "vov_assets", ignore=shutil.ignore_patterns("__pycache__"))
    engine = tmp_path / "vov_assets/farm/replay/engine"
    (engine / "loop.py").write_text("import numba\nrun = numba.njit(lambda problem: None)\n")
    return engine


def cache_hits(engine, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "PYTHON"))}
    words = [sys.executable, "-B", "-c", LOAD]
    return int(subprocess.check_output(words, cwd=engine.parents[3], env=environment | variables))


def test_a_cut_or_outdated_cache_is_made_anew(installed):
    assert [cache_hits(installed), cache_hits(installed)] == [0, 1]
    for suffix in ("nbc", "nbi"):
        (file,) = installed.glob(f"__pycache__/*.{suffix}")
        file.write_bytes(file.read_bytes()[:200])
        assert cache_hits(installed) == 0
    assert cache_hits(installed) == 1
    (installed / "hosts.py").write_text("# Changed.\n")
    assert cache_hits(installed) == 0


def test_it_needs_no_folder_that_can_be_written(installed):
    (installed / "__pycache__").write_text("A file, so that no folder can be made here, even by root.")
    nowhere = str(installed / "__pycache__/home")
    assert cache_hits(installed, HOME=nowhere, XDG_CACHE_HOME=nowhere) == 0
