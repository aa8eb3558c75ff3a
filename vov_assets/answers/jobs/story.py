"""Tells in a few sentences why a set of jobs took as long as it did."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from vov_assets.answers.jobs.stints import Stint
from vov_assets.utils.text import count, duration, percent, printable

_SMALLEST_SHARE = 0.01
_MOST_SHORTAGES = 4
_UNNAMED_CAUSES = {
    "several": "for a licence and a host at once",
    "other": "not for lack of licences or hosts, as far as the files show",
}


def story(stint: Stint, zone: ZoneInfo) -> list[str]:
    """Gives a line each on its times, on its waiting, on each thing that it waited for, and on its last job."""

    def time(seconds: int) -> str:
        return f"{datetime.fromtimestamp(seconds, zone):%a %Y-%m-%d %H:%M}"

    failed = f"; {stint.failed_jobs:,} failed" if stint.failed_jobs else ""
    started = f"The last started on {time(stint.last_start)}" if stint.last_start else "None started"
    return [
        f"{count(stint.jobs, 'job')} took {duration(stint.end - stint.begin)}{failed}.",
        f"Submitted from {time(stint.begin)} to {time(stint.last_queued)}.",
        f"{started}, and the last ended on {time(stint.end)}.",
        *_waiting(stint),
        _last_job(stint),
    ]


def _waiting(stint: Stint) -> Iterator[str]:
    if not stint.wait_seconds:
        yield "None of them waited."
        return
    yield f"They waited {duration(stint.wait_seconds)} in all, or {duration(stint.wait_seconds / stint.jobs)} each."
    parts = [(stint.causes[cause], phrase) for cause, phrase in _UNNAMED_CAUSES.items()]
    for shortage, seconds in stint.shortages.most_common(_MOST_SHORTAGES):
        what = f"the licence {printable(shortage.name, 60)}" if shortage.cause == "license" else shortage.name
        holders = stint.main_holders(shortage)
        parts.append((seconds, f"for {what}, held meanwhile by {holders}" if holders else f"for {what}"))
    for seconds, phrase in sorted(parts, reverse=True):
        if seconds and seconds >= _SMALLEST_SHARE * stint.causes.total():
            yield f"- {percent(seconds / stint.causes.total())} {phrase}"


def _last_job(stint: Stint) -> str:
    last, *earlier = stint.last_jobs
    name = f" ({printable(last.name, 60)})" if last.name else ""
    alone = f", {duration(last.end - earlier[0].end)} after all others" if earlier else ""
    return (
        f"Job {last.job_id}{name} ended last{alone}. It waited {duration(last.wait_s)} and ran {duration(last.run_s)}."
    )
