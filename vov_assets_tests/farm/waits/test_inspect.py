import os
import re

import openpyxl
import pytest

from vov_assets_tests.helpers import job, vov
from vov_assets_tests.sites import HOUR, ask, demo_site, describe

pytestmark = pytest.mark.slow


def facts(site, topic):
    return {row["name"]: row for row in ask("inspect", site.jobs) if row["topic"] == topic}


def test_each_term_has_its_share_and_its_reading_and_unread_ones_come_first(site):
    describe(site, "node1,8", "sim,9")
    asked = ["CORES/2 RAM/100 WAN:sim#2", "CORES/1 RAM/200 License:dc", "rhel8 hsim#2", "RAM/5 Limit:u_ann"]
    site.write(jobs=[job(n, RESOURCES=text) for n, text in enumerate(asked)])
    terms = facts(site, "term")
    assert next(iter(terms)) == "hsim"
    assert {name: (row["share"], row["finding"].split(".")[0]) for name, row in terms.items()} == {
        "hsim": (0.25, "NOT READ"),
        "RAM": (0.75, "memory, in MB"),
        "CORES": (0.5, "cores"),
        "WAN:sim": (0.25, "the licence sim"),
        "dc": (0.25, "a licence that no list has"),
        "rhel8": (0.25, "a word that rules out no listed host"),
        "Limit:u_ann": (0.25, "a limit"),
    }


def test_the_assumptions_that_the_files_contradict_are_named(site):
    describe(site, "node1,2", "sim,1")
    site.write(jobs=[job(n, n * HOUR, (n + 1) * HOUR, LICENSES="sim", QUEUE=10, CPUTIME=HOUR) for n in range(1, 4)])
    assert {row["finding"] for row in facts(site, "assumption").values()} == {"holds", "cannot be judged"}

    odd = {"RESOURCES": "CORES/2 License:sim", "QUEUE": 3, "CPUTIME": 9 * HOUR, "STATUS": "Odd", "DP": 1}
    site.write(jobs=[job(1, start, HOUR, **odd) for start in (10, 20)])
    found = {name: row["finding"] for name, row in facts(site, "assumption").items()}
    assert found.pop("Equal jobs start in turn") == "cannot be judged"
    assert set(found.values()) == {"CONTRADICTED"}


def test_it_needs_no_list_and_says_what_it_could_not_judge(site):
    site.write()
    printed = vov("inspect", site.jobs).stdout
    assert "all: not judged. That needs a host list or a licence list." in printed
    assert "Not judged: that needs a host list." in printed
    site.write(jobs=[])
    assert "No job has any." in vov("inspect", site.jobs).stdout


def test_anonymized_it_holds_no_name_and_nothing_of_the_logs(tmp_path):
    options = demo_site(tmp_path / "secret")
    names = r"rtlsim|spice|bigmem|regress|signoff|aur\d|\bnode|\bowl|secret|server's log"
    assert len(set(re.findall(names, vov("inspect", *options).output))) >= 9
    os.environ["VOV_ANONYMIZE_KEY"] = "k"
    result = vov("inspect", *options, "--anonymize", "--format", "csv", "--xlsx", book := tmp_path / "out.xlsx")
    cells = [str(cell) for sheet in openpyxl.load_workbook(book) for row in sheet.values for cell in row]
    assert re.findall(names, result.output.replace(str(book), "") + " ".join(cells)) == []
    assert re.search(r"limit,Limit:word-\w+ in queue-\w+,at most 12 jobs", result.stdout)
