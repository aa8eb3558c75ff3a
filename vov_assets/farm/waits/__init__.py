"""Learns from history what held jobs back, where the lists cannot say. docs/causes.md has the method.

`learner` goes through the kinds of evidence for each window, and keeps what it finds in one `FarmModel`. The causes of
waits, the advice, the replay and `inspect` all read that.
"""
