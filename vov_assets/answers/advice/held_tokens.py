"""Names the tokens that are still out far longer than usual, as those of hung jobs and forgotten sessions are."""

from collections import Counter, defaultdict
from datetime import datetime
from operator import attrgetter

from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.held_long import HeldLong, StillOut
from vov_assets.farm.history.thresholds import USUAL_SHARE_OF_CHECKOUTS
from vov_assets.utils.days import day_at
from vov_assets.utils.text import count, duration, percent, printable, some

_MOST_NAMED = 30
_MAY_BE_RETURNED = "Their return may be missing from the log: check with lmstat."


class TokensHeldLong:
    def __init__(self, scan: Scan) -> None:
        history, where = scan.history, scan.where
        self._history, self._where = history, where
        self._last_filed = max((days[-1] for days in history.coverage.days_with_files if days), default=history.last)
        self._still_out: list[StillOut] = []
        self._overrun: set[str] = set()
        if history.logs and where.keys() <= {"license"}:
            record = history.logs.record
            # A log that ends before the jobs files do says nothing of what is out now.
            current = (x for x in record.tables.servers if x.spans[-1][1] > history.midnight(self._last_filed))
            self._still_out = [StillOut(record, server) for server in current]

    def add(self, view: View) -> None:
        for still_out in self._still_out:
            still_out.add(view.window)
        if self._still_out and view.window.server:
            self._overrun.update(view.window.server.overruns)

    def conclusion(self) -> Conclusion:
        history, groups = self._history, defaultdict[tuple[str, bool], list[HeldLong]](list)
        found = (held for still_out in self._still_out for held in still_out.held_long())
        for held in sorted(found, key=attrgetter("since", "user", "host")):
            name = history.inventory.license_name(held.feature)
            touches_the_range = held.since < history.until or history.last >= self._last_filed
            if touches_the_range and name in self._where.get("license", [name]):
                groups[name, held.may_be_returned or name in self._overrun].append(held)
        return Conclusion([self._finding(name, found, is_doubted) for (name, is_doubted), found in groups.items()])

    def _finding(self, name: str, found: list[HeldLong], is_doubted: bool) -> Finding:
        history, seen_at = self._history, max(held.seen_at for held in found)
        holders = Counter[str]()
        for held in found:
            client = f"{printable(held.user, 60)} on {printable(held.host, 60)}"
            holders[f"{client} since {self._clock(held.since)}"] += held.tokens
        named = (holder if tokens == 1 else f"{holder} ({tokens:,} tokens)" for holder, tokens in holders.items())
        usual = f"{percent(USUAL_SHARE_OF_CHECKOUTS)} of its checkouts end within {duration(found[0].usual_seconds)}"
        hours = sum(held.tokens * (held.seen_at - held.since - held.usual_seconds) for held in found) / 3600
        first, last = day_at(found[0].since, history.zone), day_at(seen_at, history.zone)
        users, hosts, price = {held.user for held in found}, {held.host for held in found}, self._price(name, seen_at)
        return Finding(
            "held",
            name,
            f"Look at {count(holders.total(), 'token')} of {printable(name, 60)}, out for up to "
            f"{duration(seen_at - found[0].since)}: end the jobs or sessions if they hang.",
            f"Still out at {self._clock(seen_at)}, when the log ends: {some(named, _MOST_NAMED)}. {usual}.",
            hours=hours,
            unit="token hours",
            days=JudgedDays(first, last, (last - first).days + 1),
            weight=0,
            money=None if price is None else hours * price,
            current=holders.total(),
            user=users.pop() if len(users) == 1 else None,
            host=hosts.pop() if len(hosts) == 1 else None,
            lead_in="Worth up to",
            doubt=_MAY_BE_RETURNED if is_doubted else None,
        )

    def _price(self, name: str, time: int) -> float | None:
        """Gives what a token costs for an hour: its own price and its share of its pool's, as far as they have one."""
        licenses = self._history.inventory.licenses_on(day_at(time, self._history.zone))
        if not (entry := licenses.get(name)):
            return None
        of_pool = licenses[entry.pool].token_hour if entry.pool else None
        return entry.token_hour if of_pool is None else (entry.token_hour or 0) + of_pool * entry.weight

    def _clock(self, time: int) -> str:
        return f"{datetime.fromtimestamp(time, self._history.zone):%Y-%m-%d %H:%M}"
