"""Resource expressions such as `linux64 (CORES/2 RAM/900 | CORES/8) License:sim#2`."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

_TOKEN = re.compile(r"[()]|\|+|&+|!(?!=)|(?:[^\s,;()|&!]|!=)+")
_AMOUNT = re.compile(r"(CORES|CPUS|RAM|PERCENT|GPUS?(?::[^/#]+)?)([/#])(.*)", re.IGNORECASE)
_LICENSE = re.compile(r"License:([^#/]+)(?:[#/](.*))?", re.IGNORECASE)
_USED = re.compile(r"(?:License:)?(.+?)(?:[#/](\d{1,6}))?", re.IGNORECASE)
_LATER_CHOICES = re.compile(r"(\bLicense:[^\s,;()|&]++)(?:, ?License:[^\s,;()|&]+)+", re.IGNORECASE)
_SIZE = re.compile(r"(\d{1,12}(?:\.\d+)?)(?:([KMGT])i?B?)?", re.IGNORECASE | re.ASCII)
_MB = {"K": 2**-10, "M": 1, "G": 2**10, "T": 2**20}
_MOST_UNITS, _MOST_MB = 10**6, 10**12


@dataclass(frozen=True)
class Resources:
    """What an expression consumes. An amount is None where it names none."""

    cores: int | None
    ram_mb: int | None
    gpus: int | None
    percent: int | None
    """Of a host. The 1 that every job takes by default counts as none."""
    licenses: tuple[tuple[str, int], ...]
    mentioned: tuple[tuple[str, int], ...]
    """The tokens of every licence in it, whichever alternative that is in."""
    well_formed: bool


@lru_cache(maxsize=2**16)
def read_resources(expression: str | None, granted: bool) -> Resources:
    """Read as much as can be read. `name#N` counts only once `granted`: in a request it merely selects a host."""
    expression = expression or ""
    terms, well_formed = _first_alternative(expression if granted else _LATER_CHOICES.sub(r"\1", expression))
    amounts: dict[str, int] = {}
    licenses: Counter[str] = Counter()
    for term in terms:
        if match := _LICENSE.fullmatch(term):
            tokens = _amount(match[2] or "1", memory=False)
            licenses[match[1]] = min(licenses[match[1]] + (1 if tokens is None else tokens), _MOST_UNITS)
            well_formed &= tokens is not None
        elif (match := _AMOUNT.fullmatch(term)) and (granted or match[2] == "/"):
            name = "typed GPUS" if ":" in match[1] else match[1].upper()
            amount = _amount(match[3], memory=name == "RAM")
            if amount is None:
                well_formed = False
            else:
                amounts[name] = min(amounts.get(name, 0) + amount, _MOST_MB if name == "RAM" else _MOST_UNITS)
    anywhere = filter(None, map(_LICENSE.fullmatch, _TOKEN.findall(expression)))
    mentioned = {match[1]: _amount(match[2] or "1", memory=False) or 1 for match in anywhere} | licenses
    return Resources(
        cores=amounts.get("CORES", None if granted else amounts.get("CPUS")),
        ram_mb=amounts.get("RAM"),
        # A count of GPUs beside a count of one type describes the same devices.
        gpus=max((count for name, count in amounts.items() if "GPU" in name), default=None),
        percent=min(amounts["PERCENT"], 100) if amounts.get("PERCENT", 0) > 1 else None,
        licenses=tuple(licenses.items()),
        mentioned=tuple(mentioned.items()),
        well_formed=well_formed,
    )


def count_licenses(granted: Resources, requested: Resources, used: list[str]) -> list[tuple[str, int]]:
    """Tokens by feature. GRABBED and LICENSES say what was held; the request counts only where both are silent."""
    spellings = {name.lower(): name for name, _ in (*requested.mentioned, *granted.licenses)}
    asked = {name.lower(): tokens for name, tokens in requested.mentioned}
    counts: Counter[str] = Counter()
    stated = set()
    for match in filter(None, map(_USED.fullmatch, used)):
        name = spellings.setdefault(match[1].lower(), match[1])
        counts[name] += int(match[2] or 1)
        stated |= {name} if match[2] else set()
    held = {name: count if name in stated else asked.get(name.lower(), count) for name, count in counts.items()}
    return sorted((held | dict(granted.licenses) or dict(requested.licenses)).items())


def _amount(text: str, memory: bool) -> int | None:
    match = _SIZE.fullmatch(text)
    if not match or (match[2] and not memory):
        return None
    amount = math.ceil(float(match[1]) * _MB[(match[2] or "M").upper()])
    return amount if amount <= (_MOST_MB if memory else _MOST_UNITS) else None


def _first_alternative(expression: str) -> tuple[list[str], bool]:
    """The terms that are neither negated nor in a later alternative, and whether the parentheses match."""
    terms: list[str] = []
    skipping = [False]  # One entry for each open parenthesis.
    negated, balanced = False, True
    for token in _TOKEN.findall(expression):
        word = token.upper()
        if word in ("!", "NOT"):
            negated = not negated
            continue
        if word == "(":
            skipping.append(skipping[-1] or negated)
        elif word == ")" and len(skipping) > 1:
            skipping.pop()
        elif word == ")":
            balanced = False
        elif word == "OR" or word[0] == "|":
            skipping[-1] = True
        elif not (skipping[-1] or negated):
            terms.append(token)
        negated = False
    return terms, balanced and len(skipping) == 1
