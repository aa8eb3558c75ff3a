"""Gathers all findings in one pass over a history, and ranks them."""

import pandas as pd

from vov_assets.advice import licenses
from vov_assets.advice.finding import Finding
from vov_assets.advice.hosts import FailingHosts
from vov_assets.advice.requests import Requests
from vov_assets.analysis.figures import Tally
from vov_assets.analysis.scan import Scan, View
from vov_assets.simulation.demand import COLUMNS as REPLAY_COLUMNS
from vov_assets.simulation.scenario import Scenario

COLUMNS = (*REPLAY_COLUMNS, "exec_host", "dp_hosts")
"""Of the jobs table, for the history that is advised on."""


class Adviser:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._requests, self._hosts, self._total = Requests(), FailingHosts(scan), Tally(scan, only=["cost"])
        self.licenses_by_day = Tally(scan, ["license", "day"], [*licenses.FIGURES, "utilization"])
        history = scan.history
        names = {queue.name for queue in history.queues}
        # A licence looks idle to anyone who sees only some of its jobs.
        whole = scan.where.keys() <= {"license"} and not (names < history.settings.queues.keys())
        self._judges_licenses = whole and bool(history.inventory.licenses)

    def add(self, view: View) -> None:
        for observer in (self._requests, self._hosts, self._total, self.licenses_by_day):
            observer.add(view)

    def findings(self) -> list[Finding]:
        """The most valuable first. One that is not in money ranks as its share of the farm's cost."""
        found = [*self._requests.findings(), *self._hosts.findings()]
        if self._judges_licenses:
            found += licenses.LicenseAdvice(self._scan.history, self.licenses_by_day.frame()).findings()
        cost = self._total.frame()["cost"].fillna(0).iloc[0]
        return sorted(found, key=lambda f: (-(f.weight * cost if f.money is None else f.money), -f.weight, f.subject))

    def notes(self) -> list[str]:
        if not self._scan.history.inventory.licenses:
            return ["Licences are not judged: that needs a licence list (license_list)."]
        return [] if self._judges_licenses else ["Licences are not judged, as only some of their jobs are chosen."]


def advised_requests(requests: Requests) -> Scenario:
    """The what-if in which every job asks for what is recommended."""
    findings = list(requests.findings())
    ram_mb, cores = (
        {
            ("tool" if f.is_tool else "class", f.subject): (f.recommended or 0, f.saves)
            for f in findings
            if f.kind == kind
        }
        for kind in ("memory", "cores")
    )
    return Scenario(ram_mb=ram_mb, cores=cores)


def as_frame(findings: list[Finding]) -> pd.DataFrame:
    names = ["kind", "class", "tool", "host", "license", "recommended", "current", "worth", "worth_hours", "unit"]
    names += ["action", "evidence"]
    rows = [
        {
            "kind": finding.kind,
            "class" if finding.kind in ("memory", "cores") else finding.kind: finding.subject,
            "tool": finding.subject if finding.is_tool else None,
            **{name: getattr(finding, name) for name in ("recommended", "current", "unit", "action", "evidence")},
            "worth": finding.money,
            "worth_hours": finding.hours,
        }
        for finding in findings
    ]
    return pd.DataFrame([[row.get(name) for name in names] for row in rows], columns=names, dtype=object)
