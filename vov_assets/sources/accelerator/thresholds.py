"""The numbers that decide how a jobs file is read."""

# Finding the header and the records

SNIFFED_LINES = 30
"""The delimiter is the one that fits most of so many lines under a header."""
MOST_HEADER_LINES = 100
MOST_TITLE_LINES = 1000
"""A file with more lines before its first header or job is no jobs file."""
MOST_LINES_IN_A_RECORD = 10_000

# Values that count as unreadable

YEAR_2100_EPOCH_SECONDS = 4_102_444_800
LARGEST_MEASURE = 1e13
"""Of MAXRAM, CPUTIME or QUEUE."""
MOST_UNITS_IN_A_TERM = 10**6
MOST_MB_IN_A_TERM = 10**12
MOST_GPUS_OF_A_TYPE = 512
"""More than this counts something in a GPU, such as its megabytes."""

# Values that no job could reach

MOST_CORES_OR_GPUS = 20_000
LARGEST_HOST_THREADS = 512
LARGEST_HOST_MB = 64 * 2**20
CLOCK_SLACK_SECONDS = 10

# Jobs that end outside their file's day

FAR_FROM_DAY_SECONDS = 7 * 86_400
"""No wrong time zone or late line puts a job further from it."""
STRAY_SHARE = 0.02
"""So many hint at a wrong time zone: one that is wrong by an hour puts 4 % of jobs outside their day."""
FEWEST_STRAY_JOBS = 3
