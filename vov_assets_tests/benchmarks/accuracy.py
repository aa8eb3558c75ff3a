"""Measures what-ifs, causes, plans and reviews on farms whose true outcome is known, and the replay on real logs."""

import statistics
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

from vov_assets_tests.answers.plan.true_plans import cheapest_true_farm, true_p95, yearly_cost
from vov_assets_tests.answers.review.purchases import Purchase
from vov_assets_tests.benchmarks import inputs
from vov_assets_tests.benchmarks.measure import row
from vov_assets_tests.farm.replay.comparing import cause_errors, what_ifs_and_truths
from vov_assets_tests.farm.replay.truth import FARMS, TIDY_FARMS
from vov_assets_tests.sites import ask

SEEDS = range(1, 13)
"""The method was chosen with the first ten."""

_PLAN_SEEDS = 11, 77
"""The search was improved with the first."""
_PLANNED = {"desktops": 600, "host types": 600, "fast hosts": 600, "chains": 900, "arrays": 2400, "limits, named": 6000}
_BOUGHT = {"short of tokens": {"tokens": 5}, "short of cores": {"hosts": 2}, "everything": {"tokens": 6}}


def accuracy(work):
    everything = []
    for name, farm in FARMS.items():
        found, causes = [], []
        for seeded in (replace(farm, seed=seed) for seed in SEEDS):
            config = seeded.write(Path(tempfile.mkdtemp(dir=work)))
            found += what_ifs_and_truths(seeded, config).values()
            causes += cause_errors(seeded, config).values()
        errors = [abs(ours["wait_mean_s"] / truth - 1) for ours, truth in found]
        most = _most_error(name)
        ours = f"mean error {statistics.mean(errors):.1%}, of {len(errors)}"
        beside = f"{_holding(found)} ranges hold the truth; causes within {max(causes):.1%}"
        row(f"what-ifs, {name}", ours, beside, 100 * max(errors), most, " % at worst")
        everything += found
    narrow = sum(o["wait_mean_high_s"] - o["wait_mean_low_s"] < o["wait_mean_s"] / 2 for o, _ in everything)
    row(
        f"ranges, of {len(everything)}",
        f"{_holding(everything)} hold the truth",
        f"{narrow} are narrower than half the wait",
    )


def _most_error(name):
    """In percent. Where nothing shows a host's speed, only the range can be right."""
    if not FARMS[name].has_like_jobs:
        return None
    if name in TIDY_FARMS:
        return 10
    if name in ("desktops", "everything"):
        return 30
    return 15 if "log" in name or FARMS[name].has_speeds else 20


def emptied_hosts(work):
    """The replay of the farm as it is. Chance weighs so much here that history is only one of the possible truths."""
    for days in (7, 14):
        from_truth, from_history = [], []
        for farm in (replace(FARMS["drained hosts"], days=days, seed=seed) for seed in SEEDS):
            config = farm.write(Path(tempfile.mkdtemp(dir=work)))
            history, as_it_is, _ = ask("simulate", "--config", config, "--scale", 1.5)
            from_truth.append(abs(as_it_is["wait_mean_s"] / farm.expected_wait() - 1))
            from_history.append(abs(as_it_is["wait_mean_s"] / history["wait_mean_s"] - 1))
        ours = f"mean error {statistics.mean(from_truth):.1%}"
        beside = f"against history {statistics.mean(from_history):.1%}, at worst {max(from_history):.1%}"
        row(f"emptied hosts as they are, {days} days", ours, beside, 100 * max(from_truth), 25, " % at worst")


def _holding(found):
    return sum(ours["wait_mean_low_s"] <= truth <= ours["wait_mean_high_s"] for ours, truth in found)


def real_logs(work):
    """Gaia, and any of the logs `lpc` and `ctc` that lie beside it."""
    if not (gaia := inputs.gaia()):
        return
    (work / "gaia.csv").write_text("gaia,2004")
    (work / "gaia.toml").write_text(f'jobs_dir = "{gaia}"\ntimezone = "Europe/Luxembourg"\nhost_list = "gaia.csv"')
    configs = {name: gaia.parent.parent / name / "farm.toml" for name in ("lpc", "ctc")} | {"gaia": work / "gaia.toml"}
    for name, config in configs.items():
        if config.exists():
            history, as_it_is, tenfold = ask("simulate", "--config", config, "--scale", 10)
            real, replayed = history["wait_mean_s"], as_it_is["wait_mean_s"]
            beside = (
                f"history {real:,.0f} s; {as_it_is['hold_share']:.0%} holds; tenfold {tenfold['wait_mean_s']:,.0f} s"
            )
            row(f"{name} as it is: mean wait", f"{replayed:,.0f} s", beside, 100 * (replayed / real - 1), unit=" %")


def plans(work):
    for (name, seconds), seed in product(_PLANNED.items(), _PLAN_SEEDS):
        farm = replace(FARMS[name], seed=seed, days=7)
        rows = ask("plan", "--config", farm.write(Path(tempfile.mkdtemp(dir=work))), "--target", f"p95={seconds}s")
        planned = {one["name"]: one["recommended"] for one in rows}
        ratio = yearly_cost(farm, planned) / yearly_cost(farm, cheapest_true_farm(farm, planned, seconds))
        reached = f"true p95 {true_p95(farm, planned) / seconds:.2f} x the target"
        row(f"plan, {name}, seed {seed}: cost", reached, "the cheapest true farm near it", ratio, 1.05)


def reviews(work):
    for name, bought in _BOUGHT.items():
        found = []
        for seed in SEEDS[:4]:
            purchase = Purchase(replace(FARMS[name], seed=seed, days=16), **bought)
            config = purchase.write(Path(tempfile.mkdtemp(dir=work)), outcome := purchase.run())
            found.append((ask("review", "--config", config)[0], purchase.truth(outcome)))
        for figure in ("predicted_s", "wait_without_s", "saved_hours"):
            pairs = ((ours[figure], truth[figure]) for ours, truth in found)
            ours, true = max(pairs, key=lambda pair: abs(pair[0] / pair[1] - 1))
            error = 100 * abs(ours / true - 1)
            row(f"review, {name}: worst `{figure}`", f"{ours:,.0f}", f"truth {true:,.0f}", error, 15, " %")
