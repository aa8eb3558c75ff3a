"""When a month's days begin and end. A change of time zone must neither bill an hour twice nor leave one out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from zoneinfo import ZoneInfo

from vov_assets.answers.bill.charges import Heading
from vov_assets.answers.bill.month import Month
from vov_assets.store.provenance import Span
from vov_assets.utils.days import day_bounds


@dataclass(frozen=True)
class Calendar:
    month: Month
    zone: ZoneInfo
    span: Span
    """In epoch seconds. An open month reaches to its closed neighbours, whatever zone those were closed in."""

    @classmethod
    def of(cls, month: Month, zone: ZoneInfo) -> "Calendar":
        return cls(month, zone, (day_bounds(month.first, zone)[0], day_bounds(month.last, zone)[1]))

    @classmethod
    def as_closed(cls, month: Month, headings: Sequence[Heading]) -> "Calendar":
        """Takes the headings of the closed bills from this month's on."""
        account = [heading.accounts[str(month)] for heading in headings if str(month) in heading.accounts][-1]
        assert account.timezone
        assert account.span
        return cls(month, ZoneInfo(account.timezone), account.span)

    def between(self, before: "Calendar | None", after: "Calendar | None") -> "Calendar":
        begins, ends = before.span[1] if before else self.span[0], after.span[0] if after else self.span[1]
        return Calendar(self.month, self.zone, (begins, ends))

    @cached_property
    def midnights(self) -> dict[date, int]:
        """The beginning of each day, and of the next month."""
        begins, ends = self.span
        inner = {day: min(max(day_bounds(day, self.zone)[0], begins), ends) for day in self.month.days[1:]}
        return {self.month.first: begins, **inner, self.month.next.first: ends}
