"""Made-up jobs files for the benchmarks, each written once."""

import gzip
import os
import shutil
from functools import wraps
from pathlib import Path

from vov_assets_tests.benchmarks.measure import run, script

FILE = "2026.03.15"
MILLION = 1_000_000


def gaia():
    folder = os.environ.get("VOV_TEST_GAIA")
    return folder and Path(folder).absolute()


def once(write):
    @wraps(write)
    def path_of(work, *arguments):
        path = work / "-".join([write.__name__, *map(str, arguments)]) / FILE
        if not path.exists():
            path.parent.mkdir()
            write(work, path, *arguments)
        return path

    return path_of


@once
def clean(work, path, jobs):
    run(script("make_day", jobs, path))


@once
def gzipped(work, path):
    with clean(work, MILLION).open("rb") as plain, gzip.open(path, "wb", 6) as packed:
        shutil.copyfileobj(plain, packed)


@once
def reruns(work, path):
    """Every attempt fails, and each ID comes four times under one user."""

    def rerun(number, line):
        fields = line.split(b",")
        fields[0], fields[4], fields[-5] = b"%09d" % (number % 250_000 + 1), b"user%d" % (number % 250), b"Failed"
        return b",".join(fields)

    _edit(work, path, rerun)


@once
def few_bad_lines(work, path):
    """A hundred, spread evenly, of five kinds."""
    harms = (
        lambda line: line[:80] + b"\n",
        lambda line: line.replace(b",4,4,", b',"4,4,'),
        lambda line: line.replace(b",BASE,", b",BA,SE,"),
        lambda line: line[:50] + b"\0" * 500 + b"\n",
        lambda line: b"caf\xe9" + line,
    )
    _edit(work, path, lambda number, line: line if number % 10_000 else harms[number // 10_000 % 5](line))


def _edit(work, path, change):
    with clean(work, MILLION).open("rb") as source, path.open("wb") as target:
        target.writelines(next(source) for _ in range(3))
        target.writelines(change(number, line) for number, line in enumerate(source))
