"""The numbers that decide which changes are reviewed, and on which days."""

FEWEST_DAYS = 7
"""Settled days on either side of a change. Fewer would lack some weekdays."""
MOST_DAYS = 28
SAME_WORK = 0.02
"""Work that differs by less than this share counts as the same."""
MOST_ON_A_PAGE = 3
"""Days of change. Each takes about as long as two what-ifs."""
MOST_REASONS = 10
"""The latest days of change with no row, for which a note says why."""
