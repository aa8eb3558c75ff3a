"""The numbers that decide what a replay learns, and how far it is trusted. The compiled loop has its own two."""

# Chains of jobs.
LONGEST_PAUSE_SECONDS = 86_400
"""A job follows another only if it was submitted so soon after that one's end."""
FEWEST_LINKS = 20
LINKS_BEYOND_CHANCE = 4
"""In standard deviations."""
LEAST_SHARE_LINKED = 0.01
"""Of a user's submissions. Among hundreds of busy users, a few beat chance by chance, but with a tiny share."""

# FairShare. A contest is a job that started while somebody else's equal one waited.
FAIRSHARE_MEMORY_SECONDS = 7200
FAIRSHARE_MEMORY_WEIGHTS = (1.0, 10.0)
"""What that time weighs beside the moment, in Accelerator's two modes."""
FEWEST_CONTESTS = 50
MOST_CONTESTS = 6000
MOST_CONTESTS_PER_WINDOW = 3000
UNEXPLAINED_CONTESTS_SHARE = 0.1
"""A loser may have been on hold, so no contest that is far off may pull at the weights."""
BETTER_SETUP_RATIO = 0.85
"""A setup replaces a simpler one only if it has under this share of that one's upsets."""

# Hosts.
SPREAD_ABOVE = 0.65
"""Jobs are spread evenly if the hosts' loads are more alike than this, where 1 is all the same."""
USUAL_PATIENCE_SECONDS = (60, 120, 300, 600, 1800)
"""The waits that are tried, after which a host is emptied for a large job."""
FEWEST_DRAWS, MOST_DRAWS = 3, 9
MOST_JOBS_DRAWN = 300_000
"""Where hosts are emptied, the typical one of so many replays is taken, with at most so many jobs in all of them."""
MOST_SECONDS_SHIFTED = 3
MOST_MEMORY_SIZES = 64
MEMORY_CLASSES_PER_DOUBLING = 4
"""With more sizes of memory than that, near ones wait together."""
LEAST_SHIFT_OF_WORK = 0.01
"""A speed that is open matters to a what-if that moves this share of all work to or from such hosts."""

# The queue. These change how long a replay takes, and no start.
COMMON_NEED_SHARE = 0.25
"""A resource is common if more than this share of the buckets need it."""
MOST_BUCKETS_SEARCHED = 4096
"""A gate at which more could wait is too slow to search."""

# Load outside the farm.
FEWEST_DAYS_OF_LOAD = 3
"""What was seen on fewer may have been a single outage."""
FEWEST_SECONDS_OF_LOAD = 600
"""An hour of the day that was seen for less takes its load from the hours around it."""
MOST_GROWTH_SHARED = 0.3
"""Desktops follow a change of tokens by half, up to a change of this share."""

# Trust in a replay.
TOLERATED_ERROR = 0.2
TOLERATED_SECONDS = 10
"""The replay agrees with history if its mean wait is within either."""
TOLERATED_STUCK_SHARE = 0.01
"""Of the jobs, that could never run on the listed farm."""
MOSTLY_HOLDS = 0.5
"""With a larger share of the waiting on hold, a replay merely repeats history."""
NOISE = 0.01
"""Any change reorders some jobs, which moves the waiting by up to about this share."""
MARGIN = 0.04
MARGIN_PER_DOUBLING = 0.04
WIDEST_MARGIN = 0.2
"""A range is widened by these shares."""
NARROW_SECONDS = 60
"""A range is narrow if it spans less than the wait, or than this."""
