"""Turns any sources into one stream of attempts, and says how far that can be trusted."""
