"""Runs a plan on the tests' own scheduler, and looks there for a cheaper farm. Counts are by licence or host type."""

from collections import defaultdict

import numpy as np

from vov_assets_tests.farm.replay.truth.files import CORE_HOUR, TOKEN_HOUR


def _prices(farm):
    hosts = {kind.name: kind.cores * (kind.core_hour or CORE_HOUR) for kind in farm.host_types}
    return {name: TOKEN_HOUR[name] for name in farm.licenses} | hosts


def yearly_cost(farm, counts):
    return 8760 * sum(price * counts[name] for name, price in _prices(farm).items())


def _run(farm, counts):
    tokens = {name: counts[name] for name in farm.licenses}
    return farm.run(tokens=tokens, hosts={name: count for name, count in counts.items() if name not in tokens})


def _p95_by_class(outcome):
    """Under None, that of all jobs."""
    waits = defaultdict(list)
    for attempt in outcome.attempts:
        for key in (None, attempt.name):
            waits[key].append(attempt.start - attempt.queued)
    return {key: np.percentile(own, 95) for key, own in waits.items()}


def _refusals(outcome):
    """The times that somebody at a desktop found no token, and had none a minute later. Retries count once."""
    granted, last, refusals = defaultdict(list), {}, 0
    for time, verb, *_, host in outcome.checkouts:
        if verb == "OUT":
            granted[host].append(time)
    for time, verb, *_, host in outcome.checkouts:
        if verb == "DENIED" and not any(time <= later <= time + 60 for later in granted[host]):
            refusals += time - last.get(host, 0) >= 300
            last[host] = time
    return refusals


def true_p95(farm, counts):
    return _p95_by_class(_run(farm, counts))[None]


def true_refusals(farm, tokens):
    return _refusals(farm.run(tokens=tokens))


def cheapest_true_farm(farm, planned, seconds):
    """Drops one of an item, alone or for more of a cheaper one, for as long as the plan's rules are then truly kept."""
    today = farm.run()
    most_refusals = _refusals(today) if farm.desktops and farm.desktops.logged else np.inf
    allowed = {key: 2 * max(wait, seconds) for key, wait in _p95_by_class(today).items()} | {None: seconds}
    prices, used = _prices(farm), {name for job_class in farm.classes for name in job_class.tokens}

    def cheaper(counts):
        for name in sorted(prices, key=prices.get, reverse=True):
            if counts[name] > (name in used or name not in farm.licenses):
                yield (fewer := counts | {name: counts[name] - 1})
                for other in (other for other in prices if counts[other] and prices[other] < prices[name]):
                    yield fewer | {other: counts[other] + max(int(prices[name] / prices[other] / 2), 1)}

    def keeps_to_it(counts):
        waits = _p95_by_class(outcome := _run(farm, counts))
        return all(wait <= allowed[key] for key, wait in waits.items()) and _refusals(outcome) <= most_refusals

    best = planned
    while found := next(filter(keeps_to_it, cheaper(best)), None):
        best = found
    return best
