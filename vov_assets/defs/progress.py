"""Shows in a run's log how a long answer is getting on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from logging import Logger

from vov_assets.answers.inputs import Advance, ProgressBar
from vov_assets.utils.text import count

_SECONDS_BETWEEN_LINES = 30


def logged_progress(log: Logger) -> ProgressBar:
    """Gives a line when a step first advances, and then now and again for as long as it does."""

    @contextmanager
    def step(label: str, unit: str, total: int | None) -> Iterator[Advance]:
        done, next_line = 0.0, time.monotonic()

        def advance(amount: float) -> None:
            nonlocal done, next_line
            done += amount
            if amount and time.monotonic() >= next_line:
                next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
                log.info(f"{label}: {count(round(done), unit)} so far.")

        yield advance

    return step
