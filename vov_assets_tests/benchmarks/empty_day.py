"""What Dagster alone costs for a day, the yardstick for backfills:

dagster asset materialize -f empty_day.py --select '*' --partition 2014-07-16
"""

import dagster as dg

days = dg.DailyPartitionsDefinition(start_date="2014-05-27", end_date="2014-08-20")


@dg.asset(partitions_def=days)
def jobs() -> None: ...


@dg.asset(partitions_def=days, deps=[jobs])
def task_events() -> None: ...


defs = dg.Definitions(assets=[jobs, task_events], executor=dg.in_process_executor)
