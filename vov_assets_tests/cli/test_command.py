import os
import pty
import subprocess
import sys

import pytest

from vov_assets.cli import main
from vov_assets_tests.helpers import COMMAND, WORKED, job, rewrite, vov


@pytest.mark.parametrize("command", main.commands)
def test_every_command_has_help(command):
    assert main.commands[command].help.splitlines()[0] in vov(command, "--help").stdout


def test_convert_and_check_do_not_import_dagster(tmp_path):
    for arguments in (["convert", WORKED, "--out", tmp_path / "out"], ["check", tmp_path / "out"]):
        process = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True)
        assert process.returncode == 0
        assert b"pyarrow" in process.stderr
        assert b"dagster" not in process.stderr


def test_a_terminal_gets_a_progress_bar():
    reader, terminal = pty.openpty()
    slow = "import time, vov_assets.cli.output as o\nwith o.progress('Reading', 'B', 2) as p: time.sleep(0.3); p(1)"
    environment = os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    subprocess.run([sys.executable, "-c", slow], stderr=terminal, env=environment, check=True)
    os.close(terminal)
    with os.fdopen(reader, "rb", buffering=0) as shown:
        assert b"Reading:  50%" in shown.read(9999)


def test_a_name_that_the_terminal_cannot_show_is_spelt_out(site):
    site.write(jobs=[job(1, USER="é日")])
    command = [*COMMAND, "report", site.jobs, "--by", "user"]
    assert b"\xe9\\u65e5" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "latin-1"})


def test_check_names_the_first_offending_rows_and_exits_1(tmp_path):
    vov("convert", WORKED, "--out", tmp_path / "out")
    rewrite(tmp_path / "out/task.parquet", lambda table: table[1:])
    message = vov("check", tmp_path / "out", status=1).stderr
    assert "Failed row_order: task.parquet row" in message
    assert "Failed reconciliation" in message


@pytest.mark.parametrize("command", ["convert", "workload", "report", "check"])
@pytest.mark.parametrize("name", ["absent", "."])
def test_a_source_that_is_not_there_or_holds_nothing_is_named(tmp_path, command, name):
    options = ["--out", tmp_path / "out"] if command in ("convert", "workload") else []
    assert str(tmp_path / name) in vov(command, tmp_path / name, *options, status=2).stderr


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").write_text("")
    assert str(tmp_path / "file") in vov("convert", WORKED, "--out", tmp_path / "file/out", status=1).stderr
