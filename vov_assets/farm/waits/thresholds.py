"""The numbers that decide the causes of waits. If you change one, raise the code version of `WAIT_CAUSES`."""

# Moments.
MOST_MOMENTS = 400_000
"""In one window. Beyond that, the longest waits are judged at evenly spaced times."""
FEWEST_MOMENTS_PER_WAIT = 4

# The dispatch cycle.
LONGEST_CYCLE_SECONDS = 300
FEWEST_START_SECONDS = 100
"""The rhythm is unknown until jobs have started in so many different seconds."""
MOST_START_SECONDS = 5000
"""Only the latest so many are tested."""
STARTS_ON_CYCLE_SHARE = 0.95
"""A cycle is real if this share of the starts keeps to it,"""
ENDS_ON_CYCLE_SHARE = 0.9
"""and less than this share of the ends. Else the clock itself is coarse."""
SHORT_WAIT_SECONDS = 120
"""With no cycle, a dispatch takes twice the median of the waits up to this."""
FEWEST_FULL_CYCLES = 20
"""A cap on the starts in a cycle must be reached so often."""

# Words that choose hosts.
FEWEST_JOBS_BY_CHANCE = 8
"""A type lacks a word if it ran no job with it, though chance would have sent it so many."""

# Limits. A stop is a start that brings the running jobs back to the count at which the job had waited.
FEWEST_STOPS = 8
LEAST_SHARE_OF_STOPS = 0.1
"""Of the subject's unexplained starts."""
MOST_OVERSHOOTS_PER_STOP = 0.03
"""A limit that is passed more often is none."""
MOST_SHARE_LACKING = 0.5
"""A job that lacked tokens or a host for more of its wait shows no limit."""
ALONE_SHARE = 0.9
"""If nobody else had the licence at this share of the stops, they show a shortage and not a limit."""

# Hosts that were closed: down, or emptied for a large job.
FEWEST_KEPT_OUT = 20
LEAST_SHARE_KEPT_OUT = 0.04
"""Closing the hosts must explain so many of the unexplained starts, and this share of them."""
SHORTEST_OUTAGE_SECONDS = 3600
FEWEST_KEPT_OUT_BY_OUTAGE = 10
LEAST_SHARE_KEPT_OUT_BY_OUTAGE = 0.3
"""The same for each host, among the starts while it was idle."""
FEWEST_LARGE_JOBS = 3
MOST_KEPT_OUT_COUNTED = 500
KEPT_AT_ONCE_QUANTILE = 0.95
"""For so many small jobs the hosts that refused them are counted, and this quantile is the most that are kept."""
MOSTLY_REFUSED = 0.5
LEAST_SHARE_KEPT_OUT_IF_REFUSED = 0.01
"""If hosts refused the first share of them, closures need explain only the second: other hosts were kept in vain."""

# Ceilings: tokens and cores that the farm could not get.
NEIGHBOURING_STARTS = 6
"""Each start is judged with so many on either side."""
FEWEST_STARTS_AT_CEILING = 25
LEAST_SHARE_STALLED = 0.6
"""Of the neighbouring starts, for the farm to be in a backlog."""
MOST_WANDER = 0.6
"""How much use may move between those starts, where 1 is as much as by chance."""
MOST_WANDER_NEARBY = 1.0
"""The same among one start's neighbours."""
HOST_HANDICAP = 0.02
"""Is added to the wander of cores. Where tokens and cores stay equally level, it is far more often the tokens."""

# The speeds of hosts. A gap or an error is a logarithm, so 0.05 is about 5 %.
MOST_JOBS_IN_A_SET = 32
"""Like jobs are compared in sets of so many in a row, as a user's work changes during the day."""
SHORTEST_COMPARED_SECONDS = 30
"""A set of shorter jobs shows mostly the time to start one."""
MOST_TIMES_THE_USUAL = 8
"""A run time counts as no further than this from that of its set."""
MOST_KINDS_COMPARED = 40
"""In one window: those that ran the most jobs."""
IDLE_BELOW_CORES = 0.1
FEWEST_JOBS_AT_TIMER = 10
"""A timer shows as a run time that so many more jobs have than four nearby ones together."""
MOST_SHARE_BY_THE_CLOCK = 0.1
"""If a person or a timer ended more of a user's jobs of one class and tool, none of them is compared."""
USUAL_SCATTER = 1.0
SETS_OF_USUAL_SCATTER = 5
"""The scatter of like jobs' run times is estimated as if so many more sets had shown the usual one."""
ERRORS_BEYOND_CHANCE = 4
LEAST_SPEED_GAP = 0.05
"""Two speeds differ only by more than both of these."""
MOST_SPEED_ERROR = 0.04
"""With a larger standard error, a speed that does not clearly differ is unknown."""
TOLERATED_LISTED_GAP = 0.15
"""Like jobs contradict a listed speed only beyond this."""
ERRORS_IN_A_RANGE = 2
UNKNOWN_SPEED_FACTOR = 1.6
"""A host of which nothing is known may be so many times as fast as a usual one, or as slow."""
