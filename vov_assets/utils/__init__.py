"""Small helpers that know nothing of farms: arrays, days, text, threads and errors."""
