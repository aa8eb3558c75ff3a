"""What the UI shows of a table or a page. Text from a jobs file is escaped."""

import re
from typing import Any

import dagster as dg

from vov_assets.render.content import Page
from vov_assets.render.renderers import as_markdown
from vov_assets.store.folder import Folder
from vov_assets.store.parquet import open_table
from vov_assets.store.provenance import Provenance
from vov_assets.store.tables.jobs import JOBS, REJECTS
from vov_assets.store.tables.opendc import EVENTS, EVENTS_WITH_GPUS
from vov_assets.store.tables.spec import TableSpec
from vov_assets.utils.text import markdown_table, markdown_text

_PREVIEW_ROWS = 5
_SHOWN_FINDINGS = 5
_LONG_WORD = re.compile(r"\S{30}(?=\S)")  # At 1280 pixels, an asset's overview has room for about 40 characters.
_SHORTEST_IN_A_DIALOG = 1000
_COUNTED_BY = {
    JOBS.path: ("rows by status", "status"),
    REJECTS.path: ("rejects by reason", "reason"),
    EVENTS.path: ("rows by state", "task_state"),
}


def column_schema(spec: TableSpec) -> dg.TableSchema:
    return dg.TableSchema(
        [
            dg.TableColumn(c.name, str(c.type), c.description, dg.TableColumnConstraints(nullable=c.nullable))
            for c in spec.columns
        ]
    )


def table_metadata(folder: Folder, path: str, is_partition: bool = True) -> dict[str, Any]:
    row_count = "dagster/partition_row_count" if is_partition else "dagster/row_count"
    with open_table(folder, path) as file:
        metadata: dict[str, Any] = {row_count: file.rows}
        if path in _COUNTED_BY and file.rows:
            title, column = _COUNTED_BY[path]
            counts = markdown_table([title.split()[-1], "rows"], file.count_by(column).items())
            metadata[title] = dg.MetadataValue.md(counts)
        head = file.head(_PREVIEW_ROWS)
    # The GPU columns come and go with the host list, which may change while the definitions stay loaded.
    if head.column_names == EVENTS_WITH_GPUS.schema.names:
        metadata["dagster/column_schema"] = column_schema(EVENTS_WITH_GPUS)
    preview = markdown_table(head.column_names, (row.values() for row in head.to_pylist()))
    return metadata | {"preview": dialog(preview)}


def source_metadata(read: Provenance) -> dict[str, Any]:
    """Describes the jobs file that a day was read from."""
    file, is_final = read.files[0], bool(read.reading and read.reading.final)
    return {"file": file.name, "data lines": file.data_lines, "fingerprint": file.fingerprint, "final": is_final}


def prose(text: str) -> dg.TextMetadataValue:
    """Lets long words, such as paths, wrap. One wide entry would push the ends of all the others out of sight."""
    return dg.MetadataValue.text(_LONG_WORD.sub("\\g<0>\u200b", text))


def dialog(markdown: str) -> dg.MarkdownMetadataValue:
    """Puts Markdown behind a click. The UI shows a short text in place, where a table is too wide."""
    return dg.MetadataValue.md(markdown.ljust(_SHORTEST_IN_A_DIALOG, "\n"))


def download_url(path: str) -> str:
    """Gives the address at which the UI hands out a file of the store. See orchestration/downloads.py."""
    return "/logs/" + "/".join(path.rsplit(".", 1))


def downloads(*paths: str) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md("\n\n".join(f"[{markdown_text(path)}]({download_url(path)})" for path in paths))


def page_metadata(page: Page, *paths: str) -> dict[str, Any]:
    """Shows a page's files and conclusions with no click, and the rest of it behind one.

    The UI opens a long dialog at its end, so each section has a short one of its own.
    """
    actions = [finding.action for finding in page.findings[:_SHOWN_FINDINGS]]
    figures = {title: f"{figure}  {page.headline_remarks.get(title, '')}" for title, figure in page.headline.items()}
    sections = re.split(r"\n(?=## )", as_markdown(page))[1:]
    return {
        "download": downloads(*paths),
        "days": prose(page.scope),
        **{f"warning {n}": prose(warning) for n, warning in enumerate(page.warnings, 1)},
        "summary": prose(" ".join(page.summary)),
        **{f"to do {n}": prose(action) for n, action in enumerate(actions, 1)},
        **{title: prose(figure.strip()) for title, figure in figures.items()},
        **{section.partition("\n")[0].removeprefix("## "): dialog(section) for section in sections},
    }
