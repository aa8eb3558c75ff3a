"""With a load that is the sum of need / count, the cheapest farm costs the square of the sum of sqrt(price * need)."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vov_assets.answers.plan.search import Load, Offer, Search


def search(items, shared, budget, counts=range(1, 5001), parts_shown=1):
    """Returns the cost found against the least, the load, and the farms that were tried."""
    prices, needs = np.array(items).T
    tried = []

    def load_of(farms):
        tried.extend(farms)
        return [Load(own.sum(keepdims=True), parts_shown * own[:, None]) for own in needs / np.array(farms)]

    offers = [Offer(counts, lambda count, price=price: price * count) for price in prices]
    found = Search(load_of, offers, shared, budget).cheapest()
    return prices @ found / np.sqrt(prices * needs).sum() ** 2, (needs / found).sum(), tried


ITEMS = st.lists(st.tuples(st.integers(1, 9), st.integers(5, 60)), min_size=1, max_size=5)


@given(ITEMS, st.booleans())
def test_it_comes_within_a_twentieth_of_the_known_optimum(items, share_jobs):
    cost, load, _ = search(items, np.full((len(items),) * 2, share_jobs), budget=600)
    assert load <= 1
    assert cost <= 1.05


@given(ITEMS)
def test_a_cut_that_looks_harmless_from_its_own_jobs_is_not_taken_on_trust(items):
    assert search(items, np.eye(len(items)), budget=0, parts_shown=0)[1] <= 1


def test_items_that_share_no_job_are_tried_together():
    items = [(1 + n % 5, 2 + n) for n in range(20)]
    (cost, _, together), (_, _, alone) = (search(items, shared, budget=0) for shared in (np.eye(20), np.ones((20, 20))))
    assert cost <= 1.05
    assert len(together) < len(alone) / 5


def test_only_what_is_offered_is_tried():
    _, load, tried = search([(1, 30), (4, 10)], np.eye(2), budget=100, counts=range(12, 2000, 25))
    assert load <= 1
    assert {count % 25 for farm in tried for count in farm} == {12}
