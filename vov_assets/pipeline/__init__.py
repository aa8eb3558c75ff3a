"""Whole jobs of work, from sources to checked and published tables. The command and Dagster both call these."""
