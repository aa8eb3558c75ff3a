import os
import re
from collections import Counter
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from vov_assets.config.loading import load_settings
from vov_assets.demo.farm import DemoFarm
from vov_assets.demo.files import or_demo
from vov_assets.demo.shift import simulate_shift
from vov_assets_tests.helpers import DAY, report, rows, vov
from vov_assets_tests.sites import ask, demo_site, idle_after_a_day, said

pytestmark = pytest.mark.slow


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
    with idle_after_a_day():
        advised = ask("advise", *config)
    found = {(row["kind"], row["user"] or row["class"] or row["host"] or row["license"]): row for row in advised}
    sized = {key: row for key, row in found.items() if key[0] in ("memory", "license")}
    more = {subject: row["recommended"] and row["recommended"] > row["current"] for (_, subject), row in sized.items()}
    assert more == {"rtlsim": None, "spice": False, "synth": False, "signoff": True}
    assert found.keys() >= {("host", "node007"), ("failures", "aur02"), ("interactive", "interactive")}
    assert "Jobs held more" not in said("report", *config)

    history, replay, best, *_ = ask("simulate", *config)
    assert replay["wait_mean_s"] == pytest.approx(history["wait_mean_s"], rel=0.15)
    assert replay["hold_share"] < 0.05
    assert best["scenario"].startswith("rtlsim +")


def test_the_demos_log_has_the_farm_and_desktops_and_denies_or_queues_only_at_the_limit():
    farm = DemoFarm()
    shift = simulate_shift(farm, DAY + timedelta(2), ZoneInfo("UTC"))
    out, seen = 0, Counter()
    log = shift.license_server.log(ZoneInfo("UTC"), now=2**32)
    for verb, host in re.findall(r'(\w+): "rtlsim" \w+@(\S+)', log):
        out += {"OUT": 1, "IN": -1, "DENIED": 0, "QUEUED": 0, "DEQUEUED": 0}[verb]
        assert out == farm.tokens["rtlsim"] if verb in ("DENIED", "QUEUED") else 0 <= out <= farm.tokens["rtlsim"]
        seen[verb, host.startswith("desk")] += 1
    assert out == 0
    assert seen["OUT", False] == sum(line.fields["LICENSES"] == "rtlsim" for line in shift.lines)
    assert min(seen["OUT", True], seen["DENIED", True], seen["QUEUED", True]) > 0
    assert seen["QUEUED", True] == seen["DEQUEUED", True]


def test_the_demos_contracts_overlap_and_add_up_to_its_tokens(tmp_path):
    vov("demo", tmp_path, "--site", "--days", 1, "--jobs-per-day", 100)
    rows = ask("report", "--config", tmp_path / "farm.toml", "--by", "license")
    assert {row["license"]: row["tokens_owned"] for row in rows if row["tokens_owned"]} == DemoFarm(100).tokens
    assert (tmp_path / "licenses.csv").read_text().count("\nrtlsim,") == 2


def test_a_longer_demo_has_the_same_days(tmp_path):
    for days in (5, 6):
        vov("demo", tmp_path / str(days), "--site", "--days", days, "--jobs-per-day", 100)
    past = list((tmp_path / "5").rglob("*.gz"))
    assert {path.parent.name for path in past} == {"jobs", "flexnet"}
    assert all(path.read_bytes() == (tmp_path / "6" / path.relative_to(tmp_path / "5")).read_bytes() for path in past)


def test_a_long_demo_has_a_purchase_that_its_server_follows():
    assert DemoFarm().with_purchase(DAY, DAY + timedelta(21)).purchase_day is None
    farm = DemoFarm().with_purchase(DAY, DAY + timedelta(62))
    assert f"rtlsim,6,3500,{farm.purchase_day}," in farm.license_list(DAY, DAY + timedelta(62))
    shifts = (simulate_shift(farm, farm.purchase_day - timedelta(back), ZoneInfo("UTC")) for back in (1, 0))
    assert [shift.license_server.free["rtlsim"] for shift in shifts] == [48, 54]
