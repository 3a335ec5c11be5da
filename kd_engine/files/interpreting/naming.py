"""The names and units that the dataset gets, and the user's other spellings of them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

from kd_engine.data.times import SECONDS, holds_dates
from kd_engine.data.units import factor
from kd_engine.files.keywords import Keywords
from kd_engine.files.variables import Variable, folded


def undoubled(coords: list[Variable], fields: list[Variable]) -> list[Variable]:
    """An axis `tt` becomes `t`, or else `u_tt` would be a first derivative."""
    free = {2 * letter: letter for letter in set("xyztXYZT") - {v.name for v in coords + fields}}
    return [replace(v, name=free.get(v.name, v.name)) for v in coords]


def with_units(
    variables: list[Variable], words: Keywords, notes: list[str]
) -> tuple[dict[str, str], dict[str, Fraction]]:
    """By name, the dataset's units and the factors that take the source's numbers to them."""
    factors = {v.name: Fraction(1) for v in variables}
    numbers = {v.name for v in variables if not holds_dates(v.data)}
    # Above dates, brackets may hold a zone or a format, as in `Time (hh:mm:ss)`.
    units = {
        v.name: v.unit for v in variables if v.unit and (v.name in numbers or v.unit in SECONDS)
    }
    for key, unit in (words.units or {}).items():
        name = called(key, variables)
        stated = units.get(name) if name in numbers else None
        match unit:
            case [str(unit), (float() | int()) as by] if name in numbers and 0 < by < math.inf:
                factors[name] = Fraction(str(by))
            case str() if not stated:
                pass
            case str() if certain := factor(stated, unit):
                factors[name] = certain
            case str():
                raise ValueError(
                    f"{name!r} is in {stated!r}, and no factor is known from that to {unit!r}. "
                    f"Leave it out of units= to keep {stated!r}. If the numbers are in {unit!r} "
                    f"as they stand, give units={{{key!r}: ({unit!r}, 1)}}, or in place of 1 the "
                    "factor that converts them."
                )
            case _:
                raise ValueError(
                    f"units has {unit!r} for {key!r}. Give a unit, or for numbers a unit and the "
                    "positive factor that converts them, as in ('m', 0.0254)."
                )
        units[name] = unit
        if factors.get(name, 1) != 1:
            notes.append(f"{name}{f' in {stated}' if stated else ''} was converted to {unit}.")
    return units, factors


def called(key: str, variables: list[Variable]) -> str:
    """The dataset's name for what a keyword calls `key`."""
    names = [v.name for v in variables if folded(key) in (folded(v.key), folded(v.name))]
    return key if key in names or not names else names[0]


def respelled(lhs: str, axes: Iterable[str], fields: Iterable[str]) -> str:
    """A left-hand side in the source's own letter case and spacing."""
    tails = [tail for axis in axes for tail in (axis, axis * 2, f"{axis}_{axis}")]
    spellings = [f"{field}_{tail}" for field in fields for tail in tails]
    alike = [text for text in spellings if folded(text) == folded(str(lhs))]
    return lhs if lhs in spellings or not alike else alike[0]
