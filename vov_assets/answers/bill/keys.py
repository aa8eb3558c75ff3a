"""The keys that a bill can be split by. The command's help lists them, so this module loads nothing heavy."""

PAYER_KEYS = ("project", "department", "user", "group", "class", "tool", "queue")
"""They say whose use a charge is."""
BILL_KEYS = (*PAYER_KEYS, "host_type", "license")
"""A closed month is stored by all of them, so none can be added without a plan for the months that lack it."""
