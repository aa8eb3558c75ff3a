"""Writes folders that leave the store: run folders and workloads, anonymized on request."""
