"""Decides which runs are one machine's log.

A rotated file seldom names its machine, and two machines may run the same vendor's daemon. So runs are one log if they
follow each other, or if they have the same lines where they overlap. Those under one path are joined first.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from vov_assets.sources.licenses.clock import is_setback
from vov_assets.sources.licenses.copies import Copies
from vov_assets.sources.licenses.dating import Run
from vov_assets.sources.licenses.kept_files import KeptFile
from vov_assets.sources.licenses.undated import dated_runs


@dataclass(eq=False)
class Log:
    """All that one licence server wrote, for one vendor or several."""

    runs: list[Run] = field(default_factory=list)
    """In order of time. They may overlap."""
    vendors: set[str] = field(default_factory=set)
    hosts: set[str] = field(default_factory=set)
    latest: Run | None = None
    """The run that reaches furthest."""

    def add(self, runs: Iterable[Run]) -> "Log":
        for run in runs:
            self.runs.append(run)
            self.vendors |= run.file.vendors
            self.hosts.update(run.file.hosts)
            self.latest = _furthest(self.latest, run)
        return self

    @property
    def paths(self) -> list[str]:
        """Of its files, less what rotation adds. The oldest comes first."""
        return list(dict.fromkeys(run.file.log for run in self.runs))


def _furthest(latest: Run | None, run: Run) -> Run:
    return latest if latest and latest.reach > run.reach else run


def stitch(files: Iterable[KeptFile], zone: ZoneInfo, copies: Copies) -> tuple[list[Log], list[KeptFile]]:
    """Returns the logs, and the files that are left out because nothing tells their day."""
    runs, left_out = dated_runs(files, zone, copies)
    by_path: dict[str, list[Log]] = {}
    for run in sorted(runs, key=_in_order):
        logs = by_path.setdefault(run.file.log, [])
        _join([run], logs, [_fit_of_next_file(run, log, zone, copies) for log in logs])
    logs = []
    for log in sorted((log for own in by_path.values() for log in own), key=lambda log: _in_order(log.runs[0])):
        _join(log.runs, logs, [_fit_of_other_path(log, known, zone, copies) for known in logs]).runs.sort(key=_in_order)
    return [log for log in logs if log.vendors], left_out


def _in_order(run: Run) -> tuple[object, ...]:
    return run.first, run.reach, run.file.order


Fit = tuple[int, ...] | None
"""The greater, the likelier that two are one log. None if they cannot be."""


def _join(runs: list[Run], logs: list[Log], fits: list[Fit]) -> Log:
    if possible := [(fit, -index) for index, fit in enumerate(fits) if fit is not None]:
        return logs[-max(possible)[1]].add(runs)
    logs.append(Log().add(runs))
    return logs[-1]


def _fit_of_next_file(run: Run, log: Log, zone: ZoneInfo, copies: Copies) -> Fit:
    assert log.latest
    overlap = log.latest.reach - run.first
    is_copy = overlap > 0 and copies.agree(log.latest, run)
    may_follow = is_setback(log.latest.reach, run.first, zone) and not _differ(log.hosts, set(run.file.hosts))
    if overlap > 0 and not (is_copy or may_follow):
        return None
    shares = (not log.hosts.isdisjoint(run.file.hosts), not log.vendors.isdisjoint(run.file.vendors))
    return is_copy, log.latest.file is run.file, *shares, -abs(overlap)


def _fit_of_other_path(log: Log, known: Log, zone: ZoneInfo, copies: Copies) -> Fit:
    if _differ(log.hosts, known.hosts) or _differ(log.vendors, known.vendors):
        return None
    is_beside = Path(log.paths[0]).parent == Path(known.runs[-1].file.log).parent
    if not (is_beside or (log.vendors and known.vendors)):
        return None
    is_copy = False
    for earlier, later in _overlapping(log, known):
        if copies.agree(earlier, later):
            is_copy = True
        elif not is_setback(earlier.reach, later.first, zone) or later.reach < earlier.reach:
            return None
    assert known.latest
    return is_copy, bool(log.hosts & known.hosts), is_beside, -abs(known.latest.reach - log.runs[0].first)


def _differ(ours: set[str], theirs: set[str]) -> bool:
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _overlapping(log: Log, known: Log) -> Iterator[tuple[Run, Run]]:
    """Pairs each run with the one of the other log that began before it, if that has not ended."""
    begins, latest = log.runs[0].first, dict[Log, Run]()
    runs = [(run, side) for side in (log, known) for run in side.runs if run.reach >= begins]
    for run, side in sorted(runs, key=lambda pair: _in_order(pair[0])):
        earlier = latest.get(known if side is log else log)
        if earlier and earlier.reach > run.first:
            yield earlier, run
        latest[side] = _furthest(latest.get(side), run)
