"""The docs' examples run, and their lists are complete."""

import json
import os
import re
import shlex
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest
import yaml

from vov_assets.answers.waits.output import store_waits, wait_outputs
from vov_assets.config.settings import Limits, Settings
from vov_assets.defs.exports import WorkloadConfig
from vov_assets.defs.what_if import PlanConfig, WhatIfConfig
from vov_assets.pipeline.daily.verify import JOBS_CHECKS, REJECTS_CHECKS, RUN_CHECKS
from vov_assets.pipeline.opendc.host_audit import HOSTS_AGREE
from vov_assets.sources.lists.loading import load_inventory
from vov_assets_tests import doc_tables
from vov_assets_tests.helpers import DAY, ROOT, job, report, rows, vov, with_host_list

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
    database.execute("\n".join(blocks("recipes", "sql")[:-2]))
    assert set(database.execute("select day::text, task_id, task_state from final").fetchall()) == STATES
    assert dict(database.execute("from cpu_hours").fetchall()) == pytest.approx(CPU_HOURS)
    assert set(database.execute("select day::text, task_id from running").fetchall()) == RUNNING


def test_the_recipe_for_the_causes_of_waits(store):
    (store.root / "hosts.csv").write_text("name,cores\nnode[1-5],8")
    store.configure('host_list = "hosts.csv"')
    (month,) = wait_outputs(store.settings)
    store_waits(store.settings, month)
    assert duckdb.sql(blocks("recipes", "sql")[-2]).df()["hours"].sum() == pytest.approx(4 * 10 / 3600)


def test_the_added_asset(store, tmp_path):
    (tmp_path / "my_assets.py").write_text(blocks("recipes", "python")[-1])
    options = ["-f", "my_assets.py", "--select", "failures_by_tool", "--partition", str(DAY)]
    subprocess.run([sys.executable, "-m", "dagster", "asset", "materialize", *options], cwd=tmp_path, check=True)
    assert rows(store.store / f"assets/failures_by_tool/day={DAY}/part.parquet") == [{"tool": "sim", "failures": 1}]


def output_of_version_2(folder, submitted, scheduled):
    """A row for each sample. Some builds give the id as text, and submission_time is on another clock."""
    columns = {"task_id": list("01230123"), "submission_time": submitted * 2, "schedule_time": [None] * 4 + scheduled}
    pd.DataFrame(columns).to_parquet(folder / "task.parquet")


def output_of_version_3(folder, submitted, scheduled):
    """A row for each change of state. What is fixed about a task is in meta/."""
    states = [state for state in ("PROVISIONING", "RUNNING", "COMPLETED") for _ in range(4)]
    columns = {"task_id": [0, 1, 2, 3] * 3, "task_state": states, "schedule_time": [None] * 4 + scheduled * 2}
    pd.DataFrame(columns).to_parquet(folder / "task.parquet")
    (folder / "meta").mkdir()
    fixed = {"task_id": range(4), "submission_time": [time - min(submitted) for time in submitted]}
    pd.DataFrame(fixed).to_parquet(folder / "meta/task.parquet")


@pytest.mark.parametrize("write_output", [output_of_version_2, output_of_version_3])
def test_the_table_of_real_against_simulated_waits(store, tmp_path, monkeypatch, write_output):
    scales = re.search(r"--scale (\S+)", blocks("opendc", "sh")[0])[1]
    hosts = with_host_list(tmp_path, "name,cores\nnode[1-5],8")
    vov("workload", store.store, "--scale", scales, "--out", tmp_path / "replay", *hosts)
    monkeypatch.chdir(tmp_path / "replay")
    real_size = json.loads(Path("experiment.json").read_text())["topologies"].index({"pathToFile": "topology.json"})
    submitted = [pd.Timestamp(task["submission_time"]).value // 10**6 for task in rows("workload/tasks.parquet")]
    (output := Path(f"output/replay/raw-output/{real_size}/seed=0")).mkdir(parents=True)
    write_output(output, submitted, [time - min(submitted) + 60_000 for time in submitted])
    names = {}
    exec(blocks("opendc", "python")[0], names)
    assert names["waits"].to_numpy().tolist() == [[10, 60], [10, 60]]


def test_the_example_settings_and_run_configuration_are_valid(site):
    site.configure(blocks("settings", "toml")[0])
    assert site.settings.status_map["idle"] == "PAUSED"
    for name, text in zip(("hosts.csv", "licenses.csv", "departments.csv"), blocks("farm", "csv"), strict=True):
        (site.root / name).write_text(text)
    del os.environ["VOV_JOBS_DIR"]
    site.configure(blocks("farm", "toml")[0])
    inventory = load_inventory(site.settings)
    assert (len(inventory.hosts), len(inventory.licenses), inventory.notes) == (445, 3, ())
    (site.root / "licenses.csv").write_text(blocks("licenses", "csv")[0])
    assert load_inventory(site.settings).on(DAY).token_limits == {"rtlsim": 200, "WAN:spice": 60, "suite": 100}
    assert WhatIfConfig(**yaml.safe_load(blocks("what-if", "yaml")[0])["ops"]["replay_what_ifs"]["config"]).scale == [
        1.36
    ]
    assert PlanConfig(**yaml.safe_load(blocks("plan", "yaml")[0])["ops"]["make_plan"]["config"]).demand == 1.2
    config = yaml.safe_load(blocks("opendc", "yaml")[0])["ops"]["write_workload"]["config"]
    assert WorkloadConfig(**config).scale == [0.8, 1]


COMMANDS = [
    command
    for page in (
        ROOT / "README.md",
        *(ROOT / f"docs/{name}.md" for name in ("usage", "answers", "causes", "what-if", "plan", "review")),
    )
    for command in re.findall(
        r"(?m)(?:^|\| `)vov-assets ((?:report|jobs|advise|simulate|inspect|plan|review)\b[^`#\n]*)", page.read_text()
    )
]


@pytest.fixture(scope="module")
def demo_site(tmp_path_factory):
    """It reaches back into last month."""
    vov("demo", folder := tmp_path_factory.mktemp("demo"), "--site", "--days", 33, "--jobs-per-day", 300)
    return folder


def rows_in(file):
    """Counts the rows of a workbook's first sheet, or of a page's tables. A page's scripts do not count."""
    if file.suffix == ".xlsx":
        return len(list(openpyxl.load_workbook(file).worksheets[0].values))
    return re.sub(r"(?s)<script.*?</script>", "", file.read_text()).count("<tr")


@pytest.mark.slow
@pytest.mark.parametrize("command", dict.fromkeys(map(str.strip, COMMANDS)))
def test_each_question_is_one_command_that_answers(demo_site, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.environ["VOV_CONFIG"] = str(demo_site / "farm.toml")
    words = shlex.split(command)
    printed = vov(*words).stdout
    if files := [Path(word) for word in words if word.endswith((".html", ".xlsx"))]:
        assert rows_in(files[0]) == 2 if words[0] == "review" else rows_in(files[0]) > 3  # The demo has one purchase.
    else:
        assert len(printed.splitlines()) > 1 + 3 * ("csv" not in words)


@pytest.mark.slow
def test_the_dashboard_recipe(demo_site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.environ["VOV_CONFIG"] = str(demo_site / "farm.toml")
    vov(*shlex.split(blocks("recipes", "sh")[0])[1:])
    weeks = duckdb.sql(blocks("recipes", "sql")[-1]).df()
    settled = [day for day in report("--period", "90d") if not day["provisional"]]
    assert weeks["cost_of_use"].sum() == pytest.approx(sum(day["cost"] for day in settled))
    assert weeks["licence_wait_hours"].sum() == pytest.approx(sum(day["wait_license_hours"] for day in settled))
    assert weeks["week"].nunique() > 4


def test_the_tables_of_keys_and_figures_are_those_of_the_registries():
    assert text("usage") == doc_tables.renewed(text("usage")), "run python -m vov_assets_tests.doc_tables"


def test_every_package_is_in_the_architecture():
    packages = [path.parent.name for path in ROOT.glob("vov_assets/*/__init__.py")]
    assert [name for name in packages if f"`{name}/`" not in text("architecture")] == []


def test_every_setting_and_check_is_documented():
    assert [name for name in {*Settings.model_fields, *Limits.model_fields} if name not in text("settings")] == []
    assert [
        c for c in (*JOBS_CHECKS, *REJECTS_CHECKS, *RUN_CHECKS, HOSTS_AGREE) if f"`{c.name}`" not in text("output")
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
