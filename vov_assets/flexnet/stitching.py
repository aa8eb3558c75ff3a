"""Decides which runs are one machine's log.

A rotated file seldom names its machine, and two machines may run the same vendor's daemon. So runs are one log if they
follow each other, or if they have the same lines where they overlap. Those under one path are joined first.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from zoneinfo import ZoneInfo

from vov_assets.flexnet.clock import DAY, HEARTBEAT, JITTER, LONGEST_SETBACK, PAUSE
from vov_assets.flexnet.copies import Copies
from vov_assets.flexnet.dating import Run, dated_by_its_file, runs_of
from vov_assets.flexnet.kept_files import KeptFile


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
    runs, left_out = _dated_runs(files, zone, copies)
    by_path: dict[str, list[Log]] = {}
    for run in sorted(runs, key=_in_order):
        logs = by_path.setdefault(run.file.log, [])
        _join([run], logs, [_fit_of_next_file(run, log, copies) for log in logs])
    logs = []
    for log in sorted((log for own in by_path.values() for log in own), key=lambda log: _in_order(log.runs[0])):
        _join(log.runs, logs, [_fit_of_other_path(log, known, copies) for known in logs]).runs.sort(key=_in_order)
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


def _fit_of_next_file(run: Run, log: Log, copies: Copies) -> Fit:
    assert log.latest
    overlap = log.latest.reach - run.first
    is_copy = overlap > 0 and copies.agree(log.latest, run)
    if overlap > 0 and not is_copy and (overlap > LONGEST_SETBACK or _differ(log.hosts, set(run.file.hosts))):
        return None
    shares = (not log.hosts.isdisjoint(run.file.hosts), not log.vendors.isdisjoint(run.file.vendors))
    return is_copy, log.latest.file is run.file, *shares, -abs(overlap)


def _fit_of_other_path(log: Log, known: Log, copies: Copies) -> Fit:
    if _differ(log.hosts, known.hosts) or _differ(log.vendors, known.vendors):
        return None
    is_beside = Path(log.paths[0]).parent == Path(known.runs[-1].file.log).parent
    if not (is_beside or (log.vendors and known.vendors)):
        return None
    is_copy = False
    for earlier, later in _overlapping(log, known):
        if copies.agree(earlier, later):
            is_copy = True
        elif earlier.reach - later.first > 2 * JITTER or later.reach < earlier.reach:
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


def _dated_runs(files: Iterable[KeptFile], zone: ZoneInfo, copies: Copies) -> tuple[list[Run], list[KeptFile]]:
    dated, undated, next_first = list[Run](), list[Run](), dict[str, int]()
    for file in sorted(files, key=lambda file: file.order, reverse=True):
        runs, gives_day = runs_of(file)
        if not gives_day:
            # A copy's own time matches its last line's by chance now and then, and is then later than the next file.
            run = dated_by_its_file(runs[0], zone)
            if not run or run.first > next_first.get(file.log, run.first) + DAY:
                undated += runs
                continue
            runs = [run]
        dated += reversed(runs)
        if runs:
            next_first[file.log] = runs[0].first
    dated.reverse()
    by_path: dict[str, list[Run]] = {}
    for run in dated:
        by_path.setdefault(run.file.log, []).append(run)
    placed = {run: _dated_by_neighbours(run, by_path.get(run.file.log, dated), copies) for run in undated}
    return [*dated, *filter(None, placed.values())], [run.file for run, found in placed.items() if not found]


def _dated_by_neighbours(run: Run, dated: list[Run], copies: Copies) -> Run | None:
    """Finds the day on which a run adjoins or repeats the file before or after it, and contradicts no other."""
    position = bisect_left(dated, run.file.order, key=lambda other: other.file.order)
    found = []
    for neighbour in dated[max(position - 1, 0) : position + 1]:
        earliest, latest = neighbour.first - HEARTBEAT - PAUSE, neighbour.reach + HEARTBEAT + PAUSE
        for day in range(-((run.reach - earliest) // DAY), (latest - run.first) // DAY + 1):
            moved = run.shifted(day * DAY)
            overlapped = [
                other
                for other in dated
                if other.file.log == neighbour.file.log and other.first < moved.reach and moved.first < other.reach
            ]
            verdicts = [copies.agree(other, moved) for other in overlapped]
            if all(agrees or _barely_overlap(other, moved) for other, agrees in zip(overlapped, verdicts, strict=True)):
                silence = abs(max(moved.first - neighbour.reach, neighbour.first - moved.reach))
                is_copy = any(verdicts) and any(passage.has_requests for passage in run.passages)
                is_in_order = (moved.first < neighbour.first) == (run.file.order < neighbour.file.order)
                found.append((not is_copy, not is_in_order, silence, day))
    return run.shifted(min(found)[-1] * DAY) if found else None


def _barely_overlap(one: Run, other: Run) -> bool:
    """Tells an overlap that a clock's setback explains."""
    return min(one.reach - other.first, other.reach - one.first) <= LONGEST_SETBACK
