"""`review` against the separate scheduler, and against `simulate` and `report` on the same days."""

from dataclasses import replace
from datetime import timedelta

import pytest

from vov_assets.api import Site
from vov_assets_tests.answers.review.purchases import Purchase
from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.helpers import DAY, job, write_jobs

pytestmark = pytest.mark.slow

# Each comes in mid-month, so that the days before and after share a fixed window.
PURCHASES = {
    "tokens": Purchase(replace(FARMS["short of tokens"], days=14, jobs_per_day=1250, tokens=18), tokens=3),
    "hosts": Purchase(replace(FARMS["short of cores"], days=14, jobs_per_day=1650, hosts=4), hosts=1),
}
PREDICTION = ["predicted_s", "predicted_low_s", "predicted_high_s"]


@pytest.fixture(scope="module", params=PURCHASES)
def reviewed(request, tmp_path_factory):
    purchase = PURCHASES[request.param]
    config = purchase.write(tmp_path_factory.mktemp("farm"), outcome := purchase.run())
    (row,) = Site(config).review().to_dict("records")
    return purchase, outcome, config, row


def test_each_figure_is_within_15_percent_of_the_truth(reviewed):
    purchase, outcome, _, row = reviewed
    truth = purchase.truth(outcome)
    assert truth["wait_without_s"] > 2 * truth["wait_after_s"]
    assert {name: row[name] for name in truth} == pytest.approx(truth, rel=0.15)


def test_the_figures_are_those_of_report_and_simulate(reviewed):
    purchase, _, config, row = reviewed
    site, option = Site(config), "tokens" if purchase.tokens else "hosts"
    earlier, later = {"last_day": purchase.day - timedelta(1)}, {"first_day": purchase.day, "last_day": row["last_day"]}
    before, after = (site.report(by="queue", columns="wait_mean_s,core_hours", **x).iloc[0] for x in (earlier, later))
    assert (row["wait_before_s"], row["wait_after_s"]) == (before["wait_mean_s"], after["wait_mean_s"])
    assert row["work_ratio"] == pytest.approx(after["core_hours"] / before["core_hours"])

    undone = site.simulate(**later, **{option: {row["name"]: row["before"]}}).iloc[-1]
    assert (row["wait_without_s"], row["saved_hours"]) == (undone["wait_mean_s"], -undone["wait_saved_hours"])
    made = site.simulate(**earlier, **{option: {row["name"]: row["after"]}}).iloc[-1]
    assert [row[name] for name in PREDICTION] == list(made[["wait_mean_s", "wait_mean_low_s", "wait_mean_high_s"]])


def test_later_days_do_not_change_the_prediction(reviewed, tmp_path):
    """Their jobs are many, and begin at any second, so the month as a whole shows no dispatch cycle."""
    purchase, outcome, _, row = reviewed
    config = purchase.write(tmp_path, outcome)
    for number in range(purchase.farm.days // 2 + 2, purchase.farm.days):
        day, first = DAY + timedelta(number), 10**6 * number
        starts = (n * 37 % 86_000 + 100 for n in range(4000))
        lines = [job(first + n, start, start + 5, wait=n % 3, day=day, EXEHOST="h1") for n, start in enumerate(starts)]
        write_jobs(tmp_path / f"jobs/{day:%Y.%m.%d}", lines)
    (changed,) = Site(config).review().to_dict("records")
    assert changed["wait_after_s"] < row["wait_after_s"] / 2
    assert [changed[name] for name in PREDICTION] == [row[name] for name in PREDICTION]
