"""The docs' examples run, and their lists are complete."""

import re
import subprocess
import sys
from datetime import timedelta

import duckdb
import pandas as pd
import pytest
import yaml

from vov_assets.config.settings import Limits, Settings
from vov_assets.daily.verify import JOBS_CHECKS, REJECTS_CHECKS, RUN_CHECKS
from vov_assets.defs.exports import WorkloadConfig
from vov_assets.inventory.lists import load_inventory
from vov_assets_tests.helpers import DAY, ROOT, job, rows, vov

NEXT, NOON = DAY + timedelta(1), 12 * 3600
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return (ROOT / f"docs/{page}.md").read_text()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", re.sub(r"(?m)^   (?! )", "", text(page)), re.DOTALL)


@pytest.fixture
def store(site, monkeypatch):
    """Job 1 fails for good, 2 ends at noon, 3 is filed a day later, and the ID 1 comes again."""
    site.write(DAY, [job(1, 0, NOON + 1, STATUS="Failed", CPUTIME=3600), job(2, 0, NOON, USER="bob", CPUTIME=1800)])
    site.write(NEXT, [job(3, -NOON, 0, day=NEXT, CPUTIME=7200), job(1, day=NEXT, CPUTIME=36)])
    site.build(DAY, NEXT)
    monkeypatch.chdir(site.store)
    return site


STATES = {
    (str(DAY), 1, "TERMINATED"),
    (str(DAY), 2, "COMPLETED"),
    (str(NEXT), 1, "COMPLETED"),
    (str(NEXT), 3, "COMPLETED"),
}
CPU_HOURS, RUNNING = {"ann": 3.01, "bob": 0.5}, {(str(DAY), 1), (str(NEXT), 3)}


def test_the_pandas_recipes(store):
    names = {}
    exec("\n".join(blocks("recipes", "python")[:-1]), names)
    assert set(names["final"][["day", "task_id", "task_state"]].itertuples(index=False)) == STATES
    assert names["cpu_hours"].to_dict() == pytest.approx(CPU_HOURS)
    assert set(names["running"][["day", "task_id"]].itertuples(index=False)) == RUNNING
    assert set(names["load"]("jobs.parquet", first=str(NEXT))["job_id"]) == {1, 3}


def test_the_sql_recipes(store):
    database = duckdb.connect()
    database.execute("\n".join(blocks("recipes", "sql")))
    assert set(database.execute("select day::text, task_id, task_state from final").fetchall()) == STATES
    assert dict(database.execute("from cpu_hours").fetchall()) == pytest.approx(CPU_HOURS)
    assert set(database.execute("select day::text, task_id from running").fetchall()) == RUNNING


def test_the_added_asset(store, tmp_path):
    (tmp_path / "my_assets.py").write_text(blocks("recipes", "python")[-1])
    options = ["-f", "my_assets.py", "--select", "failures_by_tool", "--partition", str(DAY)]
    subprocess.run([sys.executable, "-m", "dagster", "asset", "materialize", *options], cwd=tmp_path, check=True)
    assert rows(store.store / f"assets/failures_by_tool/day={DAY}/part.parquet") == [{"tool": "sim", "failures": 1}]


def test_the_table_of_real_against_simulated_waits(store, tmp_path, monkeypatch):
    vov("workload", store.store, "--out", tmp_path / "replay")
    monkeypatch.chdir(tmp_path / "replay")
    made_up = {"task_id": list("01230123"), "submission_time": 1000, "schedule_time": [None] * 4 + [61_000] * 4}
    pd.DataFrame(made_up).to_parquet("simulated.parquet")
    names = {}
    exec(blocks("opendc", "python")[0], names)
    assert names["waits"].to_numpy().tolist() == [[10, 60], [10, 60]]


def test_the_example_settings_and_run_configuration_are_valid(site):
    (site.root / "hosts.csv").write_text(blocks("settings", "csv")[0])
    site.configure(blocks("settings", "toml")[0])
    assert (len(load_inventory(site.settings).hosts), site.settings.status_map["idle"]) == (405, "PAUSED")
    config = yaml.safe_load(blocks("opendc", "yaml")[0])["ops"]["write_workload"]["config"]
    assert WorkloadConfig(**config).scale == [0.8, 1]


def test_every_setting_and_check_is_documented():
    assert [name for name in {*Settings.model_fields, *Limits.model_fields} if name not in text("settings")] == []
    assert [c for c in (*JOBS_CHECKS, *REJECTS_CHECKS, *RUN_CHECKS) if f"`{c.name}`" not in text("output")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
