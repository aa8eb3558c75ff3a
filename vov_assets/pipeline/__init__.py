"""Turns one jobs file into a day's checked tables, `task.parquet` among them."""
