"""A made-up farm that buys tokens or hosts in mid-history, and the true figures of its review."""

from dataclasses import dataclass, replace
from datetime import timedelta

from vov_assets_tests.farm.replay.truth import Farm
from vov_assets_tests.farm.replay.truth.files import TOKEN_HOUR, write_site
from vov_assets_tests.farm.replay.truth.scheduler import Scheduler
from vov_assets_tests.farm.replay.truth.workload import jobs_of, sessions_of
from vov_assets_tests.helpers import DAY, T0
from vov_assets_tests.sites import DAY_SECONDS, HOUR


@dataclass(frozen=True)
class Purchase:
    """Comes after half of the farm's days. The tokens are of `sim`, and the hosts of the first type."""

    farm: Farm
    tokens: int = 0
    hosts: int = 0

    @property
    def day(self):
        return DAY + timedelta(self.farm.days // 2)

    @property
    def time(self):
        return T0 + self.farm.days // 2 * DAY_SECONDS

    @property
    def new_hosts(self):
        kind = self.farm.host_types[0]
        return self.farm.host_names(replace(kind, count=kind.count + self.hosts))[kind.count :]

    def run(self):
        first, *others = self.farm.host_types
        scheduler = Scheduler(self.farm, [replace(first, count=first.count + self.hosts), *others], self.farm.licenses)
        boxed = [host for host in scheduler.hosts if host.name in self.new_hosts]
        for host in boxed:
            host.free_cores = 0

        def deliver(*_):
            scheduler.free_tokens["sim"] += self.tokens
            for host in boxed:
                host.free_cores = first.cores

        scheduler.at(self.time, deliver, None)
        return scheduler.run(jobs_of(self.farm, 1), sessions_of(self.farm))

    def write(self, folder, outcome):
        """Returns the settings file."""
        config = write_site(self.farm, outcome, folder)
        # The day on which the last jobs end has no new work, so it is left provisional.
        for path in sorted((folder / "jobs").iterdir())[self.farm.days + 1 :]:
            path.unlink()
        for name in ("hosts.csv", "licenses.csv"):
            heading, first, *rows = (folder / name).read_text().splitlines()
            if name == "hosts.csv":
                added = ",from"
                new = [f"{host},{first.partition(',')[2]},{self.day}" for host in self.new_hosts]
            else:
                added = ",from,contract"
                price = f",{TOKEN_HOUR['sim']}" if self.farm.priced else ""
                new = [f"sim,{self.tokens}{price},{self.day},new"] if self.tokens else []
            (folder / name).write_text("\n".join([heading + added, first, *rows, *new]))
        return config

    def truth(self, outcome):
        """Schedules the same work with the purchase from the first day on, and with none at all."""
        farm = self.farm
        always = farm.schedule(hosts=farm.host_types[0].count + self.hosts, tokens=farm.licenses["sim"] + self.tokens)
        (before, after), (predicted, _), (_, without) = map(self._sides, (outcome.attempts, always, farm.schedule()))
        return {
            "wait_before_s": _mean_wait(before),
            "wait_after_s": _mean_wait([a for a in after if a.start < T0 + farm.days * DAY_SECONDS]),
            "predicted_s": _mean_wait(predicted),
            "wait_without_s": _mean_wait(without),
            "saved_hours": (_mean_wait(without) * len(without) - _mean_wait(after) * len(after)) / HOUR,
        }

    def _sides(self, attempts):
        return [a for a in attempts if a.start < self.time], [a for a in attempts if a.start >= self.time]


def _mean_wait(attempts):
    return sum(attempt.start - attempt.queued for attempt in attempts) / len(attempts)
