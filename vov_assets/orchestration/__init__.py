"""Everything that knows Dagster. The work itself is in `pipeline`, which the command shares."""
