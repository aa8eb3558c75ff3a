"""What a check is and what it finds, for the command and Dagster alike."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from vov_assets.utils.errors import DataError


@dataclass(frozen=True)
class Check:
    name: str
    description: str


@dataclass(frozen=True)
class CheckResult:
    """What one check found. It passed if it has no problems."""

    check: Check
    problems: list[str] = field(default_factory=list)
    warning_only: bool = False

    @property
    def is_error(self) -> bool:
        return bool(self.problems) and not self.warning_only


def raise_on_error(findings: Iterable[CheckResult]) -> None:
    errors = [
        f"check {finding.check.name} failed: " + "\n  ".join(finding.problems)
        for finding in findings
        if finding.is_error
    ]
    if errors:
        raise DataError("\n".join(errors))
