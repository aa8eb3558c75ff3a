"""Hands the jobs of a replay to the compiled loop, as arrays, and takes their starts and hosts back."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from vov_assets.farm.replay import thresholds
from vov_assets.farm.replay.demand import Arrivals, Demand
from vov_assets.farm.replay.engine import types as engine
from vov_assets.farm.replay.engine.entry import compiled_loop
from vov_assets.farm.replay.engine.types import NO_EVENT, NOT_YET, NOTHING, UNLIMITED
from vov_assets.farm.replay.following import Leaders
from vov_assets.farm.replay.guesses import Guesses
from vov_assets.farm.replay.host_speeds import MovedWork
from vov_assets.farm.replay.machines import Machines, Sizes
from vov_assets.farm.replay.queueing import Wants, arrange
from vov_assets.farm.replay.scenario import Scenario
from vov_assets.farm.waits.limits import Limit
from vov_assets.farm.waits.shortages import HostChoice
from vov_assets.sources.lists.farm import Farm
from vov_assets.utils.arrays import Array, count_within, factorize, stable_order, to_numpy, with_columns
from vov_assets.utils.totals import Numbering

SLOTS = pa.list_(pa.struct({name: pa.int64() for name in engine.Slots._fields}))


class Dispatcher:
    """Keeps what lasts from one run of the loop to the next."""

    def __init__(self, demand: Demand, scenario: Scenario, guesses: Guesses, stop: Array) -> None:
        self.demand, self.scenario, self._guesses, self._stop = demand, scenario, guesses, stop
        self._sets = Numbering[HostChoice]()
        words = demand.words
        self._set_of_choice = self._sets.numbers((queue, words.choosing(asked)) for queue, asked in demand.names.choice)
        self.hosts = Numbering[str]()
        """Numbers the hosts that `slots` name. Hosts are filled in this order."""
        latest = self.farm_of(demand.arrivals[-1]).hosts.values()
        self.hosts.numbers(host.name for host in demand.packing.in_order(latest, demand.speeds.by_kind))
        self._speeds = demand.speeds.guessed(guesses)
        self.moved_work = MovedWork(len(self._speeds))
        self._current: tuple[Farm, Machines, Array] | None = None
        self.leaders = Leaders()
        owners = {"user": len(demand.names.user), "group": len(demand.names.group)}.get(demand.fairshare.level, 1)
        self._recent_use = np.zeros(owners)

    def farm_of(self, arrivals: Arrivals) -> Farm:
        return self.scenario.farm(arrivals.farm, self.demand.arrivals[-1].farm)

    def run(self, pool: pa.Table, parts: Sequence[Arrivals], now: int, horizon: int) -> pa.Table:
        """Runs the loop from `now` to the `horizon`, on the farm of the last of these parts.

        A job that starts gets the `end` that its `start` in history would have given it on its new host.
        """
        column = {name: to_numpy(pool[name]) for name in pool.column_names if pa.types.is_primitive(pool[name].type)}
        column |= {name: column[name].astype(np.int64) for name in ("cores", "gpus", "ram_mb", "priority")}
        machines, capacities = self._machines_and_capacities(parts[-1])
        sizes, wants = self._wants(pool, column, machines, capacities)
        bucket, buckets, gates, waiting = arrange(wants, len(self._recent_use))
        followers = self.leaders.followers(column, wants.can_run, now)
        slots, first_slot, slot_count = _unpacked_slots(pool, np.minimum(column["cores"], len(machines.cores)))
        jobs = engine.Jobs(
            hold=column["hold"].copy(),
            start=column["new_start"].copy(),
            seconds=column["end"] - column["start"],
            speed=np.append(self._speeds, 0.0)[column["timed_on"]],
            ram_mb=column["ram_mb"],
            bucket=bucket,
            first_slot=first_slot,
            slot_count=slot_count,
            **followers._asdict(),
        )
        known = np.flatnonzero((jobs.start == NOT_YET) & (jobs.queued != NOT_YET))
        fairshare, owners = self.demand.fairshare, len(self._recent_use)
        problem = engine.Problem(
            jobs,
            slots,
            buckets,
            gates,
            waiting,
            engine.Shares(
                np.ones(owners) if fairshare.weights is None else fairshare.weights, np.zeros(owners), self._recent_use
            ),
            machines.empty(sizes, capacities, self._speeds),
            self._reservations(machines, sizes, len(pool)),
            self._unseen(parts),
            self._rules(now, horizon),
            arrivals=np.append(np.sort((jobs.queued + jobs.hold)[known] * engine.MOST_JOBS + known), NO_EVENT),
            events=np.zeros(len(pool) + 2, np.int64),
            open_gates=np.zeros(len(gates.size) + 1, np.int64),
            stop=self._stop,
        )
        compiled_loop()(problem)
        settled = jobs.queued != NOT_YET
        queued, slots_held = np.where(settled, jobs.queued, column["queued"]), _packed_slots(slots, jobs)
        if self.demand.speeds.are_open:
            begun = np.flatnonzero(jobs.start != column["new_start"])
            work = (column["cores"] * (column["end"] - column["start"]))[begun]
            self.moved_work.add(work, column["timed_on"][begun], machines.kind[slots.host[first_slot[begun]]])
        end = column["start"] + jobs.seconds
        return with_columns(pool, queued=queued, new_start=jobs.start, end=end, settled=settled, slots=slots_held)

    def _machines_and_capacities(self, part: Arrivals) -> tuple[Machines, Array]:
        if not self._current or self._current[0] is not part.farm or len(self._current[1].cores) < len(self.hosts):
            farm = self.farm_of(part)
            machines = Machines.of(farm, self.demand, self.hosts, list(self._sets))
            resources = self.demand.names.resource
            most = [one.most if isinstance(one, Limit) else farm.token_limits.get(one, UNLIMITED) for one in resources]
            self._current = part.farm, machines, np.array(most, np.int64)
        return self._current[1:]

    def _wants(
        self, pool: pa.Table, column: dict[str, Array], machines: Machines, capacities: Array
    ) -> tuple[Sizes, Wants]:
        gpus = np.zeros(len(pool), np.int64) if self.demand.ignores_gpus else column["gpus"]
        asked = self._set_of_choice[column["choice"]], column["cores"], gpus, column["spread"].astype(np.int64)
        size, examples = factorize(*asked)
        sizes = Sizes(*(values[examples] for values in asked))
        needs = pool["needs"].combine_chunks()
        need_job = np.repeat(np.arange(len(pool)), to_numpy(needs.value_lengths()))
        resource, amount = (to_numpy(values) for values in needs.flatten().flatten())
        can_run = column["ram_mb"] <= machines.most_ram_anywhere(sizes)[size]
        can_run[need_job[amount > capacities[resource]]] = False
        fairshare, reservations = self.demand.fairshare, self.demand.reservations
        return sizes, Wants(
            size,
            column["ram_mb"],
            column["spread"],
            can_run,
            owner=column.get(fairshare.level, np.zeros(len(pool), np.int64)),
            claim=column["cores"] if fairshare.of_cores else np.ones(len(pool), np.int64),
            priority=column["priority"],
            is_large=~column["spread"] & (column["cores"] >= (reservations.cores if reservations else UNLIMITED)),
            user=column["user"],
            need_job=need_job,
            need_resource=resource + len(self._sets),
            need_amount=amount,
        )

    def _reservations(self, machines: Machines, sizes: Sizes, jobs: int) -> engine.KeptHosts:
        found = self.demand.reservations
        places = max(round(found.hosts * self._guesses.kept_hosts), 1) if found else 0
        most_ram = machines.most_ram(sizes) if found else np.empty((0, 0), np.int64)
        return engine.KeptHosts(
            np.zeros(jobs + 2, np.int64), np.full(places, NOTHING), np.full(places, NOTHING), most_ram
        )

    def _unseen(self, parts: Sequence[Arrivals]) -> engine.Unseen:
        """Each part's load comes as its time does, and goes at its close."""
        changes = [np.array([[NO_EVENT], [0], [0]])]
        for part in parts if self.demand.unseen.sightings else ():
            for resource, times, amounts in self.demand.unseen.changes(part.unseen(), self._guesses.unseen):
                if (number := self._number_of(resource)) is not None:
                    steps = np.diff(np.rint(amounts * self._growth(resource, part)).astype(int), prepend=0, append=0)
                    changes.append(np.array([np.append(times, part.closes), np.full(len(steps), number), steps]))
        for host, begin, end in (outage for part in parts for outage in part.outages if outage.host in self.hosts):
            changes.append(np.array([[begin, end], [-1 - self.hosts[host]] * 2, [1, -1]]))
        table = np.concatenate(changes, axis=1)
        return engine.Unseen(*np.ascontiguousarray(table[:, stable_order(table[0])]))

    def _growth(self, resource: str | HostChoice, part: Arrivals) -> float:
        """Desktops compete for tokens too. At the worst they take of those added, and at best give way for fewer."""
        if not isinstance(resource, str) or resource not in self.scenario.tokens:
            return 1
        owned = max(part.farm.licenses[resource].tokens, 1)
        change = min(self.scenario.tokens[resource].instead_of(owned) / owned - 1, thresholds.MOST_GROWTH_SHARED) / 2
        return 1 + {"least": min(change, 0), "likely": 0, "most": max(change, 0)}[self._guesses.unseen]

    def _number_of(self, resource: str | HostChoice) -> int | None:
        if not isinstance(resource, str):
            return self._sets.get(resource)
        number = self.demand.names.resource.get(resource)
        return None if number is None else number + len(self._sets)

    def _rules(self, now: int, horizon: int) -> engine.Rules:
        model = self.demand.model
        return engine.Rules(
            now,
            horizon,
            model.dispatch.cycle,
            model.dispatch.phase,
            model.dispatch.most_starts or UNLIMITED,
            self.demand.packing.spreads,
            float(self.demand.fairshare.memory),
            self.demand.reservations.patience if self.demand.reservations else 0,
        )


def _unpacked_slots(pool: pa.Table, most_hosts: Array) -> tuple[engine.Slots, Array, Array]:
    """Returns slots with room for all that each job could need, where each job's begin, and how many it has."""
    held = pool["slots"].combine_chunks()
    count = to_numpy(held.value_lengths()).astype(np.int64)
    room = np.maximum(np.where(to_numpy(pool["spread"]), most_hosts, 1), count)
    first = np.cumsum(room) - room
    slots = engine.Slots(*(np.zeros(room.sum(), np.int64) for _ in engine.Slots._fields))
    used = np.repeat(first, count) + count_within(count)
    for values, before in zip(slots, held.flatten().flatten(), strict=True):
        values[used] = to_numpy(before)
    return slots, first, count


def _packed_slots(slots: engine.Slots, jobs: engine.Jobs) -> pa.ListArray:
    used = np.repeat(jobs.first_slot, jobs.slot_count) + count_within(jobs.slot_count)
    entries = pa.StructArray.from_arrays([values[used] for values in slots], engine.Slots._fields)
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(jobs.slot_count)).astype(np.int32), entries)
