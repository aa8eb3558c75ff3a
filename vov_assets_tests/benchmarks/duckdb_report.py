"""The figures of `report --by user` as one DuckDB query: duckdb_report.py STORE prints them as JSON."""

import json
import sys

import duckdb

db = duckdb.connect()
db.execute("set enable_progress_bar = false")
db.execute(
    """with jobs as not materialized (
        select job_id, user_name, status = 'Failed' failed, cores, gpus, cpu_seconds, queue_seconds,
               greatest(requested_ram_mb - max_ram_mb, 0) unused_mb,
               epoch_ms(submit_time) // 1000 q, epoch_ms(start_time) // 1000 s, epoch_ms(end_time) // 1000 e
        from read_parquet($files)),
    waited as (
        select *, lag(e) over (partition by job_id order by e, s) previous,
               least(s - if(previous between q and s, previous, q), queue_seconds) wait
        from jobs),
    changes as (
        select user_name, t, sum(cores) cores, sum(n) n
        from (select user_name, s t, cores, 1 n from jobs union all select user_name, e, -cores, -1 from jobs)
        group by all),
    peaks as (
        select user_name, max(cores) peak_cores, max(n) peak_running_jobs
        from (select user_name, sum(cores) over w cores, sum(n) over w n
              from changes window w as (partition by user_name order by t rows unbounded preceding))
        group by all),
    sums as (
        select user_name, count(*) jobs, count_if(failed) failed_jobs, 1 users,
               sum(cores * (e - s)) / 3600 core_hours, sum(cpu_seconds) / 3600 cpu_hours,
               sum(gpus * (e - s)) / 3600 gpu_hours,
               sum(cpu_seconds) / sum(cores * (e - s)) filter (cpu_seconds > 0 or e - s >= 60) cpu_efficiency,
               sum(cores * (e - s) * failed::int) / 3600 failed_core_hours,
               sum(unused_mb * (e - s)) / 1024 / 3600 unused_ram_gb_hours,
               avg(wait) wait_mean_s, quantile_cont(wait, 0.5) wait_p50_s, quantile_cont(wait, 0.95) wait_p95_s,
               sum(wait + e - s) / sum(e - s) expansion_factor
        from waited group by all)
    select * rename (user_name as "user") from sums join peaks using (user_name) order by core_hours desc""",
    {"files": f"{sys.argv[1]}/day=*/jobs.parquet"},
)
names = [column[0] for column in db.description]
print(json.dumps([dict(zip(names, values, strict=True)) for values in db.fetchall()]))
