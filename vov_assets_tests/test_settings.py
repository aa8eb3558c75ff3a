import os

import pytest

from vov_assets.config.loading import load_pipeline_settings, load_settings, with_current_prices
from vov_assets.config.places import dagster_home, queue_name, store_location
from vov_assets.config.settings import Settings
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
        ("[[prices]]\ncore_hour = 0,06", "(at line 2, column 14). In `core_hour = 0,06`, write a decimal point"),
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
    "prices",
    [
        "[[prices]]\ncore_hour = 0,06",
        "[Prices]\ncore_hour = $0.06\n\n# per GB\nram_gb_hour = 1",
        "[[prices]]\ncore_hour = 1\n[[prices]]\nfrom = 2026-02-30",
        "[[prices]]\ncore_hr = 1",
        "[[prices]\ncore_hour = 1",
        "prices = [\n  {core_hour = -1},\n]",
    ],
)
def test_broken_prices_leave_the_pipeline_every_other_setting(site, prices):
    site.configure(f"interval = 60\n{prices}\n[limits]\nmax_file_gb = 2")
    settings = load_pipeline_settings()
    assert (settings.interval, settings.limits.max_file_gb, settings.prices) == (60, 2, [])
    with pytest.raises(SettingsError, match=r"vov\.toml"):
        with_current_prices(settings)


def test_broken_prices_hide_no_other_fault(site):
    site.configure("[[prices]]\ncore_hour = 0,06\n[limits]\nmax_file_gb = two")
    with pytest.raises(SettingsError, match="line 4"):
        load_pipeline_settings()


def test_a_queues_missing_folder_is_blamed_on_its_own_setting(site):
    site.add_queue().jobs.rmdir()
    assert "(queues.night.jobs_dir) is not there" in vov("backfill", status=2).stderr
    assert "VOV_JOBS_DIR" not in vov("status", status=1).stderr


@pytest.mark.parametrize("folder", ["/farm/eda.swd/jobs", "/farm/eda.swd/data/jobs", "/copies/eda"])
def test_a_queue_is_named_after_its_server(folder):
    assert queue_name(folder) == "eda"


def test_an_error_names_the_flag_of_its_setting(site, tmp_path):
    site.configure("[limits]\nmax_task_rows = 1")
    assert vov("convert", WORKED, "--out", tmp_path / "out", status=1).stderr.endswith("samples (--interval)\n")
