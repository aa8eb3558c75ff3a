"""Checkouts held against jobs, as causes and the replay read them."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vov_assets.farm.history.history import open_history
from vov_assets.farm.history.queues import choose_queues
from vov_assets.farm.history.thresholds import CHECKOUT_SLACK_SECONDS as SLACK
from vov_assets.sources.licenses.update import update_license_tables
from vov_assets.sources.lists.loading import load_inventory
from vov_assets.store.locations import open_folder
from vov_assets.utils.days import ALL_DAYS
from vov_assets_tests.helpers import Site, job
from vov_assets_tests.sites import DAY_SECONDS, HOUR, describe
from vov_assets_tests.sources.licenses.logs import MIDNIGHT, line, stamp, stamps, text, use


def logged(site, jobs, *lines, licenses="sim,10"):
    site.write(jobs=jobs)
    (site.root / "a.log").write_text(text(*lines))
    describe(site, licenses=licenses, toml='license_logs = "*.log*"\n')


def outside(site, *times):
    history = open_history(choose_queues([], site.settings), ALL_DAYS, [], site.settings, load_inventory(site.settings))
    found = {}
    for window in history.windows():
        for name, use_ in window.outside.items():
            assert (use_.times[0], use_.times[-1]) == (window.opens, window.closes)
            for time in (time for time in times if window.opens <= MIDNIGHT + time < window.closes):
                tokens = use_.tokens[np.searchsorted(use_.times, MIDNIGHT + time, "right") - 1]
                found.setdefault(name, {})[time] = None if np.isnan(tokens) else tokens
    return {name: [by_time[time] for time in times] for name, by_time in found.items()}


def test_what_no_job_accounts_for_is_outside_and_what_no_log_covers_is_unknown(site):
    jobs = [job(1, HOUR, 3 * HOUR, USER="mira", EXEHOST="wren01", GRABBED="License:sim#2")]
    farm = [*use(HOUR - 5, 3 * HOUR + 30, "Mira@WREN01.lab", 2), *use(2 * HOUR, 2 * HOUR + 9, "mira@wren01")]
    others = [*use(2 * HOUR + 5, 4 * HOUR, "mira@desk1", 4), *use(5 * HOUR, 6 * HOUR, "mira@wren01")]
    logged(site, jobs, stamp(60), *farm, *others, stamp(8 * HOUR), licenses="sim,10\nlint,5")
    times = 0, HOUR - 2, 2 * HOUR, 2 * HOUR + 5, 3 * HOUR + 10, 5 * HOUR, 7 * HOUR, 8 * HOUR
    assert outside(site, *times) == {"sim": [None, 0, 1, 5, 4, 1, 0, None]}


def test_aliases_and_pools_go_by_the_list(site):
    licenses = "name,tokens,aliases,pool,weight\nsuite,20\nfast,,FastRT,suite,4\nslow,,,suite,1"
    jobs = [job(1, 0, HOUR, USER="mira", EXEHOST="wren01", GRABBED="License:fast")]
    farm = use(0, HOUR, "mira@wren01", feature="FastRT")
    desks = [*use(9, 99, "a@x", 2, "FastRT"), *use(9, 99, "a@x", 8, "suite"), *use(9, 99, "b@x", 3, "slow")]
    logged(site, jobs, stamp(0), *farm, *desks, licenses=licenses)
    assert outside(site, 50, 200) == {"fast": [2, 0], "slow": [3, 0], "suite": [11, 0]}


def test_a_gap_of_one_server_makes_the_sum_unknown(site):
    logged(site, [job(1)], *stamps(-DAY_SECONDS, DAY_SECONDS), *use(0, 20 * HOUR, "a@x"), *use(-9, -5, "c@x"))
    (site.root / "b.log.1").write_text(text(stamp(-HOUR), *use(-60, HOUR, "b@x")))
    (site.root / "b.log").write_text(text(stamp(18 * HOUR), line(22 * HOUR, "Idle")))
    assert outside(site, 60, 9 * HOUR, 19 * HOUR, 23 * HOUR) == {"sim": [2, None, 1, 0]}


def test_the_store_and_the_logs_as_they_are_now_are_read_together(site):
    logged(site, [job(1)], stamp(0), *use(10, 20), *use(30, 5000)[:1], stamp(40))
    update_license_tables(site.settings, open_folder(site.store))
    (site.root / "a.log").write_text(text(stamp(HOUR), *use(30, 5000)[1:], *use(4000, 6000, "b@x")))
    assert outside(site, 15, 100, 4500, 5500) == {"sim": [1, 1, 2, 1]}


SPANS = st.lists(
    st.tuples(st.integers(0, 40), st.integers(1, 20), st.integers(1, 3), st.sampled_from("ab")), min_size=1
)


@settings(max_examples=max(settings().max_examples // 3, 1))
@given(SPANS, SPANS)
def test_outside_use_is_what_each_client_has_beyond_its_jobs(tmp_path_factory, runs, checkouts):
    site = Site(tmp_path_factory.mktemp("site"))
    jobs = [
        job(id, start * 100, (start + length) * 100, USER="u", EXEHOST=host, GRABBED=f"License:sim#{tokens}")
        for id, (start, length, tokens, host) in enumerate(runs, 1)
    ]
    lines = [
        x for start, length, n, host in checkouts for x in use(start * 100, (start + length) * 100, f"u@{host}", n)
    ]
    logged(site, jobs, stamp(0), *lines, stamp(3 * HOUR))

    def level(spans, host, time, slack):
        return sum(
            n for at, length, n, on in spans if on == host and at * 100 - slack <= time < (at + length) * 100 + slack
        )

    times = range(0, 6100, 25)
    expected = [sum(max(level(checkouts, x, time, 0) - level(runs, x, time, SLACK), 0) for x in "ab") for time in times]
    assert outside(site, *times) == {"sim": expected}
