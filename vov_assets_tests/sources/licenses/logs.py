"""Writes debug logs as FlexNet does. Times are seconds from the tests' midnight."""

from datetime import UTC, datetime

from vov_assets_tests.helpers import DAY, midnight

MIDNIGHT = midnight(DAY)
NO_TOKENS = "(Licensed number of users already reached. (-4,342))"


def line(time, message, daemon="acmed", zone=UTC):
    moment = datetime.fromtimestamp(MIDNIGHT + time, zone)
    return time, f"{moment.hour:2}:{moment:%M:%S} ({daemon}) {message}\n"


def stamp(time, zone=UTC):
    day = datetime.fromtimestamp(MIDNIGHT + time, zone)
    return line(time, f"TIMESTAMP {day.month}/{day.day}/{day.year}", "lmgrd", zone)


def stamps(first, last, zone=UTC):
    return [stamp(time, zone) for time in (*range(first, last, 6 * 3600), last)]


def request(time, kind, who="mira@desk1", tokens=1, feature="sim", rest="", **where):
    amount = f"({tokens} licenses) " if tokens > 1 else ""
    return line(time, f'{kind}: "{feature}" {who}  {amount}{rest}', **where)


def use(start, end, *arguments, **details):
    return [request(start, "OUT", *arguments, **details), request(end, "IN", *arguments, **details)]


def denied(time, who="mira@desk1", why=NO_TOKENS, **details):
    return request(time, "DENIED", who, rest=why, **details)


def start_up(time, host="east"):
    moment = f"{datetime.fromtimestamp(MIDNIGHT + time, UTC):%a %b %d %Y %H:%M:%S} UTC"
    return [
        line(time - 1, "-----------------------------------------------", "lmgrd"),
        line(time, f"Server's System Date and Time: {moment}", "lmgrd"),
        line(time, f"Server started on {host} for:\tsim\t\t"),
        line(time, "lint\t\tunused\t"),
    ]


def text(*lines):
    return "".join(written for _, written in sorted(lines, key=lambda pair: pair[0]))
