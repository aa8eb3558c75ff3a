"""Accelerator's side: finding jobs files and reading them into the jobs and rejects tables."""
