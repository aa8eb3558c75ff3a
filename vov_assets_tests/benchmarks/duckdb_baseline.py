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
db.sql(
    """with j as (select EXEHOST host, STARTTIME s, ENDTIME e, CPUTIME / (ENDTIME - STARTTIME) busy, cores from jobs),
    parts as (select *, unnest(range((s + 299) // 300 * 300, e + 300, 300)) t from j),
    sums as (
        select host, t, count_if(t < e) running, sum(if(t < e, busy, 0)) used,
            sum(if(t < e, greatest(cores, busy), 0)) asked, sum(busy * (least(e, t) - greatest(s, t - 300))) cpu
        from parts group by all),
    samples as (select unnest(range((min(SUBMITTIME) + 299) // 300 * 300, max(ENDTIME) + 300, 300)) t from jobs)
    select t * 1000 as timestamp, (hash(host) % 2147483647)::int host_id, if(running > 0, 'UP', null) host_state,
        coalesce(running, 0)::int tasks_running, null::int tasks_error, null::int tasks_invalid,
        coalesce(used * 2500, 0)::float cpu_usage, coalesce(asked * 2500, 0)::float cpu_demand,
        null::float cpu_utilization,
        (sum(coalesce(cpu, 0)) over (partition by host order by t rows unbounded preceding) * 1000)::bigint
            cpu_time_active,
        null::bigint cpu_time_idle, null::bigint cpu_time_steal, null::bigint cpu_time_lost, null::float power_draw,
        null::float energy_usage, null::float carbon_intensity, null::float carbon_emission,
        null::float embodied_carbon, null::bigint uptime, null::bigint downtime, null::bigint boot_time
    from samples cross join (select distinct host from j) left join sums using (host, t) order by t, host"""
).write_parquet(str(out / "host.parquet"), compression="zstd")
