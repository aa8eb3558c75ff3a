"""The numbers that decide on which days a queue is quiet."""

FEWEST_HABIT_FILES = 3
"""Two files have only one pause, which would be its own measure."""
HABIT_WEEKS = 4
"""A day with no file is held against the same weekday of so many weeks on either side."""
FEWEST_HABIT_WEEKS = 2
USUAL_PAUSE_DAYS = 6
LONGEST_PAUSE_FACTOR = 4
"""A pause between two files may be a loss if it is longer than both those days and this times the queue's median."""
