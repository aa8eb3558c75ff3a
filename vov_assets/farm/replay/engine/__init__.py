"""The scheduler's loop, compiled. It knows only numbers, which `replay.dispatcher` prepares.

`waiting` says whose turn it is, `hosts` where a job fits, and `loop` moves the time on.
"""
