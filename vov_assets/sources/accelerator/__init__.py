"""Accelerator's side: finds jobs files, and reads them into the jobs and rejects tables."""
