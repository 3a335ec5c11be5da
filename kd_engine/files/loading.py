"""The one entry point for users' data. It imports the readers' libraries only when it reads."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from kd_engine.data.checks import check_counts
from kd_engine.data.dataset import PDEDataset
from kd_engine.files.keywords import Keywords
from kd_engine.files.questions import AmbiguousData

_MOST_QUESTIONS = 6


def load(source: Any, **keywords: Any) -> PDEDataset:
    """A dataset from a file, a DataFrame or an xarray object. A list gives several experiments.

    Files are CSV and other text tables, Excel, MATLAB, NumPy, NetCDF and HDF5. Where the source
    is ambiguous, `AmbiguousData` says which of these keywords settle it:

    - `coords`, `fields`: a name, a list, or a dict from new names to the source's. A list in the
      dict, or the stem of numbered columns, gives replicates. `coords` may give positions.
    - `time`: the axis that is time. `dims`: the axes in the order of an array's dimensions.
    - `experiment`: the column that names the experiment, or False to pool the rows.
    - `where`: keeps the points at which variables have given values, as in `{"mask": 1}`, or lie
      in a range, as in `{"t": slice(0, 60)}`.
    - `sheet`, `group`: the part of the file to read, or a list of them.
    - `decimal`, `dayfirst`, `missing`: how numbers, dates and missing values are written.
    - `rounded`: whether repeated points come from a rounded axis, which is then spaced evenly.
    - `units`: units by name. What the source states in another unit is converted.
    - `lhs`, `name`, `errors`: as in `PDEDataset.from_arrays`. `errors` may name columns.
    """
    try:
        return _load(source, keywords)
    except AmbiguousData as doubt:
        examples = [_completed(source, keywords | dict(answers)) for answers in doubt.examples]
        calls = "".join(f"\n    {_call(source, example)}" for example in examples)
        lead = "" if not calls else " For example:" if len(examples) == 1 else " Choose:"
        raise AmbiguousData(f"{doubt}{lead}{calls}", doubt.questions, examples) from None


def _load(source: Any, keywords: dict[str, Any]) -> PDEDataset:
    words = Keywords.checked(keywords)
    if isinstance(source, PDEDataset):
        if given := [key for key, value in keywords.items() if value is not None]:
            raise ValueError(f"A PDEDataset is already read. Give {given} where it is made.")
        return source
    if isinstance(source, list | tuple):
        if not source:
            raise ValueError("The list of data is empty. Check the paths or the pattern.")
        check_counts(experiments=len(source))
        each = keywords | {"name": None}
        datasets = [item if isinstance(item, PDEDataset) else _load(item, each) for item in source]
        return PDEDataset.combine(datasets, words.name)

    from kd_engine.files.interpreting.assembly import assemble
    from kd_engine.files.reading.formats import read

    path = Path(source) if isinstance(source, str | os.PathLike) else None
    name = words.name or (path.stem if path else "data")
    try:
        parts = read(path or source, words)
        if len(parts) == 1:
            return assemble(next(iter(parts.values())), words, name)
        return PDEDataset.combine([assemble(parts[part], words, part) for part in parts], name)
    except ValueError as error:
        if path and path.name:
            error.args = (f"{path.name}: {error}",)
        raise


def _completed(source: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with a likely answer to each further question, so that the call works."""
    with suppress(ValueError):
        for _ in range(_MOST_QUESTIONS):
            try:
                _load(source, keywords)
                break
            except AmbiguousData as doubt:
                keywords = keywords | dict(next(iter(doubt.examples), {}))
    return keywords


def _call(source: Any, keywords: Mapping[str, Any]) -> str:
    words = [f"{key}={_written(value, key)}" for key, value in keywords.items()]
    return f"kd.load({', '.join([_written(source, 'data'), *words])})"


def _written(value: Any, stand_in: str) -> str:
    """A value as it is typed, with a name standing in for any array or table."""
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_written(v, key)}" for key, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(_written(item, stand_in) for item in value)}]"
    return (
        repr(value) if isinstance(value, tuple | slice | None) or np.isscalar(value) else stand_in
    )
