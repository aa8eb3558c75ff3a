import os

import pytest

from vov_assets.config.places import dagster_home, store_location
from vov_assets.config.settings import Settings, load_settings
from vov_assets.inventory.hosts import HostSize, read_host_list
from vov_assets.utils.errors import SettingsError
from vov_assets_tests.helpers import WORKED, vov


def test_arguments_win_over_the_environment_and_that_over_the_file(site):
    site.configure('timezone = "Asia/Tokyo"\nstore = "elsewhere"\ninterval = 60\nhost_list = "hosts.csv"')
    (site.root / "hosts.csv").write_text("a,1")
    os.environ["VOV_TIMEZONE"] = "Europe/Paris"
    settings = load_settings(timezone="Europe/Rome")
    assert (settings.timezone, settings.store, settings.interval) == ("Europe/Rome", str(site.store), 60)
    assert settings.host_list == site.root / "hosts.csv"


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("intervall = 60", "did you mean interval?"),
        ("[limits]\nmax_line = 1", "did you mean limits.max_line_mb?"),
        ('timezone = "Mars/Olympus"', "setting timezone (in "),
        ("interval = -1", "setting interval"),
        ("core_mhz = nan", "setting core_mhz"),
        ('first_day = "March"', "setting first_day"),
        ('status_map = { Idle = "SLEEPING" }', "setting status_map.idle"),
        ('host_list = "absent.csv"', "host_list: cannot read"),
        ("interval 60", "line 1"),
    ],
)
def test_a_wrong_setting_is_named(site, tmp_path, toml, words):
    site.configure(toml)
    assert words in vov("convert", WORKED, "--out", tmp_path / "out", status=2).stderr


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("VOV_JOBS_DIR", "/no/such/folder", "(VOV_JOBS_DIR or jobs_dir) is not there"),
        ("VOV_TIMEZONE", "CEST", "from VOV_TIMEZONE"),
        ("VOV_CONFIG", "/no/such.toml", "VOV_CONFIG"),
        ("VOV_STORE", "ftp://host/store", "(VOV_STORE) is a folder or an s3:// URL"),
        ("VOV_STORE", "{jobs}/store", "inside the jobs folder"),
    ],
)
@pytest.mark.parametrize("command", ["backfill", "ui"])
def test_a_wrong_variable_is_named(site, variable, value, words, command):
    os.environ[variable] = value.format(jobs=site.jobs)
    assert words in vov(command, status=2).stderr


def test_each_jobs_folder_has_its_own_store_and_instance_by_default(tmp_path):
    queues = [Settings(jobs_dir=tmp_path / farm / "vnc.swd/jobs") for farm in ("east", "west")]
    assert len({str(place(settings)) for settings in queues for place in (store_location, dagster_home)}) == 4


@pytest.mark.parametrize(
    "content",
    [
        b"Node[08-09],16,3000,64000\ngpu1,8,,,2,1700\n",
        b'\xef\xbb\xbfHost;GPUs;Cores;MHz;RAM (MB);GPU MHz\r\n\r\n"node[08,09]";;16;3000,0;64000;\r\ngpu1;2;8;;;1700',
        "# our farm\nname\tcores\tmhz\tram\tgpus\tgpu_mhz\nnode0[8-9]\t16\t3000\t64000\ngpu1\t8\t\t\t2\t1700".encode(
            "utf-16"
        ),
    ],
)
def test_host_lists_in_any_usual_form(tmp_path, content):
    (tmp_path / "hosts").write_bytes(content)
    node = HostSize(16, 3000, 64_000)
    assert read_host_list(tmp_path / "hosts") == {
        "node08": node,
        "node09": node,
        "gpu1": HostSize(8, None, None, 2, 1700),
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [("a,2", "listed twice"), ("b,many", "not a whole number"), ("b[3-1],2", "not a range"), ("b,0", "above 0")],
)
def test_a_wrong_host_is_named_by_line(tmp_path, line, cause):
    (tmp_path / "hosts").write_text(f"a,1\n{line}")
    with pytest.raises(SettingsError, match=f"hosts, line 2: .*{cause}"):
        read_host_list(tmp_path / "hosts")
