import os

import pytest

from vov_assets.config.loading import load_settings
from vov_assets.demo.files import or_demo
from vov_assets_tests.helpers import report, rows, vov
from vov_assets_tests.sites import ask, demo_site, said


def test_the_demo_is_a_clean_farm_with_all_kinds_of_job(tmp_path):
    jobs, out = tmp_path / "demo", tmp_path / "out"
    vov("demo", jobs, "--days", 6, "--jobs-per-day", 500, "--host-list", tmp_path / "hosts.csv")
    assert [path.suffix == ".gz" for path in sorted(jobs.iterdir())] == [True] * 3 + [False] * 3
    assert vov("convert", jobs, "--out", out, "--strict").stderr == ""

    attempts = rows(out / "jobs.parquet")
    assert {attempt["status"] for attempt in attempts} >= {"Done", "Failed", "Preempted"}
    for kind in ("gpus", "dp_hosts", "license_counts"):
        assert any(attempt[kind] for attempt in attempts)
    assert any(task["attempts"] > 1 for task in rows(out / "meta/task.parquet"))
    assert max(host["peak_cores"] for host in report(jobs, "--by", "host")) == 16


def test_the_demo_never_mixes_with_real_files_or_a_real_store(site):
    real = site.write().read_bytes()
    assert "never mixes" in vov("demo", site.jobs, status=2).stderr
    assert [path.read_bytes() for path in site.jobs.iterdir()] == [real]
    (site.root / "hosts.csv").write_text("real,8")
    assert "never mixes" in vov("demo", site.root, "--site", status=2).stderr

    del os.environ["VOV_JOBS_DIR"]
    demo = or_demo(load_settings())
    assert demo.store.startswith(os.environ["XDG_DATA_HOME"])
    assert [len(list(queue.jobs_dir.iterdir())) for queue in demo.queues.values()] == [14, 14]


def test_the_demo_site_has_its_problems_and_waits_that_follow_from_its_lists(tmp_path):
    config = demo_site(tmp_path)
    found = {(row["kind"], row["class"] or row["host"] or row["license"]): row for row in ask("advise", *config)}
    more = {subject: row["recommended"] > row["current"] for (kind, subject), row in found.items() if kind != "host"}
    assert more == {"rtlsim": True, "spice": False, "synth": False, "signoff": True}
    assert ("host", "node007") in found
    assert "Jobs held more" not in said("report", *config)

    history, replay, best, *_ = ask("simulate", *config)
    assert replay["wait_mean_s"] == pytest.approx(history["wait_mean_s"], rel=0.15)
    assert replay["hold_share"] < 0.01
    assert best["scenario"] == "rtlsim +4"
