"""Replays a demand on a farm, a stretch of time at once, carrying over the jobs that wait or run."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vov_assets.inventory.farm import Farm, Host, HostSize
from vov_assets.model.attempts import history_order, interrupted
from vov_assets.simulation import engine
from vov_assets.simulation.demand import Demand
from vov_assets.simulation.engine import NOT_YET, NOTHING, UNLIMITED
from vov_assets.simulation.scenario import Scenario
from vov_assets.utils.arrays import Array, count_within, factorize, stable_order, to_numpy, with_columns
from vov_assets.utils.ledger import Numbering

ANY_HOST = "(any)"
"""Stands for the hosts of a queue that the host list does not describe."""

_LONGEST_GAP = 86_400  # A rerun that came later than this was not waiting for its earlier attempt.
_SLOT = pa.list_(pa.struct({name: pa.int64() for name in engine.Slots._fields}))


@dataclass
class Replay:
    """Iterating yields each attempt once: with its replayed `queued` and `new_start`, and its `slots`.

    One that never started in history, or could never run here, has NOT_YET for its start.
    """

    demand: Demand
    scenario: Scenario

    def __post_init__(self) -> None:
        self.hosts = Numbering[str]()
        """Numbers the hosts that `slots` name. Hosts are filled in this order, which is that of the list."""
        self.hosts.numbers(host.name for host in self.demand.history.inventory.hosts)

    def __iter__(self) -> Iterator[pa.Table]:
        since, stretches = self.demand.history.since, list(self.demand)
        carried: list[pa.Table] = []
        fresh: list[pa.Table] = []
        now = since
        for arrivals, following in zip(stretches, [*stretches[1:], None], strict=True):
            jobs = self._prepared(self.scenario.jobs(arrivals.read(), list(self.demand.work), since))
            replayed = to_numpy(jobs["started"])
            yield jobs.filter(~replayed | (to_numpy(jobs["new_start"]) != NOT_YET))
            fresh.append(jobs.filter(replayed))
            # Waiting for as many new jobs as are carried keeps the cost of a deep queue linear.
            few = sum(map(len, fresh)) < sum(map(len, carried))
            if following and (arrivals.closes <= since or (few and following.farm is arrivals.farm)):
                continue
            pool = pa.concat_tables(carried + fresh).combine_chunks()
            horizon = arrivals.closes if following else engine.FOR_EVER
            was_waiting = to_numpy(pool["new_start"]) == NOT_YET
            pool = self._run(pool, self.scenario.farm(arrivals.farm), now, horizon) if len(pool) else pool
            start, end = to_numpy(pool["new_start"]), to_numpy(pool["end"])
            yield pool.filter(was_waiting & ((start != NOT_YET) | (following is None)))
            running = start + end - to_numpy(pool["start"]) > horizon
            awaits_rerun = interrupted(to_numpy(pool["outcome"])) & (end + _LONGEST_GAP >= horizon)
            carried, fresh, now = [pool.filter((start == NOT_YET) | running | awaits_rerun)], [], horizon

    def _prepared(self, jobs: pa.Table) -> pa.Table:
        """An attempt that was running when the range began goes on where it ran."""
        start, serial = to_numpy(jobs["start"]), to_numpy(jobs["serial"])
        running = to_numpy(jobs["started"]) & (start < self.demand.history.since)
        held = [self.demand.running.get(number, []) for number in serial[running].tolist()]
        slots = [[(self.hosts.setdefault(host, len(self.hosts)), *amounts) for host, *amounts in own] for own in held]
        return with_columns(
            jobs,
            queued=jobs["wait_from"],
            new_start=np.where(running, start, NOT_YET),
            settled=running,
            slots=pa.array([[], *slots], _SLOT).take(np.cumsum(running) * running),
        )

    def _run(self, pool: pa.Table, farm: Farm, now: int, horizon: int) -> pa.Table:
        column = {
            name: to_numpy(pool[name]) for name in pool.column_names if pool[name].type in (pa.int64(), pa.bool_())
        }
        column |= {name: to_numpy(pool[name]).astype(np.int64) for name in ("queue", "cores", "gpus", "outcome")}
        column["gpus"] *= not self.demand.ignores_gpus
        size, sizes = factorize(column["queue"] << 48 | column["cores"] << 24 | column["gpus"])
        hosts = self._hosts(farm, *(column[name][sizes] for name in ("queue", "cores", "gpus")))
        lane, lanes, kinds = self._lanes(column, size, list(farm.licenses))
        rerun, gap, queued = _reruns(column)

        before = pool["slots"].combine_chunks()
        slot_count = to_numpy(before.value_lengths()).astype(np.int64)
        room = np.maximum(np.where(column["spread"], np.minimum(column["cores"], len(hosts.cores)), 1), slot_count)
        first_slot = np.cumsum(room) - room
        slots = engine.Slots(*(np.zeros(room.sum(), np.int64) for _ in engine.Slots._fields))
        for values, held in zip(slots, before.flatten().flatten(), strict=True):
            values[np.repeat(first_slot, slot_count) + count_within(slot_count)] = to_numpy(held)

        start, seconds = column["new_start"].copy(), column["end"] - column["start"]
        hold, ram_mb = column["hold"].copy(), column["ram_mb"].copy()
        jobs = engine.Jobs(queued, hold, start, seconds, ram_mb, lane, rerun, gap, first_slot, slot_count)
        tokens = np.array([entry.tokens for entry in farm.licenses.values()], np.int64)
        clock = engine.Clock(now, horizon, self.demand.cycle.seconds, self.demand.cycle.phase)
        engine.run(engine.Problem(jobs, slots, lanes, kinds, hosts), tokens, clock, self.demand.spreads)

        used = np.repeat(first_slot, slot_count) + count_within(slot_count)
        entries = pa.StructArray.from_arrays([values[used] for values in slots], engine.Slots._fields)
        after = pa.ListArray.from_arrays(np.append(0, np.cumsum(slot_count)).astype(np.int32), entries)
        settled = queued != NOT_YET
        queued = np.where(settled, queued, column["queued"])
        return with_columns(pool, queued=queued, new_start=start, settled=settled, slots=after)

    def _hosts(self, farm: Farm, size_queue: Array, size_cores: Array, size_gpus: Array) -> engine.Hosts:
        """A host that is gone takes no job, though those that run on it go on."""
        history = self.demand.history
        queues = history.listed_queues
        unlisted = frozenset(queue.lower() for queue in queues if not history.inventory.has_hosts_for(queue))
        anywhere = {ANY_HOST: Host(ANY_HOST, HostSize(2**40, gpus=2**40), queues=unlisted)} if unlisted else {}
        in_force = {**farm.hosts, **anywhere}
        self.hosts.numbers(in_force)
        hosts = [in_force.get(name) for name in self.hosts]
        sizes = [host.size if host else HostSize(0) for host in hosts]
        serves = np.array([[bool(host and host.serves(queue)) for host in hosts] for queue in queues], bool)
        tree = 2 << max(len(hosts) - 1, 0).bit_length()
        return engine.Hosts(
            np.array([size.cores for size in sizes], np.int64),
            np.array([size.ram_mb or UNLIMITED for size in sizes], np.int64),
            np.array([size.gpus for size in sizes], np.int64),
            serves.reshape(len(queues), len(hosts)),
            size_queue,
            size_cores,
            size_gpus,
            np.full((len(size_queue), tree), NOTHING),
            np.full((len(queues), tree), NOTHING),
            np.zeros(len(queues), np.int64),
        )

    def _lanes(
        self, column: dict[str, Array], size: Array, licenses: list[str]
    ) -> tuple[Array, engine.Lanes, engine.Kinds]:
        """Each job's lane, the lanes in order of kind, and the kinds."""
        spread = column["spread"]
        # Whether a spread job fits shows only when it is tried, so those with other memory must not wait behind it.
        kind, kinds = factorize(size << 32 | column["needs"], np.where(spread, column["ram_mb"], NOTHING))
        lane, lanes = factorize(kind << 32 | column["group"], column["priority"])
        order = stable_order(kind[lanes])
        lane, lanes = np.argsort(order)[lane], lanes[order]
        leaves = 1 << np.frexp(np.bincount(lane) - 1)[1].astype(np.int64)
        shares = self.demand.shares
        claim = (column["cores"][lanes] if shares.of_cores else 1) / shares.weights[column["group"][lanes]]
        all_needs, position = list(self.demand.needs), {name: index for index, name in enumerate(licenses)}
        needs = [all_needs[code] for code in column["needs"][kinds].tolist()]
        return (
            lane,
            engine.Lanes(
                kind[lanes],
                column["group"][lanes],
                np.rint(claim * 2**20).astype(np.int64),
                column["priority"][lanes],
                2 * (np.cumsum(leaves) - leaves),
                leaves,
            ),
            engine.Kinds(
                size[kinds],
                spread[kinds],
                np.searchsorted(kind[lanes], np.arange(len(kinds) + 1)),
                np.cumsum([0, *map(len, needs)]),
                np.array([position[name] for own in needs for name, _ in own], np.int64),
                np.array([tokens for own in needs for _, tokens in own], np.int64),
            ),
        )


def _reruns(column: dict[str, Array]) -> tuple[Array, Array, Array]:
    """Each attempt's rerun, the time by which each followed its earlier attempt, and when each joins the queue."""
    job = column["job_id"] * (int(column["queue"].max()) + 1) + column["queue"]
    order = history_order(job, column["start"], column["end"], column["started"])
    earlier, later = order[:-1], order[1:]
    gaps = column["wait_from"][later] - column["end"][earlier]
    follows = (job[earlier] == job[later]) & interrupted(column["outcome"][earlier]) & ~column["settled"][later]
    follows &= (gaps >= 0) & (gaps <= _LONGEST_GAP)
    rerun, gap, queued = np.full(len(job), NOTHING), np.zeros(len(job), np.int64), column["queued"].copy()
    rerun[earlier[follows]], gap[later[follows]], queued[later[follows]] = later[follows], gaps[follows], NOT_YET
    return rerun, gap, queued
