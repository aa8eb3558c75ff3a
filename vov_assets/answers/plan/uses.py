"""Finds which items of a plan each job depends on: its licences, and the types of host that it may run on."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from vov_assets.answers.plan.items import Item
from vov_assets.farm.replay.demand import Demand
from vov_assets.sources.lists.farm import Farm
from vov_assets.utils.arrays import Array, factorize, factorize_lists, to_numpy


class Uses:
    def __init__(self, demand: Demand, items: Sequence[Item], farm: Farm) -> None:
        self._demand, self._items = demand, len(items)
        index = {(item.kind, item.name): number for number, item in enumerate(items)}
        licenses = (name if isinstance(name, str) else "" for name in demand.names.resource)
        self._item_of_resource = np.array([index.get(("license", name), -1) for name in licenses], np.int64)
        hosts, words = list(farm.hosts.values()), demand.words
        member = words.members(hosts, [(queue, words.choosing(asked)) for queue, asked in demand.names.choice])
        choice, host = np.nonzero(member)
        self._may_use = np.zeros((len(member), len(items)), bool)
        """By choice of hosts, and item."""
        self._may_use[choice, np.array([index["host_type", one.type] for one in hosts], np.int64)[host]] = True

    def sums(self, jobs: pa.Table, column: Array, values: Array, columns: int) -> Array:
        """Adds each job's value to its column, in the row of every item that the job depends on."""
        job, item = self._licenses(jobs)
        by_license = np.bincount(item * columns + column[job], values[job], self._items * columns)
        by_choice = np.bincount(to_numpy(jobs["choice"]) * columns + column, values, len(self._may_use) * columns)
        sums: Array = by_license.reshape(-1, columns) + self._may_use.T @ by_choice.reshape(-1, columns)
        return sums

    @cached_property
    def shared(self) -> Array:
        """Tells for each pair of items whether some job depends on both."""
        shared = np.zeros((self._items, self._items), bool)
        for part in self._demand.arrivals:
            jobs = part.jobs().select(["choice", "needs"])
            jobs = jobs.take(factorize(to_numpy(jobs["choice"]), factorize_lists(*self._licenses(jobs), len(jobs)))[1])
            uses = self._may_use[to_numpy(jobs["choice"])].astype(np.float32)
            uses[self._licenses(jobs)] = 1
            shared |= uses.T @ uses > 0
        return shared

    def _licenses(self, jobs: pa.Table) -> tuple[Array, Array]:
        """Returns a job and an item for each licence of each job."""
        needs = jobs["needs"].combine_chunks()
        job = np.repeat(np.arange(len(jobs)), to_numpy(needs.value_lengths()))
        item = self._item_of_resource[to_numpy(needs.flatten().field("resource"))]
        return job[item >= 0], item[item >= 0]
