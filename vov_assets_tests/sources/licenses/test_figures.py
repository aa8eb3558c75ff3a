"""What reports say from the licence server's log."""

import contextlib

import pyarrow.parquet as pq
import pytest

from vov_assets_tests.helpers import job, report, vov
from vov_assets_tests.sites import DAY_SECONDS, HOUR, describe, in_windows_of, said
from vov_assets_tests.sources.licenses.logs import denied, stamp, stamps, start_up, use
from vov_assets_tests.sources.licenses.test_outside import logged

OF_THE_SERVER = ("server_peak_tokens", "outside_token_hours", "denials")


def figures(site, names, *keys, where=()):
    rows = report(site.jobs, *(word for key in ("license", *keys) for word in ("--by", key)), *where)
    return {tuple(row[key] for key in ("license", *keys)): [row[name] for name in names] for row in rows}


def on_farm(id, start, end, user="mira", host="wren01", **fields):
    return job(id, start, end, USER=user, EXEHOST=host, **fields)


@pytest.mark.parametrize("batches", [contextlib.nullcontext, lambda: in_windows_of(1)])
def test_the_servers_peak_outside_use_and_denials(site, batches):
    jobs = [on_farm(id, id * HOUR, (id + 2) * HOUR, GRABBED="License:sim#2") for id in (1, 2)] + [on_farm(3, 9, 99)]
    farm = [line for id in (1, 2) for line in use(id * HOUR + 3, (id + 2) * HOUR, "mira@wren01", 2)]
    desks = [*use(2 * HOUR, 5 * HOUR, "omar@desk1", 3), *use(HOUR, 2 * HOUR, "omar@desk1", feature="unlisted")]
    tries = [denied(3 * HOUR - 200 + pause) for pause in (0, 299, 598, 898)]
    others = [denied(3 * HOUR, "omar@desk1"), denied(9, why="(Invalid host. (-9,333))")]
    logged(site, jobs, *start_up(2), *farm, *desks, *tries, *others, stamp(6 * HOUR), licenses="sim,7\nlint,2\nfar,1")
    with batches():
        assert figures(site, OF_THE_SERVER) == {
            ("sim",): [7, 9, 3],
            ("lint",): [0, 0, 0],
            ("unlisted",): [1, 1, 0],
            ("far",): [None, None, None],
            ("(none)",): [None, None, None],
        }
        by_hour = figures(site, OF_THE_SERVER, "hour", where=("--where", "license=sim"))
    assert list(by_hour.values())[1:7] == [[2, 0, 0], [7, 3, 1], [5, 3, 2], [3, 3, 0], [0, 0, 0], [None, None, None]]
    notes = said("report", site.jobs, "--by", "license")
    assert "only of the time that they cover: acmed@east 25%" in notes
    assert "no checkout" not in notes


def test_what_is_no_jobs_is_not_repeated_for_each_user(site):
    logged(site, [on_farm(1, 0, HOUR, GRABBED="License:sim")], stamp(0), *use(0, HOUR))
    assert figures(site, OF_THE_SERVER, "user") == {("sim", "mira"): [None, None, None]}


def test_a_day_with_no_jobs_file_has_a_peak_but_no_outside_use(site):
    jobs = [on_farm(1, -HOUR, HOUR, GRABBED="License:sim")]
    logged(site, jobs, *stamps(-DAY_SECONDS, DAY_SECONDS), *use(-3 * HOUR, -2 * HOUR, "mira@wren01"))
    assert list(figures(site, OF_THE_SERVER, "day").values()) == [[1, None, 0], [0, 0, 0]]


def test_logs_that_match_no_job_are_doubted(site):
    logged(site, [on_farm(1, 0, HOUR, GRABBED="License:sim")], stamp(0), *use(0, HOUR, "root@container"))
    assert "Most jobs have no checkout" in said("report", site.jobs, "--by", "license")


def test_with_no_log_all_are_unknown(site):
    site.write(jobs=[on_farm(1, 0, HOUR, GRABBED="License:sim")])
    describe(site, licenses="sim,4", toml='license_logs = ["gone/*.log"]')
    assert figures(site, (*OF_THE_SERVER, "unasked_jobs", "unused_jobs")) == {("sim",): [None] * 5}
    assert "no file is at" in said("report", site.jobs, "--by", "license")


@pytest.mark.parametrize("batches", [contextlib.nullcontext, lambda: in_windows_of(1)])
def test_jobs_that_take_without_asking_or_ask_without_taking(site, batches):
    sim = {"RESOURCES": "License:sim"}
    jobs = [
        on_farm(1, 100, 9 * HOUR, JOBCLASS="honest", **sim),
        on_farm(2, 200, 8 * HOUR, JOBCLASS="bystander"),
        *(on_farm(id, HOUR, 7 * HOUR, JOBCLASS="taker") for id in (3, 4)),
        on_farm(5, HOUR, 2 * HOUR, "omar", JOBCLASS="hoarder", **sim),
        on_farm(6, 3 * HOUR, 5 * HOUR, "omar", JOBCLASS="brief", **sim),
        on_farm(7, -HOUR, 4 * HOUR, "ines", JOBCLASS="before the log", **sim),
    ]
    taken = [x for start in (HOUR + 5, HOUR + 5, 6 * HOUR) for x in use(start, start + 600, "mira@wren01")]
    honest = [*use(110, 8 * HOUR, "mira@wren01"), *use(3 * HOUR + 9, 3 * HOUR + 9, "omar@wren01")]
    logged(site, jobs, *stamps(0, DAY_SECONDS), *taken, *honest)
    with batches():
        found = figures(site, ("unasked_jobs", "unused_jobs"), "class", where=("--where", "license=sim"))
        assert figures(site, ("unasked_jobs", "unused_jobs", "outside_token_hours"))["sim",] == [2, 1, 0]
    assert {name: counts for (_, name), counts in found.items()} == {
        "honest": [0, 0],
        "taker": [2, None],
        "hoarder": [0, 1],
        "brief": [0, 0],
        "before the log": [0, None],
    }


@pytest.mark.parametrize("command", ["convert", "workload"])
def test_nothing_of_the_logs_or_the_lists_survives_anonymizing(site, tmp_path, monkeypatch, command):
    monkeypatch.setenv("VOV_ANONYMIZE_KEY", "key")
    logged(site, [on_farm(1, 0, HOUR, PROJECT="heron")], stamp(0), *use(0, HOUR, "secret@secret", feature="secret"))
    (site.root / "d.csv").write_text("project,department\nheron,secret")
    hosts = "name,cores,type,resources\nwren01,4,secret,secret"
    describe(site, hosts, "name,tokens,aliases\nsim,1,secret", 'license_logs = "*.log"\ndepartment_list = "d.csv"')
    vov(command, site.jobs, "--out", tmp_path / "out", "--anonymize")
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    tables = [pq.read_table(path) for path in files if path.suffix == ".parquet"]
    written = [*(path.read_bytes().decode("latin-1") for path in files), *(str(x.to_pylist()) for x in tables)]
    assert tables
    assert [word for word in ("secret", "acmed", "a.log", "d.csv") if word in "".join(written)] == []
