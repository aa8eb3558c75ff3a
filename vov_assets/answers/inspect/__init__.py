"""Shows what was read from the jobs files and learned from them, with the evidence. It is `vov-assets inspect`."""
