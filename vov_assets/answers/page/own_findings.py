"""Picks, from the farm's findings, those for the lead of a project or department."""

from dataclasses import replace

from vov_assets.answers.advice.finding import Finding
from vov_assets.answers.page.figures import Selection
from vov_assets.utils.text import percent

_LEAST_PART = 0.02
_OF_THE_FARM = ("license", "host", "hosts")
"""The kinds that a lead can only ask for."""


def own_findings(selection: Selection, findings: list[Finding]) -> list[Finding]:
    """Cuts each finding down to the part of these jobs. What the lead can change comes first."""
    history = selection.farm.history
    farm, own = history.inventory.on(history.last), []
    for finding in (finding for finding in findings if not _is_about_idle_tokens(finding)):
        parts = finding.by_project() if selection.key == "project" else finding.by_department(farm)
        if (part := parts.get(selection.name, 0)) < _LEAST_PART:
            continue
        cut = finding if len(parts) == 1 else _part_of(finding, part, f"this {selection.key}")
        own.append(replace(cut, action=f"For the farm's administrator: {cut.action}") if _is_of_the_farm(cut) else cut)
    return sorted(own, key=_rank)


def _is_of_the_farm(finding: Finding) -> bool:
    return finding.kind in _OF_THE_FARM


def _is_about_idle_tokens(finding: Finding) -> bool:
    """No project pays for those or waits for them."""
    return finding.kind == "license" and (finding.recommended or 0) < (finding.current or 0)


def _rank(finding: Finding) -> tuple[bool, bool, bool, float, float]:
    money = finding.yearly_money or 0
    return finding.is_over, _is_of_the_farm(finding), finding.doubt is not None, -money, -finding.weight


def _part_of(finding: Finding, part: float, owner: str) -> Finding:
    """The evidence is left out, as it names the users of others."""
    return replace(
        finding,
        hours=finding.hours * part,
        weight=finding.weight * part,
        money=None if finding.money is None else finding.money * part,
        hours_range=finding.hours_range and (finding.hours_range[0] * part, finding.hours_range[1] * part),
        evidence=f"This is about the jobs of others too. By their use, {percent(part)} of it falls to {owner}, and the "
        "figures here are that part. The farm's page has the evidence.",
        shares={},
    )
