"""The least that any Arrow program does: floor.py FILE RUN_FOLDER OUT_DIR prints the seconds.

It reads the CSV, then writes the finished tables of a run folder on two threads. Loading those is not timed.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyarrow import csv

from vov_assets.store.locations import open_folder
from vov_assets.store.parquet import TableWriter, open_table
from vov_assets.store.tables.jobs import JOBS
from vov_assets.store.tables.opendc import EVENTS, HOSTS, TASK_META


def load(spec):
    with open_table(open_folder(sys.argv[2]), spec.path) as file:
        return list(file.batches()), file.provenance


def write(spec, batches, provenance):
    with TableWriter(Path(sys.argv[3], spec.path), spec) as writer:
        for batch in batches:
            writer.write(batch)
        writer.finish(provenance)


tables = [(spec, *load(spec)) for spec in (EVENTS, JOBS, HOSTS, TASK_META)]
began = time.perf_counter()
csv.read_csv(sys.argv[1], csv.ReadOptions(skip_rows=3, autogenerate_column_names=True))
with ThreadPoolExecutor(2) as pool:
    list(pool.map(lambda table: write(*table), tables))
print(time.perf_counter() - began)
