"""Finds the requests of a window that the licence server refused, or kept queued."""

from typing import NamedTuple

import numpy as np

from vov_assets.farm.history import thresholds
from vov_assets.farm.history.server_use import ServerUse
from vov_assets.utils.arrays import (
    Array,
    differs_from_previous,
    encode,
    epoch_seconds,
    factorize,
    factorize_alike,
    groups_of,
    pack,
    stable_order,
    to_numpy,
)


class _Tries(NamedTuple):
    """Those that were refused, and not granted soon after."""

    license: Array
    client: Array
    time: Array
    is_first: Array
    """True for one in the window that is no repeat of another."""


def denials(use: ServerUse) -> tuple[Array, Array]:
    """Returns the licence and the time of each first try that was refused, and not granted soon after."""
    tries = _refused_tries(use)
    denial, license = use.names.with_pools(tries.license[tries.is_first])
    return license, tries.time[tries.is_first][denial]


def queued(use: ServerUse) -> tuple[Array, Array, Array]:
    """Returns the licence, the beginning and the end of each wait in the server's queue."""
    rows = use.logs.record.queued(use.opens, use.closes)
    wait, license = use.names.with_pools(use.names.licenses(rows))
    return license, epoch_seconds(rows["start_time"])[wait], epoch_seconds(rows["end_time"])[wait]


def outside_requests(use: ServerUse) -> tuple[Array, Array, Array, Array]:
    """Returns the licence, the time and the tokens of each request by a client with no job, and if it was refused.

    One that was denied or queued and then granted counts once, as refused. It asks for the licence's usual tokens.
    """
    tries, waits, out = _refused_tries(use), use.logs.record.queued(use.opens, use.closes), use.checkouts
    begin, end = epoch_seconds(waits["start_time"]), epoch_seconds(waits["end_time"])
    is_long = end - begin > thresholds.GRANTED_SOON_SECONDS
    row, license = use.names.with_pools(np.append(tries.license, use.names.licenses(waits)[is_long]))
    client = np.append(tries.client, use.names.clients(waits["user_name"], waits["host"])[is_long])[row]
    first, last = (np.append(tries.time, times[is_long])[row] for times in (begin, end))
    refused = np.append(tries.is_first, begin[is_long] >= use.opens)[row] & ~np.isin(client, use.run_clients)

    asked, got = factorize_alike((license, client), (out.license, out.client))
    tried, taken = np.sort(pack(asked, last)), pack(got, out.start)
    follows = np.searchsorted(tried, taken, "right") > np.searchsorted(tried, taken - thresholds.DENIAL_REPEAT_SECONDS)
    is_outside = ~out.may_be_unfiled & ~np.isin(out.client, use.run_clients)
    granted = is_outside & ~follows & (out.start >= use.opens) & (out.start < use.closes)
    usual = np.ones(len(use.held.names), np.int64)
    for code, own in groups_of(out.license[is_outside]):
        usual[code] = np.median(out.tokens[is_outside][own])
    return (
        np.append(out.license[granted], license[refused]),
        np.append(out.start[granted], first[refused]),
        np.append(out.tokens[granted], usual[license[refused]]),
        np.repeat([False, True], [granted.sum(), refused.sum()]),
    )


def _refused_tries(use: ServerUse) -> _Tries:
    rows = use.logs.record.denials(use.opens - thresholds.DENIAL_REPEAT_SECONDS, use.closes)
    rows = rows.filter(rows["reason"].is_valid())
    license, time = use.names.licenses(rows), epoch_seconds(rows["denied_time"])
    client = use.names.clients(rows["user_name"], rows["host"])
    refused = np.flatnonzero(~_granted_soon(use, license, client, time, to_numpy(rows["tokens"])))
    asker = factorize(license, encode(rows["user_name"])[0])[0]
    order = refused[stable_order(pack(asker[refused], time[refused]))]
    is_first = differs_from_previous(asker[order]) | (
        np.diff(time[order], prepend=0) >= thresholds.DENIAL_REPEAT_SECONDS
    )
    return _Tries(license[order], client[order], time[order], is_first & (time[order] >= use.opens))


def _granted_soon(use: ServerUse, license: Array, client: Array, time: Array, tokens: Array) -> Array:
    """A client tries each server in turn, and each that has no token free logs a denial."""
    if not len(time):
        return np.zeros(0, bool)
    soon = thresholds.GRANTED_SOON_SECONDS
    out = use.as_checkouts(use.logs.record.checkouts(int(time.min()), int(time.max()) + soon + 1))
    asked, got = factorize_alike((license, client), (out.license, out.client))
    is_granted = np.zeros(len(time), bool)
    for wanted, own in groups_of(tokens):
        denied, granted = pack(asked[own], time[own]), np.sort(pack(got, out.start)[out.tokens >= wanted])
        is_granted[own] = np.searchsorted(granted, denied + soon, "right") > np.searchsorted(granted, denied)
    return is_granted
