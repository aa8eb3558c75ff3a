"""Shows in a run's log how a long answer is getting on."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import Logger
from threading import Event, Thread

from vov_assets.answers.inputs import Advance, ProgressBar
from vov_assets.utils.text import count

_SECONDS_BETWEEN_LINES = 20.0


@contextmanager
def logged_progress(log: Logger) -> Iterator[ProgressBar]:
    """Logs each step as it begins, and the latest count at intervals, even while one replay takes minutes."""
    latest, ended = "Reading the store.", Event()

    @contextmanager
    def step(label: str, unit: str, total: int | None) -> Iterator[Advance]:
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done, latest
            done += amount
            latest = f"{label}: {count(round(done), unit)} so far."

        if total != 0:  # Such as reading jobs files, where only the store is read.
            advance(0)
            log.info(f"{label}: {count(total, unit)} to go." if total else f"{label}: started.")
        yield advance

    def repeat() -> None:
        while not ended.wait(_SECONDS_BETWEEN_LINES):
            log.info(latest)

    log.info(latest)
    (thread := Thread(target=repeat, daemon=True)).start()
    try:
        yield step
    finally:
        ended.set()
        thread.join()
