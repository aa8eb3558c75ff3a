"""Gathers the findings on all topics in one pass over a history, and ranks them."""

from collections.abc import Iterable
from functools import cached_property

from vov_assets.answers.advice.counts import Counts
from vov_assets.answers.advice.failing_hosts import FailingHosts
from vov_assets.answers.advice.failures import FailedWork
from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets.answers.advice.held_tokens import TokensHeldLong
from vov_assets.answers.advice.host_shortage import HostShortage
from vov_assets.answers.advice.interactive import IdleInteractiveJobs
from vov_assets.answers.advice.license_topic import LicenseTopic
from vov_assets.answers.advice.origins import Origins
from vov_assets.answers.advice.requests import REQUEST_COLUMNS, Requests
from vov_assets.answers.advice.topic import Conclusion, Topic
from vov_assets.farm.figures.breakdown import Breakdown
from vov_assets.farm.figures.scan import Scan, View
from vov_assets.utils.text import printable, some

COLUMNS = (*REQUEST_COLUMNS, "license_counts")
"""Of the jobs table, for the history that is advised on."""


class Adviser:
    def __init__(self, scan: Scan) -> None:
        self._history, self._total = scan.history, Breakdown(scan, only=["cost"])
        origins = Origins(scan.history.settings.advice)
        self.counts = Counts(scan.history)
        licenses = LicenseTopic(scan, origins, self.counts)
        self._topics: list[Topic] = [IdleInteractiveJobs(scan, origins), HostShortage(scan, self.counts), licenses]
        self._topics.append(TokensHeldLong(scan))
        # Those that ended well would hide the jobs that were killed, and those that failed would all seem to.
        self._sees_every_outcome = "status" not in scan.where
        if self._sees_every_outcome:
            self._topics[:0] = [Requests(scan, origins), FailedWork(scan, origins), FailingHosts(scan, origins)]

    def add(self, view: View) -> None:
        for observer in (self._total, *self._topics):
            observer.add(view)

    def findings(self) -> list[Finding]:
        yearly_cost = JudgedDays.of(self._history).yearly(self._total.frame()["cost"].fillna(0).iloc[0])
        return ranked((finding for conclusion in self._conclusions for finding in conclusion.findings), yearly_cost)

    def nothing_found(self) -> str:
        """Words the absence of findings, for only what was judged."""
        judged = [what for conclusion in self._conclusions for what in conclusion.judged]
        if not judged:
            return "No findings, as nothing could be judged: the notes say why."
        sentence = f"No findings in what was judged: {', '.join(judged)}."
        return f"{sentence} The notes say what was not." if self.notes() else sentence

    def notes(self) -> list[str]:
        """Says what was not judged, and why."""
        notes = [gap for conclusion in self._conclusions for gap in conclusion.gaps]
        if self.counts.why_not_quoted:
            notes.insert(0, self.counts.why_not_quoted)
        if not self._sees_every_outcome:
            notes.append("Requests, failed work and failing hosts are not judged on jobs chosen by their status.")
        if exempt := self._history.settings.advice.exempt_classes:
            notes.append(f"By the settings, these classes are not judged: {some(map(printable, exempt))}.")
        return notes

    @cached_property
    def _conclusions(self) -> list[Conclusion]:
        return [topic.conclusion() for topic in self._topics]


def ranked(findings: Iterable[Finding], yearly_cost: float) -> list[Finding]:
    """Sorts findings by their worth in a day: the certain ones, then the uncertain, then those that are over.

    One that is not in money ranks as its share of the farm's yearly cost. Tokens that are held now cannot wait, and
    lead the certain or the uncertain ones.
    """

    def rank(finding: Finding) -> tuple[bool, bool, bool, float, float, str]:
        worth = finding.weight * yearly_cost if finding.money is None else finding.days.yearly(finding.money)
        return (
            finding.is_over,
            finding.doubt is not None,
            finding.kind != "held",
            -worth,
            -finding.weight,
            finding.action,
        )

    return sorted(findings, key=rank)
