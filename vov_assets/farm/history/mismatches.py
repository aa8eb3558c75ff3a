"""Finds the jobs whose lines and checkouts disagree: those that take a licence unasked, or never take what they ask."""

import numpy as np

from vov_assets.farm.history import thresholds
from vov_assets.farm.history.server_use import ServerUse
from vov_assets.sources.licenses.batches import as_counted
from vov_assets.utils.arrays import Array, factorize, matches, pack, stable_order
from vov_assets.utils.levels import Levels


def never_checked_out(use: ServerUse, ending: Array) -> tuple[Array, Array]:
    """Judges the tokens of the attempts that are `ending`, by whether their client had any out during the run.

    Returns, for each element of the window's tokens, whether the logs cover the run, and whether none was out.
    """
    held, runs = use.held, use.runs
    entry = np.flatnonzero(np.isin(held.license, list(use.licenses.values())) & ending[held.row] & (held.amount > 0))
    position, run = matches(held.row[entry], runs.row, len(ending))
    covered = use.covers(held.license[entry[position]], runs.start[run], runs.end[run])
    entry, run = entry[position[covered]], run[covered]
    judged = np.bincount(entry, minlength=len(held.row)) > 0
    unused = judged.copy()
    # From the latest batch back, so that only a long job with no checkout makes older ones be read.
    for batch in sorted(use.logs.record.tables.checkouts, key=lambda batch: -batch.last):
        first, last = (
            runs.start[run] - thresholds.CHECKOUT_SLACK_SECONDS,
            runs.end[run] + thresholds.CHECKOUT_SLACK_SECONDS,
        )
        if ((first <= batch.last) & (last >= batch.first)).any():
            out = use.as_checkouts(as_counted(batch.read()))
            theirs, own = _groups((out.license, out.client), (held.license[entry], use.run_clients[run]))
            levels = Levels(theirs, out.start, out.end + 1)
            unused[entry[levels.summed_until(own, last) > levels.summed_until(own, first)]] = False
            entry, run = entry[unused[entry]], run[unused[entry]]
    return judged, unused


def taken_unasked(use: ServerUse) -> tuple[Array, Array, Array]:
    """Finds checkouts of a licence by attempts whose lines lack it. Returns the attempts, licences and times.

    Of a client's jobs that could have made one, it blames those that started last, and as few as explain the excess.
    """
    compared, out = use.comparison, use.checkouts
    over = np.flatnonzero(compared.has_job & (compared.out > compared.held))
    theirs, own = _groups((compared.license[over], compared.client[over]), (out.license, out.client))
    excess = Levels(theirs, compared.start[over], compared.end[over], (compared.out - compared.held)[over])
    culprits = np.ceil(excess.at(own, out.start) / out.tokens).astype(np.int64)
    checkouts = np.flatnonzero(culprits)
    rows, blamed_for = _latest_without_license(use, checkouts, culprits[checkouts], slack=0)
    rest = np.setdiff1d(checkouts, blamed_for)
    more_rows, more = _latest_without_license(use, rest, culprits[rest], thresholds.CHECKOUT_SLACK_SECONDS)
    blamed_for = np.append(blamed_for, more)
    return np.append(rows, more_rows), out.license[blamed_for], out.start[blamed_for]


def _latest_without_license(use: ServerUse, checkouts: Array, wanted: Array, slack: int) -> tuple[Array, Array]:
    """Goes back through each checkout's client's runs for so many that ran then. Returns attempts and checkouts."""
    out, runs = use.checkouts, use.runs
    rows, found = [checkouts[:0]], [checkouts[:0]]
    if not len(checkouts):
        return rows[0], found[0]
    order = stable_order(starts := pack(use.run_clients, runs.start - slack))
    latest_end = np.maximum.accumulate(pack(use.run_clients, runs.end + slack)[order])
    moment = pack(out.client[checkouts], out.start[checkouts])
    place = np.searchsorted(starts[order], moment, "right") - 1
    for _ in range(thresholds.MOST_JOBS_TRIED):
        goes_on = (place >= 0) & (latest_end[place] > moment) & (wanted > 0)
        if not goes_on.any():
            break
        checkouts, wanted, moment, place = (values[goes_on] for values in (checkouts, wanted, moment, place))
        run = order[place]
        asked = use.tokens_held(runs.row[run], out.license[checkouts])
        blamed = (runs.end[run] + slack > out.start[checkouts]) & (asked == 0)
        rows.append(runs.row[run[blamed]])
        found.append(checkouts[blamed])
        wanted, place = wanted - blamed, place - 1
    return np.concatenate(rows), np.concatenate(found)


def _groups(one: tuple[Array, Array], other: tuple[Array, Array]) -> tuple[Array, Array]:
    """Numbers the pairs of a licence and a client in both alike.

    >>> _groups((np.array([1, 1]), np.array([5, 6])), (np.array([1]), np.array([6])))
    (array([0, 1]), array([1]))
    """
    codes = factorize(*map(np.append, one, other))[0]
    return codes[: len(one[0])], codes[len(one[0]) :]
