"""Builds and verifies a day of the store, and decides which days are due."""
