"""Runs a plan on the tests' own scheduler, and looks there for a cheaper farm. Counts are by licence or host type."""

from collections import defaultdict

import numpy as np

from vov_assets_tests.farm.replay.truth.files import CORE_HOUR, TOKEN_HOUR


def _prices(farm):
    hosts = {kind.name: kind.cores * (kind.core_hour or CORE_HOUR) for kind in farm.host_types}
    return {name: TOKEN_HOUR[name] for name in farm.licenses} | hosts


def yearly_cost(farm, counts):
    return 8760 * sum(price * counts[name] for name, price in _prices(farm).items())


def _p95_by_class(farm, counts):
    """Under None, that of all jobs."""
    tokens = {name: counts[name] for name in farm.licenses}
    waits = defaultdict(list)
    for attempt in farm.schedule(tokens=tokens, hosts={n: count for n, count in counts.items() if n not in tokens}):
        for key in (None, attempt.name):
            waits[key].append(attempt.start - attempt.queued)
    return {key: np.percentile(own, 95) for key, own in waits.items()}


def true_p95(farm, counts):
    return _p95_by_class(farm, counts)[None]


def cheapest_true_farm(farm, planned, seconds):
    """Drops one of an item, alone or for more of a cheaper one, for as long as the plan's rules are then truly kept."""
    owned = farm.licenses | {kind.name: kind.count for kind in farm.host_types}
    allowed = {key: 2 * max(wait, seconds) for key, wait in _p95_by_class(farm, owned).items()} | {None: seconds}
    prices, used = _prices(farm), {name for job_class in farm.classes for name in job_class.tokens}

    def cheaper(counts):
        for name in sorted(prices, key=prices.get, reverse=True):
            if counts[name] > (name in used or name not in farm.licenses):
                yield (fewer := counts | {name: counts[name] - 1})
                for other in (other for other in prices if counts[other] and prices[other] < prices[name]):
                    yield fewer | {other: counts[other] + max(int(prices[name] / prices[other] / 2), 1)}

    def keeps_to_it(counts):
        return all(wait <= allowed[key] for key, wait in _p95_by_class(farm, counts).items())

    best = planned
    while found := next(filter(keeps_to_it, cheaper(best)), None):
        best = found
    return best
