"""Hashes plain data, to tell whether it has changed."""

import json

import xxhash


def digest(value: object) -> str:
    """A short hash that is the same in every process and release."""
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True, default=str).encode())
