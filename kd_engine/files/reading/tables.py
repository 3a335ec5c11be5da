"""From a table's cells to variables: a column each, unless the table is a matrix."""

import re

import numpy as np
import pandas as pd

from kd_engine.data.checks import MAX_AXES, MAX_EXPERIMENTS, MAX_FIELDS, MIN_POINTS
from kd_engine.files.keywords import Keywords
from kd_engine.files.reading.cells import CellReader, decimal_mark, is_value, text_of
from kd_engine.files.reading.headings import HEAD_ROWS, are_positions, find_heading
from kd_engine.files.reading.wide import axes_first, is_framed, melted, read_matrix, spelled_out
from kd_engine.files.variables import ROWS, Contents, Variable, listed

_SUMMARY = re.compile(r"(?i)(grand )?(total|sum(me)?|mean|average|avg|min|max|count|std|sd)\b")


def read_sheet(cells: pd.DataFrame, words: Keywords) -> Contents:
    cells = cells.dropna(axis=1, how="all")
    cells.index += 1
    head = cells.head(HEAD_ROWS).map(text_of).to_numpy()
    header, skipped = find_heading(list(map(words.unmarked, head)))
    return read_table(header, cells.iloc[skipped:], words)


def read_frame(frame: pd.DataFrame | pd.Series, words: Keywords) -> Contents:
    """A DataFrame. An index that says something is a column, and a pivot table is a matrix."""
    frame = frame.to_frame(frame.name or "u") if frame.ndim == 1 else frame
    nested = max(frame.index.nlevels, frame.columns.nlevels) > 1
    if nested and frame.columns.names[-1] and frame.columns.get_level_values(-1).dtype.kind != "O":
        stacked = frame.stack()
        frame = stacked.to_frame("u") if stacked.ndim == 1 else stacked
    elif frame.columns.nlevels == 2 and frame.columns.get_level_values(0).nunique() == 1:
        frame = frame.droplevel(0, axis=1)
    labels = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    counted = frame.index.nlevels == 1 and frame.index.dtype.kind in "iu" and not frame.index.name
    if counted and isinstance(frame.columns, pd.RangeIndex) and not frame.columns.name:
        return read_table([], frame, words)
    pivoted = are_positions(labels) and is_value(labels[0])
    if pivoted or not counted:
        index = frame.index.to_frame(index=False)
        names = [text_of(name) for name in frame.index.names]
        if pivoted and frame.columns.name:
            names[0] += f"\\{frame.columns.name}"
        new = [level for level, name in enumerate(names) if name not in labels]
        labels = [names[level] for level in new] + labels
        frame = pd.concat([index.iloc[:, new], frame.reset_index(drop=True)], axis=1)
    return read_table(labels, frame.reset_index(drop=True), words)


def read_table(
    header: list[str], body: pd.DataFrame, words: Keywords, mark: str | None = None
) -> Contents:
    """The variables of a table, whose `body` is indexed by the rows' numbers."""
    header = ["" if key.startswith("Unnamed: ") else key for key in header]
    body = body.set_axis(range(body.shape[1]), axis=1).dropna(how="all")
    body, notes = _without_remarks(body)
    if body.empty:
        raise ValueError("The table has no rows of numbers.")
    keys = [*header, *[""] * (body.shape[1] - len(header))]
    body = body.loc[:, body.notna().any() | np.array(list(map(bool, keys)))]
    if are_positions(kept := [keys[column] for column in body.columns]):
        body = body.iloc[:, axes_first(kept)]
    keys = [keys[column] for column in body.columns]
    some = body.iloc[:: len(body) // 100 + 1, :100].to_numpy().ravel()
    reader = CellReader(words, mark or decimal_mark([*keys, *some]))
    if (long := melted(keys, body, reader)) is not None:
        notes.append(f"Read with {long.columns[-1]} across the columns.")
        return Contents(reader.columns(list(long.columns), long), notes)
    top = [new if is_value(new) else old for old, new in zip(keys, spelled_out(keys), strict=True)]
    if are_positions(top):
        return read_matrix(top, body, reader, notes)
    if not header and not words.gives_positions and (words.dims or is_framed(body)):
        return read_matrix(["", *map(text_of, body.iloc[0, 1:])], body.iloc[1:], reader, notes)
    too_wide = len(keys) > (MAX_AXES + MAX_FIELDS if len(body) >= MIN_POINTS else MAX_AXES + 1)
    if not header and (words.gives_positions or too_wide):
        return Contents([reader.block("u", body)], notes)
    blocks = _blocks(body.index) if "block" not in keys else []
    return Contents(reader.columns(keys, body) + blocks, notes)


def _blocks(lines: pd.Index) -> list[Variable]:
    """A column that numbers long runs of rows, since tables one under another may differ."""
    numbers = np.cumsum(np.diff(lines, prepend=-2) != 1)
    sizes = np.bincount(numbers)[1:]
    several = 1 < len(sizes) <= MAX_EXPERIMENTS and sizes.min() >= MIN_POINTS
    return [Variable("block", "block", numbers, dims=ROWS)] if several else []


def _without_remarks(body: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Drop rows with no value, such as a repeated header, and totals below the table."""
    typed = [key for key, kind in body.dtypes.items() if kind.kind == "O"]
    if not typed or body.empty:
        return body, []
    bare = body[body.drop(columns=typed).isna().all(axis=1)]
    remarks = [
        line
        for line, *cells in bare[typed].itertuples()
        if not any(is_value(text_of(cell)) for cell in cells)
    ]
    for line, *cells in body.tail(8).iloc[::-1].itertuples():
        if _SUMMARY.match(next(filter(None, map(text_of, cells)), "")):
            remarks += [] if line in remarks else [line]
        elif line not in remarks:
            break
    notes = [f"Left out rows that are not data: {listed(sorted(remarks), 8)}."] if remarks else []
    return body.drop(remarks), notes
