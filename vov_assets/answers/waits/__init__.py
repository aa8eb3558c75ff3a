"""Keeps `wait_causes` and `farm_model` in the store, for every answer to read and for SQL."""
