"""The units of columns, and how people read a value in each."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from vov_assets.utils.text import duration, money, number, percent, size


class Unit(Enum):
    COUNT = auto()
    AMOUNT = auto()
    SHARE = auto()
    CHANGE = auto()
    FACTOR = auto()
    SECONDS = auto()
    MEGABYTES = auto()
    MONEY = auto()
    ROUND_MONEY = auto()
    """Money beside amounts whose cents would only distract."""
    CENTS = auto()
    """Money that somebody will add up or multiply again."""
    FLAG = auto()
    """Marks a few rows, and is blank in the others."""
    YES_OR_NO = auto()
    TIME = auto()
    """In ISO 8601."""
    TEXT = auto()

    def text(self, value: Any) -> str:
        """Writes a known value for people.

        >>> Unit.SECONDS.text(7200), Unit.CHANGE.text(0.25)
        ('2 h', '+25%')
        """
        return _TEXTS[self](value)


_TEXTS: dict[Unit, Callable[[Any], str]] = {
    Unit.COUNT: lambda value: f"{value:,.0f}",
    Unit.AMOUNT: number,
    Unit.SHARE: percent,
    Unit.CHANGE: lambda share: f"{share:+z.0%}",
    Unit.FACTOR: lambda value: f"{value:,.2f}",
    Unit.SECONDS: duration,
    Unit.MEGABYTES: size,
    Unit.MONEY: lambda amount: money(amount, "") if amount else "0",
    Unit.ROUND_MONEY: lambda amount: "<1" if 0 < amount <= 0.5 else f"{amount:z,.0f}",
    Unit.CENTS: lambda amount: f"{amount:z,.2f}",
    Unit.FLAG: lambda flag: "yes" if flag else "",
    Unit.YES_OR_NO: lambda flag: "yes" if flag else "no",
    Unit.TIME: lambda time: time[:19].replace("T", " "),
    Unit.TEXT: str,
}
