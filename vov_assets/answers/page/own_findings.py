"""Picks, from the farm's findings, those for the lead of a project or department."""

from collections.abc import Mapping
from dataclasses import replace

from vov_assets.answers.advice.finding import Finding, Submitter
from vov_assets.answers.page.figures import Selection
from vov_assets.utils.text import percent

_LEAST_PART = 0.02
_OF_THE_FARM = ("license", "host", "hosts")
"""The kinds that a lead can only ask for."""


def own_findings(selection: Selection, findings: list[Finding]) -> list[Finding]:
    """Cuts each finding down to the part of these jobs. What the lead can change comes first."""
    assert selection.key
    key, own = selection.key, []

    def part(shares: Mapping[Submitter, float]) -> float:
        return sum(share for submitter, share in shares.items() if getattr(submitter, key) == selection.name)

    for finding in findings:
        of_hours, of_money = part(finding.shares), part(finding.money_shares)
        if max(of_hours, of_money) < _LEAST_PART:
            continue
        is_shared = any(getattr(one, key) != selection.name for one in (*finding.shares, *finding.money_shares))
        cut = _part_of(finding, of_hours, of_money, f"this {key}") if is_shared else finding
        own.append(replace(cut, action=f"For the farm's administrator: {cut.action}") if _is_of_the_farm(cut) else cut)
    return sorted(own, key=_rank)


def _is_of_the_farm(finding: Finding) -> bool:
    return finding.kind in _OF_THE_FARM


def _rank(finding: Finding) -> tuple[bool, bool, bool, float, float]:
    money = finding.days.yearly(finding.money or 0)
    return finding.is_over, _is_of_the_farm(finding), finding.doubt is not None, -money, -finding.weight


def _part_of(finding: Finding, of_hours: float, of_money: float, owner: str) -> Finding:
    """The evidence is left out, as it names the users of others."""
    return replace(
        finding,
        hours=finding.hours * of_hours,
        weight=finding.weight * of_hours,
        money=None if finding.money is None else finding.money * of_money,
        evidence=f"This is about the jobs of others too. Of its {finding.unit}, {percent(of_hours)} fall to {owner}, "
        "and the figures here are that part. The farm's page has the evidence.",
        shares={},
        money_shares={},
    )
