"""OpenDC's side: attempts as events, the meta tables, their audit, and workloads."""
