"""Decides whether licences can be judged, and tells whose jobs waited for each."""

from collections import Counter
from datetime import date, timedelta

import numpy as np

from vov_assets.answers.advice import licenses
from vov_assets.answers.advice.counts import Counts
from vov_assets.answers.advice.finding import Submitter
from vov_assets.answers.advice.origins import Origins, add_by_key, shares_of
from vov_assets.answers.advice.topic import Conclusion
from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.farm.history.history import History
from vov_assets.farm.history.window import Window
from vov_assets.utils.arrays import pack, unpack
from vov_assets.utils.levels import Levels
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some
from vov_assets.utils.totals import Numbering, Totals


class LicenseTopic:
    def __init__(self, scan: Scan, origins: Origins, counts: Counts) -> None:
        self._scan, self._origins, self._counts = scan, origins, counts
        self._words: set[str] = set()
        self._by_day = Breakdown(scan, ["license", "day"], licenses.FIGURES)
        self._overrun, self._needed = set[str](), Counter[str]()
        self._names, self._waits = Numbering[str](), Totals()
        self._since = _owned_since(scan.history)

    def add(self, view: View) -> None:
        self._by_day.add(view)
        if view.window.inventory.licenses:
            self._words.update(*view.terms.words)
            self._add_waits(view)
        if view.window.closes > view.since and view.window.server:
            self._overrun.update(view.window.server.overruns)
            self._needed |= _most_needed(view.window)

    def _add_waits(self, view: View) -> None:
        """Adds up by origin the waiting that each licence has caused since its tokens last changed."""
        history, blame, names = self._scan.history, view.blame, view.window.tokens.names
        since = np.array([history.midnight(self._since.get(name, history.first)) for name in names], np.int64)
        current = view.piece_times[0][blame.span] >= since[blame.license]
        origin = self._origins.numbers(view.window)[view.pieces.row[blame.span]]
        keys = pack(self._names.numbers(names)[blame.license], origin)
        add_by_key(self._waits, keys[current], seconds=blame.blocked_seconds[current])

    def conclusion(self) -> Conclusion:
        history = self._scan.history
        if not history.inventory.licenses:
            return Conclusion(gaps=["Licences are not judged: that needs a licence list (license_list)."])
        # A licence looks idle to anyone who sees only some of its jobs.
        if self._scan.where.keys() - {"license"} or history.lacks_queues:
            return Conclusion(gaps=["Licences are not judged, as only some of their jobs are chosen."])
        listed = {entry.name for entry in history.inventory.licenses}
        strange = self._words | {f"License:{name}" for name in self._names.keys() - listed}
        by_day = self._by_day.frame()
        by_day["needed_tokens"] = by_day["license"].map(self._needed + history.tokens_of_unknown_end())
        advice = licenses.LicenseAdvice(history, by_day, self._since, strange, self._overrun, self._counts)
        conclusion = advice.conclusion(self._who_waited)
        if by_day.loc[by_day["license"].isin(listed), "token_hours"].any():
            conclusion.judged.append("listed licences")
        elif not conclusion.findings:
            conclusion.gaps.append("Licences are not judged: no job on these days held one.")
        if unlisted := sorted_names(self._names.keys() - listed):
            conclusion.gaps.append(f"Licences that are not listed are not judged: {some(map(printable, unlisted))}.")
        return conclusion

    def _who_waited(self, name: str) -> dict[Submitter, float]:
        keys, columns = self._waits.merged()
        license, origin = unpack(keys)
        own = license == self._names[name]
        rows = self._origins.table(origin[own], {"seconds": columns["seconds"][own]})
        return shares_of(rows, rows["seconds"])


def _owned_since(history: History) -> dict[str, date]:
    """Gives for each listed licence the first day of the history from which its tokens have stayed the same."""
    inventory, first = history.inventory, history.coverage.covered_from
    since = dict.fromkeys((entry.name for entry in inventory.licenses), first)
    for day in (day for day in inventory.changes() if first < day <= history.last):
        before = inventory.licenses_on(day - timedelta(1))
        since |= {name: day for name, now in inventory.licenses_on(day).items() if now.tokens != before[name].tokens}
    return since


def _most_needed(window: Window) -> Counter[str]:
    """Gives the peak of the tokens that jobs reserved and that the logs show as out besides, by logged licence."""
    tokens, needed = window.tokens, Counter[str]()
    start, end = (window[name][tokens.row].clip(window.opens, window.closes - 1) for name in ("start", "end"))
    reserved = Levels(tokens.license, start, end, tokens.amount)
    for code, name in enumerate(tokens.names):
        if besides := window.outside.get(name):
            times = np.append(besides.times[:-1], start[tokens.license == code])
            needed[name] = int((reserved.at(code, times) + np.nan_to_num(besides.at(times))).max())
    return needed
