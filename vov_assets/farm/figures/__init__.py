"""Turns a history into tables of figures.

`keys.py` and `registry.py` are the registries of what a table's rows and columns can be. A `Scan` hands each window of
the history to its observers. One of them, a `Breakdown`, assigns the window's attempts to rows (`rows.py`), has the
gatherers of the wanted figures take them in, and at the end works out the formulas.
"""
