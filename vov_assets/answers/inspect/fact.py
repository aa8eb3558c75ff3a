"""Declares one line of an inspection."""

from collections.abc import Callable
from dataclasses import dataclass

from vov_assets.utils.text import count, percent

Namer = Callable[[str, str], str]
"""Takes a kind of name, such as `user`, and a name, and returns what may be shown of it."""

TOPICS = {
    "waiting": "Why jobs waited",
    "assumption": "What we assume of the files",
    "term": "Terms in RESOURCES and GRABBED",
    "host_type": "Types of host",
    "speed": "How fast the types of host are",
    "license": "Licences owned on the last day",
    "limit": "Limits on running jobs",
    "unavailable": "Tokens and hosts that the farm could not get",
    "chain": "Jobs that follow other jobs",
    "scheduler": "The scheduler's habits",
}
"""Their titles, in the order in which they are shown."""


@dataclass(frozen=True)
class Fact:
    topic: str
    name: str
    finding: str
    evidence: str = ""
    value: float | None = None
    """The finding's number, such as a limit or a count of tokens."""
    jobs: int | None = None
    share: float | None = None
    """Of all jobs, or under `waiting` of all waiting."""


def verdict(against: int, total: int, unit: str, what: str, tolerated: float) -> tuple[str, str]:
    """Gives the finding and the evidence on an assumption that so many of a total go against."""
    if not against:
        return "holds", f"In all {count(total, unit)}."
    evidence = f"Of {count(total, unit)}, {against:,} ({percent(against / total)}) {what}."
    return "CONTRADICTED" if against > tolerated * total else "holds", evidence
