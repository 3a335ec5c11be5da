"""Finds a table's header, among the titles, notes and units above its numbers."""

import re
from itertools import zip_longest

from kd_engine.data.checks import MIN_POSITIONS
from kd_engine.data.times import SECONDS
from kd_engine.data.units import factor
from kd_engine.files.reading.cells import is_value, is_word
from kd_engine.files.traits import names_an_axis
from kd_engine.files.variables import label_and_unit

HEAD_ROWS = 300
Heading = tuple[list[str], int]
"""The header's cells, if there is one, and the number of rows that come before the data."""


def numeric(rows: list[list[str]]) -> list[list[str]]:
    return [row for row in rows if sum(map(is_value, row[:50])) > 1]


def find_heading(rows: list[list[str]]) -> Heading:
    """The header is the last of the rows above the data that names most of the columns."""
    columns = list(zip_longest(*numeric(rows)[-20:], fillvalue=""))
    if not columns:
        raise ValueError(
            f"There is no table of numbers in its first {HEAD_ROWS} rows. Give it a column for "
            "each axis and field, separated by commas, semicolons, tabs or spaces."
        )
    width, start = sum(map(any, columns)), _first_data_row(rows, columns)
    words = {i: sum(map(is_word, row)) for i, row in enumerate(rows[:start]) if any(row)}
    if not words:
        return [], start
    enough, last = max(2, width - 1), max(words)
    header = max(words, key=lambda i: (min(words[i], enough), i))
    if matrix := _matrix_heading({i: rows[i] for i in words}, enough):
        return matrix
    if words[header] < enough and are_positions(rows[last]):
        return rows[last], last + 1
    if words[header] < max(2, width / 2):
        return [], start if start < len(rows) else 0
    above = [i for i in words if i < header and words[i] >= words[header]]
    below = [i for i in words if i > header]
    if above and _are_units(rows[header]):
        return _with_units(rows[above[-1]], rows[header]), header + 1
    if below and _are_units(rows[below[0]]):
        return _with_units(rows[header], rows[below[0]]), below[0] + 1
    return rows[header], header + 1


def _matrix_heading(rows: dict[int, list[str]], enough: int) -> Heading | None:
    """A row of positions, though a row of units or a row with a bad cell may follow it."""
    full = [i for i, row in rows.items() if are_positions(row) and sum(map(bool, row)) >= enough]
    named = [i for i in full if any(map(names_an_axis, filter(is_word, rows[i])))]
    plain = [i for i in full if not re.search(r"\d", rows[i][0])]
    if enough < MIN_POSITIONS or not (named or plain):
        return None
    top = (named or plain)[-1]
    others = [i for i in rows if i > top and i not in full]
    if not others:
        return rows[top], top + 1
    joined = _two_rows(rows[top], rows[top + 1]) if others == [top + 1] else None
    return (joined, top + 2) if joined else None


def _two_rows(upper: list[str], lower: list[str]) -> list[str] | None:
    """Positions above units, or `Depth, 0, 5` above `Time, °C, °C`, as one heading."""
    (corner, *positions), first = upper, lower[0].strip("()[]")
    across = {cell.strip("()[]") for cell in lower[1:]} - {""}
    if len(across) > 1:
        return None
    for unit in across & SECONDS.keys():  # Any other unit may be the field's.
        positions = [f"{cell} {unit}" if cell[-1:].isdigit() else cell for cell in positions]
    if not is_word(first):
        return [corner, *positions]
    if is_word(corner) and (_are_units(lower[:1]) or factor(first, "m")):
        return _with_units([corner], [first]) + positions
    both = names_an_axis(lower[0]) and names_an_axis(corner)
    return [f"{lower[0]}\\{corner}", *positions] if both else None


def _first_data_row(rows: list[list[str]], columns: list[tuple[str, ...]]) -> int:
    """The first of three rows in a row that have no words in the columns of numbers."""
    counted = {i for i, cells in enumerate(columns) if 2 * sum(map(is_value, cells)) > len(cells)}

    def is_data(index: int) -> bool:
        cells = [cell for i, cell in enumerate(rows[index]) if i in counted]
        return any(map(is_value, cells)) and not any(map(is_word, cells))

    filled = [index for index, row in enumerate(rows) if any(row)]
    starts = (index for n, index in enumerate(filled) if all(map(is_data, filled[n : n + 3])))
    return next((index for index in starts if sum(map(bool, rows[index])) > 1), len(rows))


def _with_units(names: list[str], units: list[str]) -> list[str]:
    pairs = zip_longest(names, (unit.strip("()[]-") for unit in units), fillvalue="")
    return [
        f"{key} ({unit})" if unit and not label_and_unit(key)[1] else key for key, unit in pairs
    ]


def _are_units(cells: list[str]) -> bool:
    """`TS` is the unit that Campbell's loggers give their timestamps."""
    return any(
        cell in SECONDS or re.fullmatch(r"\(.*[^\d.,].*\)|\[.*\]|TS", cell) for cell in cells
    )


def are_positions(header: list[str]) -> bool:
    """Whether a header is the first row of a matrix, despite its corner and a bad cell or two."""
    return sum(map(is_value, header)) >= max(2, 0.65 * sum(map(bool, header)))
