"""Measures keeping made-up licence logs, of 300 users on 2,000 hosts and 30 features: at first, and a day later."""

import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from vov_assets.config.settings import Settings
from vov_assets.sources.licenses.update import update_license_tables
from vov_assets.store.locations import open_folder
from vov_assets_tests.sources.licenses.logs import stamps, text, use

DAY = 86_400
CASES = [(365, 4_000, True), (365, 4_000, False), (10, 100_000, False), (40, 100_000, False)]
"""Days, lines a day, and whether the log is rotated daily."""


def day_of_log(day, lines):
    chance, written = random.Random(day), stamps(day * DAY, (day + 1) * DAY - 1)
    for _ in range(lines // 2):
        start = day * DAY + chance.randrange(DAY)
        end = min(start + int(chance.expovariate(1 / 2000)), (day + 1) * DAY - 1)
        who = f"user{chance.randrange(300)}@node{chance.randrange(2000)}.lab"
        written += use(start, end, who, chance.choice((1, 4)), f"feature{chance.randrange(30)}")
    return text(*written)


def update(folder):
    began = time.perf_counter()
    done = update_license_tables(Settings(timezone="UTC", license_logs=folder / "logs"), open_folder(folder / "store"))
    return done.counts["checkouts"], time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(folder, days, lines, is_rotated):
    """Adds these days to the logs, and updates the store in a process of its own."""
    for day in days:
        with (folder / "logs" / (f"a.log.{999 - day}" if is_rotated else "a.log")).open("a") as file:
            file.write(day_of_log(day, lines))
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        checkouts, seconds, peak_kb = pool.submit(update, folder).result()
    assert checkouts == days.stop * lines // 2
    return f"{seconds:.1f} s, {peak_kb // 1024} MB"


def main():
    print("| Log | First read | One more day | Kept lines, against the text |\n|---|---|---|---|")
    for days, lines, is_rotated in CASES:
        with tempfile.TemporaryDirectory() as name:
            (folder := Path(name)).joinpath("logs").mkdir()
            first, later = (measure(folder, span, lines, is_rotated) for span in (range(days), range(days, days + 1)))
            kept, logs = (
                sum(x.stat().st_size for x in folder.glob(f"{y}/*")) for y in ("store/licenses/lines", "logs")
            )
            log = f"{days} days of {lines:,} lines, {'a file a day' if is_rotated else 'one file'}"
            print(f"| {log} | {first} | {later} | {kept / logs:.0%} |", flush=True)


if __name__ == "__main__":
    main()
