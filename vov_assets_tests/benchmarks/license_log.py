"""Measures storing a made-up licence log: 100,000 lines a day, by 300 users on 2,000 hosts, of 30 features."""

import random
import resource
import tempfile
import time
from pathlib import Path

from vov_assets.config.settings import Settings
from vov_assets.flexnet.update import update_license_tables
from vov_assets.store.locations import open_folder
from vov_assets_tests.flexnet.logs import stamps, text, use

DAY, CHECKOUTS_PER_DAY = 86_400, 50_000


def day_of_log(day, chance):
    lines = stamps(day * DAY, (day + 1) * DAY - 1)
    for _ in range(CHECKOUTS_PER_DAY):
        start = day * DAY + chance.randrange(DAY)
        end = min(start + int(chance.expovariate(1 / 2000)), (day + 1) * DAY - 1)
        who = f"user{chance.randrange(300)}@node{chance.randrange(2000)}.lab"
        lines += use(start, end, who, chance.choice((1, 4)), f"feature{chance.randrange(30)}")
    return text(*lines)


def main():
    chance = random.Random(1)
    for days in (10, 40):
        with tempfile.TemporaryDirectory() as folder:
            with (log := Path(folder, "a.log")).open("w") as file:
                file.writelines(day_of_log(day, chance) for day in range(days))
            began = time.process_time()
            update = update_license_tables(Settings(timezone="UTC", license_logs=log), open_folder(f"{folder}/store"))
            seconds, peak_mb = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
            assert update.counts["checkouts"] == days * CHECKOUTS_PER_DAY
            print(f"{update.files[0].data_lines:,} lines: {seconds:.1f} s of CPU, {peak_mb} MB")


if __name__ == "__main__":
    main()
