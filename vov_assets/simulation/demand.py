"""The work that a farm was given, in the order in which it came, kept on disk for any number of replays."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from vov_assets.analysis.causes import WholeWaits
from vov_assets.analysis.keys import NONE
from vov_assets.analysis.scan import Observer, Scan, View
from vov_assets.analysis.work import work_of
from vov_assets.history.window import Window
from vov_assets.inventory.farm import Farm
from vov_assets.simulation.fairshare import Contests
from vov_assets.simulation.habits import Cycle, Holds, Packing, find_cycle, ready_in_order
from vov_assets.utils.arrays import Array, encode, factorize, factorize_lists, fractions, to_numpy, with_columns
from vov_assets.utils.days import day_bounds
from vov_assets.utils.ledger import Numbering
from vov_assets.utils.spool import Spool

COLUMNS = ("fairshare_group", "scheduling_priority", "job_class", "tool", "license_counts", "distributed")
"""Of the jobs table, for the history that is to be replayed."""

_KEPT = ("job_id", "queue", "serial", "wait_from", "start", "end", "started", "outcome", "cores", "gpus")
_DISPATCH_SECONDS = 30  # A job that is passed over for less may only have waited for the scheduler.

Needs = tuple[tuple[str, int], ...]
"""Tokens by listed licence."""


@dataclass(frozen=True)
class Arrivals:
    """The attempts whose wait began in a stretch of time, in which the farm did not change."""

    opens: int
    closes: int
    farm: Farm
    read: Callable[[], pa.Table]


class Demand:
    """Reads a history once. All its jobs are replayed; those that match the scan's filter are counted."""

    def __init__(
        self, scan: Scan, key: str | None = None, carried: Sequence[str] = (), others: Sequence[Observer] = ()
    ) -> None:
        """Each attempt gets a label under the `key`, and keeps the `carried` columns. The `others` share the scan."""
        self.history, self.scan, self._key, self._carried = scan.history, scan, key, carried
        self.labels, self.work, self.needs = Numbering[str](), Numbering[tuple[str, str]](), Numbering[Needs]()
        self._groups = Numbering[tuple[int, str | None]]()
        self.running: dict[int, list[tuple[str, int, int, int]]] = {}
        """By serial, for the attempts that ran when the range began: the cores, MB and GPUs on each host."""
        self.ignores_gpus = False
        """Whether jobs held GPUs, though the host list does not say where there are any."""
        self._cycle: Cycle | None = None
        self._holds, self._packing, self._waits, self._spool = Holds(), Packing(), WholeWaits(), Spool()
        self._contests = Contests()
        self._arrivals: list[Arrivals] = []
        self.scan.run([self, *others])
        self._arrivals.reverse()
        self.cycle, self.spreads = self._cycle or Cycle(), self._packing.spreads
        self.shares = self._contests.shares(len(self._groups))

    def __iter__(self) -> Iterator[Arrivals]:
        return iter(self._arrivals)

    def add(self, view: View) -> None:
        window, since = view.window, self.history.since
        self._cycle = self._cycle or find_cycle(window)
        cycle = self._cycle or Cycle()
        if window.inventory.hosts and window.closes > since:
            self._packing.add(window, view.occupancy)
        rows = np.flatnonzero(window["end"] >= since)
        causes = self._waits.settle(window, view.occupancy, rows, max(cycle.seconds, _DISPATCH_SECONDS))
        rows = rows[window.arriving[rows]]
        group, work, needs = self._group(window), self._work(window)[rows], self._needs(window)[rows]
        priority = to_numpy(window.attempts["scheduling_priority"], null=0)[rows]
        queue, cores = (window[name][rows].astype(np.int64) for name in ("queue", "cores"))
        shape, _ = factorize(queue << 56 | needs << 24 | cores, window.ram_mb[rows] << 16 | window["gpus"][rows])
        user = encode(window.attempts["user_name"])[0][rows]
        bucket, _ = factorize(shape << 32 | group[rows], work << 32 | user, priority)

        wait_from, start, started = (window[name][rows] for name in ("wait_from", "start", "started"))
        passed_over = np.where(causes["other"] == start - wait_from, start, causes["passed_over"])
        ready = np.maximum(passed_over * self._is_covered(passed_over - 1) - cycle.seconds + 1, wait_from)
        ready[started] = ready_in_order(bucket[started], ready[started], start[started])
        self._holds.add(work[started], (ready - wait_from)[started], (start - wait_from)[started])
        self._contests.add(window, group, rows[started], shape[started], ready[started])
        self._note_running(window, rows[started & (start < since)])

        table = with_columns(
            window.attempts.select(list(dict.fromkeys((*_KEPT, *self._carried)))).take(rows),
            ram_mb=window.ram_mb[rows],
            spread=window.spread[rows] if window.inventory.hosts else np.zeros(len(rows), bool),
            needs=needs,
            group=group[rows],
            priority=priority,
            work=work,
            least_hold=ready - wait_from,
            label=self._label(window)[rows],
            counted=(view.selected & window["started"] & (window["start"] >= since))[rows],
        )
        if window.inventory.hosts and not window.inventory.has_gpus:
            self.ignores_gpus |= bool(window["gpus"].any())
        read = self._spool.keep(table)
        self._arrivals.append(Arrivals(window.opens, window.closes, window.farm, lambda: self._with_holds(read())))

    def _is_covered(self, times: Array) -> Array:
        """On a day without its file the farm seems to have room, so a wait then is no sign of a hold."""
        history = self.history
        gaps = [edge for day in history.coverage.missing for edge in day_bounds(day, history.zone)]
        in_gap = np.searchsorted(gaps, times, "right") % 2 == 1
        covered: Array = (times >= history.midnight(history.coverage.covered_from)) & ~in_gap
        return covered

    def _with_holds(self, jobs: pa.Table) -> pa.Table:
        work, least, wait_from, start = (to_numpy(jobs[name]) for name in ("work", "least_hold", "wait_from", "start"))
        started, holds = to_numpy(jobs["started"]), np.zeros(len(jobs), np.int64)
        chance = fractions(to_numpy(jobs["job_id"]) ^ start << 20, salt=1)
        holds[started] = self._holds.draw(work[started], least[started], (start - wait_from)[started], chance[started])
        return with_columns(jobs, hold=holds)

    def _work(self, window: Window) -> Array:
        codes, names = work_of(window)
        numbers: Array = self.work.numbers(names)[codes]
        return numbers

    def _label(self, window: Window) -> Array:
        codes, names = (
            self.scan.labeller.labels(window, self._key) if self._key else (np.zeros(len(window), int), [NONE])
        )
        numbers: Array = self.labels.numbers(names)[codes]
        return numbers

    def _group(self, window: Window) -> Array:
        codes, names = encode(window.attempts["fairshare_group"])
        codes, examples = factorize(combined := window["queue"].astype(np.int64) * len(names) + codes)
        pairs = (divmod(code, len(names)) for code in combined[examples].tolist())
        numbers: Array = self._groups.numbers((queue, names[name]) for queue, name in pairs)[codes]
        return numbers

    def _needs(self, window: Window) -> Array:
        tokens = window.tokens
        listed = np.array([name in window.farm.licenses for name in tokens.names], bool)[tokens.license]
        row, license, amount = tokens.row[listed], tokens.license[listed], tokens.amount[listed]
        codes, examples = factorize(factorize_lists(row, license << 32 | amount, len(window)))
        entries = (range(*np.searchsorted(row, [example, example + 1])) for example in examples)
        needs = (tuple((tokens.names[license[entry]], int(amount[entry])) for entry in own) for own in entries)
        numbers: Array = self.needs.numbers(needs)[codes]
        return numbers

    def _note_running(self, window: Window, rows: Array) -> None:
        if len(rows) and window.inventory.hosts:
            slots = window.slots
            for slot in np.flatnonzero(np.isin(slots.row, rows)):
                held = (
                    slots.names[slots.host[slot]],
                    int(slots.cores[slot]),
                    int(slots.ram_mb[slot]),
                    int(slots.gpus[slot]),
                )
                self.running.setdefault(int(window["serial"][slots.row[slot]]), []).append(held)
