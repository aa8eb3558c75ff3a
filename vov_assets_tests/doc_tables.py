"""Writes the tables of keys and figures in docs/usage.md from their registries."""

import re

from vov_assets.farm.figures.keys import KEYS
from vov_assets.farm.figures.registry import FIGURES, ON_REQUEST
from vov_assets_tests.helpers import ROOT


def _keys():
    return ["| Key | Meaning |", "|---|---|", *(f"| `{key.name}` | {key.meaning} |" for key in KEYS.values())]


def _figures():
    rows = ["| Figure | Title | Meaning | Given |", "|---|---|---|---|"]
    for figure in (figure for figure in FIGURES if figure.applies is not ON_REQUEST):
        rows.append(f"| `{figure.name}` | {figure.title} | {figure.meaning} | {figure.applies.text} |")
    return rows


def renewed(page):
    for name, rows in (("keys", _keys()), ("figures", _figures())):
        before, _, after = re.split(f"<!-- /?{name} -->", page)
        page = "\n".join([f"{before}<!-- {name} -->", *rows, f"<!-- /{name} -->{after}"])
    return page


if __name__ == "__main__":
    path = ROOT / "docs/usage.md"
    path.write_text(renewed(path.read_text()))
