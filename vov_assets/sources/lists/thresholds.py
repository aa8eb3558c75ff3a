"""The numbers that decide how the lists are read, and what is said of them."""

# What no list is

MOST_FILE_MB = 20
MOST_UNPACKED_MB = 200
MOST_HOSTS = 1_000_000
MOST_ROWS_TO_THE_HEADINGS = 100

# What no cell means

LARGEST_NUMBER = 10**9
LEAST_MB_PER_CORE = 64
"""Below this, a size with no unit is likelier to be in GB than in MB."""
MOST_MB_PER_CORE = 500_000
"""Above this, it is likelier to be in kB."""
LEAST_MHZ = 100
MOST_MHZ = 100_000
MOST_SPEED = 10
"""No host is more than so many times as fast as a usual one, or as slow."""

# Licences

EXPIRY_NOTICE_DAYS = 60
MOST_EVALUATION_DAYS = 92
"""A Cadence key that lasts no longer is likelier to be lent than bought."""
DAYS_ISSUED_AHEAD = 31
"""A renewal may be issued this long before the tokens that it renews expire."""
PRICE_ROUNDING = 0.05
"""A price for an hour and a yearly fee that differ by less than this share say the same."""

MISSPELT_LIKENESS = 0.8
"""An unknown heading that is so like that of a column which the list lacks is probably meant for it."""
FEWEST_TELLING_LETTERS = 4
"""So is one that begins with such a heading, or is the beginning of one, if the shorter has so many letters."""
