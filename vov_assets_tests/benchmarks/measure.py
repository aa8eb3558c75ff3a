"""Times whole processes, and prints the results as rows of a table."""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

ROUNDS = int(os.environ.get("VOV_BENCH_ROUNDS", 5))
VOV = Path(sys.executable).with_name("vov-assets")


@dataclass(frozen=True)
class Cost:
    seconds: float
    mb: float
    """Peak resident memory of the process, or of its largest child."""
    output: str
    cpu_seconds: float = 0

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mb:,.0f} MB"


def script(name, *arguments):
    return [sys.executable, Path(__file__).with_name(f"{name}.py"), *arguments]


def run(command, status=0, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    words = list(map(str, script("timed", *command)))
    printed = subprocess.check_output(words, stderr=subprocess.STDOUT, env=environment, text=True)
    output, _, figures = printed.rpartition("\n")
    ended, seconds, mb, cpu_seconds = map(float, figures.split())
    if ended != status:
        raise SystemExit(f"{command} ended with status {ended:g}:\n{output}")
    return Cost(seconds, mb, output, cpu_seconds)


def side_by_side(*contenders, rounds=ROUNDS):
    """Gives the median cost of each command or function. They take turns, so a machine's moods hit all alike."""
    turns = [[each() if callable(each) else run(each) for each in contenders] for _ in range(rounds)]
    return [_median(costs) for costs in zip(*turns, strict=True)]


def _median(costs):
    names = ("seconds", "mb", "cpu_seconds")
    return replace(costs[0], **{name: statistics.median(getattr(cost, name) for cost in costs) for name in names})


def row(measure, ours, beside="", value=None, most=None, unit=" x"):
    """Prints a row. A `value` above `most` is also told on standard error, for whoever watches for regressions."""
    result = "" if value is None else f"{value:,.2f}{unit}"
    print(f"| {measure} | {ours} | {beside} | {result} |", flush=True)
    if most is not None and value > most:
        print(f"{measure}: {result} is above {most:g}{unit}", file=sys.stderr)
