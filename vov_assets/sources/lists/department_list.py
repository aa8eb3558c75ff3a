"""Reads the department list."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from vov_assets.sources.lists.cells import RowValues
from vov_assets.sources.lists.farm import Membership
from vov_assets.sources.lists.rows import read_entries, refuse_disagreement
from vov_assets.sources.lists.sheet import DAY_HEADINGS, Form, read_content, read_sheet

_FORM = Form(
    "department_list",
    {
        "project": "project projects projectname",
        "user": "user users username login account",
        "department": "department dept departmentname costcenter costcentre businessunit division team",
        **DAY_HEADINGS,
    },
    names=("project", "user"),
    required="department",
    has_numbers=False,
)


def read_departments(path: Path) -> tuple[list[Membership], list[str]]:
    """Returns who is in which department, and notes on what was passed over."""
    sheet = read_sheet(_FORM, path, read_content(_FORM.setting, path))
    spellings: dict[str, str] = {}
    entries = [
        (line, replace(entry, department=spellings.setdefault(entry.department.lower(), entry.department)))
        for line, entry in read_entries(sheet, _memberships)
    ]
    refuse_disagreement(sheet, entries, lambda entry: (entry.kind, entry.name))
    return [entry for _, entry in entries], sheet.notes


def _memberships(values: RowValues) -> Iterator[Membership]:
    project, user, department = values.name("project"), values.name("user"), values.name("department")
    if project and user:
        raise ValueError("a row names a project or a user, not both: a user's row holds for all of their projects")
    if not department or not (project or user):
        raise ValueError("a row needs a project or a user, and its department")
    days = values.days()
    for name in filter(None, re.split(r"\s*[,;\n]\s*", (user or project).lower())):
        yield Membership("user" if user else "project", name, department, days)
