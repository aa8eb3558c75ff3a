"""Jobs to advise on."""

from itertools import count

from vov_assets_tests.helpers import job
from vov_assets_tests.sites import HOUR, ask

_IDS = count(1)
KILLED = {"STATUS": "Failed", "EXIT": 137}
CRASHED = {"STATUS": "Failed", "EXIT": 1}


def alike(jobs, seconds=HOUR, wait=0, **fields):
    """So many jobs of the class `work`, which start at midnight."""
    return [job(next(_IDS), 0, seconds, wait=wait, **{"JOBCLASS": "work"} | fields) for _ in range(jobs)]


def using(jobs, peak, of=32_768, **fields):
    return alike(jobs, RESOURCES=f"RAM/{of}", MAXRAM=peak, **fields)


def advice(site, jobs, *options, kind=None):
    site.write(jobs=jobs)
    return [row for row in ask("advise", site.jobs, *options) if kind in (None, row["kind"])]
