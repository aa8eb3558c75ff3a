"""Works out what the farm did over many days: its history, why jobs waited, its figures, and replays of it."""
