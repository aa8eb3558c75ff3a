"""What a made-up farm's administrator would hand over: jobs files, lists, settings and perhaps a licence log."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

from vov_assets_tests.helpers import DAY, T0, write_jobs

TOKEN_HOUR = {"sim": 0.6, "synth": 3.0, "route": 7.5}
CORE_HOUR = 0.04
TIMESTAMP_SECONDS = 6 * 3600


def write_site(farm, outcome, folder):
    _write_jobs(farm, outcome.attempts, folder / "jobs")
    settings = ['jobs_dir = "jobs"', 'timezone = "UTC"', 'host_list = "hosts.csv"', 'license_list = "licenses.csv"']
    hosts = [["name", "cores", "ram_gb"]]
    for kind in farm.host_types:
        first, *_, last = (name.removeprefix(kind.name) for name in farm.host_names(kind) * 2)
        hosts.append([f"{kind.name}[{first}-{last}]", kind.cores, kind.gb])
    if any(kind.core_hour for kind in farm.host_types):
        _add_column(hosts, "core_hour", [kind.core_hour or "" for kind in farm.host_types])
    if farm.lists_speeds:
        _add_column(hosts, "speed", [kind.speed for kind in farm.host_types])
    licenses = [["name", "tokens"], *map(list, farm.licenses.items())]
    if farm.desktops and farm.desktops.logged:
        (folder / "flexnet.log").write_text("".join(_log_lines(outcome.checkouts)))
        settings.append('license_logs = ["flexnet.log"]')
    if farm.priced:
        _add_column(licenses, "token_hour", [TOKEN_HOUR[name] for name in farm.licenses])
        settings += ['currency = "USD"', "[[prices]]", f"core_hour = {CORE_HOUR}"]
    for name, rows in (("hosts.csv", hosts), ("licenses.csv", licenses)):
        (folder / name).write_text("\n".join(",".join(map(str, row)) for row in rows))
    (folder / "farm.toml").write_text("\n".join(settings))
    return folder / "farm.toml"


def _add_column(rows, heading, values):
    for row, value in zip(rows, [heading, *values], strict=True):
        row.append(value)


def _write_jobs(farm, attempts, folder):
    """A last empty file follows, so that no day with jobs is provisional."""
    ids = {attempt.id: attempt.id for attempt in attempts}
    if farm.users:
        # A server numbers jobs as they are submitted. The workload's own numbers would give the chains away.
        in_order = sorted({(attempt.submitted, attempt.id) for attempt in attempts})
        ids = {id: number for number, (_, id) in enumerate(in_order, 1)}
    by_day = defaultdict(list)
    for attempt in sorted(attempts, key=lambda attempt: attempt.end):
        line = {
            "ID": ids[attempt.id],
            "JOBCLASS": attempt.name,
            "PROJECT": attempt.job.project,
            "GROUP": attempt.group,
            "USER": attempt.user,
            "DIR": attempt.job.directory,
            "SPRIORITY": attempt.job_class.priority,
            "RESOURCES": _resources(farm, attempt),
            "EXEHOST": attempt.host.name,
            "SUBMITTIME": attempt.submitted,
            "STARTTIME": attempt.start,
            "ENDTIME": attempt.end,
            "STATUS": "Failed" if attempt.failed else "Done",
        }
        if not farm.has_like_jobs:
            line["PROJECT"] = f"run{attempt.id}"
        by_day[(attempt.end - T0) // 86_400].append(line)
    for day in range(max(by_day) + 2):
        write_jobs(folder / f"{DAY + timedelta(day):%Y.%m.%d}", by_day[day])


def _resources(farm, attempt):
    terms = [f"CORES/{attempt.cores}", f"RAM/{attempt.gb * 1024}"]
    terms += [f"License:{name}#{tokens}" for name, tokens in attempt.tokens.items()]
    if attempt.job_class.word:
        terms.append(attempt.job_class.word)
    if farm.limit and farm.limit.job_class == attempt.name:
        terms.append(f"Limit:{attempt.name}_{attempt.user}")
    return " ".join(terms)


def _log_lines(checkouts):
    """A FlexNet debug log: a line has only the time, and the date comes every six hours."""

    def line(time, daemon, text):
        moment = datetime.fromtimestamp(time, UTC)
        return f"{moment.hour:2}:{moment:%M:%S} ({daemon}) {text}\n"

    def timestamp(time):
        moment = datetime.fromtimestamp(time, UTC)
        return line(time, "lmgrd", f"TIMESTAMP {moment.month}/{moment.day}/{moment.year}")

    yield timestamp(T0)
    yield line(T0, "edad", "Server started on licserver for:\t" + " ".join(sorted({row[2] for row in checkouts})))
    stamp = T0 + TIMESTAMP_SECONDS
    for time, verb, name, tokens, user, host in checkouts:
        while stamp <= time:
            yield timestamp(stamp)
            stamp += TIMESTAMP_SECONDS
        remark = f"({tokens} licenses)" if tokens > 1 else ""
        if verb == "DENIED":
            remark = "(Licensed number of users already reached. (-4,342))"
        yield line(time, "edad", f'{verb}: "{name}" {user}@{host}  {remark}')
    yield timestamp(stamp)
