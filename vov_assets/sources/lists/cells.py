"""Reads numbers, sizes, speeds and days as people and spreadsheets write them. What is ambiguous raises ValueError."""

import re
from datetime import date, datetime, timedelta

from vov_assets.sources.lists import thresholds
from vov_assets.sources.lists.sheet import SPREADSHEET_ERROR, Row, Sheet
from vov_assets.utils.days import DayRange

_NOTHING = re.compile(r"(?i)|-+|[\u2013\u2014]|n/?a|none|null")
_NO_LIMIT = re.compile(r"(?i)never|perpetual|permanent(?: ?\(.*\))?|open")
_YEAR_0 = re.compile(r"(?i)\d\d?[- ][a-z]{3}[- ](?:0{1,4}|1900)|0")  # FlexNet's way to say never.
_AMOUNT = re.compile(r"(?i)(?:[$€£¥]|usd|eur|gbp|chf)?\s*'?\+?(\d[\d.,' \xa0\u202f\u2019]*|[.,]\d+)\s*(\D*)")
_MB = {"k": 2**-10, "m": 1, "g": 2**10, "t": 2**20}
_PRICE_UNIT = re.compile(r"([$€£¥]|usd|eur|gbp|chf)? ?((/|per ) ?(h|hr|hour))?")
_FEE_UNIT = re.compile(r"([$€£¥]|usd|eur|gbp|chf)? ?((/|per |a ) ?(a|y|yr|year)|p\.? ?a\.?)?")
_SPEED = re.compile(r"(?i)[x\xd7]? ?(\d{1,9}(?:[.,]\d*)?|[.,]\d+) ?([x\xd7%]|times|)")
MHZ_OR_GHZ = re.compile(r"[1-9][.,]\d{3}")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


class RowValues:
    """Reads the values of one row. An empty cell is None."""

    def __init__(self, sheet: Sheet, row: Row) -> None:
        self._sheet = sheet
        self._texts = row.cells

    def name(self, column: str) -> str:
        """Returns the cell as it stands, since a project may be called `open` and a department `NA`."""
        text = self._texts[column]
        if text.startswith("="):
            raise self._wrong(column, "a formula with no stored result: open the file in a spreadsheet and save it")
        if SPREADSHEET_ERROR.fullmatch(text):
            raise self._wrong(column, "which a spreadsheet shows in place of a value")
        if "\x1b" in text:
            raise self._wrong(column, "with a terminal's colour codes in it")
        return text if text.strip("-\u2013\u2014") else ""

    def label(self, column: str) -> str:
        """Returns the cell unchecked, or "" for any of the ways to say that there is nothing, such as `n/a`."""
        return "" if _NOTHING.fullmatch(self._texts[column]) else self._texts[column]

    def optional_name(self, column: str) -> str:
        return self.label(column) and self.name(column)

    def text(self, column: str) -> str:
        """Returns the cell of a number or a day, in which a word such as `never` is nothing too."""
        return "" if _NO_LIMIT.fullmatch(self._texts[column]) else self.optional_name(column)

    def besides(self, column: str) -> tuple[str, ...]:
        """Returns all other cells as they stand."""
        return tuple(text for other, text in self._texts.items() if other != column)

    def words(self, column: str) -> list[str]:
        return re.findall(r"[^\s,;|]+", self.optional_name(column))

    def count(self, column: str) -> int | None:
        if not self.text(column):
            return None
        number, unit = self._amount(column, "a whole number", whole=True)
        if number % 1 or unit.removesuffix("s") not in ("", column.removesuffix("s"), "cpu", "seat", "x"):
            raise self._wrong(column, "not a whole number")
        return int(number)

    def price(self, column: str) -> float | None:
        if not self.text(column):
            return None
        number, unit = self._amount(column, "a price")
        if not _PRICE_UNIT.fullmatch(unit):
            raise self._wrong(column, "not a price for an hour")
        return number

    def yearly_fee(self, column: str) -> float | None:
        if not self.text(column):
            return None
        number, unit = self._amount(column, "a fee", whole=True)  # No fee has three decimals: 3,504 is thousands.
        if not _FEE_UNIT.fullmatch(unit):
            raise self._wrong(column, "not a fee for a year")
        return number

    def megabytes(self, column: str, cores: int) -> int | None:
        if not self.text(column):
            return None
        stated = self._sheet.units.get(column, "")
        in_megabytes = self.text(column)[-1].isdigit() and stated[:1] in ("", "m", "k")
        number, unit = self._amount(column, "a size such as 256 GB", whole=in_megabytes)
        if not re.fullmatch(r"([kmgt](i?b)?)?", unit := unit or stated):
            raise self._wrong(column, "not a size such as 256 GB")
        least = max(1025 if self._sheet.has_headings else 1000, cores * thresholds.LEAST_MB_PER_CORE)
        if not unit and 0 < number < least:
            raise self._wrong(column, "which could be MB or GB: name the unit in the value or the heading")
        if not unit and number > max(cores, 8) * thresholds.MOST_MB_PER_CORE:
            raise self._wrong(column, "which could be kB or MB: name the unit in the value or the heading")
        return round(number * _MB[unit[:1] or "m"]) or None

    def megahertz(self, column: str) -> float | None:
        if not (text := self.text(column)):
            return None
        if MHZ_OR_GHZ.fullmatch(text):
            return float(text[0] + text[2:])  # 2.400 GHz and 2,400 MHz are one speed.
        number, unit = self._amount(column, "a speed such as 2400 MHz")
        if (unit := unit or self._sheet.units.get(column, "")) not in ("", "mhz", "ghz"):
            raise self._wrong(column, "not a speed such as 2400 MHz")
        mhz = round(number * (1000 if unit == "ghz" else 1), 6)
        if mhz and not thresholds.LEAST_MHZ <= mhz <= thresholds.MOST_MHZ:
            raise self._wrong(column, "which no processor runs at: write 2400 for MHz, or 2.4 GHz")
        return mhz or None

    def speed(self, column: str) -> float | None:
        """Reads how fast a host is against others. A sign is refused, as +50% and 50% are too easily mixed up."""
        if not (text := self.text(column)):
            return None
        if not (match := _SPEED.fullmatch(text)):
            raise self._wrong(column, "not a speed against other hosts, such as 1.5, 1.5x or 150%")
        speed = float(match[1].replace(",", ".")) / (100 if match[2] == "%" else 1)
        if not 1 / thresholds.MOST_SPEED <= speed <= thresholds.MOST_SPEED:
            bounds = f"{1 / thresholds.MOST_SPEED:g} to {thresholds.MOST_SPEED:g}"
            raise self._wrong(column, f"not from {bounds}: write 1 for a usual host, and 1.5 or 150% for a faster one")
        return speed

    def days(self) -> DayRange:
        first, last = self.day("from"), self.day("until")
        if first and last and first > last:
            raise ValueError(f"from, {first}, is after until, {last}")
        return DayRange(first, last if last and last.year < 9000 else None)

    def _amount(self, column: str, kind: str, whole: bool = False) -> tuple[float, str]:
        """Returns the number, and the unit after it in lower case."""
        if re.fullmatch(r"\d([.,]\d+)?[eE][-+]?0?\d", self.text(column)):
            return round(float(self.text(column).replace(",", ".")), 12), ""
        match = _AMOUNT.fullmatch(self.text(column))
        digits = re.sub(r"[' \xa0\u202f\u2019](?=\d{3}\b)", "", match[1].strip()) if match else ""
        if grouped := re.fullmatch(r"([1-9]\d{0,2}([.,])\d{3}((?:\2\d{3})*))((?!\2)[.,]\d+)?", digits):
            # Several groups, or a fraction after them, are certain. So is one group where no fraction can be.
            thousands = not digits.endswith("000") or grouped[2] != self._sheet.decimal_mark or column == "ram_mb"
            if grouped[3] or grouped[4] or (whole and thousands):
                digits = grouped[1].replace(grouped[2], "") + (grouped[4] or "")
            elif whole or grouped[2] != self._sheet.decimal_mark:
                raise self._wrong(column, f"in which {grouped[2]!r} could mark thousands or decimals: write it plainly")
        digits = digits.replace(",", ".")
        if not match or not re.fullmatch(r"\d{0,12}(\.\d*)?", digits) or float(digits) > thresholds.LARGEST_NUMBER:
            raise self._wrong(column, f"not {kind}")
        return float(digits), match[2].strip().lower()

    def day(self, column: str) -> date | None:
        from dateutil import parser

        if not (text := self.text(column)) or _YEAR_0.fullmatch(text):
            return None
        if re.fullmatch(r"[3-7]\d{4}([.,]0+)?", text):
            return _SPREADSHEET_EPOCH + timedelta(int(text[:5]))
        day_first = [False, True] if self._sheet.day_comes_first is None else [self._sheet.day_comes_first]
        if re.match(r"\d{4}", text):
            day_first = [False]
        elif re.match(r"\d+\.\s?\d+\.", text):
            day_first = [True]  # Nobody who writes points begins with the month.
        try:
            readings = {
                parser.parse(text, default=default, dayfirst=order, ignoretz=True).date()
                for order in day_first
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001
            }
        except (ValueError, OverflowError):
            raise self._wrong(column, "not a day such as 2026-03-15") from None
        if len(readings) > 1:
            raise self._wrong(column, "which is ambiguous, as it could be several days: write it as YYYY-MM-DD")
        return readings.pop()

    def _wrong(self, column: str, why: str) -> ValueError:
        return ValueError(f"{column} is {self._texts[column]!r}, {why}")
