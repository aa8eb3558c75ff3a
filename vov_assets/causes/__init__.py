"""Says why jobs waited.

`moments` cuts each wait into parts. `occupancy` says what was free at any time, and `shortages` holds one against the
other. The result is a `verdict`, to which the package `learning` adds what the lists cannot say.
"""
