"""The numbers that decide how a history is cut, and how far it is trusted."""

# Fixed windows. The causes of waits depend on these, so raise the code version of `WAIT_CAUSES` with them.
MOST_ENDS_IN_A_WINDOW = 200_000
"""A window in which more attempts end is halved."""
SHORTEST_HALVED_SECONDS = 3600

# Days that still lack jobs.
PROVISIONAL_SHARE = 0.05
"""A day is provisional while it probably lacks more than this share of its core hours."""
RECENT_DAYS = 14
"""How long jobs run is judged by the files of so many days."""

# Licence logs.
CHECKOUT_SLACK_SECONDS = 60
"""A job's checkout may come so long before its start, or last so long after its end, as clocks and daemons lag."""
DENIAL_REPEAT_SECONDS = 300
"""A user's denials of one feature count once while each follows the last within this time."""
GRANTED_SOON_SECONDS = 60
"""A denial is none if its client gets the licence within this time, from any server."""
WELL_COVERED_SHARE = 0.98
"""Logs that cover less of a range get a note. A log begins a little after midnight, and lags behind the clock."""
MOST_JOBS_TRIED = 256
"""In the search for the job that made a checkout. A host runs no more at once."""

# Tokens that are still out.
USUAL_SHARE_OF_CHECKOUTS = 0.95
HELD_LONG_FACTOR = 3
"""Times the time within which that share of a feature's checkouts are returned."""
HELD_LONG_SECONDS = 8 * 3600
"""No shorter checkout is called long."""
HELD_LONG_LOOKS_BACK_SECONDS = 30 * 86_400
