"""Makes the sections of a page on who used what: departments, projects, classes, users, and tools that failed."""

from collections.abc import Iterator

from vov_assets.answers.page.figures import FAILURES, USAGE, Selection, largest_first
from vov_assets.answers.page.tables import table
from vov_assets.farm.figures.keys import NONE
from vov_assets.render.content import Section

_TITLES = {"department": "Departments", "project": "Projects", "class": "Job classes", "user": "Users"}


def by_owner(selection: Selection) -> Iterator[Section]:
    """Lists the farm's departments and projects, or the projects of a department."""
    keys = {None: selection.farm.owner_keys, "department": ("project",), "project": ()}[selection.key]
    for key in keys:
        yield from _usage(selection, key)


def by_class_and_user(selection: Selection) -> Iterator[Section]:
    for key in ("class", "user"):
        yield from _usage(selection, key)


def _usage(selection: Selection, key: str) -> Iterator[Section]:
    frame = largest_first(selection.by(key))
    if not (frame[key] != NONE).any():
        return
    columns, text = list(USAGE), "CPU efficiency is the share of the cores held that were busy."
    for name in ("cost", "core_hours"):
        if f"{name}_change" in frame and frame[f"{name}_change"].count():
            columns.insert(columns.index(name) + 1, f"{name}_change")
            what = "cost" if name == "cost" else "core hours"
            text = f"The change is that of the {what} {selection.farm.compared}. {text}"
            break
    yield Section(_TITLES[key], text, table=table(selection, frame, key, columns))


def failures(selection: Selection) -> Iterator[Section]:
    frame = (
        selection.by("tool").query("failed_jobs > 0").sort_values("failed_core_hours", ascending=False, kind="stable")
    )
    if (frame["tool"] != NONE).any():
        text = "Failed core hours were held by jobs that then failed."
        yield Section("Failures by tool", text, table=table(selection, frame, "tool", FAILURES))
