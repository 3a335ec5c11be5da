"""The names and units that the dataset gets, and the user's other spellings of them."""

from collections.abc import Iterable
from dataclasses import replace

from kd_engine.data.times import SECONDS, holds_dates
from kd_engine.files.keywords import Keywords
from kd_engine.files.variables import Variable, folded


def undoubled(coords: list[Variable], fields: list[Variable]) -> list[Variable]:
    """An axis `tt` becomes `t`, or else `u_tt` would be a first derivative."""
    free = {2 * letter: letter for letter in set("xyztXYZT") - {v.name for v in coords + fields}}
    return [replace(v, name=free.get(v.name, v.name)) for v in coords]


def with_units(
    coords: list[Variable], fields: list[Variable], words: Keywords, notes: list[str]
) -> tuple[list[Variable], dict[str, str]]:
    """The axes, with a time converted to the user's unit as dates are, and all units by name."""
    units = {v.name: v.unit for v in coords + fields if v.unit}
    units |= {called(key, coords + fields): unit for key, unit in (words.units or {}).items()}
    converted = {}
    for v in coords + fields:
        if v.unit in ("", unit := units.get(v.name)) or holds_dates(v.data):
            continue
        if v in coords and v.unit in SECONDS and unit in SECONDS:
            converted[v] = replace(v, data=v.data.astype(float) * SECONDS[v.unit] / SECONDS[unit])
        verb = "converted to" if v in converted else "relabelled, with the same numbers, as"
        notes.append(f"{v.name} in {v.unit} was {verb} {unit}.")
    return [converted.get(v, v) for v in coords], units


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
