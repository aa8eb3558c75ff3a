"""Finds the files that `license_list` means. A licence server's folder holds much else."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from vov_assets.sources.lists.doubt import Doubt
from vov_assets.sources.lists.licenses.license_file import is_license_file
from vov_assets.sources.lists.licenses.lmstat import is_lmstat_output
from vov_assets.sources.lists.sheet import ListError
from vov_assets.utils.decoding import decoded
from vov_assets.utils.paths import files_at
from vov_assets.utils.text import printable, some

_BACKUP = re.compile(r"(?i)^~\$|~$|[._-](bak|backup|old|orig)[\d._-]*(\.\w+)?$")
_LIKE_A_BACKUP = re.compile(rf"{_BACKUP.pattern}|prev|save|copy|\d{{4}}|\(\d+\)")
"""Any other name that adds to a list's, such as `site.lic.new`, may well have tokens of its own."""
_BEGINNING_BYTES = 2**16
# Each kind with what tells it: its name, or else its beginning.
_OTHER_KINDS = {
    "a program": (r"\.(exe|dll|so)$", r"\A(\x7fELF|#!/)"),
    "a compressed file": (r"\.(gz|tgz|bz2|xz|zst|zip)$", r"\A\x1f"),
    "a daemon's options file": (
        r"\.opt(ions)?$",
        r"^((RESERVE|MAX) +\d+ +\S+ +[A-Z_]+|(IN|EX)CLUDE\w*|TIMEOUTALL|NOLOG|(DEBUG|REPORT)LOG) +\S",
    ),
    "a log, which belongs in license_logs": (r"\.log(\.\d+)?$", r"^[\d/ -]*\d:\d\d:\d\d \(\w+\) "),
    "a daemon's own file": (r"\.(rl|pid|lock)$", r"(?!)"),
    "a document": (r"^readme|\.pdf$", r"\A%PDF"),
}


def find_lists(patterns: Iterable[Path]) -> tuple[list[Path], list[str]]:
    """Returns each file once, and notes on what a pattern or a folder matched beside them."""
    found: dict[Path, Path] = {}
    backups, others = set[Path](), dict[Path, str]()
    for pattern in patterns:
        if not (matches := files_at(pattern)) and re.search(r"[*?[]", str(pattern)):
            raise ListError(f"license_list: no file matches {pattern}")
        kinds = {path: f"{printable(path)} is {kind}" for path in matches if (kind := _other_kind(path))}
        lists = set(matches) - kinds.keys()
        if kinds and not lists:
            raise ListError(f"license_list needs a table, a licence file or lmstat's output: {some(kinds.values())}")
        current = {path for path in lists if not _is_backup(path, lists)} or lists or {pattern}
        backups |= lists - current
        others |= kinds
        for path in sorted(current):
            found.setdefault(path.resolve(), path)
    notes = [f"license_list: passed over, as they are no lists: {some(others.values())}."] if others else []
    if skipped := [path for path in sorted(backups) if path.resolve() not in found]:
        note = f"license_list: passed over as backups, unless you name them: {some(map(printable, skipped))}."
        notes.append(note if all(_LIKE_A_BACKUP.search(path.name) for path in skipped) else Doubt(note))
    return list(found.values()), notes


def _is_backup(path: Path, lists: Collection[Path]) -> bool:
    """`site.lic.prev` is one of `site.lic`. But `site.lic` is none of `site`, and nor is the table `site.lic.csv`."""
    shorter = (path.parent / path.name[: mark.start()] for mark in re.finditer(r"[\W_]", path.name))
    originals = [other for other in shorter if other.suffix and other in lists]
    is_table = path.suffix.lower() in (".csv", ".xlsx")
    return bool(_BACKUP.search(path.name)) or any(not is_table or x.suffix == path.suffix for x in originals)


def _other_kind(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            text = decoded(file.read(_BEGINNING_BYTES))
    except OSError:
        text = ""  # Unless its name tells, reading it says what is wrong.
    for kind, (name, beginning) in _OTHER_KINDS.items():
        if re.search(name, path.name, re.IGNORECASE) or re.search(beginning, text, re.MULTILINE):
            return None if is_license_file(text) or is_lmstat_output(text) else kind
    return None
