import numpy as np
import pyarrow as pa
import pytest

from vov_assets.farm.replay.chains import Chains


def one_users_jobs(jobs, followers):
    """A job comes every 1,000 s, midway between two ends. The first few come 3 s after an end instead."""
    number = np.arange(jobs)
    queued = 1000 * number + 1000 - 497 * (number <= followers)
    same = dict.fromkeys(("queue", "user", "place", "work", "outcome", "previous_end"), np.zeros(jobs, np.int64))
    times = {"wait_from": queued, "end": 1000 * number + 3500, "started": np.ones(jobs, bool)}
    return pa.table({"job_id": number, "serial": number, **times, **same})


@pytest.mark.parametrize(("jobs", "is_a_habit"), [(300, True), (3_000, True), (30_000, False)])
def test_a_few_jobs_that_come_just_after_an_end_are_no_habit_of_a_busy_user(jobs, is_a_habit):
    chains = Chains(since=0)
    chains.add(one_users_jobs(jobs, followers=60), until=1000 * jobs + 2000)
    assert bool(chains.habits) == is_a_habit
