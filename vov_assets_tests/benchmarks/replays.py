"""Benchmarks of the commands that replay history."""

from vov_assets_tests.benchmarks import inputs
from vov_assets_tests.benchmarks.answers import DAY_JOBS
from vov_assets_tests.benchmarks.command import converting
from vov_assets_tests.benchmarks.inputs import MILLION
from vov_assets_tests.benchmarks.measure import VOV, row, run, side_by_side

BACKLOG_JOBS = 400_000


def _simulating(source, farm, tokens="+500"):
    return [VOV, "simulate", source, "--config", farm, "--tokens", f"sim={tokens}"]


def _compile(work):
    run(_simulating(inputs.clean(work, 1000), inputs.farm(work, DAY_JOBS)))


def _converted(file):
    if not (folder := file.parent.with_name(f"{file.parent.name}-converted")).exists():
        run([VOV, "convert", file, "--out", folder, "--interval", 0])
    return folder


def replay(work):
    _compile(work)
    what_if = [VOV, "simulate", *inputs.built(work, 1, MILLION), "--tokens", "sim=+500"]
    ours, alone = side_by_side(what_if, converting(work, inputs.clean(work, MILLION)), rounds=3)
    name = "a what-if with its range, 1 M jobs on 4,000 hosts"
    row(name, ours, f"`convert` {alone.seconds:.2f} s", ours.seconds / alone.seconds, 2.5)


def backlog(work):
    """With tokens for about a third of the work, most jobs of the day wait at once. They are read from Parquet."""
    _compile(work)
    tokens, farm = BACKLOG_JOBS // 500, inputs.farm(work, BACKLOG_JOBS)
    equal = run(_simulating(_converted(inputs.clean(work, BACKLOG_JOBS)), farm, tokens))
    row("a what-if under a backlog, 400,000 equal jobs", equal)
    licenses = work / f"licenses-{BACKLOG_JOBS}.csv"
    listed = licenses.read_text()
    for name, kind, tokens_of_each, most in (
        ("that differ in memory", "memory", None, 2),
        ("among 5,000 groups", "groups", None, 2),
        ("with 2 more licences of 300", "licences", 1000, 2),
        ("the same, when all 300 are short", "licences", 6, 5),
    ):
        licenses.write_text(listed + "".join(f"\nf{n},{tokens_of_each}" for n in range(300) if tokens_of_each))
        ours = run(_simulating(_converted(inputs.varied(work, BACKLOG_JOBS, kind)), farm, tokens))
        row(name, ours, f"equal {equal.seconds:.2f} s", ours.seconds / equal.seconds, most)


def plan(work):
    _compile(work)
    config = "--config", inputs.mixed_month(work, DAY_JOBS)
    one = run([VOV, "simulate", *config, "--tokens", "f19=+10"])
    ours = run([VOV, "plan", *config, "--target", "p95=10m"])
    name = "`plan`, 30 days of 100,000 jobs, 20 licences and 4 host types"
    row(name, ours, f"one what-if {one.seconds:.1f} s", ours.seconds / one.seconds, 10)
