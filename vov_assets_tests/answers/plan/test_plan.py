import re
import signal
import subprocess
import time
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from subprocess import PIPE

import pytest

from vov_assets_tests.answers.plan.true_plans import cheapest_true_farm, true_p95, true_refusals, yearly_cost
from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.helpers import COMMAND, DAY, job, vov
from vov_assets_tests.sites import HOUR, ask, describe, said

pytestmark = pytest.mark.slow

PRICED = 'currency = "EUR"\n[[prices]]\ncore_hour = 1'


def in_waves(count, width, first=1, day=DAY, **fields):
    """Jobs of an hour that were submitted together, and ran `width` at a time."""
    starts = [n // width * HOUR for n in range(count)]
    return [job(first + n, start, start + HOUR, wait=start, day=day, **fields) for n, start in enumerate(starts)]


def planned(site, *options):
    return {row["name"]: row["recommended"] for row in ask("plan", site.jobs, *options)}


def test_it_buys_what_binds_next_too_and_drops_what_is_not_needed(site):
    """Twelve jobs at once need twelve tokens, and then a third host, which nobody waits for today."""
    describe(site, "node[1-2],4", "sim,4,10\nspare,50,2\nlittle,9,1", PRICED)
    site.write(jobs=[*in_waves(12, 4, LICENSES="sim"), job(99, 20 * HOUR, 21 * HOUR, wait=0, LICENSES="little")])
    rows = ask("plan", site.jobs, "--target", "mean=1m")
    assert [list(row.values())[:6] for row in rows] == [
        ["license", "sim", 4, 12, 120 * 8760, 80 * 8760],
        ["license", "spare", 50, 0, 0, -100 * 8760],
        ["license", "little", 9, 1, 8760, -8 * 8760],
        ["host_type", "node", 2, 3, 12 * 8760, 4 * 8760],
    ]
    assert [bool(row["doubt"]) for row in rows] == [False, True, True, False]
    printed = " ".join(vov("plan", site.jobs, "--target", "mean=1m").stdout.split())
    assert "Buy 8 tokens of sim, 1 host of type node. Drop 50 tokens of spare, 8 tokens of little." in printed
    assert "costs 1,165,080 EUR, 210,240 EUR less than with today's numbers" in printed
    assert planned(site, "--target", "mean=30m")["sim"] == 6


def test_growth_needs_more(site):
    describe(site, None, "sim,10,1")
    site.write(jobs=in_waves(10, 10, LICENSES="sim"))
    assert [planned(site, "--target", "p95=1m", "--demand", f)["sim"] for f in (1, 2)] == [10, 20]
    grown = said("plan", site.jobs, "--target", "p95=1m", "--demand", 2, "--format", "csv")
    assert "With that much work and nothing bought, it would be 5" in grown


def test_no_class_pays_for_the_target_and_by_holds_it_for_each(site, tmp_path):
    """The 25 jobs of `rare` are under 5 % of all, so the target alone would let them queue for one token."""
    describe(site, None, "sim,25,1")
    plain = [job(100 + n, n * 60, n * 60 + 30, wait=0, JOBCLASS="plain", USER="bob") for n in range(600)]
    site.write(jobs=[*plain, *in_waves(25, 25, LICENSES="sim", JOBCLASS="rare")])
    assert planned(site, "--target", "p95=40m", "--html", tmp_path / "plan.html") == {"sim": 12}
    page = (tmp_path / "plan.html").read_text()
    assert re.findall(r'"text":"((?:Target|Allowed|Today) [^"]+)', page) == ["Allowed 80 min", "Today 0 s"]
    assert "<code>class_targets</code>" in page
    assert "class rare from 0 s to 60 min" in said("plan", site.jobs, "--target", "p95=40m", "--format", "csv")
    assert planned(site, "--target", "p95=40m", "--by", "class") == {"sim": 24}


def test_a_target_that_holds_put_out_of_reach_is_said_with_what_binds(site, tmp_path):
    describe(site, None, "sim,10,1")
    site.write(jobs=[job(n, n * 2 * HOUR, n * 2 * HOUR + 60, wait=HOUR, LICENSES="sim") for n in range(1, 9)])
    message = said("plan", site.jobs, "--target", "p95=10m", "--html", tmp_path / "plan.html")
    assert message.startswith("Warning: This plan cannot be relied on.")
    assert "No purchase reaches the target: with ample tokens and hosts, 95% of jobs start within 60 min" in message
    assert "holds, for which the files show no reason (100% of it)" in message
    page = (tmp_path / "plan.html").read_text()
    assert page.index("This plan cannot be relied on") < page.index("Drop 9 tokens of sim")


def test_a_peak_that_sets_the_number_is_named_with_what_the_other_months_need(site):
    describe(site, None, "sim,40,1")
    for offset in range(110):
        day = DAY + timedelta(offset)
        site.write(day, in_waves(40 if day.month == 5 else 5, 40, first=offset * 100, day=day, LICENSES="sim"))
    (row,) = ask("plan", site.jobs, "--target", "p95=10m")
    assert (row["recommended"], row["peak"], row["off_peak"]) == (38, "2026-05", 5)
    assert "The other months need only 5 tokens of sim instead of 38" in said(
        "plan", site.jobs, "--target", "p95=10m", "--format", "csv"
    )


def test_what_has_no_price_or_may_be_used_under_another_name_is_not_dropped(site):
    describe(site, "node[1-9],4", "sim,9,1\nspice,9,1")
    site.write(jobs=in_waves(2, 2, LICENSES="sim", RESOURCES="spice_pro#1"))
    assert planned(site, "--target", "p95=1m") == {"sim": 2, "spice": 9, "node": 9}
    message = said("plan", site.jobs, "--target", "p95=1m")
    assert "spice: Jobs ask for spice_pro#1, which may be this licence" in message
    assert "What has no price is in no sum, and none of it is dropped: node." in message


def test_it_keeps_the_tokens_that_desktops_use_and_meets_its_target_on_the_true_farm(tmp_path):
    farm = replace(FARMS["desktops, with a log"], days=3)
    rows = ask("plan", "--config", farm.write(tmp_path), "--target", "p95=20m", "--html", tmp_path / "plan.html")
    counts = {row["name"]: row["recommended"] for row in rows}
    assert true_p95(farm, counts) <= 1.3 * 1200
    assert true_refusals(farm, counts["sim"]) <= true_refusals(farm, farm.licenses["sim"])
    assert yearly_cost(farm, counts) == pytest.approx(sum(row["yearly_cost"] for row in rows))
    assert yearly_cost(farm, counts) <= 1.05 * yearly_cost(farm, cheapest_true_farm(farm, counts, 1200))
    assert "Waiting against tokens and hosts" in (tmp_path / "plan.html").read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--target", "p95=10"], "with its unit"),
        (["--target", "p99=10m"], "is not like p95=10m"),
        ([], "give --target, such as p95=30m, or set `target` under [plan]"),
        (["--target", "mean=0s"], "above 0"),
        (["--target", "p95=1m", "--demand", "nan"], "demand takes factors"),
    ],
)
def test_a_wrong_question_is_refused(site, options, words):
    describe(site, None, "sim,1")
    site.write()
    assert words in said("plan", site.jobs, *options, status=2)


def test_ctrl_c_stops_it_with_no_traceback(tmp_path):
    config = FARMS["everything"].write(tmp_path)
    ask("simulate", "--config", config, "--to", DAY, "--scale", 1)  # Compiles the replay.
    words = [*COMMAND, "plan", "--config", config, "--target", "p95=1h", "--html", tmp_path / "plan.html"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A shell's background job ignores it.
    with subprocess.Popen(words, stdout=PIPE, stderr=PIPE, text=True, preexec_fn=heeding) as process:
        while process.poll() is None and "llvmlite" not in Path(f"/proc/{process.pid}/maps").read_text():
            time.sleep(0.1)
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        printed, message = process.communicate(timeout=120)
    assert (process.returncode, printed, message.strip()) == (1, "", "Aborted!")
    assert not (tmp_path / "plan.html").exists()


def test_a_log_of_one_day_in_five_leaves_a_drop_in_doubt(site):
    for offset in range(6):
        site.write(day := DAY + timedelta(offset), in_waves(1, 1, first=offset, day=day, LICENSES="sim"))

    def doubt(last_day):
        stamps = [
            f"{hour:2}:59:59 (lmgrd) TIMESTAMP 3/{day}/2026"
            for day in range(15, last_day + 1)
            for hour in (5, 11, 17, 23)
        ]
        first = [
            " 0:00:00 (lmgrd) TIMESTAMP 3/15/2026",
            ' 1:00:00 (v) OUT: "sim" eve@desk',
            ' 2:00:00 (v) IN: "sim" eve@desk',
        ]
        (site.root / "lm.log").write_text("\n".join([*first, *stamps, ""]))
        describe(site, None, "sim,9,1", 'license_logs = ["lm.log"]')
        return ask("plan", site.jobs, "--target", "p95=1m")[0]["doubt"]

    assert "With no log of the licence server for all these days" in doubt(15)
    assert doubt(20) is None
