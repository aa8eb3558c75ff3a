"""Keeps a what-if from saving money that a contract has already spent."""

from vov_assets.answers.contracts import Contracts, PlanYear
from vov_assets.farm.replay.demand import Demand
from vov_assets.farm.replay.scenario import Scenario


def still_owed(demand: Demand, scenario: Scenario, year: PlanYear) -> float:
    """Returns what the dropped tokens cost on the replayed days, as far as contracts pay for them in `year`."""
    history, owed = demand.history, 0.0
    for name, count in scenario.tokens.items():
        contracts = Contracts.of_license(history.inventory, name, year)
        owned, kept, cost = contracts.owned, count.instead_of(contracts.owned), contracts.cost_as_today
        if kept >= owned or not cost:
            continue
        saving_if_free = cost * (owned - kept) / owned
        share = max(1 - (cost - (contracts.cost(kept) or 0)) / saving_if_free, 0)
        for part in (part for part in demand.arrivals if part.closes > history.since):
            then = part.farm.licenses[name]
            dropped = max(then.tokens - count.instead_of(then.tokens), 0)
            owed += share * dropped * (then.token_hour or 0) * (part.closes - part.opens) / 3600
    return round(owed, 6)
