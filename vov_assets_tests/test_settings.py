import os

import pytest

from vov_assets.config.loading import load_settings
from vov_assets.config.places import dagster_home, store_location
from vov_assets.config.settings import Settings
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
