"""Brings stored jobs up to today's rules from the text that they keep, so that they need not have their file."""

import pyarrow as pa
import pyarrow.compute as pc

from vov_assets.sources.accelerator.holdings import HOLDING_FIELDS, holdings
from vov_assets.sources.accelerator.warnings import Warnings
from vov_assets.sources.accelerator.wild import without_wild_values
from vov_assets.store.tables.jobs import FIELDS, JOBS
from vov_assets.utils.arrays import to_numpy


def corrected(jobs: pa.Table, warnings: Warnings) -> pa.Table:
    """Corrects some rows of a jobs table, given with all columns. Those that follow today's rules stay as they are."""
    texts = {name: jobs[FIELDS[name]].combine_chunks() for name in HOLDING_FIELDS}
    texts |= {name: pc.binary_join(texts[name], " ") for name in ("LICENSES", "DPHOSTS")}
    columns = dict(zip(jobs.column_names, jobs.columns, strict=True))
    return without_wild_values(JOBS.table(**columns | holdings(texts, to_numpy(jobs["line"]), warnings)), warnings)
