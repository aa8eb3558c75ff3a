"""Renders a page as one HTML file that needs no network, or as Markdown for Dagster."""

import base64
import json
import re
import zlib
from dataclasses import replace
from functools import cache

import jinja2

from vov_assets.answers.advice.finding import Finding
from vov_assets.render.chart_library import NO_CHARTS, can_run_v8, chart_library
from vov_assets.render.content import Cell, Chart, Page, Section, Subpage, Table
from vov_assets.utils.text import markdown_table, markdown_text, number, printable

MOST_BYTES = 4_900_000
"""Subpages are left out rather than let a page grow past this, as it must go by mail."""
_FIRST_ROWS, _MARKDOWN_ROWS = 15, 25
_PNG_WIDTH = 760
_PLAIN_NUMBER = re.compile(r"[+-]?[\d,.]+%?")
_GZIP = 31  # zlib's code for that format, which browsers unpack.
_BYTES_OF_THE_PICKER, _BYTES_OF_AN_OPTION = 1000, 70


def as_html(page: Page) -> str:
    """Writes the page with its script, its style and as many of its subpages as fit."""
    html = _document(page)
    if not page.subpages:
        return html
    subpages, packed = _packed(page.subpages, MOST_BYTES - _BYTES_OF_THE_PICKER - len(html.encode()))
    if left_out := len(page.subpages) - len(subpages):
        note = (
            f"To keep this file small, {left_out:,} of the smallest projects and departments cannot be picked. They "
            "are in every table and sum, and `vov-assets report --pages` writes a page for each."
        )
        page = replace(page, notes=[*page.notes, note])
    return _document(page, subpages=subpages, packed_subpages=packed)


def _document(page: Page, **parts: object) -> str:
    return _render("page.html", page, chart_library=chart_library() or "", **parts)


def _render(template: str, page: Page, **parts: object) -> str:
    return _templates().get_template(template).render(page=page if chart_library() else _without_charts(page), **parts)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, "web")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(first_rows=_FIRST_ROWS, table_data=_table_data, yearly_worth=_yearly_worth)
    return environment


def _packed(subpages: list[Subpage], room: int) -> tuple[list[Subpage], str]:
    """Compresses the first subpages that fit into so many bytes. Each is a line of JSON with its address and HTML."""
    compressor, packed, taken = zlib.compressobj(wbits=_GZIP), bytearray(), list[Subpage]()
    for subpage in subpages:
        line = json.dumps([subpage.fragment, _render("main.html", subpage.page, by_script=True)]) + "\n"
        before = compressor.copy()
        more = compressor.compress(line.encode()) + compressor.flush(zlib.Z_SYNC_FLUSH)
        room -= len(more) * 4 // 3 + _BYTES_OF_AN_OPTION + 3 * len(subpage.fragment)
        if room < 0:
            compressor = before
            break
        packed += more
        taken.append(subpage)
    return taken, base64.b64encode(packed + compressor.flush()).decode()


def _table_data(table: Table) -> dict[str, object]:
    """Gives every row to the page's script. A number that the script can read from its text is only that text."""

    def short(cell: Cell) -> object:
        if cell.doubt:
            return cell
        if cell.number is None:
            return [cell.text]
        return cell.text if _PLAIN_NUMBER.fullmatch(cell.text) else [cell.text, float(f"{cell.number:.4g}")]

    return {"firstRows": _FIRST_ROWS, "rows": [[short(cell) for cell in row] for row in table.rows]}


def _yearly_worth(finding: Finding, currency: str) -> tuple[str, str]:
    """Gives an amount, or its range, and its unit. It is for a year, so that findings of different days compare."""
    if finding.is_over:
        return "Over", ""
    if finding.yearly_money is None:
        yearly, unit = finding.days.yearly(finding.hours), finding.unit
    else:
        yearly, unit = finding.yearly_money, printable(currency)
    if finding.hours_range and finding.hours:
        low, high = (_roughly(yearly * hours / finding.hours) for hours in finding.hours_range)
        return f"{low} to {high}", f"{unit} a year"
    return f"{'up to ' if finding.lead_in.endswith('up to') else ''}{_roughly(yearly)}", f"{unit} a year"


def _roughly(estimate: float) -> str:
    return number(float(f"{estimate:.3g}"))


def _without_charts(page: Page) -> Page:
    sections = [replace(section, charts=[]) for section in page.sections]
    return replace(page, sections=sections, notes=[NO_CHARTS, *page.notes])


def as_markdown(page: Page) -> str:
    """Writes the page with its charts as pictures, the first rows of each table, and no subpages."""
    page = page if can_run_v8() else _without_charts(page)
    findings = [f"{f.action} {f.worth(page.currency)} {f.evidence}" for f in page.findings]
    parts = [f"# {markdown_text(page.title)}", markdown_text(page.scope)]
    parts += [f"> **{markdown_text(warning)}**" for warning in page.warnings]
    parts += map(markdown_text, page.summary)
    if page.headline:
        remarks = [[page.headline_remarks.get(name) for name in page.headline]] if page.headline_remarks else []
        parts.append(markdown_table(list(page.headline), [list(page.headline.values()), *remarks]))
    parts += [*_list("What to change", findings, "1."), *_list("Notes", page.notes)]
    parts += [part for section in page.sections for part in _section(section)]
    return "\n\n".join([*parts, *_list("Assumptions", page.assumptions)])


def _list(title: str, items: list[str], bullet: str = "-") -> list[str]:
    return [f"## {title}", "\n".join(f"{bullet} {markdown_text(item)}" for item in items)] if items else []


def _section(section: Section) -> list[str]:
    parts = [f"## {section.title}", markdown_text(section.text), *map(_image, section.charts)]
    return [*parts, *_table(section.table)] if section.table else parts


def _table(table: Table) -> list[str]:
    shown = replace(table, rows=table.rows[:_MARKDOWN_ROWS])
    rows = ([f"{cell.text} (?)" if cell.doubt else cell.text for cell in row] for row in shown.rows)
    parts = [markdown_table(list(map(markdown_text, table.header)), rows)]
    if len(table.rows) > len(shown.rows):
        parts.append(f"These are the first {len(shown.rows)} of {len(table.rows):,} rows. The HTML page has all.")
    return parts + [markdown_text(f"(?) Not to be relied on. {doubt}") for doubt in shown.doubts()]


def _image(chart: Chart) -> str:
    import vl_convert

    png = vl_convert.vegalite_to_png(chart.spec | {"width": _PNG_WIDTH}, allowed_base_urls=[])
    name = markdown_text(chart.title)
    return (
        f"**{name}** {markdown_text(chart.remark)}\n\n![{name}](data:image/png;base64,{base64.b64encode(png).decode()})"
    )
