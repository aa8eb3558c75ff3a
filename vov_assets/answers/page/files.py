"""Names the files of a folder with a page for each project and department."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence

from vov_assets.render.content import Subpage
from vov_assets.utils.digest import digest
from vov_assets.utils.text import spreadsheet_text

INDEX = "pages.csv"

_LONGEST_NAME = 60


def file_names(subpages: Sequence[Subpage]) -> list[str]:
    """Gives each a name that is safe in any file system and shell, and differs from the others in more than case.

    A name that had to be changed gets a code after a dot, which no plain name has.
    """
    spellings = Counter((subpage.key, subpage.name.lower()) for subpage in subpages)
    names = []
    for subpage in subpages:
        plain = re.sub(r"[^A-Za-z0-9_-]+", "_", subpage.name)[:_LONGEST_NAME]
        if plain != subpage.name or spellings[subpage.key, subpage.name.lower()] > 1:
            plain = f"{plain.strip('_')}.{digest([subpage.name])[:10]}"
        names.append(f"{subpage.key}-{plain}.html")
    return names


def index(subpages: Sequence[Subpage], names: Sequence[str]) -> str:
    """Lists which file is whose, as CSV for the script that mails them."""
    text = io.StringIO()
    rows = ((subpage.key, spreadsheet_text(subpage.name), name) for subpage, name in zip(subpages, names, strict=True))
    csv.writer(text, lineterminator="\n").writerows([("key", "name", "file"), *rows])
    return text.getvalue()
