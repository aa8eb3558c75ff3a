import re
from datetime import timedelta

import pytest

from vov_assets.farm.replay.runner import Runner
from vov_assets_tests.answers.advice.jobs import advice
from vov_assets_tests.farm.replay.truth import Farm
from vov_assets_tests.helpers import DAY, job, vov, write_jobs
from vov_assets_tests.sites import HOUR, ask, column, describe, idle_after_a_day, said

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _short_histories():
    with idle_after_a_day():
        yield


def hourly(number, **fields):
    return job(number, 0, HOUR, **{"JOBCLASS": "work", "wait": 0} | fields)


def test_an_idle_licence_is_cut_to_above_its_peak_but_not_on_a_part_of_its_jobs(site):
    describe(site, None, "sim,100,2\nunused,3\nright,11")
    jobs = [hourly(n, LICENSES="sim right", USER=f"u{n % 2}") for n in range(10)]
    found = [(row["license"], row["recommended"], row["worth"]) for row in advice(site, jobs)]
    assert found == [("sim", 11, 89 * 8760 * 2), ("unused", 0, None)]
    assert advice(site, jobs, "--where", "user=u1") == []
    assert "only some of their jobs" in said("advise", site.jobs, "--where", "user=u1")


def test_days_on_which_the_tokens_were_all_out_do_not_show_a_licence_to_be_idle(site, monkeypatch):
    monkeypatch.setattr("vov_assets.answers.advice.thresholds.FEWEST_IDLE_DAYS", 3)
    describe(site, None, f"name,tokens,from,contract\nsim,2,,a\nsim,18,{DAY + timedelta(3)},b")
    for day in (DAY + timedelta(n) for n in range(5)):
        site.write(day, [hourly(day.day * 99 + n, day=day, LICENSES="sim") for n in range(2)])
    assert ask("advise", site.jobs) == []
    assert "that takes 3 days with spare tokens, as 2 may" in said("advise", site.jobs)


def test_a_little_used_licence_with_a_high_peak_is_left_to_the_plan(site):
    describe(site, None, "bursty,10\nsteady,2\nsingle,1")
    for day in (DAY + timedelta(n) for n in range(4)):
        bursts = [hourly(day.day * 99 + n, day=day, LICENSES="bursty") for n in range(9)]
        steady = job(day.day, 0, 20 * HOUR, wait=0, day=day, LICENSES="steady")
        site.write(day, [*bursts, steady, hourly(day.day * 50, day=day, LICENSES="single")])
    assert ask("advise", site.jobs) == []
    assert "the peak is high: bursty (3.8% used, peak 9, owned 10). A plan weighs" in said("advise", site.jobs)


def test_a_short_licence_gets_its_waiting_and_the_command_and_no_replay(tmp_path, monkeypatch):
    monkeypatch.delattr(Runner, "run")
    config = Farm(hosts=12, tokens=35, days=2).write(tmp_path)
    (found,) = ask("advise", "--config", config)
    assert (found["license"], found["current"], found["recommended"]) == ("sim", 35, None)
    assert "`vov-assets plan --target p95=30m`" in found["action"]
    caused = column(ask("report", "--config", config, "--by", "license"), "wait_caused_hours")
    assert found["worth_hours"] == pytest.approx(caused["sim"])
    vov("report", "--config", config, "--html", tmp_path / "page.html")
    assert found["action"] in re.sub("</?code>", "`", (tmp_path / "page.html").read_text())


@pytest.mark.parametrize(
    ("licenses", "fields", "options"),
    [
        ("sim,10", {"LICENSES": "sim"}, ["--from", DAY + timedelta(2), "--to", DAY + timedelta(3)]),
        ("sim,10", {}, []),
        (f"other,1\nsim,10,,{DAY + timedelta(5)}", {"LICENSES": "other"}, []),
        ("sim,10", {"LICENSES": "sim", "STARTTIME": 0}, []),
    ],
    ids=["no file", "no licence in any line", "bought today", "asked for and never served"],
)
def test_missing_data_is_no_idle_licence(site, licenses, fields, options):
    describe(site, None, licenses)
    for day in (DAY, DAY + timedelta(1), DAY + timedelta(4), DAY + timedelta(5)):
        site.write(day, [hourly(day.day, day=day, **fields)])
    assert ask("advise", site.jobs, *options) == []


def test_a_licence_is_not_idle_while_another_queues_files_are_missing(site, tmp_path):
    describe(site, None, "sim,10")
    for day in (DAY + timedelta(n) for n in range(4)):
        site.write(day, [hourly(day.day, day=day, LICENSES="sim")])
    other = write_jobs(tmp_path / "night/2026.03.15", [hourly(7, GRABBED="License:sim#9")]).parent
    assert ask("advise", site.jobs, other, "--from", DAY + timedelta(2)) == []


def test_a_licence_is_not_idle_while_its_jobs_queue_or_a_term_may_be_it(site):
    describe(site, None, "rtlsim,100,2")
    site.write(jobs=[job(n, 5 * HOUR, 6 * HOUR, wait=4 * HOUR, LICENSES="rtlsim") for n in range(10)])
    assert ask("advise", site.jobs) == []
    assert "Whether rtlsim is idle is not judged: its jobs queue, for 4 h each" in said("advise", site.jobs)
    for term in ("rtlsim_pro#4", "License:rtlsim2"):
        site.write(jobs=[hourly(1, LICENSES="rtlsim"), hourly(2, RESOURCES=term)])
        assert ask("advise", site.jobs) == []
        assert f"jobs ask for {term}, which may be it" in said("advise", site.jobs)


def test_idle_advice_rests_on_the_servers_peak_and_without_a_log_is_uncertain(site):
    describe(site, None, "sim,100,2")
    site.write(jobs=[hourly(1, LICENSES="sim")])
    ((recommended, doubt),) = ((row["recommended"], row["doubt"]) for row in ask("advise", site.jobs))
    assert (recommended, "use outside the farm is unknown" in doubt) == (2, True)

    def with_desktops(tokens):
        desktop = f'"sim" eve@desk  ({tokens} licenses)'
        lines = [" 0:00:00 (lmgrd) TIMESTAMP 3/15/2026", f" 9:00:00 (v) OUT: {desktop}", f"10:00:00 (v) IN: {desktop}"]
        (site.root / "lm.log").write_text("\n".join([*lines, "23:59:59 (lmgrd) TIMESTAMP 3/15/2026\n"]))
        describe(site, None, "sim,100,2", 'license_logs = ["lm.log"]')
        return [(row["recommended"], row["doubt"]) for row in ask("advise", site.jobs)]

    assert with_desktops(40) == [(44, None)]
    assert with_desktops(90) == []


def test_a_short_licence_is_judged_only_by_the_days_since_its_tokens_changed(site):
    """With one token, 12 jobs waited 66 hours a day. With six, they wait 6."""
    change = DAY + timedelta(3)
    describe(site, None, f"name,tokens,from,until\nsim,1,,{change - timedelta(1)}\nsim,6,{change},")
    for day in (DAY + timedelta(n) for n in range(6)):
        starts = [n // (6 if day >= change else 1) * HOUR for n in range(12)]
        site.write(
            day, [job(n, t, t + HOUR, wait=t, day=day, LICENSES="sim") for n, t in enumerate(starts, day.day * 99)]
        )
    (found,) = ask("advise", site.jobs)
    assert (found["recommended"], found["first_day"], found["worth_hours"]) == (None, str(change), 18)
