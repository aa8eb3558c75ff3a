"""The numbers that decide what `advise` finds. docs/advice.md has the rules. A share or a rate runs from 0 to 1."""

# All findings
LEAST_FARM_SHARE = 0.002
"""Of the farm's use, that a finding on requests or interactive jobs must be worth."""
LEAST_WAIT_HOURS = 1

# Requests: which runs show what a job needs
SHORTEST_MEASURED_SECONDS = 60
LONG_RUN_SECONDS = 3600
"""So long a run shows its use of cores even if it fails."""
FEWEST_MEASURED_JOBS = 50
LEAST_MEASURED_SHARE_OF_HOURS = 0.9
"""Of the runs that went on for long enough to tell."""
LEAST_MEASURED_SHARE_OF_ALL = 0.5
"""Of all jobs for memory, and of all hours for cores."""
MOST_UNSEEN_SHARE = 0.02
"""Of the jobs: those that were killed, or whose like was never measured."""
MOST_MISHAP_JOBS = 2
"""So few failed jobs of one user do not count as unseen."""
UNJUDGED_SHARE_NOTED = 0.005

# Requests: too much and too little
LEAST_CUT_SHARE = 1 / 3
MARGIN_SHARE_ON_THE_LARGEST = 0.4
"""The largest peak gets this share of the margin that the 99th percentile gets."""
NARROWER_FINDING_SHARE = 0.8
"""A finding is for one tool or user if their jobs have this share of its worth."""
MEMORY_OVERUSE_FACTOR = 1.05
MEMORY_OVERUSE_SHARE = 0.02
"""A request is too small if over this share of the jobs use that factor times as much. Likewise for cores."""
CORE_OVERUSE_FACTOR = 1.5
CORE_OVERUSE_SHARE = 0.1

# Requests: jobs that die for lack of memory
KILLED_AT_SHARE_OF_REQUEST = 0.9
"""Memory is sampled, so the last peak seen of a job that was killed lies a little below the limit."""
AT_THE_REQUEST_SHARES = (0.97, 1.03)
FEWEST_DEATHS = 3
DEATH_RATE_FACTOR = 3
"""With no exit code to tell, jobs at their request must fail so many times as often as others, within the bounds."""
DEATH_RATE_BOUNDS = (0.5, 0.9)
RAISE_AFTER_DEATHS_FACTOR = 2

# Failed work
FEWEST_FAILED_JOBS = 5
FAILED_SHARE_OF_FARM = 0.01
FAILED_SHARE_OF_OWN_USE = 0.25
ONE_TOOL_SHARE = 0.8
"""A finding on a user names the tool that has this share of their loss."""
SHORTEST_TIME_LIMIT_SECONDS = 1800
RUN_STEP_SECONDS = 300
"""Run times are counted in such steps, to find those at which many jobs fail."""
NEARBY_STEPS = (-6, -5, -4, -3, -2, 2, 3, 4, 5, 6)
TIME_LIMIT_FAILURE_RATE = 0.8
TIME_LIMIT_FACTOR = 2
"""At a time limit, so many times as many jobs fail as at all nearby steps together."""

# Failing hosts
FEWEST_JOBS_ELSEWHERE = 3
FEWEST_HOST_FAILURES = 10
HOST_FAILURE_FACTOR = 3
"""Times the failures that the same work has elsewhere."""
LEAST_EXCESS_RATE = 0.1
EXCESS_DEVIATIONS = 5
FEWEST_RELAPSE_FAILURES = 3
FEWEST_SPARED_JOBS = 5
"""A host works again once so many jobs have passed that would have failed at its bad rate."""
OUT_OF_SERVICE_DAYS = 3
UNCOMPARED_SHARE_NOTED = 0.1

# Interactive jobs
BUSY_SHARE_OF_A_CORE = 0.05
FEWEST_IDLE_JOBS = 3

# Too few hosts
LONG_WAIT_SECONDS = 300
SHORT_WAIT_SECONDS = 60
"""Per job. It is enough where a type of host has the main cause's share of all waiting."""
MAIN_CAUSE_SHARE = 0.25
BUSY_UTILIZATION = 0.6
"""Below it, hosts are short only at peaks."""

# Licences
SHORTAGE_SECONDS_PER_JOB = 60
SHORTAGE_HOURS_PER_TOKEN_HOUR = 0.02
PEAK_MARGIN_FACTOR = 1.1
IDLE_SHARE_OF_TOKENS = 0.75
"""A licence is idle if its peak, with the margin, needs no more than this."""
LITTLE_USED_SHARE = 1 / 3
QUEUE_SECONDS = 300
"""A licence whose jobs wait longer each is never called idle."""
UNEXPLAINED_QUEUE_SECONDS = 120
LOGGED_SHARE = 0.9
"""Of the time, that the licence server's log must cover for use outside the farm to be known."""
FEWEST_IDLE_DAYS = 21
"""With fewer, a low peak may be that of a holiday."""
SHORT_HISTORY_DAYS = 90
NAME_LIKENESS = 0.8
"""By `difflib`, from which an unknown resource may be a licence."""
