"""Findings that only the licence server's log can give."""

import pytest

from vov_assets_tests.helpers import vov
from vov_assets_tests.sites import DAY_SECONDS, HOUR, ask, idle_after_a_day, said
from vov_assets_tests.sources.licenses.logs import denied, line, request, stamps, use
from vov_assets_tests.sources.licenses.test_figures import on_farm
from vov_assets_tests.sources.licenses.test_outside import logged

WHOLE_DAY = stamps(0, DAY_SECONDS)
A_JOB = [on_farm(1, 0, HOUR, GRABBED="License:sim", PROJECT="heron")]
USUAL = [x for hour in range(20) for x in use(hour * HOUR, (hour + 1) * HOUR, "mira@wren01")]


@pytest.fixture(autouse=True)
def _short_histories():
    with idle_after_a_day():
        yield


def findings(site, kind, *options):
    return [row for row in ask("advise", site.jobs, *options) if row["kind"] == kind]


def test_hung_jobs_are_named_first_with_user_host_and_since_when(site, tmp_path):
    hung = [request(4 * HOUR, "OUT", f"zeno@wren{n:02}") for n in range(2, 14)]
    logged(site, A_JOB, *WHOLE_DAY, *USUAL, *hung, request(20 * HOUR, "OUT", "omar@desk1"), licenses="sim,40,2")
    found = ask("advise", site.jobs)[0]
    assert [found[name] for name in ("kind", "license", "user", "host", "current")] == ["held", "sim", "zeno", None, 12]
    assert (found["worth_hours"], found["worth"], found["doubt"]) == (12 * 19, 12 * 19 * 2, None)
    assert "omar" not in found["evidence"]
    vov("report", site.jobs, "--html", tmp_path / "page.html")
    for text in (found["evidence"], (tmp_path / "page.html").read_text()):
        assert [n for n in range(2, 14) if f"zeno on wren{n:02} since 2026-03-15 04:00" not in text] == []
    assert findings(site, "held", "--where", "project=heron") == []


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([*use(0, 9 * HOUR), request(HOUR, "OUT", "zeno@wren02")], id="others last as long"),
        pytest.param([request(0, "OUT", "mira@wren01"), *USUAL], id="its host was never idle"),
        pytest.param([*USUAL, *use(HOUR, 23 * HOUR, "zeno@wren02")], id="it was returned"),
    ],
)
def test_other_long_checkouts_are_not(site, lines):
    logged(site, A_JOB, *WHOLE_DAY, *lines)
    assert findings(site, "held") == []


def test_one_so_old_that_its_return_may_be_lost_is_uncertain(site):
    logged(site, A_JOB, *stamps(0, 5 * DAY_SECONDS), *USUAL, request(HOUR, "OUT", "zeno@wren02", 3))
    (found,) = findings(site, "held")
    assert (found["host"], found["current"]) == ("wren02", 3)
    assert "Their return may be missing" in found["doubt"]


@pytest.mark.parametrize(("owned", "action"), [(4, "Requests queue for sim"), (20, "Find out why requests queue")])
def test_a_queue_at_the_server_is_a_finding_and_the_licence_is_never_idle(site, owned, action):
    waits = [*use(HOUR, 5 * HOUR, "omar@desk1", 4), request(2 * HOUR, "QUEUED"), *use(5 * HOUR, 6 * HOUR)]
    logged(site, A_JOB, *WHOLE_DAY, *waits, licenses=f"sim,{owned}")
    (found,) = findings(site, "license")
    assert (found["recommended"], found["worth_hours"], found["action"][: len(action)]) == (None, 3, action)


@pytest.mark.parametrize("why", ["(All licenses are reserved for others. (-101,353))", "(MAX exceeded. (-87,147))"])
def test_a_licence_that_the_options_file_keeps_from_users_is_not_idle(site, why):
    logged(site, A_JOB, *WHOLE_DAY, *USUAL, denied(HOUR, why=why), licenses="sim,20")
    assert findings(site, "license") == []
    assert "refused it 1 time, though tokens were free" in said("advise", site.jobs)


@pytest.mark.parametrize("hung", [0, 2])
def test_the_jobs_files_tell_hung_jobs_from_a_host_that_is_never_idle(site, hung):
    runs = [(start, start + 2400) for start in range(0, 23 * HOUR, 1200)]
    jobs = [on_farm(id, *run, GRABBED="License:sim") for id, run in enumerate(runs, 1)]
    still_running = request(23 * HOUR + 600, "OUT", "mira@wren01")
    lines = [x for run in runs for x in use(*run, "mira@wren01")] + [request(HOUR, "OUT", "mira@wren01")] * hung
    logged(site, jobs, *WHOLE_DAY, *lines, still_running)
    assert [row["current"] for row in findings(site, "held")] == [hung] * bool(hung)


@pytest.mark.parametrize("host", ["wren01", "desk1"])
def test_nor_is_a_chain_of_checkouts_that_no_line_asks_for(site, host):
    runs = [(start, start + 5400) for start in range(0, 22 * HOUR, HOUR)]
    lines = [x for run in runs for x in use(*run, f"mira@{host}")] + [request(22 * HOUR, "OUT", f"mira@{host}")]
    quick = [x for start in range(400) for x in use(start, start + 60, "omar@desk2")]
    logged(site, [on_farm(id, *run) for id, run in enumerate(runs, 1)], *WHOLE_DAY, *lines, *quick, licenses="sim,99")
    assert findings(site, "held") == []


def test_a_hung_job_is_named_beside_jobs_that_never_take_what_they_ask_for(site):
    hoarder = on_farm(2, 0, 23 * HOUR, "zeno", GRABBED="License:sim")
    logged(site, [*A_JOB, hoarder], *WHOLE_DAY, *USUAL, request(HOUR, "OUT", "zeno@wren01"))
    assert [row["user"] for row in findings(site, "held")] == ["zeno"]


def test_tokens_that_may_still_be_out_are_not_dropped(site):
    hung = request(HOUR, "OUT", "zeno@desk1", 8)
    logged(site, A_JOB, *stamps(0, 5 * DAY_SECONDS), *USUAL, hung, licenses="sim,20,1")
    assert [row["recommended"] for row in findings(site, "license")] == [10]
    assert ask("plan", site.jobs, "--target", "p95=1m")[0]["recommended"] >= 8


def test_what_jobs_reserve_and_what_desktops_hold_are_needed_together(site):
    reserving = on_farm(1, 0, HOUR, GRABBED="License:sim#10")
    logged(site, [reserving], *WHOLE_DAY, *use(0, HOUR, "omar@desk1", 9), licenses="sim,40")
    (found,) = findings(site, "license")
    assert (found["recommended"], found["evidence"][:22]) == (21, "At most 19 of its 40 t")


def test_an_idle_licence_is_uncertain_if_denials_are_not_logged(site):
    logged(site, A_JOB, *WHOLE_DAY, line(0, "NOT logging DENIED messages"), *USUAL, licenses="sim,20")
    assert "whether requests for it were refused" in findings(site, "license")[0]["doubt"]
