"""Picks, from the farm's findings, those for the lead of a project or department."""

from dataclasses import replace

from vov_assets.answers.advice.finding import Finding, Owner
from vov_assets.answers.advice.origins import whose
from vov_assets.answers.page.figures import Selection
from vov_assets.utils.text import percent

_LEAST_PART = 0.02
_OF_THE_FARM = ("license", "host", "hosts")
"""The kinds that a lead can only ask for."""


def own_findings(selection: Selection, findings: list[Finding]) -> list[Finding]:
    """Cuts each finding down to the part of these jobs. What the lead can change comes first."""
    assert selection.key
    owner = Owner(selection.key, selection.name)
    return sorted(filter(None, (_part_of(finding, owner) for finding in findings)), key=_rank)


def _is_of_the_farm(finding: Finding) -> bool:
    return finding.kind in _OF_THE_FARM


def _rank(finding: Finding) -> tuple[bool, bool, bool, float, float]:
    money = finding.days.yearly(finding.money or 0)
    return finding.is_over, _is_of_the_farm(finding), finding.doubt is not None, -money, -finding.weight


def _part_of(finding: Finding, owner: Owner) -> Finding | None:
    shares = owner.part_of(finding.shares)
    of_hours, of_money = sum(shares.values()), sum(owner.part_of(finding.money_shares).values())
    if not (finding.for_lead and of_hours) or max(of_hours, of_money) < _LEAST_PART:
        return None
    action, evidence = finding.for_lead(owner)
    if _is_of_the_farm(finding):
        users = whose({submitter: share / of_hours for submitter, share in shares.items()})
        action = f"For the farm's administrator: {action}"
        evidence += f" Those figures are the whole farm's. In this {owner.key}, it hit the jobs of {users}."
    if len(shares) < len(finding.shares):
        evidence += (
            f" This is about the jobs of others too. Of its {finding.unit}, {percent(of_hours)} fall to this "
            f"{owner.key}, and the worth here is that part."
        )
    return replace(
        finding,
        action=action,
        evidence=evidence,
        hours=finding.hours * of_hours,
        weight=finding.weight * of_hours,
        money=None if finding.money is None else finding.money * of_money,
        shares={},
        money_shares={},
        for_lead=None,
    )
