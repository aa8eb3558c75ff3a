"""Computes figures and the causes of waits from a history. It formats nothing."""
