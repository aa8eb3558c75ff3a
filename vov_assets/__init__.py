"""Altair Accelerator jobs files as checked OpenDC Parquet."""
