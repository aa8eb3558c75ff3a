"""The numbers that decide a plan. docs/plan.md has the rules. A share runs from 0 to 1."""

# What may be asked, and how long jobs may wait
MOST_ITEMS = 200
CLASS_WAIT_FACTOR = 2
"""A class may wait so many times the longer of the target and its wait today."""
FEWEST_JOBS_OF_A_CLASS = 20
OUT_OF_REACH_FACTOR = 1.1
"""A group whose target is out of reach may wait so many times the least that it can."""
LOSER_FACTOR = 2
"""A class is named if its wait grows by this factor, and passes the target divided by it."""

# The ample farm, from which the search starts
MOST_AMPLE_FACTOR = 256
AMPLE_WAIT_SHARE = 0.25
"""A farm is ample if every group waits at most this share of what it may."""
NO_GAIN_SHARE = 0.98
"""Doubling ends once it leaves this share of the waits."""

# The search. A cut or a raise is a share of an item's count
LARGEST_CUT = 0.5
SMALLEST_CUT = 0.01
RAISES = (0.04, 0.15)
COST_SHARE_WORTH_A_REPLAY = 0.001
LEAST_SAVING = 1e-9
LOST_LOAD = 2
"""A replay is stopped once a group is sure to use so many times what it may."""
LAST_CUTS_SHARE = 0.03
"""Once its tries are used up, the search ends when all cuts of a round would save less than this share of the cost."""
LOAD_OF_A_STUCK_JOB = 1e6
LEAST_SLACK = 0.01
"""The load that the search may add to a group, even if no purchase brings it below 1."""
JOBS_TO_REPLAY = 20_000_000
"""It sets how many farms are tried, within the next two."""
FEWEST_TRIES = 30
MOST_TRIES = 600
TRIES_PER_CHART = 6
"""The document has a chart for so many tries, as each takes a few more replays."""

# A peak that could be leased for
FEWEST_DAYS_FOR_PERIODS = {"month": 75, "week": 21}
PEAK_LOAD_FACTOR = 2
"""Times the load of the median period."""
MOST_PEAK_SHARE = 1 / 3
OFF_PEAK_FIRST_CUT = 0.25
WORTH_LEASING_SHARE = 0.85
"""An item is named if the other periods need at most this share of it."""
