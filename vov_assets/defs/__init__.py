"""Dagster's definitions: assets, checks, resources, the IO manager, jobs and automation."""
