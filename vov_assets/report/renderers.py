"""Renders a page as one HTML file that needs no network, or as Markdown for Dagster."""

import base64
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files

import jinja2
import vl_convert

from vov_assets.config.places import data_home
from vov_assets.report.content import Chart, Page, Section
from vov_assets.store.folder import LocalFolder
from vov_assets.utils.text import markdown_table, markdown_text

_PNG_WIDTH = 760


@cache
def chart_library() -> str:
    """Vega and Vega-Lite as one script. Putting it together takes two seconds, so it is kept."""
    folder, name = LocalFolder(data_home()), f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return folder.read_bytes(name).decode()
    script = vl_convert.javascript_bundle().replace("</script", r"<\/script")  # type: ignore[call-arg]
    with suppress(OSError):
        folder.write_bytes(name, script.encode())
    return script


def as_html(page: Page) -> str:
    template = files(__package__).joinpath("page.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(template).render(page=page, chart_library=chart_library())


def as_markdown(page: Page) -> str:
    findings = [f"{f.action} {f.worth(page.currency)} {f.evidence}" for f in page.findings]
    parts = [f"# {page.title}", markdown_text(page.scope), *map(markdown_text, page.summary)]
    parts += [markdown_table(list(page.headline), [list(page.headline.values())])] if page.headline else []
    parts += [*_list("What to change", findings, "1."), *_list("Notes", page.notes)]
    parts += [part for section in page.sections for part in _section(section)]
    return "\n\n".join([*parts, *_list("Assumptions", page.assumptions)])


def _list(title: str, items: list[str], bullet: str = "-") -> list[str]:
    return [f"## {title}", "\n".join(f"{bullet} {markdown_text(item)}" for item in items)] if items else []


def _section(section: Section) -> list[str]:
    parts = [f"## {section.title}", markdown_text(section.text), *map(_image, section.charts)]
    if table := section.table:
        parts.append(markdown_table(table.header, ([cell.text for cell in row] for row in table.rows)))
    return parts


def _image(chart: Chart) -> str:
    png = vl_convert.vegalite_to_png(chart.spec | {"width": _PNG_WIDTH}, allowed_base_urls=[])
    name = markdown_text(chart.title)
    return f"**{name}**\n\n![{name}](data:image/png;base64,{base64.b64encode(png).decode()})"
