"""Wide tables, which have one of their axes across the columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pandas as pd

from kd_engine.data.checks import MIN_POSITIONS
from kd_engine.files.questions import ask
from kd_engine.files.reading.cells import CellReader, is_value, is_word, text_of
from kd_engine.files.traits import FRACTION, is_time_or_space, names_an_axis, spaces, times
from kd_engine.files.variables import Contents, Variable, label_and_unit, listed

_NUMBER = r"-?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_LENGTH, _TIME = "[nuµμcmk]?m", "(?:m?s|min|h)"
_FIELD_AT = re.compile(r"(?P<field>.+) @ (?P<axis>\w*)=(?P<place>.+?)(, \w+=.+)?")
_SPELLINGS = {
    rf"(\w+) ?\((\w+) ?= ?({_NUMBER} ?\w*)\)": r"\1 @ \2=\3",  # u(t=0.5)
    rf"(\w+)[_ ]([xyzt]) ?= ?({_NUMBER} ?\w*)": r"\1 @ \2=\3",  # u_t=0.5
    rf"(?i)(hour|day|week)[_ ]?({_NUMBER})": r"\1=\2",  # Day 2
    rf"([xyzt])[_ ]?({_NUMBER} ?(?:{_LENGTH}|{_TIME}))": r"\1=\2",  # x_5cm
    rf"([^\W\d]+?)[_ ]?({_NUMBER} ?{_LENGTH})(_\D+| ?[([].*)?": r"\1\3 @ x=\2",  # T_5cm_Avg (K)
    rf"([^\W\d]+?)[_ ]?({_NUMBER} ?{_TIME})( ?[([].*)?": r"\1\3 @ t=\2",  # T_5s
}
# These are positions only if some have a fraction, since x_1 and u_2 may be counts.
_NUMBERED = {
    rf"([xyzt])[_ ]?({_NUMBER})": r"\1=\2",  # x_0.5
    rf"(\w+)_([xyzt])_?({_NUMBER})": r"\1 @ \2=\3",  # u_t0.5
    rf"([^\W\d]|\w+?(?=[_ (]))[_ (]?({_NUMBER})\)?( ?[([].*)?": r"\1\3 @ =\2",  # u_0.25 (K)
}


def spelled_out(keys: list[str]) -> list[str]:
    """The headings, with any position as `t=0.5`, or as COMSOL's `T (K) @ t=0.5` with a field."""
    spelled = [_spelled(key, _SPELLINGS | _NUMBERED) for key in keys]
    if not any(FRACTION.search(key.partition("=")[2]) for key in spelled):
        spelled = [_spelled(key, _SPELLINGS) for key in keys]
    count = len(list(takewhile(lambda key: not is_value(key), spelled)))
    leading = [[Variable.headed(key)] for key in keys[0 if keys[0] else 1 : count]]
    if count < 2 or not (all(map(times, leading)) or all(map(spaces, leading))):
        return spelled
    # Several columns come before the positions, as in x, y, 0, 0.5, 1.
    rest = (key.rpartition("=") for key in spelled[count:])
    fields = [f"u @ {axis.strip()}={place.strip()}" for axis, _, place in rest]
    return spelled[:count] + fields if all(map(is_value, spelled[count:])) else spelled


def _spelled(key: str, spellings: dict[str, str]) -> str:
    pointed = re.sub(r"(?<=\d)p(?=\d)", ".", key)  # T_2p5cm
    pointed = re.sub(r"(?<=\d) ?[CM][Mm]\b", lambda unit: unit[0].lower(), pointed)  # T_5CM
    for pattern, template in spellings.items():
        if match := re.fullmatch(pattern, pointed):
            return match.expand(template)
    return key


def axes_first(keys: list[str]) -> list[int]:
    """An order of a matrix's columns in which no axis comes after the positions."""
    first = next(i for i, key in enumerate(keys) if is_value(key))
    axes = {i for i, key in enumerate(keys) if is_word(key) and names_an_axis(key)}
    return sorted(range(len(keys)), key=lambda i: i >= first and i not in axes)


def melted(keys: list[str], body: pd.DataFrame, reader: CellReader) -> pd.DataFrame | None:
    """One row a point, if headings give both a field and a position on one axis."""
    matches = {i: m for i, key in enumerate(spelled_out(keys)) if (m := _FIELD_AT.fullmatch(key))}
    shared = {key: index for index, key in enumerate(keys) if index not in matches}
    columns = [Variable.headed(key) for key in shared]
    names = {match["axis"] or _lacking(columns) for match in matches.values()}
    if len(names) != 1 or names & {"", *(v.name for v in columns)}:
        return None
    axis = reader.column(names.pop(), pd.Series([match["place"] for match in matches.values()]))
    places: dict[float, dict[str, int]] = defaultdict(dict)
    for place, (index, match) in zip(axis.data, matches.items(), strict=True):
        places[place][match["field"]] = index
    if axis.fault or len(places) < MIN_POSITIONS or sum(map(len, places.values())) < len(matches):
        return None
    stems = "|".join({re.escape(label_and_unit(match["field"])[0]) for match in matches.values()})
    for key in shared:
        if re.match(rf"(?:{stems})[_ ]?[-+\d].*(?<=\d) ?(?:{_LENGTH}|{_TIME})\b", key):
            raise ValueError(
                f"The position in the heading {key!r:.60} cannot be read. Write it as in "
                "'T_2.5cm', or remove its column."
            )
    heading = f"{axis.key} ({axis.unit})" if axis.unit else axis.key
    return pd.concat(
        pd.DataFrame({key: body.iloc[:, i] for key, i in (shared | own).items()} | {heading: place})
        for place, own in places.items()
    )


def _lacking(columns: list[Variable]) -> str:
    """Unnamed positions are on the axis that the other columns lack."""
    time, space = times(columns), spaces(columns)
    return "" if time and space else "x" if time else "t" if space else "heading"


def is_framed(body: pd.DataFrame) -> bool:
    """Whether a table without a header has coordinates in its first row and column."""
    if min(body.shape) <= MIN_POSITIONS:
        return False
    edges = [pd.to_numeric(edge, errors="coerce") for edge in (body.iloc[0, 1:], body.iloc[1:, 0])]
    steady = all((edge.diff()[1:] > 0).all() or (edge.diff()[1:] < 0).all() for edge in edges)
    return not is_value(text_of(body.iloc[0, 0])) or (steady and body.iloc[0, 0] in (0, "0"))


def read_matrix(
    top: list[str], body: pd.DataFrame, reader: CellReader, notes: list[str]
) -> Contents:
    """The corner names the first column, or both axes as in `x \\ t`, or else the field."""
    if aside := _side_columns(top, body, reader.words.fields):
        notes = [*notes, f"Not used: {listed([top[i] for i in aside], 12)}."]
        kept = [i for i in range(len(top)) if i not in aside]
        top, body = [top[i] for i in kept], body.iloc[:, kept]
    if word := next(filter(is_word, top[1:]), None):
        raise ValueError(
            f"The heading {word!r:.60} is not a position, as the others are. Correct it, or "
            "remove its column."
        )
    corner = "" if is_value(top[0]) else top[0]
    halves = re.split(r"\s*[\\/|]\s*(?![^([]*[])])", corner)
    both = len(halves) == 2 and ("\\" in corner or not label_and_unit(corner)[1] or " /" in corner)
    keys = halves if both else [corner, top[1].rpartition("=")[0]]
    edges = [body.iloc[:, 0], pd.Series(top[1:], [body.index[0] - 1] * (len(top) - 1), object)]
    axes, field = list(map(reader.column, keys, edges)), "u"
    if not both and corner and not is_time_or_space(axes[0]):
        field, axes[0] = corner, replace(axes[0], name="", unit="")
    names = _axis_names(axes, reader.words.dims)
    counts = np.arange(len(top) - 1) + (top[1] == "1")
    told = axes[1].name or axes[1].unit or reader.words.dims or reader.words.coords
    if names[1] == "x" and not told and top[1:] == list(map(str, counts)):
        cause = (
            f"Its headings {top[1]} to {top[-1]} may only number the sensors. If so, give their "
            f"positions: coords={{'x': [0, ...], {names[0]!r}: {names[0]!r}}}."
        )
        raise ask(cause, "dims", "Or are they the positions?", {"yes": tuple(names)})
    values = replace(reader.block(field, body.iloc[:, 1:]), dims=tuple(names))
    _refuse_another_matrix(values, axes[1], body.index)
    axes = [
        replace(axis, key=name, name=name, dims=(name,), is_coordinate=True)
        for axis, name in zip(axes, names, strict=True)
    ]
    read = f"Read as a matrix, with {names[0]} down the rows and {names[1]} across the columns."
    return Contents([*axes, values], [read, *notes])


def _side_columns(top: list[str], body: pd.DataFrame, field: object) -> list[int]:
    """Those such as `Ambient` or `Mean`: no mistyped position, no axis, and no label of rows."""
    named = {i: Variable.headed(key) for i, key in enumerate(top) if i and is_word(key)}
    if not named or is_value(top[0]) or body.iloc[:, 0].dropna().duplicated().any():
        return []
    last = 0 if names_an_axis(top[0]) else max(set(range(len(top))) - set(named))
    return [
        i
        for i, v in named.items()
        if i > last and field not in (v.key, v.name)
        if not (re.search(r"\d", v.name) or is_time_or_space(v))
    ]


def _axis_names(axes: list[Variable], dims: Sequence[str | None] | None) -> list[str]:
    """For the rows and the columns. What is known of one tells whether the other is time."""
    if dims is not None:
        names = [Variable.headed(str(name)).name for name in dims]
        if len(set(names)) != 2 or len(names) != 2:
            raise ValueError('dims must name the rows and the columns, as in dims=("x", "t").')
        return names
    is_time = [bool(times([axis])) for axis in axes]
    if not any(is_time) and not any(axis.name for axis in axes):
        choices = {"across the columns": ("x", "t"), "down the rows": ("t", "x")}
        cause = "It is a matrix with unnamed coordinates in its first column and row."
        raise ask(cause, "dims", "Which way does time run?", choices)
    time = is_time.index(True) if any(is_time) else int(bool(axes[0].name))
    return [axis.name or ("t" if index == time else "x") for index, axis in enumerate(axes)]


def _refuse_another_matrix(values: Variable, across: Variable, lines: pd.Index) -> None:
    """A row that repeats the heading after a break. With no break it may be u(x, 0) = x."""
    after_break = np.diff(lines, prepend=lines[0]) > 1
    if values.data.dtype == across.data.dtype:
        for line in lines[after_break & (values.data == across.data).all(axis=1)]:
            raise ValueError(f"Row {line} starts another matrix. Give each its own sheet or file.")
