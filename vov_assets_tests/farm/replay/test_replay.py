from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vov_assets_tests.answers.plan.true_plans import true_refusals
from vov_assets_tests.farm.replay.comparing import what_ifs_and_truths
from vov_assets_tests.farm.replay.truth import FARMS, Farm
from vov_assets_tests.helpers import DAY, T0, job, rows, vov, write_jobs
from vov_assets_tests.sites import DAY_SECONDS, HOUR, ask, column, describe, in_windows_of, said

pytestmark = pytest.mark.slow

NEXT = DAY + timedelta(1)


def in_turn(count, seconds=HOUR, **fields):
    """Jobs that were submitted together, and ran one after another."""
    return [job(n + 1, n * seconds, (n + 1) * seconds, wait=n * seconds, **fields) for n in range(count)]


def replayed(site, folder, *options):
    """The jobs of the last replay, with their times after T0."""
    *_, last = ask("simulate", site.jobs, "--out", folder / "out", *options)
    name = last["scenario"].replace(" +", "+").replace(" ", "-")
    times = ("submit_time", "start_time", "end_time")
    jobs = rows(folder / "out" / name / "jobs.parquet")
    return [row | {time: row[time] and int(row[time].timestamp()) - T0 for time in times} for row in jobs]


@pytest.mark.parametrize("name", list(FARMS)[:3])
def test_what_ifs_come_within_a_tenth_of_the_truth(tmp_path, name):
    farm = replace(FARMS[name], days=4)
    found = what_ifs_and_truths(farm, farm.write(tmp_path), ["sim x0.9", "sim x1.2", "hosts x0.75", "hosts x1.25"])
    truths = {scenario: truth for scenario, (_, truth) in found.items()}
    assert {scenario: row["wait_mean_s"] for scenario, (row, _) in found.items()} == pytest.approx(truths, rel=0.1)


def test_report_and_simulate_give_one_mean_wait_for_a_day(site):
    """The second job is submitted on the day before the one on which it starts, and the fourth on that day."""
    later, last = NEXT + timedelta(1), NEXT + timedelta(2)
    describe(site, None, "sim,1")
    site.write(DAY, [job(9)])
    holder = job(1, -HOUR, HOUR, day=NEXT, wait=0, LICENSES="sim")
    site.write(NEXT, [holder, job(2, HOUR, 2 * HOUR, day=NEXT, wait=2 * HOUR, LICENSES="sim")])
    holder = job(3, -HOUR, 5 * HOUR, day=later, wait=0, LICENSES="sim")
    site.write(later, [holder, job(4, 5 * HOUR, 6 * HOUR, day=later, wait=6 * HOUR, LICENSES="sim")])
    site.write(last, [job(5, day=last)])
    day = "--from", NEXT, "--to", NEXT
    (reported,) = ask("report", site.jobs, "--by", "queue", *day)
    history, as_it_is, _ = ask("simulate", site.jobs, "--tokens", "sim=2", *day)
    assert reported["wait_mean_s"] == history["wait_mean_s"] == as_it_is["wait_mean_s"] == HOUR


def test_refusals_outside_the_farm_are_predicted_and_a_rise_is_named(tmp_path):
    farm = replace(FARMS["desktops, with a log"], days=4)
    arguments = "simulate", "--config", farm.write(tmp_path), "--tokens", "sim=-4,+6"
    real, as_it_is, fewer, more = column(ask(*arguments), "refusals").values()
    owned = farm.tokens["sim"]
    assert real == as_it_is == pytest.approx(true_refusals(farm, owned), rel=0.05)
    assert fewer == pytest.approx(true_refusals(farm, owned - 4), rel=0.25)
    assert more == pytest.approx(true_refusals(farm, owned + 6), abs=0.15 * real)
    assert f"That would rise to {fewer:,.0f} under sim -4." in said(*arguments)


def test_refusals_are_unknown_with_no_log(site):
    describe(site, None, "sim,2")
    site.write(jobs=in_turn(2, LICENSES="sim"))
    assert set(column(ask("simulate", site.jobs, "--tokens", "sim=1"), "refusals").values()) == {None}


def test_the_result_is_the_same_each_time_and_holds_are_found_however_history_is_cut(tmp_path):
    arguments = "--config", replace(FARMS["many holds, no cycle"], days=2).write(tmp_path), "--tokens", "sim=+20"
    whole = ask("simulate", *arguments)
    assert ask("simulate", *arguments) == whole
    with in_windows_of(700):
        cut = ask("simulate", *arguments)
    assert column(cut, "jobs") == column(whole, "jobs")
    assert cut[1]["hold_share"] == pytest.approx(whole[1]["hold_share"], rel=0.05)
    assert cut[2]["wait_mean_s"] == pytest.approx(whole[2]["wait_mean_s"], rel=0.05)


def test_tokens_and_hosts_buy_what_they_should_at_their_price(site):
    describe(site, "node1,4", "sim,1,10", "[[prices]]\ncore_hour = 1")
    site.write(jobs=in_turn(4, LICENSES="sim"))
    found = ask("simulate", site.jobs, "--tokens", "SIM=2,4", "--scale", 2)
    assert column(found, "wait_mean_s") == {
        "history": 5400,
        "as it is": 5400,
        "sim=2": 1800,
        "sim=4": 0,
        "hosts x2": 5400,
    }
    assert [(row["extra_cost"], row["cost_per_hour_saved"]) for row in found[2:]] == [(240, 60), (720, 120), (96, None)]
    assert [row["utilization"] * 24 for row in found] == pytest.approx([1, 1, 1, 1, 0.5])
    ranked = ask("simulate", site.jobs)
    assert [row["scenario"] for row in ranked[2:]] == ["sim +1", "sim -1", "hosts x0.9"]
    both = ask("simulate", site.jobs, "--tokens", "sim=4", "--scale", 0.5, "--combine")[-1]
    assert (both["scenario"], both["cores"], both["wait_mean_s"]) == ("sim=4, hosts x0.5", 2, 1800)


def test_priority_goes_first_and_a_job_that_does_not_fit_is_passed_over(site, tmp_path):
    describe(site, "node1,4,,4000")
    site.write(
        jobs=[
            job(1, 0, 100, wait=0, RESOURCES="CORES/1 RAM/3000"),
            job(2, 200, 300, wait=190, RESOURCES="CORES/1 RAM/3000"),
            job(3, 100, 200, wait=80, RESOURCES="CORES/1 RAM/3000", SPRIORITY=9),
            job(4, 30, 40, wait=0, RESOURCES="CORES/1 RAM/500"),
        ]
    )
    assert {row["job_id"]: row["start_time"] for row in replayed(site, tmp_path, "--scale", 1)} == {
        1: 0,
        2: 200,
        3: 100,
        4: 30,
    }


def test_a_rerun_follows_its_earlier_attempt(site, tmp_path):
    describe(site, None, "sim,1")
    rerun = job(2, 2 * HOUR + 60, 3 * HOUR, wait=0, LICENSES="sim")
    site.write(jobs=[*in_turn(2, LICENSES="sim", STATUS="Failed"), rerun])
    assert [row["start_time"] for row in replayed(site, tmp_path, "--tokens", "sim=9")] == [0, 0, HOUR + 60]


def test_it_starts_warm_follows_the_inventory_and_leaves_out_provisional_days(site, tmp_path):
    """The token is held from the day before. A second one comes at the next midnight."""
    later, last = NEXT + timedelta(1), NEXT + timedelta(2)
    describe(site, "node1,8", f"name,tokens,from,until\nsim,1,,{NEXT}\nsim,2,{later},")
    site.write(DAY, [job(9)])
    site.write(NEXT, [job(n, day=NEXT, wait=0, RESOURCES="CORES/7", start=n, end=n + 1) for n in range(100, 200)])
    holder = job(1, -DAY_SECONDS - 60, HOUR, day=later, LICENSES="sim")
    site.write(later, [holder, job(2, 0, 60, day=later, wait=DAY_SECONDS + 30, LICENSES="sim")])
    site.write(last, [job(n, 0, 20 * HOUR, day=last, wait=0) for n in (3, 4)])
    found = {row["job_id"]: row["start_time"] for row in replayed(site, tmp_path, "--from", NEXT, "--scale", 1)}
    assert (found[1], found[2], 3 in found) == (DAY_SECONDS - 60, 2 * DAY_SECONDS, False)
    assert f"provisional days after {later} are left out" in said("simulate", site.jobs, "--scale", 1)


def test_a_job_that_could_never_run_is_counted_and_named(site):
    describe(site, "node1,4,,,1", "sim,2")
    huge = [job(7, RESOURCES="CORES/5", STATUS="Failed"), job(7, 300, 400), job(8, RESOURCES="GPUS/2")]
    site.write(jobs=[*in_turn(2, GRABBED="License:sim#2"), *huge, job(9, None)])
    found = ask("simulate", site.jobs, "--tokens", "sim=1")
    assert [(row["never_ran"], row["wait_saved_hours"]) for row in found] == [(0, None), (3, None), (5, None)]
    message = said("simulate", site.jobs, "--tokens", "sim=1")
    assert "sim=1: 5 jobs could never run" in message
    assert "leave them out: 1, 2, 7, 8." in message
    assert "Warning: The replay of the farm as it is could not run 3 jobs" in message


def test_a_disagreement_with_history_and_the_share_of_holds_are_said(site):
    describe(site, "node1,1")
    site.write(jobs=[job(n, 0, HOUR, wait=0) for n in range(9)])
    assert "disagree too much to rely on" in said("simulate", site.jobs)
    site.write(jobs=[job(1, HOUR, 2 * HOUR, wait=HOUR)])
    assert "100% of history's waiting is kept as holds" in said("simulate", site.jobs)
    assert {row["wait_mean_s"] for row in ask("simulate", site.jobs, "--scale", 9)} == {HOUR}


@pytest.mark.parametrize(("filed", "share"), [([], 0), ([-2], 0), ([-1], 1)], ids=["before", "in a gap", "filed"])
def test_room_on_a_day_without_its_file_is_no_sign_of_a_hold(site, filed, share):
    """The job that had the only core until just before midnight would be in that file."""
    describe(site, "node1,1")
    for day in (DAY + timedelta(offset) for offset in filed):
        site.write(day, [job(9, 0, 60, day=day, wait=0)])
    site.write(DAY, [job(1, 0, HOUR, wait=HOUR)])
    site.write(NEXT, [job(2, 0, 60, day=NEXT, wait=0)])
    assert ask("simulate", site.jobs, "--scale", 1)[1]["hold_share"] == share


def test_more_demand_advised_requests_and_waits_by_a_key(site):
    describe(site, "node1,8,,8192")
    site.write(
        jobs=[line | {"USER": f"u{line['ID'] % 2}"} for line in in_turn(200, 60, RESOURCES="RAM/8192", MAXRAM=800)]
    )
    _, base, fewer, more, advised = ask("simulate", site.jobs, "--demand", "0.5,1.2", "--advised")
    assert [fewer["jobs"], more["jobs"]] == pytest.approx([100, 240], abs=15)
    assert fewer["wait_mean_s"] < base["wait_mean_s"] < more["wait_mean_s"]
    assert (base["wait_mean_s"], advised["wait_mean_s"]) == (199 * 30, 24 * 30)
    by_user = ask("simulate", site.jobs, "--scale", 2, "--by", "user", "--where", "user=u1")
    assert [(row["user"], row["jobs"], row["wait_mean_s"]) for row in by_user] == [
        ("u1", 100, s) for s in (5940, 5940, 2970)
    ]


needs = st.sampled_from(
    ["CORES/1", "CORES/3 RAM/3000", "CORES/2 RAM/600 GPUS/1", "CORES/2 License:sim#2", "License:sim"]
)
lines = st.tuples(
    st.integers(0, 300), st.integers(0, 200), needs, st.sampled_from(["", "", "a a a b b"]), st.booleans()
)


@given(st.lists(lines, min_size=1, max_size=30), st.sampled_from([3, 1000]))
def test_no_replay_exceeds_the_farm_or_changes_a_job(tmp_path_factory, drawn, batch):
    folder = tmp_path_factory.mktemp("replay")
    for queue in ("one", "two"):
        jobs = [
            job(n, start, start + seconds, wait=0, RESOURCES=asked, DPHOSTS=slots * (queue == "one"), USER=queue)
            for n, (start, seconds, asked, slots, second) in enumerate(drawn)
            if second == (queue == "two")
        ]
        write_jobs(folder / f"{queue}/2026.03.15", jobs)
    (folder / "hosts").write_text("name,cores,ram_mb,gpus,queue\na,4,4000,0,one\nb,3,3500,1,")
    (folder / "licenses").write_text("sim,3")
    (folder / "toml").write_text('host_list = "hosts"\nlicense_list = "licenses"')
    with in_windows_of(batch):
        vov(
            "simulate",
            folder / "one",
            folder / "two",
            "--config",
            folder / "toml",
            "--scale",
            1,
            "--out",
            folder / "out",
        )

    found = rows(folder / "out/as-it-is/jobs.parquet")
    assert sorted((row["end_time"] - row["start_time"]).seconds for row in found) == sorted(line[1] for line in drawn)
    assert all(row["submit_time"] <= row["start_time"] for row in found)
    assert {row["exec_host"] for row in found if row["user_name"] == "two"} <= {"b"}
    for moment in (row["start_time"] for row in found):
        held = Counter()
        for row in (row for row in found if row["start_time"] <= moment < row["end_time"]):
            held.update(dict(row["license_counts"] or []), gpus=row["gpus"])
            for host in row["dp_hosts"] or [row["exec_host"]] * row["cores"]:
                held.update({host: 1, f"{host} MB": (row["requested_ram_mb"] or 0) // row["cores"]})
        assert held <= Counter({"sim": 3, "gpus": 1, "a": 4, "b": 3, "a MB": 4000, "b MB": 3500})


def test_each_replay_is_a_run_folder_that_passes_its_checks_and_has_the_same_waits(tmp_path):
    config = Farm(hosts=8, tokens=20, days=1).write(tmp_path)
    options = ("--config", config, "--out", tmp_path / "out")
    _, *replays = ask("simulate", *options, "--tokens", "sim=+10", "--demand", 1.2, "--html", tmp_path / "page.html")
    for row, name in zip(replays, ("as-it-is", "sim+10", "demand-x1.2"), strict=True):
        vov("check", tmp_path / "out" / name)
        final = {
            event["task_id"]: event["scheduling_delay"] for event in rows(tmp_path / "out" / name / "task.parquet")
        }
        assert sum(final.values()) / 1000 / HOUR == pytest.approx(row["wait_hours"])
    assert "30 tokens of sim instead of 20" in (tmp_path / "page.html").read_text()
    assert "from before: demand-x1.2, sim+10." in said("simulate", *options, "--scale", 1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--tokens", "simm=3"], "lacks simm; it has sim"),
        (["--tokens", "sim=many"], "is not like NAME=50"),
        (["--scale", "2"], "needs a host list"),
        (["--demand", "0"], "above 0"),
        (["--hosts", "big=+1"], "has no type big; set host_list"),
    ],
)
def test_a_wrong_what_if_is_refused(site, options, words):
    site.write()
    assert "needs to know the farm" in said("simulate", site.jobs, *options, status=2)
    describe(site, None, "sim,1")
    assert words in said("simulate", site.jobs, *options, status=2)


def test_gpus_are_unlimited_if_the_host_list_has_none(site):
    describe(site, "node1,4")
    site.write(jobs=[job(1, RESOURCES="GPUS/1")])
    assert {row["never_ran"] for row in ask("simulate", site.jobs)} == {0}
    assert "GPUs are taken to be unlimited" in said("simulate", site.jobs)


@pytest.mark.parametrize("command", ["simulate", "plan --target p95=1m"])
def test_tokens_that_are_shared_or_overdrawn_put_a_count_in_doubt(site, command):
    terms = {"sim": "DUP_GROUP=U", "lint": "OVERDRAFT=1", "synth": "DUP_GROUP=NONE"}
    features = "".join(f"FEATURE {name} acmed 1.0 permanent 4 {terms[name]} SIGN=1\n" for name in terms)
    (site.root / "acme.lic").write_text(features)
    (site.root / "fees.csv").write_text("name,yearly_fee\n" + "".join(f"{name},100\n" for name in terms))
    site.configure('license_list = ["acme.lic", "fees.csv"]')
    site.write(jobs=[job(n, LICENSES=name) for n, name in enumerate(terms, 1)])
    notes = said(*command.split())
    assert "share a token of sim (DUP_GROUP). The replay gives each job its own" in notes
    assert "more tokens of lint than are owned (OVERDRAFT). The replay gives none" in notes


def test_nothing_is_called_cheapest_while_a_rival_has_no_price(site, tmp_path):
    describe(site, "node[1-9],1", "sim,1", "[[prices]]\ncore_hour = 1")
    for_cores = [
        job(
            n,
            9 * HOUR + (n == 19) * HOUR,
            10 * HOUR + (n == 19) * HOUR,
            wait=(n == 19) * HOUR,
            EXEHOST=f"node{n % 9 + 1}",
        )
        for n in range(10, 20)
    ]
    site.write(jobs=in_turn(4, LICENSES="sim") + for_cores)
    found = ask("simulate", site.jobs, "--html", tmp_path / "page.html")
    assert [(row["scenario"], row["cost_per_hour_saved"]) for row in found[2:4]] == [
        ("sim +1", None),
        ("hosts x1.1", 24),
    ]
    assert (
        "The change that saves the most of those tried: 2 tokens of sim instead of 1"
        in (tmp_path / "page.html").read_text()
    )


def test_a_what_if_may_leave_none_of_the_chosen_jobs(site):
    describe(site, None, "sim,1")
    site.write(jobs=in_turn(3, LICENSES="sim"))
    assert [(row["jobs"], row["wait_mean_s"]) for row in ask("simulate", site.jobs, "--demand", 0.001)][2] == (0, None)


def test_agreement_is_judged_for_each_value_of_a_key(site):
    """The errors cancel: in history bob went first, though ann had the higher priority."""
    describe(site, None, "sim,1")
    first, second = in_turn(2, LICENSES="sim")
    site.write(jobs=[first | {"USER": "bob"}, second | {"SPRIORITY": 9}, job(3, USER="cy", wait=0)])
    assert ask("simulate", site.jobs, "--tokens", "sim=2")[1]["agrees"]
    by_user = ask("simulate", site.jobs, "--tokens", "sim=2", "--by", "user")
    assert [row["agrees"] for row in by_user if row["scenario"] == "as it is"] == [False, False, True]
    assert "too much to rely on for ann, bob" in said("simulate", site.jobs, "--by", "user")


def test_hosts_of_one_type_are_added_or_dropped_at_their_own_price(site):
    describe(site, "name,cores,core_hour,resources\nnode[1-2],1,1,small\nbig1,1,3,bigmem", "sim,9")
    site.write(jobs=in_turn(4, RESOURCES="bigmem", EXEHOST="big1"))
    _, _, *found = ask("simulate", site.jobs, "--hosts", "BIG=+1,4", "--hosts", "node=-1,+5")
    assert [(row["scenario"], row["wait_mean_s"], row["hosts"], row["extra_cost"]) for row in found] == [
        ("big hosts +1", 1800, 4, 72),
        ("big hosts=4", 0, 6, 216),
        ("node hosts -1", 5400, 2, -24),
        ("node hosts +5", 5400, 8, 120),
    ]
    assert found[0]["extra_cost_per_year"] == 3 * 8760


def test_under_more_demand_savings_are_against_the_same_demand(site):
    describe(site, None, "sim,1,10")
    site.write(jobs=in_turn(4, LICENSES="sim"))
    _, _, grown, bought = ask("simulate", site.jobs, "--demand", 2, "--tokens", "sim=+0,+1", "--combine")
    assert (grown["wait_saved_hours"], grown["extra_cost"]) == (0, 0)
    assert bought["wait_saved_hours"] == pytest.approx(grown["wait_hours"] - bought["wait_hours"])
    assert bought["cost_per_hour_saved"] == pytest.approx(240 / bought["wait_saved_hours"])


def test_a_wait_that_history_does_not_explain_has_a_wide_range_and_is_marked_where_it_stands(site, tmp_path):
    describe(site, "node1,1")
    site.write(jobs=[job(1, HOUR, 2 * HOUR, wait=HOUR)])
    _, as_it_is, more = ask("simulate", site.jobs, "--scale", 9)
    assert (as_it_is["agrees"], more["reliable"], more["wait_mean_low_s"]) == (False, False, 0)
    result = vov("simulate", site.jobs, "--scale", 9, "--by", "user", "--html", tmp_path / "page.html")
    assert "60 min?" in result.stdout
    assert result.stderr.startswith("Warning: Replayed as it is")
    assert all(words in (tmp_path / "page.html").read_text() for words in ("Waits by user", "Cannot be relied on"))


def test_the_page_recommends_the_cheapest_change_that_saves_most_and_not_the_smallest(site, tmp_path):
    describe(site, None, "sim,1,1")
    site.write(jobs=in_turn(20, 600, LICENSES="sim"))
    vov("simulate", site.jobs, "--tokens", "sim=2,5,20,40", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "of those tried: 5 tokens of sim instead of 1" in page
    assert "That costs 35,040 more a year" in page


def test_a_filter_does_not_change_the_advised_replay(site):
    describe(site, "node1,8,,8192")
    jobs = in_turn(200, 60, RESOURCES="RAM/8192", MAXRAM=800)
    site.write(jobs=[line | {"USER": "u3" if line["ID"] % 20 == 0 else "u1"} for line in jobs])
    of_all = ask("simulate", site.jobs, "--advised", "--by", "user")
    chosen = ask("simulate", site.jobs, "--advised", "--where", "user=u3")
    assert chosen[-1]["wait_mean_s"] == of_all[-1]["wait_mean_s"] < chosen[1]["wait_mean_s"] / 5


def test_adding_to_a_licence_with_no_tokens_of_its_own_is_refused(site):
    describe(site, None, "name,tokens,pool,weight\nsuite,8,,\nfast,,suite,4\nfree,uncounted,,")
    site.write()
    assert "takes the tokens of the pool suite" in said("simulate", site.jobs, "--tokens", "fast=+1", status=2)
    assert "is uncounted" in said("simulate", site.jobs, "--tokens", "free=+1", status=2)


def test_no_value_of_a_key_agrees_while_many_jobs_could_never_run(site):
    describe(site, "node1,4")
    site.write(jobs=[job(1, wait=0), job(2, wait=0, RESOURCES="CORES/5")])
    assert [row["reliable"] for row in ask("simulate", site.jobs, "--scale", 1.1, "--by", "user")][1:] == [False, False]


def test_too_much_work_is_refused_before_any_replay(site):
    site.write()
    describe(site, "node[1-4000],8", "\n".join(f"f{n},10" for n in range(1000)))
    assert "over 1,000 what-ifs: with so many licences" in said("simulate", site.jobs, status=2)
    assert "would add 3,996,000 hosts" in said("simulate", site.jobs, "--scale", 1000, status=2)
    assert "would add 999,999 hosts" in said("simulate", site.jobs, "--hosts", "node=+999999", status=2)
    assert "a plan takes up to 200" in said("plan", site.jobs, "--target", "p95=1m", status=2)
