"""Starts Dagster: its instance, its processes, the cluster's launcher and the shell's backfill."""
