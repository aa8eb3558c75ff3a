"""The keys that figures are grouped and filtered by."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.analysis.where import Where
from vov_assets.model.placement import PLACEMENT_COLUMNS, UNKNOWN_HOST, Placement
from vov_assets.utils.arrays import Array, differs_from_previous, encode, to_numpy

NONE = "(none)"
REPORT_KEYS = ("user", "project", "class", "tool", "license")

_COLUMNS = {
    "user": ("user_name",),
    "project": ("project",),
    "group": ("fairshare_group",),
    "class": ("job_class",),
    "tool": ("tool",),
    "host": PLACEMENT_COLUMNS,
    "license": ("license_counts",),
    "status": ("status",),
    "size": ("cores",),
    "queue": (),
}
_ANY_CASE = ("host", "status")


def columns_for(keys: Iterable[str]) -> list[str]:
    """The columns of the jobs table that these keys are read from."""
    return list(dict.fromkeys(column for key in keys for column in _COLUMNS.get(key, ())))


def labels(runs: pa.Table, key: str) -> tuple[Array, list[str]]:
    """A code for each row of a `select` result, and the labels that the codes stand for."""
    codes, values = encode(runs[key if key in runs.column_names else _COLUMNS[key][0]])
    return codes, [NONE if value is None else str(value) for value in values]


def select(runs: pa.Table, key: str | None, where: Where) -> pa.Table:
    """The runs that match, with a row for each host or licence of a job where those matter."""
    runs = runs.append_column("size", runs["cores"])
    for name in where.keys() - {"host", "license"}:
        runs = _matching(runs, name, where[name])
    if "license" in (key, *where):
        runs = _matching(_by_license(runs), "license", where.get("license"))
        runs = runs if key == "license" else _one_row_per_job(runs)
    if "host" in (key, *where):
        runs = _matching(_by_host(runs), "host", where.get("host"))
        counted = differs_from_previous(to_numpy(runs["job"]))
        runs = runs.append_column("counted", pa.array(counted))
    return runs


def _matching(runs: pa.Table, key: str, values: Sequence[str] | None) -> pa.Table:
    if values is None:
        return runs
    fold = str.lower if key in _ANY_CASE else str
    codes, found = labels(runs, key)
    wanted = set(map(fold, values))
    return runs.filter(np.array([fold(label) in wanted for label in found])[codes])


def _by_license(runs: pa.Table) -> pa.Table:
    """A job with no licence keeps one row, with no tokens."""
    held = runs["license_counts"].combine_chunks().cast(pa.list_(pa.struct({"key": pa.string(), "value": pa.int32()})))
    entries, features = pc.list_flatten(held), to_numpy(pc.list_value_length(held), null=0)
    job = np.repeat(np.arange(len(runs)), np.maximum(features, 1))
    entry = pa.array(np.cumsum(features[job] > 0) - 1, mask=features[job] == 0)
    return (
        runs.drop_columns("license_counts")
        .take(job)
        .append_column("job", pa.array(job))
        .append_column("license", entries.field("key").take(entry))
        .append_column("tokens", entries.field("value").take(entry).fill_null(0))
    )


def _one_row_per_job(runs: pa.Table) -> pa.Table:
    job = to_numpy(runs["job"])
    first = differs_from_previous(job)
    tokens = np.bincount(np.cumsum(first) - 1, to_numpy(runs["tokens"])).astype(np.int64)
    return runs.drop_columns(["tokens", "license"]).filter(first).append_column("tokens", pa.array(tokens))


def _by_host(runs: pa.Table) -> pa.Table:
    """A job's main host comes first. One that never started keeps one row, with no host."""
    placement = Placement.from_jobs(runs, np.ones(len(runs), bool))
    job, host, (cores, gpus) = placement.by_host(to_numpy(runs["cores"]), to_numpy(runs["gpus"]))
    started = to_numpy(runs["started"])[job]
    names = pa.array([None if name == UNKNOWN_HOST else name for name in placement.names], pa.string())
    columns = {
        "job": job,
        "host": names.dictionary_encode().take(pa.array(host, mask=~started)),
        "share": cores / to_numpy(runs["cores"])[job],
        "cores": cores,
        "gpus": gpus,
    }
    rows = runs.drop_columns(PLACEMENT_COLUMNS).take(job)
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True)) | columns)
