"""Write a synthetic day of a chip-design farm, about five task rows a job: make_day.py JOBS FILE [SEED [DAYS_LATER]]"""

import sys
from pathlib import Path

import numpy as np

FIELDS = (
    "ID,JOBCLASS,PROJECT,GROUP,USER,OSGROUP,DP,DIR,ENV,TOOL,JOBNAME,SPRIORITY,XPRIORITY,RESOURCES,GRABBED,LICENSES,"
    "SUBMITHOST,EXEHOST,DPHOSTS,SUBMITTIME,STARTTIME,ENDTIME,STATUS,EXIT,MAXRAM,CPUTIME,QUEUE"
)
DAYS_LATER = int(sys.argv[4]) if len(sys.argv) > 4 else 0
MIDNIGHT = 1773532800 + DAYS_LATER * 86400  # 2026.03.15 UTC

n = int(sys.argv[1])
rng = np.random.default_rng(int(sys.argv[3]) if len(sys.argv) > 3 else 1)
end = np.sort(MIDNIGHT + rng.integers(0, 86400, n))
run = np.minimum(rng.lognormal(5.0, 1.7, n).astype(int) + 1, 5 * 86400)
wait = rng.lognormal(2.5, 2.0, n).astype(int)
cores = rng.choice([1, 1, 1, 1, 2, 4, 8], n)
columns = (
    np.argsort(np.argsort(end - run - wait)) + 5000 + DAYS_LATER * n,
    rng.integers(0, 300, n),
    rng.integers(0, max(4000, n // 250), n),
    cores,
    end,
    run,
    wait,
    rng.random(n) < 0.07,
    rng.integers(50, 30000, n),
    (run * cores * rng.uniform(0.3, 1, n)).astype(int),
)
with Path(sys.argv[2]).open("w") as out:
    out.write(f"# V 1\n# T {MIDNIGHT}\n# FIELDS: {FIELDS}\n")
    for i, u, host, c, e, r, w, failed, ram, cpu in zip(*(column.tolist() for column in columns), strict=True):
        name = f'"test_{i},seed={u}"' if i % 50 == 0 else f"test_{i}"
        out.write(
            f"{i:09d},regress,proj{u % 12},/time/users,user{u},user{u}.eng,0,"
            f"/proj/p{u % 12}/work/user{u}/run{i % 977},BASE,sim,{name},"
            f"4,4,linux64 CORES/{c} RAM/{2000 * c} License:sim,Limit:u_user{u}#1 License:sim#1,sim,"
            f"login{u % 5},node{host:04d},,"
            f"{e - r - w},{e - r},{e},{'Failed' if failed else 'Done'},{int(failed)},{ram},{cpu},{w}\n"
        )
