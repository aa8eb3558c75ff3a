"""Gathers, in a pass over a history, where the licence logs cannot be taken at their word."""

from collections import defaultdict

from vov_assets.farm.history.overruns import OverrunCause
from vov_assets.farm.history.window import Window
from vov_assets.utils.days import day_at
from vov_assets.utils.sorting import sorted_names
from vov_assets.utils.text import printable, some


class LogDoubts:
    def __init__(self) -> None:
        self._overruns: dict[OverrunCause, dict[str, str]] = defaultdict(dict)
        """The first day of each licence."""
        self._of_unfiled_jobs: set[str] = set()

    def add(self, window: Window) -> None:
        """Takes the windows of the range, the newest first."""
        if not (server := window.server):
            return
        self._of_unfiled_jobs |= {name for name, use in server.of_unfiled_jobs.items() if (use.tokens > 0).any()}
        for name, overrun in server.overruns.items():
            for cause in overrun.causes:
                self._overruns[cause][name] = str(day_at(int(overrun.begin[0]), server.logs.zone))

    def warnings(self) -> list[str]:
        return [
            "The licence logs show more tokens out than are owned of "
            f"{some(f'{printable(name, 60)} (first on {day})' for name, day in sorted(self._overruns[cause].items()))}"
            f", so the peak on the server is unknown for that time. Likely, {cause.value}."
            for cause in OverrunCause
            if cause in self._overruns
        ]

    def notes(self) -> list[str]:
        if not self._of_unfiled_jobs:
            return []
        names = some(printable(name, 60) for name in sorted_names(self._of_unfiled_jobs))
        return [
            f"Tokens of {names} were out on farm hosts for jobs that may still run, and are in no file yet. "
            "They count neither as the farm's use nor as outside use until then."
        ]
