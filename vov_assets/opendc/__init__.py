"""OpenDC's side: attempts into tasks, tasks into events, the meta tables, their checks, and workloads."""
