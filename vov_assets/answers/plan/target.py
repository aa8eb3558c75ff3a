"""Reads a target for the waiting, such as `p95=10m`."""

import re
from dataclasses import dataclass

from vov_assets.utils.errors import SettingsError
from vov_assets.utils.text import duration, printable

_SHARES_ABOVE = {"mean": None, "p50": 0.5, "p95": 0.05}
_TARGET = re.compile(r"(mean|p50|p95)(?:=|<=|:)(\d{1,7}(?:[.,]\d{1,2})?)(s|secs?|seconds?|m|mins?|minutes?|h|hours?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Target:
    """
    >>> str(Target.parse("P95 = 1,5 h")), str(Target.parse("mean=45s"))
    ('95% of jobs start within 1.5 h', 'jobs wait 45 s on average')
    """

    statistic: str
    seconds: float

    @classmethod
    def parse(cls, text: str, origin: str = "target") -> "Target":
        match = _TARGET.fullmatch(text.lower().replace(" ", ""))
        if not match or not (seconds := float(match[2].replace(",", ".")) * _SECONDS[match[3][0]]):
            raise SettingsError(
                f"{origin}: {printable(text, 60)!r} is not like p95=10m, p50=30s or mean=1.5h: it takes a time "
                "above 0, with its unit"
            )
        return cls(match[1], seconds)

    @property
    def column(self) -> str:
        return f"wait_{self.statistic}_s"

    @property
    def share_above(self) -> float | None:
        """Of the jobs, that may wait longer. None for the mean."""
        return _SHARES_ABOVE[self.statistic]

    def met_at(self, wait: str) -> str:
        """Words the same statistic with another time."""
        if self.share_above is None:
            return f"jobs wait {wait} on average"
        return f"{1 - self.share_above:.0%} of jobs start within {wait}"

    def __str__(self) -> str:
        return self.met_at(duration(self.seconds))
