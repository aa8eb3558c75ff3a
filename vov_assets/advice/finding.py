"""Something that is worth changing."""

from dataclasses import dataclass
from typing import Literal

from vov_assets.utils.text import money, number


@dataclass(frozen=True)
class Finding:
    kind: Literal["memory", "cores", "host", "license"]
    subject: str
    """The class, the host or the licence."""
    action: str
    evidence: str
    hours: float
    unit: str
    """What the hours are of."""
    weight: float
    """The hours as a share of all of their kind on the farm. It ranks findings that are not in money."""
    money: float | None = None
    recommended: int | None = None
    current: int | None = None
    is_tool: bool = False
    """Whether the subject is a tool, which stands in for the class of jobs that have none."""
    saves: bool = True
    """False where more is recommended: the hours are then those used beyond the request, or of waiting."""

    def worth(self, currency: str) -> str:
        """In a sentence."""
        hours = f"{number(self.hours)} {self.unit}"
        amount = hours if self.money is None else f"{money(self.money, currency)} ({hours})"
        if self.saves:
            return f"Worth {amount} over these days."
        return (
            f"Saves {amount} in a replay."
            if self.kind == "license"
            else f"Its use beyond its requests comes to {amount}."
        )
