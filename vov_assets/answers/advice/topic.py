"""What every topic of advice gives: its findings, and an account of what it could and could not judge."""

from dataclasses import dataclass, field
from typing import Protocol

from vov_assets.answers.advice.finding import Finding
from vov_assets.farm.figures.scan import Observer


@dataclass(frozen=True)
class Conclusion:
    findings: list[Finding] = field(default_factory=list)
    judged: list[str] = field(default_factory=list)
    """What was looked into, such as "failed work". Only of these may it be said that all is well."""
    gaps: list[str] = field(default_factory=list)
    """A sentence on each thing that was not."""


class Topic(Observer, Protocol):
    def conclusion(self) -> Conclusion:
        """Judges what it has seen in the pass."""
        ...
