"""Runs a command, then prints its status, seconds, peak MB and processor seconds on a last line.

A child's peak memory starts at its parent's, so the parent has to be as small as this.
"""

import os
import sys
import time

began = time.perf_counter()
_, ended, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
figures = os.waitstatus_to_exitcode(ended), time.perf_counter() - began, peak_bytes / 1e6
print("\n", *figures, usage.ru_utime + usage.ru_stime, end="")
