"""`review` on a farm that can be worked out by hand: each day four jobs of an hour come at once, for a token each."""

from datetime import timedelta

import pytest

from vov_assets.answers.answer import Form
from vov_assets.answers.questions import Plan, Report, Review
from vov_assets.answers.review import page
from vov_assets.api import Site
from vov_assets.render.columns import records
from vov_assets_tests.helpers import DAY, job, report, vov
from vov_assets_tests.sites import HOUR, ask, describe, said

LICENSES = "name,tokens,token_hour,from,until,contract\n"
HOSTS = "name,cores,core_hour,from,until\n"
BOUGHT = f"{LICENSES}sim,1,0.5,,,a\nsim,1,2,{DAY + timedelta(8)},,b\n"
replays = pytest.mark.slow


def day(number):
    return DAY + timedelta(number)


def write_days(site, places, hosts=lambda number, place: "node1", jobs=lambda number: 4, asks="License:sim#1"):
    """On each day, so many jobs can run at once. One more day follows, which is provisional."""
    for number, at_once in enumerate([*places, places[-1]]):
        lines = [
            job(
                100 * number + n + 1,
                HOUR + (wait := n // at_once * HOUR),
                2 * HOUR + wait,
                wait=wait,
                day=day(number),
                RESOURCES=f"CORES/1 {asks}",
                EXEHOST=hosts(number, n % at_once),
                USER=f"user{number}-{n}",  # Else each day would seem to follow from the last.
                PROJECT="late" if n >= 2 else "early",
            )
            for n in range(jobs(number))
        ]
        site.write(day(number), lines)


@pytest.fixture
def bought(site):
    describe(site, licenses=BOUGHT, toml='currency = "EUR"')
    write_days(site, [1] * 8 + [2] * 9)
    return site


def reviewed(**options):
    """Returns the rows, and all that a terminal would show."""
    answer = Site().ask(Review(**options), Form(for_terminal=True))
    return records(answer.rows), " ".join(" ".join([answer.text(), *answer.warnings, *answer.notes]).split())


def words(*arguments):
    return " ".join(vov("review", *arguments).output.split())


@replays
def test_a_purchase_has_its_waits_its_prediction_its_saving_and_the_cost_of_its_own_contract(bought):
    (row,), text = reviewed()
    assert row.pop("predicted_low_s") < 1800 < row.pop("predicted_high_s")
    assert row == {
        "day": str(day(8)),
        "kind": "license",
        "name": "sim",
        "before": 1,
        "after": 2,
        "wait_before_s": 5400,
        "wait_after_s": 1800,
        "predicted_s": 1800,
        "work_ratio": 1,
        "wait_without_s": 5400,
        "saved_hours": 9 * 4,
        "extra_cost": 9 * 24 * 2,
        "prediction_reliable": True,
        "saving_reliable": True,
        "judged_with": None,
        "first_day": str(DAY),
        "last_day": str(day(16)),
    }
    assert "It worked: in the 9 days after, it saved 36 hours of waiting, and it cost 432 EUR." in text
    assert "within that range, with about as much work as before" in text


@replays
def test_the_range_only_chooses_the_changes_and_a_filter_the_waits(bought):
    assert ask("review", "--from", day(8), "--to", day(8)) == ask("review")
    assert "The lists have no change" in words("--from", day(9))
    (row,) = ask("review", "--where", "project=late")
    (reported,) = report("--where", "project=late", "--by", "queue", "--to", day(7))
    assert (row["wait_before_s"], row["saved_hours"], row["work_ratio"]) == (reported["wait_mean_s"], 9 * 3, 1)
    assert "no job started" in words("--where", "project=nobody")


@replays
def test_a_notebook_gets_the_same_columns_with_or_without_a_row(bought, tmp_path):
    full, empty = Site().review(), Site().review(first_day=day(9))
    assert list(full) == list(empty) == vov("review", "--format", "csv").stdout.splitlines()[0].split(",")
    assert (len(full), len(empty), full["day"][0].date()) == (1, 0, day(8))
    assert "no change" in empty.attrs["notes"][0]
    for days in ((), ("--from", day(9))):
        vov("review", *days, *(part for end in ("xlsx", "parquet", "html") for part in (f"--{end}", tmp_path / end)))
        assert ("It worked" in (tmp_path / "html").read_text()) == (not days)


@replays
def test_a_cut_adds_waiting_and_saves_the_price_of_what_ended(site):
    describe(site, licenses=f"{LICENSES}sim,2,1,,{day(6)},a\nsim,1,9,{day(7)},,a\n")
    write_days(site, [2] * 7 + [1] * 7)
    (row,), text = reviewed()
    assert (row["predicted_s"], row["saved_hours"], row["extra_cost"]) == (5400, -7 * 4, -7 * 24)
    assert "it added 28 hours of waiting, and owning cost 168 less" in text


@replays
@pytest.mark.parametrize(("dates", "places", "cost"), [(f"{day(7)},", (2, 3), 1680), (f",{day(6)}", (3, 2), -1680)])
def test_a_renewal_on_the_same_day_is_not_in_the_cost(site, dates, places, cost):
    describe(site, licenses=f"{LICENSES}sim,2,1,,{day(6)},a\nsim,2,1.5,{day(7)},,b\nsim,1,10,{dates},c\n")
    write_days(site, [places[0]] * 7 + [places[1]] * 7)
    assert ask("review")[0]["extra_cost"] == cost


@replays
def test_the_cost_is_of_the_same_days_as_the_saving(bought):
    bought.file(day(10)).unlink()
    (row,) = ask("review")
    assert (row["saved_hours"], row["extra_cost"]) == (8 * 4, 8 * 24 * 2)


@replays
@pytest.mark.parametrize("dates", [f"{day(7)},", f",{day(6)}"])
def test_dates_that_the_jobs_contradict_give_no_row_and_break_no_page(site, dates):
    describe(site, licenses=f"{LICENSES}sim,2,1,{dates},\n")
    write_days(site, [2] * 14)
    rows, text = reviewed()
    assert (rows, record_on(farm_page())) == ([], None)
    assert "jobs ran on tokens or hosts that the lists lack then" in text


@replays
def test_the_changes_of_one_day_are_judged_together_and_add_up(site):
    hosts = f"{HOSTS}node1,1,0.1,,\nnode2,1,0.1,{day(8)},\n"
    describe(site, hosts, f"{BOUGHT}idle,5,,{day(8)},,\n")
    write_days(site, [1] * 8 + [2] * 7, hosts=lambda _, place: f"node{place + 1}")
    rows, text = reviewed()
    assert [(row["name"], row["before"], row["after"], row["saved_hours"], row["extra_cost"]) for row in rows] == [
        ("idle", 0, 5, 7 * 4, None),
        ("sim", 1, 2, None, 7 * 24 * 2),
        ("node", 1, 2, None, 7 * 24 / 10),
    ]
    assert {row["predicted_s"] for row in rows} == {1800}
    assert rows[1]["judged_with"] == "idle, node"
    assert "These are judged together" in text
    assert ", and it cost" not in text, "a part of the cost is unknown"


@replays
@pytest.mark.parametrize(
    ("new", "changes"), [("big1", [("big", 0, 1), ("node", 1, 0)]), ("node2", [("node", 1, 1)])], ids=["type", "size"]
)
def test_hosts_that_are_replaced_by_others_are_replayed_as_listed(site, new, changes):
    describe(site, f"{HOSTS}node1,1,0.1,,{day(6)}\n{new},2,0.1,{day(7)},\n")
    write_days(site, [1] * 7 + [2] * 7, hosts=lambda number, _: new if number >= 7 else "node1", asks="")
    rows = ask("review")
    assert [(row["name"], row["before"], row["after"]) for row in rows] == changes
    assert (rows[0]["predicted_s"], rows[0]["wait_without_s"], rows[0]["saved_hours"]) == (1800, 5400, 7 * 4)
    assert sum(row["extra_cost"] for row in rows) == pytest.approx(7 * 24 * 0.1)


@replays
def test_jobs_that_a_first_purchase_made_possible_have_no_wait_without_it(site):
    describe(site, licenses=f"{LICENSES}sim,2,,{day(7)},,\n")
    write_days(site, [2] * 14)
    for number in range(7):
        site.write(day(number), [job(100 * number + 1, day=day(number), wait=0)])
    (row,), text = reviewed()
    assert [row[name] for name in ("before", "wait_without_s", "saved_hours", "extra_cost")] == [0, None, None, None]
    assert "it let 28 jobs run that otherwise could not have" in text


@replays
def test_a_purchase_that_was_not_needed_is_not_said_to_have_worked(site):
    describe(site, licenses=f"{LICENSES}sim,1,,,,\nidle,1,1,,,a\nidle,1,3,{day(7)},,b\n")
    write_days(site, [1] * 14)
    (row,), text = reviewed()
    assert row["saved_hours"] == 0
    assert "it made no clear difference to waiting, and it cost 504" in text


@replays
def test_a_prediction_that_missed_is_made_again_for_the_work_that_came(site):
    describe(site, licenses=BOUGHT)
    write_days(site, [1] * 8 + [2] * 7, jobs=lambda number: 4 if number < 8 else 8)
    (row,), text = reviewed()
    assert (row["predicted_s"], row["wait_after_s"], row["work_ratio"]) == (1800, 5400, 2)
    assert "above that range, with 100% more work than before. For that much work they predicted" in text


@replays
def test_a_replay_that_disagrees_with_history_is_marked(site):
    describe(site, licenses=BOUGHT)
    write_days(site, [1] * 8 + [4] * 7)
    (row,), text = reviewed()
    assert (row["prediction_reliable"], row["saving_reliable"]) == (True, False)
    assert "its effect on waiting is uncertain" in text
    assert "1.5 h?" in text
    assert "They disagree too much" in text


@replays
def test_a_cut_adds_no_more_waiting_than_there_was(site):
    """The list says one token, but the jobs got two."""
    describe(site, licenses=f"{LICENSES}sim,4,,,{day(6)},\nsim,1,,{day(7)},,\n")
    write_days(site, [4] * 7 + [2] * 7)
    assert ask("review")[0]["saved_hours"] == -7 * 2


@replays
def test_a_side_ends_at_another_change_or_after_28_days(site):
    describe(site, licenses=f"{LICENSES}sim,1,,,,a\nsim,1,,{day(30)},,b\nsim,2,,{day(37)},,c\n")
    write_days(site, [1] * 30 + [2] * 7 + [4] * 30)
    found = [(row["first_day"], row["last_day"], row["wait_before_s"], row["wait_after_s"]) for row in ask("review")]
    assert found == [(str(day(2)), str(day(36)), 5400, 1800), (str(day(30)), str(day(64)), 1800, 0)]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (f"sim,1,,,,a\nsim,1,,{day(6)},,b", "the files have 6 settled days before it, and a review needs 7"),
        (f"sim,1,,,,a\nsim,1,,{day(12)},,b", "the files have 6 settled days after it"),
        (f"sim,1,,,,a\nsim,1,,{day(8)},,b\nnew,1,,{day(10)},,", f"the change of {day(10)} is only 2 days after it"),
        (f"sim,1,1,,{day(7)},a\nsim,1,2,{day(8)},,b", "the contracts of sim changed. That has no row, as no count"),
        (
            "\n".join(f"sim,1,,{day(n)},,c{n}" for n in range(13)),
            f"3 earlier days have no row either: `review --to {day(2)}`",
        ),
    ],
    ids=["too early", "too late", "too close", "renewal", "daily"],
)
def test_a_change_with_no_row_has_its_reason(site, rows, reason):
    describe(site, licenses=LICENSES + rows)
    write_days(site, [1] * 18)
    assert ask("review") == []
    assert "can be reviewed" in (text := words())
    assert reason in text


def test_a_day_with_no_file_is_not_settled(bought):
    for number in (2, 3):
        bought.file(day(number)).unlink()
    assert "6 settled days before it" in words()


def test_hosts_that_are_only_renamed_are_no_change_and_no_lists_are_an_error(site):
    write_days(site, [1] * 14)
    assert "set host_list, license_list or both" in said("review", status=2)
    describe(site, f"{HOSTS}node1,1,0.1,,{day(6)}\nnode2,1,0.2,{day(7)},\n")
    assert "The lists have no change" in words()


def farm_page(**days):
    return Site().ask(Report(**days), Form(with_page=True, with_rows=False)).page


def record_on(shown):
    return next((section for section in shown.sections if section.title == page.TITLE), None)


@replays
def test_the_farms_page_has_the_record_and_a_leads_page_has_not(bought):
    bought.file(day(3)).unlink()
    shown = farm_page(first_day=day(12))
    verdicts, _, gap = record_on(shown).text.partition(" No jobs file for ")
    assert verdicts in words()
    assert gap == f"{day(3)}."
    assert [cell.text for cell in record_on(shown).table.rows[0][:4]] == [str(day(8)), "sim", "1", "2"]
    assert [record_on(subpage.page) for subpage in shown.subpages] == [None, None]


@replays
def test_the_plans_document_has_the_same_record(bought):
    document = Site().ask(Plan(target="mean=1h"), Form(with_page=True)).page
    assert record_on(document).text == record_on(farm_page()).text


def test_a_page_reviews_only_the_latest_changes_in_its_reach(site, monkeypatch):
    judged, judge = [], page.judge
    monkeypatch.setattr(page, "judge", lambda *given: judged.append(given[1].change.day) or judge(*given))
    describe(site, licenses=f"{LICENSES}sim,1,,,,\n" + "".join(f"idle,1,,{day(7 * n)},,c{n}\n" for n in range(1, 5)))
    write_days(site, [1] * 35)
    assert record_on(farm_page(last_day=day(6))) is None
    assert judged == []
    assert "1 other day of change" in record_on(farm_page()).text
    assert judged == [day(14), day(21), day(28)]


@replays
def test_a_damaged_day_outside_the_range_costs_only_the_row(bought):
    bought.file(day(2)).write_bytes(b"\x1f\x8b damaged")
    assert "a day near it cannot be read" in words("--from", day(8))
    assert record_on(farm_page(first_day=day(12))) is None
