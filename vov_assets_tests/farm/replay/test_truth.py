"""The separate scheduler is the yardstick for the replay, so it is held to its own rules."""

from collections import Counter
from dataclasses import replace

import pytest

from vov_assets_tests.farm.replay.truth import FARMS
from vov_assets_tests.sites import HOUR, ask

FARM = replace(FARMS["everything"], days=3)


@pytest.fixture(scope="module")
def outcome():
    return FARM.run()


def peaks(holdings):
    """By owner, the most held at once by (owner, amount, start, end)."""
    changes = [
        (time, sign * amount, owner)
        for owner, amount, *span in holdings
        for time, sign in zip(span, (1, -1), strict=True)
    ]
    held, most = Counter(), Counter()
    for _, amount, owner in sorted(changes):
        held[owner] += amount
        most[owner] = max(most[owner], held[owner])
    return most


def test_hosts_words_and_limits_are_kept_to(outcome):
    attempts = outcome.attempts
    assert max(peaks((a.host.name, a.cores, a.start, a.end) for a in attempts).values()) == 16
    assert {a.host.name[:3] for a in attempts if a.job_class.word} == {"big"}
    assert max(peaks((a.user, 1, a.start, a.end) for a in attempts if a.name == "regress").values()) == FARM.limit.jobs


def test_desktops_share_the_tokens_and_are_denied_only_when_none_is_free(outcome):
    out, verbs = 0, Counter()
    for _, verb, name, tokens, _, host in outcome.checkouts:
        if name == "sim":
            out += {"OUT": tokens, "IN": -tokens, "DENIED": 0}[verb]
            assert out == FARM.tokens["sim"] if verb == "DENIED" else out <= FARM.tokens["sim"]
            verbs[verb] += host.startswith("desk")
    assert verbs["OUT"] == verbs["IN"] > 0 < verbs["DENIED"]


def test_every_second_of_a_wait_has_one_cause_and_a_chain_waits_for_its_last_job(outcome):
    assert all(sum(a.waited.values()) == a.start - a.queued and min(a.waited.values()) >= 0 for a in outcome.attempts)
    submitted = {a.job: a.submitted for a in outcome.attempts}
    links = [(a.end, a.job.follower) for a in outcome.attempts if a.job.follower and not a.failed]
    assert len(links) > 100
    assert all(submitted[follower] == end + follower.pause for end, follower in links)


def test_the_files_hold_all_of_the_waiting(tmp_path):
    rows = ask("report", "--config", FARM.write(tmp_path))
    waits = [a.start - a.queued for a in FARM.schedule()]
    assert sum(row["wait_hours"] for row in rows) == pytest.approx(sum(waits) / HOUR)
