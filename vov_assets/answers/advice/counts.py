"""Says how many tokens or hosts to own. Only a plan weighs cost against waiting, so the stored one is quoted."""

from dataclasses import replace

from vov_assets.answers.advice.finding import Finding, JudgedDays
from vov_assets.answers.contracts import Contracts, PlanYear, amount_of
from vov_assets.answers.stored_plan import PlanRow, plan_to_quote
from vov_assets.farm.history.history import History
from vov_assets.sources.lists.farm import License
from vov_assets.utils.days import DAYS_PER_YEAR, HOURS_PER_YEAR
from vov_assets.utils.text import count, printable, some


class Counts:
    def __init__(self, history: History) -> None:
        self._history, settings = history, history.settings.plan
        self.plan, self.why_not_quoted = plan_to_quote(history)
        self.command = "`vov-assets plan`" if settings.target else "`vov-assets plan --target p95=30m`"
        # A stored plan's year counts from the days that the store had then, whichever days are asked about now.
        today = min(max(history.last, self.plan.last_day), self.plan.made_at.date()) if self.plan else history.last
        self._year = PlanYear.after(today, settings.starts)

    def statement(self) -> list[str]:
        """Gives the stored plan in a paragraph or two, or none if there is no plan."""
        if not (plan := self.plan):
            return []
        opening = f"The plan for the target {printable(plan.target)}, from the jobs of {plan.days}:"
        return [" ".join([opening, *plan.summary]), *plan.warnings]

    def for_shortage(self, finding: Finding) -> Finding:
        """Adds to a diagnosis what the plan says, or else how to get one. Leads get only the diagnosis."""
        finding = finding.for_every_lead()
        if not (row := self._row("host_type" if finding.kind == "hosts" else "license", finding.subject or "")):
            what = "hosts" if finding.kind == "hosts" else "tokens"
            return replace(finding, action=f"{finding.action} Find how many {what} to own with {self.command}.")
        finding = replace(finding, recommended=row.recommended, current=row.owned)
        if row.recommended > row.owned:
            return replace(finding, action=f"{finding.action} {self._planned(row)}")
        action = f"{finding.action} The plan accepts that. {self._planned(row)}"
        return replace(finding, action=action, lead_in="The shortage came to")

    def for_idle(self, entry: License, enough: int, evidence: str, doubt: str | None) -> Finding | str:
        """Gives the saving in the plan's year, or a note on why there is none. With `enough`, nobody waits."""
        name, inventory = printable(entry.name, 60), self._history.inventory
        contracts = Contracts.of_license(inventory, entry.name, self._year)
        if row := self._row("license", entry.name):
            owned, recommended, action = row.owned, row.recommended, self._planned(row)
            saved = None if row.yearly_change is None else -row.yearly_change
        else:
            owned, recommended = entry.tokens, max(enough, contracts.committed)
            action = f"Own {count(recommended, 'token')} of {name} instead of {owned:,}."
            saved = _saving(contracts, recommended)
        evidence += f" With {enough:,}, nobody would have waited longer."
        hours = _saving(_in_token_hours(contracts), recommended) or 0
        if recommended >= owned or hours <= 0:
            why = self._planned(row) if row else f"all are paid for until {self._year.last} or later."
            return f"{count(enough, 'token')} of {name} would have done, of {owned:,}. Yet {why[0].lower()}{why[1:]}"
        if (paid := inventory.paid_until(entry.name, self._year.today)).total() > enough:
            ends = some((f"{tokens:,} until {day}" for day, tokens in sorted(paid.items())), 4)
            evidence += f" Its tokens are paid for, {ends}, and save nothing until then."
        all_tokens = sum(one.tokens for one in inventory.on(self._year.today).owned_licenses.values())
        return Finding(
            "license",
            entry.name,
            action,
            evidence,
            hours=hours,
            unit="token hours",
            days=JudgedDays(self._year.first, self._year.last, DAYS_PER_YEAR, stand_for_a_year=True),
            weight=hours / (HOURS_PER_YEAR * all_tokens),
            money=saved,
            recommended=recommended,
            current=owned,
            doubt=doubt,
        )

    def _row(self, kind: str, name: str) -> PlanRow | None:
        return self.plan.row(kind, name) if self.plan else None

    def _planned(self, row: PlanRow) -> str:
        assert self.plan
        what = amount_of(row.kind, row.name, row.recommended)
        order = f"keep {what}" if row.recommended == row.owned else f"own {what} instead of {row.owned:,}"
        return f"The plan for {printable(self.plan.target)} is to {order}."


def _saving(contracts: Contracts, tokens: int) -> float | None:
    before, after = contracts.cost_as_today, contracts.cost(tokens)
    return None if before is None or after is None else before - after


def _in_token_hours(contracts: Contracts) -> Contracts:
    """At 1 for an hour of each token, a cost is a number of token hours."""
    lots = [lot._replace(yearly_price=HOURS_PER_YEAR) for lot in contracts.lots]
    return replace(contracts, lots=lots, yearly_price=HOURS_PER_YEAR)
