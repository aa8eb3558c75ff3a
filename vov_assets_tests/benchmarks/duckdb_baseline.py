"""The SQL that a data engineer would write instead of using vov-assets: duckdb_baseline.py FILE OUT_DIR

Writes jobs.parquet, task.parquet, host.parquet and meta/task.parquet for one clean version 1 file.
It handles no reruns, bad lines, distributed jobs or ties between tasks, and checks nothing.
"""

import gzip
import sys
from pathlib import Path

import duckdb

source, out = sys.argv[1], Path(sys.argv[2])
(out / "meta").mkdir(parents=True, exist_ok=True)
with (gzip.open if source.endswith(".gz") else open)(source, "rt") as f:
    names = [next(f) for _ in range(3)][2].split(":")[1].strip().split(",")
db = duckdb.connect()
db.execute("set enable_progress_bar = false")
db.execute(
    r"""create table jobs as
    select *, coalesce(try_cast(regexp_extract(RESOURCES, 'CORES/(\d+)', 1) as int), 1) cores,
           try_cast(regexp_extract(RESOURCES, 'RAM/(\d+)', 1) as bigint) ram
    from read_csv($source, skip = 3, header = false, quote = '"', names = $names, types = {'ID': 'BIGINT'})""",
    {"source": source, "names": names},
)
db.table("jobs").write_parquet(str(out / "jobs.parquet"), compression="zstd")
db.sql(
    """select ID::int task_id, cores cpu_count, ram mem_capacity, 0 gpu_count, SUBMITTIME * 1000 submission_time,
              ID job_id, JOBNAME, "USER", PROJECT, JOBCLASS, STATUS, EXIT from jobs"""
).write_parquet(str(out / "meta/task.parquet"), compression="zstd")
db.sql(
    """with j as (select ID::int id, (hash(EXEHOST) % 2147483647)::int host, SUBMITTIME * 1000 q, STARTTIME * 1000 s,
                         ENDTIME * 1000 e, CPUTIME * 1000 cpu, cores, STATUS = 'Done' done from jobs),
    events as (
        select *, q t, 0 step from j
        union all select *, unnest(list_concat([s], range((s // 300000 + 1) * 300000, e, 300000))), 1 from j
        union all select *, e, 2 from j
        union all select *, e, 3 from j where not done)
    select t as timestamp, id task_id, if(step > 0, host, null) host_id,
        case step when 0 then 'PROVISIONING' when 1 then 'RUNNING' when 2 then if(done, 'COMPLETED', 'FAILED')
            else 'TERMINATED' end task_state,
        if(step = 1, cpu / greatest(e - s, 1000) * 2500, 0)::float cpu_usage,
        if(step = 1, cores * 2500, 0)::float cpu_demand,
        if(step = 0, 0, cpu * (t - s) // greatest(e - s, 1)) cpu_time_active,
        if(step = 0, 0, greatest(cores * (t - s) - cpu_time_active, 0)) cpu_time_idle,
        0::bigint cpu_time_steal, 0::bigint cpu_time_lost,
        (step > 1 and not done)::bigint num_failures, 0::bigint num_pauses,
        if(step > 0, s, null) schedule_time, if(step > 1, e, null) finish_time,
        if(step > 0, s - q, 0) scheduling_delay,
        num_failures * (e - s) failure_delay, 0::bigint checkpoint_delay
    from events order by t, id, step"""
).write_parquet(str(out / "task.parquet"), compression="zstd")
# Totals are made where a host is busy and then repeated, which is quicker than a window over all the rows.
db.sql(
    """with j as (select (hash(EXEHOST) % 2147483647)::int host, STARTTIME s, ENDTIME e, cores,
                         CPUTIME / (ENDTIME - STARTTIME) busy from jobs),
    span as (select (min(SUBMITTIME) + 299) // 300 * 300 since, max(ENDTIME) + 300 till from jobs),
    parts as (select *, unnest(range((s + 299) // 300 * 300, e + 300, 300)) t from j),
    sums as (
        select host, t, count_if(t < e)::int running, (sum(if(t < e, busy, 0)) * 2500)::float used,
            (sum(if(t < e, greatest(cores, busy), 0)) * 2500)::float asked,
            sum(busy * (least(e, t) - greatest(s, t - 300))) cpu
        from parts group by all),
    totals as (
        select *, (sum(cpu) over so_far * 1000)::bigint active, lead(t) over so_far next_t
        from sums window so_far as (partition by host order by t rows unbounded preceding)),
    grid as (
        select unnest(range(t, coalesce(next_t, (select till from span)), 300)) t, host, running, used, asked, active
        from totals
        union all select unnest(range((select since from span), min(t), 300)), host, 0, 0, 0, 0 from sums group by host
        order by t, host)
    select t * 1000 as timestamp, host host_id, if(running > 0, 'UP', null) host_state, running tasks_running,
        null::int tasks_error, null::int tasks_invalid, used cpu_usage, asked cpu_demand, null::float cpu_utilization,
        active cpu_time_active, null::bigint cpu_time_idle, null::bigint cpu_time_steal, null::bigint cpu_time_lost,
        null::float power_draw, null::float energy_usage, null::float carbon_intensity, null::float carbon_emission,
        null::float embodied_carbon, null::bigint uptime, null::bigint downtime, null::bigint boot_time
    from grid"""
).write_parquet(str(out / "host.parquet"), compression="zstd")
