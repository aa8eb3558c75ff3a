"""Says why jobs waited, and learns from that what the lists cannot say. docs/causes.md has the method.

`explanation` is the way in. For one fixed window it reads the `stretches` and the `model` from the store, or has the
`learner` work them out. That cuts each wait into `moments`, and holds them against what the `occupancy` says was free.
Then each further kind of evidence, such as `limits`, marks in the `verdict` what is still unexplained.
"""
