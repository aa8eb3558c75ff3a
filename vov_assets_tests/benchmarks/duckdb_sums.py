"""The additive figures of `report --by user` as one scan in DuckDB: duckdb_sums.py STORE prints them as JSON.

It reads only the columns needed, in their stored integers, and neither links reruns nor looks for repeated lines.
"""

import json
import sys

import duckdb

db = duckdb.connect()
db.execute("set enable_progress_bar = false; set preserve_insertion_order = false")
db.execute(
    """select user_name as "user", count(*) jobs, count_if(failed) failed_jobs, sum(cores * ms) / 3.6e6 core_hours,
              sum(cpu_seconds) / 3600 cpu_hours, sum(gpus * ms) / 3.6e6 gpu_hours,
              sum(cores * ms * failed::int) / 3.6e6 failed_core_hours,
              sum(greatest(requested_ram_mb - max_ram_mb, 0) * ms) / 1024 / 3.6e6 unused_ram_gb_hours
       from (select *, epoch_ms(end_time) - epoch_ms(start_time) ms, status = 'Failed' failed
             from read_parquet($files, hive_partitioning = false))
       group by all order by core_hours desc""",
    {"files": f"{sys.argv[1]}/day=*/jobs.parquet"},
)
names = [column[0] for column in db.description]
print(json.dumps([dict(zip(names, values, strict=True)) for values in db.fetchall()]))
