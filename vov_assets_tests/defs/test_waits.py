"""The assets `wait_causes` and `farm_model`, their sensor, and `backfill`."""

import shutil
from dataclasses import replace
from datetime import date

import dagster as dg
import duckdb
import pandas as pd
import pyarrow.compute as pc
import pytest

from vov_assets.answers.waits import window_files
from vov_assets.farm.waits import explanation
from vov_assets.farm.waits.dispatch import Dispatch
from vov_assets_tests.defs.results import checks, failed_checks, failure, markdown, materialized
from vov_assets_tests.helpers import job, report, rewrite, vov
from vov_assets_tests.sites import HOUR, ask, describe, in_windows_of

pytestmark = pytest.mark.slow

SENSOR, JOB = "wait_causes_sensor", "refresh_waits"
MARCH, APRIL = date(2026, 3, 31), date(2026, 4, 1)
HOSTS, LICENSES = "name,cores,from,core_hour\nnode1,64,,1", "name,tokens,from,token_hour\nsim,1,,2"


def queue_for_the_token(day, first_id):
    """The second job waits an hour for the first one's token."""
    asked = {"day": day, "LICENSES": "sim"}
    return [job(first_id, HOUR, 2 * HOUR, wait=0, **asked), job(first_id + 1, 2 * HOUR, 3 * HOUR, wait=HOUR, **asked)]


@pytest.fixture
def waited(site):
    describe(site, HOSTS, LICENSES)
    site.write(MARCH, queue_for_the_token(MARCH, 1))
    site.write(APRIL, [*queue_for_the_token(APRIL, 3), job(5, HOUR, 4 * HOUR, wait=3 * HOUR, day=APRIL)])
    site.build(MARCH, APRIL)
    return site


def redone(deployment):
    """Follows the sensor. Gives, for each month that it ran, the windows that were learned again."""
    tick = deployment.tick(SENSOR)
    results = zip(tick.run_requests or [], deployment.follow(tick, JOB), strict=True)
    return {one.partition_key: materialized(result)["wait_causes"]["windows redone"].value for one, result in results}


def stored(site, columns="job_id, cause, licenses, epoch(end_time - begin_time)"):
    query = f"select {columns} from '{site.store}/waits/**/*.parquet' order by job_id, begin_time"
    return duckdb.sql(query).fetchall()


def test_sql_sees_each_wait_with_its_cause_and_the_months_add_up(waited, deployment):
    result = deployment.run("2026-04", JOB)
    assert {name: check.passed for name, check in checks(result).items()} == {
        "wait_causes.causes_add_up": True,
        "wait_causes.causes_named": True,
        "farm_model.model_reads_back": True,
    }
    assert r"| license | 1\.0 |" in markdown(materialized(result)["wait_causes"])
    assert redone(deployment) == {"2026-03": 1}
    assert stored(waited) == [
        (2, "license", ["sim"], HOUR),
        (4, "license", ["sim"], HOUR),
        (5, "other", [], 2 * HOUR),
        (5, "other", [], HOUR),
    ]
    assert stored(waited, "queue, user_name, project")[0] == ("vnc", "ann", "chip")
    assert deployment.tick(SENSOR).skip_message == "All is current."


def test_the_first_month_has_the_waiting_before_it_too(site):
    describe(site, HOSTS)
    site.write(APRIL, [job(1, HOUR, 2 * HOUR, wait=40 * 24 * HOUR, day=APRIL)])
    assert "Refreshed the causes of waits for 2026-04" in vov("backfill", "--no-report").stdout
    assert sum(seconds for *_, seconds in stored(site)) == 40 * 24 * HOUR
    shutil.rmtree(site.store / "waits/month=2026-02")
    vov("backfill", "--no-report")
    assert sum(seconds for *_, seconds in stored(site)) == 40 * 24 * HOUR


def test_no_rows_stay_of_a_month_whose_days_are_gone(waited, deployment):
    redone(deployment)
    waited.file(APRIL).unlink()
    shutil.rmtree(waited.folder(APRIL))
    assert redone(deployment) == {"2026-03": 1}
    assert [job_id for job_id, *_ in stored(waited)] == [2]


@pytest.mark.parametrize("by_sensor", [False, True])
def test_no_rows_stay_once_no_list_is_left(waited, deployment, by_sensor):
    redone(deployment)
    describe(waited)
    if by_sensor:
        deployment.follow(deployment.tick("inventory_sensor"), "read_inventory")
    else:
        vov("backfill", "--no-report", "--from", "2026-05-01")
    assert not [*waited.store.glob("waits/*/*"), *waited.store.glob("farm_model/*/*")]


@pytest.mark.parametrize("lists", [(HOSTS, None), (None, LICENSES)])
def test_with_one_list_too_every_question_finds_the_stored_causes(waited, deployment, monkeypatch, lists):
    describe(waited, *lists)
    redone(deployment)
    monkeypatch.delattr(explanation, "learn")
    for question in (["jobs"], ["inspect"], ["report", "--by", "host,license", "--columns", "all"]):
        assert ask(*question)


def test_a_wait_from_the_month_before_has_the_same_causes_while_the_store_is_behind(waited):
    waited.write(APRIL, [job(5, 0, HOUR, wait=72 * HOUR, day=APRIL, LICENSES="sim")])
    waited.write(earlier := date(2026, 3, 29), [job(6, day=earlier)])
    waited.build(earlier, APRIL, force=True)
    waited.write(earlier, [job(6, day=earlier), job(7, HOUR, 6 * HOUR, day=earlier, wait=0, LICENSES="sim")])
    for days in ((), ("--from", APRIL)):
        assert [row["wait_license_s"] for row in ask("jobs", "--id", 5, *days)] == [(5 + 2) * HOUR]


def test_the_model_has_what_inspect_shows_with_its_days(site, deployment):
    describe(site, "node1,64", "sim,50")
    limited = [job(n, n // 3 * 600, n // 3 * 600 + 600, wait=n // 3 * 600, LICENSES="sim") for n in range(60)]
    site.write(jobs=[*limited, job(99, 0, 9 * HOUR, wait=0, USER="bob", LICENSES="sim")])
    site.build()
    redone(deployment)
    query = (
        f"select first_day, name, finding, evidence from '{site.store}/farm_model/**/*.parquet' where topic = 'limit'"
    )
    ((day, *words),) = duckdb.sql(query).fetchall()
    assert (day, *words[:2]) == (date(2026, 3, 15), "user ann", "at most 3 jobs at once")
    assert words[2].endswith("times, from 2026-03-15 to 2026-03-15.")
    assert "{}: {}. {}".format(*words) in " ".join(vov("inspect").stdout.split())
    assert {cause for _, cause, *_ in stored(site)} == {"limit"}


def test_a_late_job_or_an_edited_list_redoes_only_its_windows_and_a_price_none(waited, deployment):
    assert redone(deployment) == {"2026-03": 1, "2026-04": 1}
    april = [*queue_for_the_token(APRIL, 3), job(5, HOUR, 4 * HOUR, wait=3 * HOUR, day=APRIL)]

    waited.write(APRIL, april := [*april, job(6, 5 * HOUR, 6 * HOUR, day=APRIL)])
    waited.build(APRIL)
    assert redone(deployment) == {"2026-03": 0, "2026-04": 1}
    waited.write(APRIL, [*april, job(7, -HOUR, 7 * HOUR, day=APRIL)])
    waited.build(APRIL)
    assert redone(deployment) == {"2026-03": 1, "2026-04": 1}

    describe(waited, HOSTS.replace(",,1", ",,5"), LICENSES.replace(",,2", ",,9"), "[prices]\ncore_hour = 3")
    assert redone(deployment) == {}
    describe(waited, f"{HOSTS}\nnode2,8,{APRIL},", f"name,tokens,from,until\nsim,1,,{MARCH}\nsim,2,{APRIL},")
    assert redone(deployment) == {"2026-04": 1}
    assert [cause for job_id, cause, *_ in stored(waited) if job_id in (2, 4)] == ["license", "other"]


def test_an_answer_learns_anew_where_the_store_is_behind(waited, deployment):
    redone(deployment)
    describe(waited, HOSTS, LICENSES.replace("sim,1", "sim,2"))
    assert [day["wait_license_hours"] for day in report()] == [0, 0]


@pytest.mark.parametrize("table", ["waits", "farm_model"])
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"ruined")])
def test_a_lost_or_damaged_file_changes_no_answer_and_is_made_again(waited, deployment, table, harm):
    redone(deployment)
    before = vov("inspect").stdout
    harm(next((waited.store / table / "month=2026-03").iterdir()))
    assert vov("inspect").stdout == before
    assert redone(deployment) == {"2026-03": 1}


def test_windows_that_are_cut_anew_leave_no_rows_behind(waited, deployment):
    with in_windows_of(1):
        assert sum(redone(deployment).values()) > 2
    for month in ("2026-03", "2026-04"):
        assert deployment.run(month, JOB).success
    assert sum(seconds for *_, seconds in stored(waited)) == 5 * HOUR


@pytest.mark.parametrize(
    ("check", "change"),
    [
        ("causes_add_up", lambda rows: rows[1:]),
        ("causes_add_up", lambda rows: rows.set_column(1, "end_time", pc.add(rows["end_time"], pd.Timedelta("1s")))),
        ("causes_named", lambda rows: rows.set_column(3, "licenses", rows["licenses"].take([1, 0]))),
    ],
)
def test_rows_that_fail_a_check_are_not_published(waited, deployment, monkeypatch, check, change):
    learn = window_files.learn
    monkeypatch.setattr(window_files, "learn", lambda inputs: (change(learn(inputs)[0]), learn(inputs)[1]))
    result = deployment.run("2026-04", JOB)
    assert failed_checks(result) == {f"wait_causes.{check}": "ERROR"}
    assert "waits/month=2026-04/2026-04-01_0000.parquet" in failure(result)
    assert not materialized(result)
    assert not (waited.store / "waits").exists()


def test_a_model_that_does_not_read_back_is_not_published(waited, deployment, monkeypatch):
    model_in = window_files.model_in
    other = {"dispatch": replace(Dispatch(), delay=7)}
    monkeypatch.setattr(window_files, "model_in", lambda file: model_in(file).model_copy(update=other))
    assert failed_checks(deployment.run("2026-04", JOB)) == {"farm_model.model_reads_back": "ERROR"}


def test_stored_rows_that_were_altered_are_made_again(waited, deployment):
    redone(deployment)
    rewrite(next((waited.store / "waits/month=2026-04").iterdir()), lambda rows: rows[1:])
    assert redone(deployment) == {"2026-04": 1}


def test_an_asset_of_your_own_can_read_the_causes(waited, deployment):
    @dg.asset
    def waiting_users(wait_causes: pd.DataFrame) -> pd.DataFrame:
        return wait_causes[["user_name", "cause"]].drop_duplicates()

    redone(deployment)
    deployment.added.append(waiting_users)
    job_def = deployment.defs.resolve_implicit_global_asset_job_def()
    result = job_def.execute_in_process(instance=deployment.instance, asset_selection=[waiting_users.key])
    assert materialized(result)["waiting_users"]["dagster/row_count"].value == 2


def test_a_farm_with_no_list_has_no_such_assets(built, deployment):
    assert not deployment.defs.resolve_asset_graph().has(dg.AssetKey("wait_causes"))
