"""Dagster's definitions: assets, checks, resources, the IO manager, jobs and automation.

The work itself lives in the packages below this one, where the command shares it. An op's body calls that work inside
`guarded`, and takes one of two resources: `queue`, for what concerns one queue, or `farm`, for what spans them all.
`wiring.py` lists every definition.
"""
