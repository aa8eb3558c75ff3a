from datetime import date

import pytest

from vov_assets.sources.lists.sheet import ListError

LIST = """Who pays, 2026
Project;User;Department;From;Until
heron;;Analog;;31.03.2026
heron;;NA;01.04.2026;
open, Total;;analog;;
;Mira;CAD;;30.04.2026
"""


@pytest.mark.parametrize(
    ("month", "user", "project", "department"),
    [
        (3, "omar", "heron", "Analog"),
        (4, "omar", "Heron", "NA"),
        (4, "mira", "heron", "CAD"),
        (5, "mira", "heron", "NA"),
        (5, None, "open", "Analog"),
        (5, None, "total", "Analog"),
        (5, "heron", None, None),
    ],
)
def test_a_users_row_wins_over_a_projects_on_its_days(load, month, user, project, department):
    assert load(LIST, "department_list").on(date(2026, month, 1)).department_of(user, project) == department


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("project,department\nheron,A\nheron,B", "line 3: heron is listed twice"),
        ("project,user,department\nheron,mira,A", "line 2: .* not both"),
        ("user,department\nmira,", "line 2: .* its department"),
        ("heron,A", "needs a row of headings"),
    ],
)
def test_what_is_unclear_is_refused(load, content, cause):
    with pytest.raises(ListError, match=f"department_list: .*{cause}"):
        load(content, "department_list")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_list_has_the_encodings_of_a_jobs_file(load, encoding):
    inventory = load("user,department\njürgen,Prüffeld".encode(encoding), "department_list")
    assert inventory.on(date(2026, 1, 1)).department_of("jürgen", None) == "Prüffeld"
