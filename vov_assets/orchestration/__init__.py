"""Keeps the import path that users' own dagster.yaml files name."""
