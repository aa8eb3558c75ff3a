"""What the page says. How it looks is tested in a browser."""

import re
from datetime import timedelta

from vov_assets.history.history import open_history
from vov_assets.history.queues import choose_queues
from vov_assets.inventory.lists import load_inventory
from vov_assets.report.farm_figures import COLUMNS
from vov_assets.report.farm_page import farm_page
from vov_assets.utils.days import ALL_DAYS, DayRange
from vov_assets_tests.helpers import DAY, job, report
from vov_assets_tests.sites import HOUR, describe

NEXT = DAY + timedelta(1)


def page_of(site, days=ALL_DAYS, **where):
    queues = choose_queues([str(site.jobs)], site.settings)
    return farm_page(open_history(queues, days, COLUMNS, site.settings, load_inventory(site.settings)), where)


def test_it_opens_with_the_cost_its_change_and_what_held_jobs_up(site):
    describe(site, "node1,2", "sim,1,1", 'currency = "EUR"\n[[prices]]\ncore_hour = 2')
    site.write(DAY, [job(1, 0, HOUR, wait=0, LICENSES="sim")])
    site.write(NEXT, [job(n + 2, n * HOUR, (n + 1) * HOUR, day=NEXT, wait=n * HOUR, LICENSES="sim") for n in range(3)])
    site.write(NEXT + timedelta(1), [])
    page = page_of(site, DayRange(NEXT, NEXT))
    assert page.summary[0].startswith("3 jobs cost 9.00 EUR and held 3 core hours, 6.2% of what the hosts offered.")
    assert (
        f"Cost rose 200% against {DAY} to {DAY}. With what stood idle, all that is listed cost 120 EUR."
        in page.summary[0]
    )
    assert page.summary[1].endswith("100% for licences (most for sim).")
    assert [(finding.subject, finding.recommended) for finding in page.findings] == [("sim", 2)]
    assert page.scope == f"{NEXT} to {NEXT}, UTC, queue vnc"


def test_a_month_has_one_utilization_and_the_page_says_when_it_reads_low(site):
    describe(site, "node1,1")
    site.write(DAY, [job(1, 0, 18 * HOUR, wait=0)])
    site.write(DAY + timedelta(2), [])
    page = page_of(site)
    assert (page.headline["Utilization"], report(site.jobs, "--by", "month")[0]["utilization"]) == ("25%", 0.25)
    assert "That reads low, as 2 days may lack jobs." in page.summary[0]


def test_no_section_is_empty_and_it_says_which_list_would_add_one(site):
    site.write(jobs=[job(1, wait=0, PROJECT="", LICENSES="sim")])
    page = page_of(site)
    assert [section.title for section in page.sections] == ["Trends", "Licences", "The week", "Usage by user"]
    assert all(section.charts or section.table.rows for section in page.sections)
    assert re.findall(r"\((\S+)\) would add", " ".join(page.notes)) == ["host_list", "license_list", "[[prices]]"]
    nothing = page_of(site, license=["none"], host=["none"])
    assert (nothing.summary, nothing.sections) == (["No job in these days matches the filter."], [])


def test_names_stay_text_in_html_and_markdown(site):
    name = "</script><img src=x>![a](http://a.test/x)"
    site.write(
        jobs=[job(n, USER=name, JOBCLASS=name, LICENSES="<b>", RESOURCES="RAM/9000", MAXRAM=9) for n in range(60)]
    )
    page = page_of(site)
    assert name in page.findings[0].action
    assert not re.search("<img src=x|<b></", page.html())
    text = re.sub(r"\(data:image/png;base64,[\w+/=]+\)", "", page.markdown())
    assert text != page.markdown()
    assert not re.search(r"(?<!\\)<|\]\(|http://", text)


def test_a_year_stays_small(site):
    describe(site, "node1,64", "\n".join(f"sim{n},4" for n in range(40)))
    jobs = [
        job(n, n * 2 * HOUR, n * 2 * HOUR + 4000, USER=f"u{n % 300}", LICENSES=f"sim{n % 40}") for n in range(365 * 12)
    ]
    for offset in range(0, 365, 5):
        site.write(DAY + timedelta(offset + 2), jobs[offset * 12 : (offset + 5) * 12])
    assert len(page_of(site).html().encode()) < 2 * 2**20


def test_what_the_files_do_not_say_is_not_shown_as_zero(site):
    site.write(jobs=[job(1, SUBMITTIME="", STATUS="", EXIT="")])
    page = page_of(site)
    assert "The files do not say how long jobs waited." in page.summary
    assert page.headline.keys() == {"Jobs", "Users"}
    assert sum(note.startswith("Taken as not having") for note in page.notes) == 2
