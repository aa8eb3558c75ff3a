"""Finds what is worth changing on a farm, with the evidence for it and what it is worth."""
