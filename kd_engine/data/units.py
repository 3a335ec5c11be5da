"""Conversions between units, where a factor is certain."""

import re
import unicodedata
from collections import Counter
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from kd_engine.data.times import SECONDS

_POWERS = {
    -12: "p pico",
    -9: "n nano",
    -6: "u μ micro",
    -3: "m milli",
    -2: "c centi",
    -1: "d deci",
    2: "h hecto",
    3: "k kilo",
    6: "M mega",
    9: "G giga",
}
_BASES = (
    "m meter metre, g gram, L l liter litre, mol mole, M molar, K kelvin, V volt, A ampere, "
    "Pa pascal, bar, N newton, J joule, W watt, Hz hertz, T tesla, S siemens, rad radian"
)
_PREFIXES = {"": 0} | {word: power for power, words in _POWERS.items() for word in words.split()}
_KNOWN = {
    prefix + word + plural: (words.split()[0], Fraction(10) ** power)
    for words in _BASES.split(",")
    for word in words.split()
    for plural in ("", "s" * (len(word) > 2))
    for prefix, power in _PREFIXES.items()
}
_KNOWN |= {word: ("s", Fraction(str(size))) for word, size in SECONDS.items()}
_KNOWN |= dict.fromkeys(["micron", "microns"], _KNOWN["um"])
_KNOWN |= dict.fromkeys(["°C", "degC", "celsius", "Celsius"], ("°C", Fraction(1)))
_TERM = re.compile(r"(/?) ?((?:°|[^\W\d])+)(?:\^|\*\*)?([-+]?\d)?(?:[ *·.](?!$))?")


@lru_cache(maxsize=256)
def factor(old: str, new: str) -> Fraction | None:
    """How many of `new` make one of `old`, if they differ only in SI prefixes and units of time."""
    (size, bases), (new_size, new_bases) = _parsed(old), _parsed(new)
    return size / new_size if bases == new_bases else None


def scaled(numbers: Any, by: Fraction) -> Any:
    """Dividing last makes 35 cm the 0.35 m that one would type."""
    return numbers if by == 1 else numbers * np.float64(by.numerator) / float(by.denominator)


def _parsed(unit: str) -> tuple[Fraction, Counter[str]]:
    """A unit's size, and the power of each base unit in it. An unknown word is a base unit."""
    text = unicodedata.normalize("NFKC", unit).replace("−", "-").strip()
    text = re.sub(r"^1 ?(?=/)", "", text)
    size, bases, below = Fraction(1), Counter[str](), False
    for slash, word, digit in _TERM.findall(text):
        if below and not slash:  # W/m K may have K above the line or below it.
            return Fraction(1), Counter([text])
        base, scale = _KNOWN.get(word, (word, Fraction(1)))
        power, below = int(digit or 1) * (-1 if slash else 1), bool(slash)
        size *= scale**power
        bases[base] += power
    return (Fraction(1), Counter([text])) if _TERM.sub("", text) else (size, bases)
