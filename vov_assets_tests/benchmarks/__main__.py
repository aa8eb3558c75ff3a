import os
import sys
import tempfile
from pathlib import Path

from vov_assets_tests.benchmarks import accuracy, answers, command, inputs, orchestrated, page, replays

USUAL = (command.convert, command.scale, orchestrated.backfill, command.bad_input, orchestrated.sensor)
USUAL += (answers.report, page.page, answers.causes, replays.replay, replays.backlog, replays.plan)
USUAL += (accuracy.accuracy, accuracy.emptied_hosts, accuracy.real_logs, accuracy.plans, accuracy.reviews)
KNOWN = {benchmark.__name__: benchmark for benchmark in (*USUAL, orchestrated.cluster, answers.year)}

if not set(sys.argv[1:]) <= KNOWN.keys():
    sys.exit(f"The benchmarks are {', '.join(KNOWN)}.")
if not inputs.gaia():
    print("Gaia's rows are skipped: VOV_TEST_GAIA does not name the folder of its jobs files.", file=sys.stderr)
for name in list(os.environ):
    if name.startswith(("VOV_", "DAGSTER_", "AWS_", "PYTHONDONTWRITE")) and not name.startswith("VOV_TEST_"):
        del os.environ[name]
os.environ |= {"TZ": "UTC", "DAGSTER_DISABLE_TELEMETRY": "1"}

print("| Measure | Ours | Beside | Result |\n|---|---|---|---|", flush=True)
with tempfile.TemporaryDirectory(prefix="vov-bench-") as work:
    for benchmark in map(KNOWN.get, sys.argv[1:]) if sys.argv[1:] else USUAL:
        benchmark(Path(work))
