"""Marks the notes on a list that every answer must pass on."""


class Doubt(str):
    """A note that something is left out or may count twice, so that figures may be wrong until the list is mended.

    Any other note only says how a list was read, which `inspect` shows.
    """

    __slots__ = ()
