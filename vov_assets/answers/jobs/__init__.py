"""Finds jobs, and says why each waited."""
