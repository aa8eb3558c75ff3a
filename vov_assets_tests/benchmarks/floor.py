"""The least that any Arrow program does: floor.py FILE RUN_FOLDER OUT_DIR prints the seconds.

It reads the CSV, and writes the finished tables of a run folder with zstd. Loading those is not timed.
"""

import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
from pyarrow import csv

source, finished, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
tables = [pq.read_table(path) for path in finished.rglob("*.parquet")]
out.mkdir(exist_ok=True)
began = time.perf_counter()
csv.read_csv(source, csv.ReadOptions(skip_rows=3, autogenerate_column_names=True))
for number, table in enumerate(tables):
    pq.write_table(table, out / f"{number}.parquet", compression="zstd")
print(time.perf_counter() - began)
