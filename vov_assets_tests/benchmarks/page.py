"""The size of the farm's page for a year of a large site, and the time that a page for each lead takes."""

import random
from datetime import timedelta

from vov_assets_tests.benchmarks.measure import VOV, row, run
from vov_assets_tests.helpers import DAY, job, write_jobs

USERS, PROJECTS, DEPARTMENTS, HOSTS, LICENSES, CLASSES, DAY_JOBS = 5000, 200, 20, 4000, 40, 30, 400


def large_site(folder):
    """Each user works on three projects. The size goes by the names and days, so a few jobs a day are enough."""
    draw = random.Random(1)
    projects = [draw.sample(range(PROJECTS), 3) for _ in range(USERS)]

    def made_up(number, day):
        user, start, seconds = draw.randrange(USERS), draw.randrange(60_000), draw.randrange(60, 20_000)
        names = {
            "USER": f"engineer{user:04d}",
            "PROJECT": f"project{draw.choice(projects[user]):03d}",
            "JOBCLASS": f"class{draw.randrange(CLASSES)}",
            "EXEHOST": f"rack{(host := draw.randrange(HOSTS)) % 8}n{host:04d}",
            "LICENSES": f"feature{draw.randrange(LICENSES)}",
        }
        use = {"CPUTIME": draw.randrange(seconds), "MAXRAM": draw.randrange(1, 8000), "RESOURCES": "RAM/8000"}
        outcome = {"STATUS": "Failed", "EXIT": 1} if draw.random() < 0.07 else {}
        return job(number, start, start + seconds, wait=draw.randrange(2000), day=day, **names, **use, **outcome)

    (folder / "jobs").mkdir(parents=True)
    for offset in range(365):
        day = DAY - timedelta(offset)
        jobs = [made_up(offset * DAY_JOBS + n + 1, day) for n in range(DAY_JOBS)]
        write_jobs(folder / "jobs" / f"{day:%Y.%m.%d}", jobs)
    lists = {
        "host_list": ["name,cores,ram_mb", *(f"rack{n % 8}n{n:04d},16,64000" for n in range(HOSTS))],
        "license_list": ["name,tokens,token_hour", *(f"feature{n},6,0.5" for n in range(LICENSES))],
        "department_list": ["project,department", *(f"project{n:03d},unit{n % DEPARTMENTS}" for n in range(PROJECTS))],
    }
    for name, lines in lists.items():
        (folder / f"{name}.csv").write_text("\n".join(lines))
    settings = [*(f'{name} = "{name}.csv"' for name in lists), 'currency = "USD"', "[[prices]]", "core_hour = 0.05"]
    (folder / "farm.toml").write_text("\n".join(settings))
    return folder / "jobs", "--config", folder / "farm.toml"


def page(work):
    site, path = large_site(work / "large-site"), work / "year.html"
    one = run([VOV, "report", *site, "--html", path])
    offered = f"{path.read_text().count('<option') - 1} of {PROJECTS + DEPARTMENTS} projects and departments to pick"
    row(f"page of a year, {USERS:,} users, {HOSTS:,} hosts", one, offered, path.stat().st_size / 1e6, 5, " MB")
    each = run([VOV, "report", *site, "--pages", work / "pages"])
    row("a file for each of those", each, f"the farm's page {one.seconds:.2f} s", each.seconds / one.seconds, 2)
