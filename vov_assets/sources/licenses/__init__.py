"""Keeps the lines of FlexNet's debug logs, and derives checkouts, denials and covered time from them.

1. What a log file has gained is cut into `segments`, which are `kept` for good.
2. Each segment has an `outline`, from which its lines get their days (`dating`).
3. The files of one server are put in order, less what is copied (`stitching`), and its `gaps` are found.
4. Its `events` are read once from first to last, and each IN is paired with its OUT (`pairing`, `derivation`).

The tables depend on the kept lines alone, and not on when they were read. Steps 2 and 3 read no old lines, and step 4
goes on from a checkpoint, so an update costs what is new.
"""
