"""Renders a page as one HTML file that needs no network, or as Markdown for Dagster."""

import base64
import json
import re
import resource
import zlib
from dataclasses import replace
from functools import cache
from importlib.resources import files

import jinja2

from vov_assets.render.content import Cell, Chart, Page, Section, Subpage, Table
from vov_assets.utils.sorting import natural_key, natural_ranks
from vov_assets.utils.text import markdown_table, markdown_text

MOST_BYTES = 4_900_000
"""Subpages are left out rather than let a page grow past this, as it must go by mail."""
_FIRST_ROWS, _MARKDOWN_ROWS = 15, 25
_PNG_WIDTH = 760
_V8_ADDRESS_SPACE = 70 * 10**9
_PLAIN_NUMBER = re.compile(r"[+-]?[\d,.]+%?")
_CODE = re.compile(r"`([\w +=.-]+)`", re.ASCII)
"""Messages mark a command or a setting with backticks."""
_GZIP = 31  # zlib's code for that format, which browsers unpack.
_BYTES_OF_THE_PICKER, _BYTES_OF_AN_OPTION = 1000, 70


def as_html(page: Page) -> str:
    """Writes the page with its script, its style and as many of its subpages as fit."""
    html = _document(page)
    if not (page.subpages and page.picker):
        return html
    subpages, packed = _packed(page.subpages, MOST_BYTES - _BYTES_OF_THE_PICKER - len(html.encode()))
    if left_out := len(page.subpages) - len(subpages):
        page = replace(page, notes=[*page.notes, page.picker.left_out.format(left_out)])
    subpages.sort(key=lambda subpage: natural_key(subpage.name))
    return _document(page, subpages=subpages, packed_subpages=packed)


def _document(page: Page, **parts: object) -> str:
    return _render("page.html", page=page, chart_library=chart_library(), **parts)


def _render(template: str, **parts: object) -> str:
    return _templates().get_template(template).render(**parts)


@cache
def chart_library() -> str:
    """Gives Vega and Vega-Lite as one script, which a page carries so that it needs no network."""
    return files("js_lib_vega_embed").joinpath("static/js_lib_vega_embed/vega-embed-full.js").read_text("utf-8")


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, "web")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(first_rows=_first_rows, table_data=_table_data, split_at_code=_CODE.split)
    return environment


def _packed(subpages: list[Subpage], room: int) -> tuple[list[Subpage], str]:
    """Compresses the first subpages that fit into so many bytes. Each is a line of JSON with its address and HTML."""
    compressor, packed, taken = zlib.compressobj(wbits=_GZIP), bytearray(), list[Subpage]()
    for subpage in subpages:
        line = json.dumps([subpage.fragment, _render("main.html", page=subpage.page, by_script=True)]) + "\n"
        before = compressor.copy()
        more = compressor.compress(line.encode()) + compressor.flush(zlib.Z_SYNC_FLUSH)
        room -= len(more) * 4 // 3 + _BYTES_OF_AN_OPTION + 3 * len(subpage.fragment)
        if room < 0:
            compressor = before
            break
        packed += more
        taken.append(subpage)
    return taken, base64.b64encode(packed + compressor.flush()).decode()


def _first_rows(table: Table, most: int = _FIRST_ROWS) -> list[list[Cell]]:
    return table.rows[: most if table.is_long else None]


def _table_data(table: Table) -> dict[str, object]:
    """Gives every row to the page's script. A number that the script can read from its text is only that text.

    A column of texts comes with their ranks, so that the script sorts names as all else does.
    """

    def short(cell: Cell) -> object:
        if cell.doubt:
            return cell
        if cell.number is None:
            return [cell.text]
        return cell.text if _PLAIN_NUMBER.fullmatch(cell.text) else [cell.text, float(f"{cell.number:.4g}")]

    ranks = [
        natural_ranks([cell.text for cell in cells]).tolist() if all(cell.number is None for cell in cells) else None
        for cells in zip(*table.rows, strict=True)
    ]
    rows = [[short(cell) for cell in row] for row in table.rows]
    return {"firstRows": len(_first_rows(table)), "rows": rows, "ranks": ranks}


def as_markdown(page: Page) -> str:
    """Writes the page with its charts as pictures, the first rows of each long table, and no subpages."""
    page = page if _can_draw_pictures() else _without_charts(page)
    findings = [f"{f.action} {f.worth(page.currency)} {f.evidence}" for f in page.findings]
    parts = [f"# {markdown_text(page.title)}", markdown_text(page.scope)]
    parts += [f"> **{_prose(warning)}**" for warning in page.warnings]
    parts += map(_prose, page.summary)
    if page.headline:
        remarks = [[page.headline_remarks.get(name) for name in page.headline]] if page.headline_remarks else []
        parts.append(markdown_table(list(page.headline), [list(page.headline.values()), *remarks]))
    parts += [*_list("What to change", findings, "1."), *map(_prose, page.on_findings), *_list("Notes", page.notes)]
    parts += [part for section in page.sections for part in _section(section)]
    return "\n\n".join([*parts, *_list("Assumptions", page.assumptions)])


def _can_draw_pictures() -> bool:
    """Where vl-convert's JavaScript engine cannot reserve its memory, it aborts the process."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return limit == resource.RLIM_INFINITY or limit >= _V8_ADDRESS_SPACE


def _without_charts(page: Page) -> Page:
    note = "The charts are only in the HTML page: pictures need 70 GB of address space, which `ulimit -v` forbids here."
    return replace(page, sections=[replace(section, charts=[]) for section in page.sections], notes=[note, *page.notes])


def _prose(text: str) -> str:
    r"""
    >>> _prose("Run `vov-assets plan`, not `<b>`")
    'Run `vov-assets plan`\\, not \\`\\<b\\>\\`'
    """
    return "".join(f"`{part}`" if n % 2 else markdown_text(part) for n, part in enumerate(_CODE.split(text)))


def _list(title: str, items: list[str], bullet: str = "-") -> list[str]:
    return [f"## {title}", "\n".join(f"{bullet} {_prose(item)}" for item in items)] if items else []


def _section(section: Section) -> list[str]:
    parts = [f"## {section.title}", _prose(section.text), *map(_image, section.charts)]
    return [*parts, *_table(section.table)] if section.table else parts


def _table(table: Table) -> list[str]:
    shown = replace(table, rows=_first_rows(table, _MARKDOWN_ROWS))
    rows = [[f"{cell.text} (?)" if cell.doubt else cell.text for cell in row] for row in shown.rows]
    rows += [list(table.totals)] if table.totals else []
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
