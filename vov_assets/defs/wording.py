"""Rewords the command's messages for someone in the UI, who has run configuration and no flags."""

import re

_REWORDINGS = {
    r"run `vov-assets backfill --force --from (\S+) --to \S+`": r"materialize \1 with `force: true` in the launchpad",
    r"`vov-assets backfill`": "a new materialization",
    r" \(--[a-z-]+\)|--key-file or | or --config": "",
    r"--from\b": "first_day",
    r"--to\b": "last_day",
    r"--(scale|anonymize|relative|interval|timezone|tokens)\b": r"\1",
}
_QUOTED_LINE = re.compile(r"(Example, line \d+: .*)")


def in_ui_words(message: str) -> str:
    """A line that is quoted from a jobs file stays as it is."""
    parts = _QUOTED_LINE.split(message)
    for pattern, words in _REWORDINGS.items():
        parts[::2] = [re.sub(pattern, words, part) for part in parts[::2]]
    return "".join(parts)
