"""Causes, what-ifs and `inspect` on farms with each trait of real ones, against the tests' own scheduler."""

from dataclasses import replace

import pytest

from vov_assets_tests.farm.replay.comparing import cause_errors, what_ifs_and_truths
from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.sites import ask, column, in_windows_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Gives a week of a named farm, and its settings file."""
    known = {}

    def write(name):
        if name not in known:
            farm = replace(FARMS[name], days=7)
            known[name] = farm, farm.write(tmp_path_factory.mktemp("farm"))
        return known[name]

    return write


def learned(config, topic):
    return {row["name"]: row for row in ask("inspect", "--config", config) if row["topic"] == topic}


@pytest.mark.parametrize(
    ("name", "what_if", "tolerance"),
    [
        ("desktops", "sim x1.1", 0.3),
        ("desktops", "sim x0.9", 0.3),
        ("desktops, with a log", "sim x1.1", 0.15),
        ("host types", "big +2", 0.2),
        ("drained hosts", "hosts x1.25", 0.2),
        ("drained hosts", "hosts x1.5", 0.2),
        ("chains", "sim x1.2", 0.2),
        ("limits, named", "sim x1.2", 0.05),
        ("limits, unnamed", "sim x1.2", 0.05),
        ("arrays, capped dispatch", "sim x1.2", 0.05),
        ("everything", "hosts x1.25", 0.3),
    ],
)
def test_causes_and_a_what_if_come_close_to_the_truth(written, name, what_if, tolerance):
    farm, config = written(name)
    assert max(cause_errors(farm, config).values()) < 0.1
    ((ours, truth),) = what_ifs_and_truths(farm, config, [what_if]).values()
    assert ours["wait_mean_s"] == pytest.approx(truth, rel=tolerance)
    assert ours["wait_mean_low_s"] < ours["wait_mean_s"] < ours["wait_mean_high_s"]


@pytest.mark.parametrize("name", ["drained hosts", "host types", "desktops"])
def test_a_backlog_adds_no_holds_that_were_not_there(written, name):
    farm, config = written(name)
    history, as_it_is, _ = ask("simulate", "--config", config, "--scale", 1.5)
    true_hours = sum(attempt.ready - attempt.queued for attempt in farm.schedule()) / 3600
    assert as_it_is["hold_share"] * history["wait_hours"] == pytest.approx(true_hours, rel=0.15)


def test_light_users_do_not_wait_behind_the_heavy_ones_of_their_group(written):
    farm, config = written("fair share by user")
    rows = ask("simulate", "--config", config, "--by", "user", "--tokens", "sim=-4")
    ours = {row["user"]: row["wait_mean_s"] for row in rows if row["scenario"] == "sim -4"}
    attempts = farm.schedule(tokens=farm.licenses["sim"] - 4)
    for user in ("ann", "hal"):
        waits = [attempt.start - attempt.queued for attempt in attempts if attempt.user == user]
        assert ours[user] == pytest.approx(sum(waits) / len(waits), rel=0.25)
    assert ours["hal"] < ours["ann"] / 5
    assert "by user, counting jobs; the last two hours" in learned(config, "scheduler")["FairShare"]["finding"]


def test_inspect_shows_each_trait(written):
    config = written("everything")[1]
    rows = ask("inspect", "--config", config)
    by_topic = {topic: {r["name"]: r for r in rows if r["topic"] == topic} for topic in column(rows, "name")}
    assert {(name[:14], row["value"]) for name, row in by_topic["limit"].items()} == {("Limit:regress_", 22)}
    assert "offers bigmem" in by_topic["host_type"]["big"]["finding"]
    assert "lacks bigmem" in by_topic["host_type"]["node"]["finding"]
    assert list(by_topic["chain"]) == ["class flow"]
    assert 4 < by_topic["unavailable"]["sim"]["value"] < 16
    assert by_topic["scheduler"]["dispatch"]["value"] == 30
    assert "hosts are emptied" in by_topic["scheduler"]["reservations"]["finding"]
    assert sum(row["share"] for row in by_topic["waiting"].values()) == pytest.approx(1)


@pytest.mark.parametrize("name", ["short of both", "many holds, no cycle"])
def test_nothing_is_learned_that_is_not_there(written, name):
    rows = ask("inspect", "--config", written(name)[1])
    assert [
        row for row in rows if row["topic"] in ("limit", "unavailable", "chain") or row["name"] == "reservations"
    ] == []


@pytest.mark.parametrize("seed", [1, 3, 5, 8])
def test_where_hosts_are_emptied_the_replay_as_it_is_comes_close_to_history_and_to_the_usual_truth(tmp_path, seed):
    farm = replace(FARMS["drained hosts"], days=7, seed=seed)
    history, as_it_is, _ = ask("simulate", "--config", farm.write(tmp_path), "--scale", 1.5)
    assert as_it_is["hold_share"] < 0.1
    assert as_it_is["wait_mean_s"] == pytest.approx(history["wait_mean_s"], rel=0.25)
    assert as_it_is["wait_mean_s"] == pytest.approx(farm.expected_wait(), rel=0.25)


def test_the_range_allows_for_how_many_hosts_are_emptied_at_once(tmp_path):
    farm = replace(FARMS["drained hosts"], seed=2)
    ((ours, truth),) = what_ifs_and_truths(farm, farm.write(tmp_path), ["hosts x0.75"]).values()
    assert ours["wait_mean_low_s"] < truth < ours["wait_mean_high_s"]


def test_waiting_beside_an_emptied_host_is_not_taken_for_tokens_on_desktops(tmp_path):
    config = replace(FARMS["drained hosts"], seed=3).write(tmp_path)
    assert learned(config, "unavailable") == {}


@pytest.mark.parametrize("name", ["desktops", "limits, unnamed"])
def test_causes_hardly_depend_on_how_history_is_cut(written, name):
    farm, config = written(name)
    with in_windows_of(3000):
        assert max(cause_errors(farm, config).values()) < 0.1


def test_a_licence_that_desktops_keep_short_is_not_called_idle(tmp_path):
    """The farm's jobs never get half of the tokens that the list gives."""
    farm = replace(FARMS["short of tokens"], days=2)
    config = farm.write(tmp_path)
    (tmp_path / "licenses.csv").write_text("sim,75")
    (found,) = ask("advise", "--config", config)
    assert (found["current"], found["unit"]) == (75, "hours of waiting")
    assert "never got more than 35 of its 75 tokens" in found["evidence"]
    more = ask("simulate", "--config", config, "--tokens", "sim=+7")[-1]
    assert more["wait_mean_s"] == pytest.approx(farm.mean_wait(tokens=42), rel=0.3)


def test_hosts_that_are_listed_and_down_are_found_and_stay_down(tmp_path):
    farm = replace(FARMS["short of cores"], days=3)
    config = farm.write(tmp_path)
    (tmp_path / "hosts.csv").write_text("name,cores,ram_gb\nh[1-10],16,128")
    assert max(cause_errors(farm, config).values()) < 0.1
    assert learned(config, "unavailable").keys() == {"host h9", "host h10"}
    _, as_it_is, more = ask("simulate", "--config", config, "--hosts", "h=+2")
    truths = [farm.mean_wait(), farm.mean_wait(hosts=10)]
    assert [as_it_is["wait_mean_s"], more["wait_mean_s"]] == pytest.approx(truths, rel=0.15)


def test_the_words_that_the_host_list_states_win(written, tmp_path):
    farm, config = written("host types")
    (tmp_path / "hosts.csv").write_text(
        "name,cores,ram_gb,resources\nnode[01-08],16,128,bigmem\nbig[01-04],16,256,bigmem"
    )
    (tmp_path / "farm.toml").write_text('timezone = "UTC"\nhost_list = "hosts.csv"')
    source = config.parent / "jobs", "--config", tmp_path / "farm.toml"
    assert learned(config, "term")["bigmem"]["finding"] == "a word that chooses hosts of type big"
    terms = {row["name"]: row["finding"] for row in ask("inspect", *source) if row["topic"] == "term"}
    assert terms["bigmem"] == "a word that chooses hosts, by the host list"
    more_nodes = ask("simulate", "--config", config, "--hosts", "node=+8")[-1]
    assert more_nodes["wait_mean_s"] == pytest.approx(farm.mean_wait(), rel=0.1)


def test_the_order_of_the_host_list_does_not_decide_which_type_is_filled_first(written, tmp_path):
    farm, config = written("host types")
    (tmp_path / "hosts.csv").write_text("name,cores,ram_gb\nbig[01-04],16,256\nnode[01-08],16,128")
    (tmp_path / "farm.toml").write_text('timezone = "UTC"\nhost_list = "hosts.csv"')
    as_it_is = ask("simulate", config.parent / "jobs", "--config", tmp_path / "farm.toml", "--scale", 1)[1]
    assert as_it_is["wait_mean_s"] == pytest.approx(farm.mean_wait(), rel=0.05)
