"""The wheel, installed away from the checkout and with no index, as docs/operations.md describes."""

import os
import subprocess
import sys

import pytest

from vov_assets_tests import servers
from vov_assets_tests.helpers import ROOT

pytestmark = pytest.mark.wheel


def run(*command, status=0, **options):
    process = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert process.returncode == status, process.stdout + process.stderr
    return process.stdout + process.stderr


def test_installed_from_a_folder_of_wheels_it_works_as_in_the_checkout(site, tmp_path):
    wheels, environment = tmp_path / "wheels", tmp_path / "environment"
    run(sys.executable, "-m", "pip", "wheel", "--constraint", "constraints.txt", "--wheel-dir", wheels, ".", cwd=ROOT)
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin/pip", "--isolated", "install", "--no-index", "--find-links", wheels, "vov-assets")
    os.environ.pop("PYTHONPATH", None)
    command = environment / "bin/vov-assets"

    run(command, "demo", site.jobs, "--days", 2, "--jobs-per-day", 100, cwd=tmp_path)
    assert "Materialized 2 days" in run(command, "backfill", cwd=tmp_path)
    assert "Wrote the report" in run(command, "report", site.store, "--html", "page.html", cwd=tmp_path)
    with servers.ui(tmp_path, [command], cwd=tmp_path) as ui:
        assert "task_events" in ui.assets()
        assert [run["status"] for run in ui.runs() if run["jobName"] == "materialize_day"] == ["SUCCESS"] * 2

    assert "needs the extra `s3` or `cluster`" in run(command, "report", "s3://bucket/store", status=2)
    os.environ |= {"VOV_POSTGRES_URL": "postgresql://127.0.0.1/unused", "VOV_REDIS_URL": "redis://127.0.0.1"}
    assert "needs the extra `cluster`" in run(command, "worker", status=2)
