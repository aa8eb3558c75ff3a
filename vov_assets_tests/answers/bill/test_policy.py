"""Over all closed months, each hour of use is paid once, by its user."""

import os
import shutil
from collections import Counter
from datetime import timedelta
from random import Random

import pytest
from hypothesis import settings

from vov_assets_tests.answers.bill.farms import (
    APRIL,
    FEBRUARY,
    HOUR,
    JANUARY,
    MARCH,
    assert_lines_make_the_bill,
    bill,
    close,
    price,
)
from vov_assets_tests.helpers import job, midnight, vov, write_jobs
from vov_assets_tests.sources.licenses.logs import MIDNIGHT, stamps, text, use

pytestmark = pytest.mark.slow

MONTHS = [JANUARY, FEBRUARY, MARCH]
CORE_HOUR, TOKEN_HOUR, OUTSIDE = 1, 2, "(outside)"


class Farm:
    """Knows what each payer has used, and goes through what farms go through.

    The jobs of a month lie around its first and last midnight, where a change of zone bites. Each holds a token.
    """

    def __init__(self, site, chance):
        self.site, self.chance, self.owed = site, chance, Counter()
        self.zone, self.licence, self.host_type = "UTC", "sim", "small"
        self.queues = {"main": "first", "night": "second"}
        self.files, self.log, self.log_is_there = {}, [], chance.random() < 0.5
        self.late = {}
        del os.environ["VOV_JOBS_DIR"]

    def live_through(self, month):
        """Two jobs are only in the log for now: one is filed late, and one is of a queue that is not read."""
        early, self.leaving = month.first + timedelta(1), self.chance.choice(list(self.queues.values()))
        for folder in self.queues.values():
            # Hours that run into an open month are paid only if their queue is still read then.
            runs_on = folder != self.leaving and month != APRIL
            for day, hour in [(early, 0), (early, 21), (month.last, 0), *[(month.last, 21)] * runs_on]:
                self.file(self.run(folder, day, hour), folder, day)
        for day in (early, month.last):
            start, hours = midnight(day) - MIDNIGHT + 9 * HOUR, self.chance.randint(1, 4)
            self.log += use(start, start + hours * HOUR)
            self.owed[OUTSIDE] += hours * TOKEN_HOUR
        self.late[month], self.unread = self.run("late", month.last, 5), self.run("unread", early, 14)

    def run(self, prefix, day, hour):
        """Until it is filed, its checkout may pass for outside use."""
        user, start = f"{prefix}{self.chance.randrange(2)}", hour * HOUR + self.chance.randrange(HOUR)
        end, offset = start + self.chance.randrange(1, 3 * HOUR), midnight(day) - MIDNIGHT
        self.log += use(offset + start, offset + end, f"{user}@node1")
        self.owed[OUTSIDE] += (end - start) / HOUR * TOKEN_HOUR
        return job(len(self.log), start, end, day=day, USER=user, PROJECT=user, RESOURCES="CORES/1 License:sim#1")

    def file(self, line, folder, day):
        self.files.setdefault((folder, day), []).append(line)
        write_jobs(self.path(folder, day), self.files[folder, day])
        hours = (line["ENDTIME"] - line["STARTTIME"]) / HOUR
        self.owed.update({line["USER"]: hours * (CORE_HOUR + TOKEN_HOUR), OUTSIDE: -hours * TOKEN_HOUR})

    def path(self, folder, day):
        return self.site.root / f"{folder}.swd/jobs/{day:%Y.%m.%d}"

    def write_settings(self):
        queues = "".join(f'[queues.{name}]\njobs_dir = "{x}.swd/jobs"\n' for name, x in self.queues.items())
        price(
            self.site,
            f"[prices]\ncore_hour = {CORE_HOUR}\n{queues}",
            f'timezone = "{self.zone}"\nlicense_logs = "*.log"',
            hosts=f"name,cores,type\nnode1,10,{self.host_type}",
            licenses=f"name,tokens,token_hour,aliases\n{self.licence},9,{TOKEN_HOUR},{'sim' * (self.licence != 'sim')}",
        )
        # The log is written anew, in the settings' zone. Beside its kept lines, it would be another server's.
        shutil.rmtree(self.site.store / "licenses", ignore_errors=True)
        (self.site.store / "_state/licenses.json").unlink(missing_ok=True)
        shift = {"UTC": 0, "Etc/GMT-3": 3, "Etc/GMT+2": -2}[self.zone] * HOUR
        lines = [*(moved(pair, shift) for pair in self.log), *stamps(-80 * 24 * HOUR, 60 * 24 * HOUR)]
        (self.site.root / "a.log").write_text(text(*lines) if self.log_is_there else "")

    def change_zone(self, month):
        self.zone = self.chance.choice(["UTC", "Etc/GMT-3", "Etc/GMT+2"])

    def rename_a_queue(self, month):
        self.queues[f"renamed{month.first.month}"] = self.queues.pop(self.chance.choice(list(self.queues)))

    def swap_names(self, month):
        self.queues = dict(zip(self.queues, reversed(self.queues.values()), strict=True))

    def rename_licence_and_hosts(self, month):
        self.licence, self.host_type = f"sim{month.first.month}", f"type{month.first.month}"

    def find_the_log(self, month):
        self.log_is_there = True

    def file_a_late_job(self, month):
        staying = next(folder for folder in self.queues.values() if folder != self.leaving)
        self.file(self.late.pop(month), staying, month.next.first + timedelta(9))

    def prune(self, month):
        """Deletes only files whose jobs have all been billed."""
        for folder, day in self.files:
            if day < month.last - timedelta(1) and folder != f"new{month.first.month}" and self.chance.random() < 0.7:
                self.path(folder, day).unlink(missing_ok=True)

    def replace_a_queue(self, month):
        """The new one has had files for a while, which nobody has been billed for."""
        self.queues = {name: folder for name, folder in self.queues.items() if folder != self.leaving}
        new = f"new{month.first.month}"
        self.queues[new] = new
        self.file(self.unread, new, month.first + timedelta(1))


def moved(pair, seconds):
    time = pair[0] + seconds
    return time, f"{time // HOUR % 24:2}:{time // 60 % 60:02}:{time % 60:02}{pair[1][8:]}"


def paid():
    """A payer's use in the months' own bills, and its adjustments in the later ones."""
    totals = Counter()
    for month in (*MONTHS, APRIL):
        for row in bill(month):
            totals[row["project"]] += row["total"]
    return totals


@pytest.mark.parametrize("seed", range(max(settings().max_examples // 6, 1)))
def test_each_hour_is_paid_once_by_its_user_whatever_changes_between_closes(site, seed):
    chance = Random(seed)
    farm = Farm(site, chance)
    harmless = [farm.rename_a_queue, farm.swap_names, farm.rename_licence_and_hosts]
    for month in MONTHS:
        farm.live_through(month)
        farm.write_settings()
        close(month, "--force")
        # Without a day's jobs or its zone, a log that is found later cannot tell desktops from the farm.
        losses = [farm.prune, farm.replace_a_queue, farm.change_zone] if farm.log_is_there else []
        for change in chance.sample([*harmless, *losses, farm.find_the_log, farm.file_a_late_job], 4):
            change(month)
    farm.find_the_log(MARCH)
    farm.live_through(APRIL)
    for month in list(farm.late):  # Until then, a checkout on a listed host may be nobody's.
        farm.file_a_late_job(month)
    farm.write_settings()
    totals = paid()
    assert_lines_make_the_bill(bill(MARCH, "--lines", "--idle", "spread"), bill(MARCH, "--idle", "spread"))
    assert {payer: totals[payer] for payer in farm.owed} == pytest.approx(farm.owed, abs=0.05)
    assert abs(totals["(not owned)"]) < 0.05
    hours = (midnight(APRIL.next.first) - midnight(JANUARY.first)) / HOUR + {"Etc/GMT-3": -3, "Etc/GMT+2": 2}.get(
        farm.zone, 0
    )
    assert totals.total() == pytest.approx(hours * (10 * CORE_HOUR + 9 * TOKEN_HOUR), abs=0.005)
    assert "3 checks passed" in vov("check", site.store).stdout
