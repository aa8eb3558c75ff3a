"""Finds the cheapest tokens and hosts that keep waiting to a target. docs/plan.md has the method."""
