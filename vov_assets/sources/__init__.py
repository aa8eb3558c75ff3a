"""Reads what a site already has: Accelerator's jobs files, the licence servers' logs, and its lists."""
