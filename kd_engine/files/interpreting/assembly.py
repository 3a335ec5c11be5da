"""From a source's variables to a dataset."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd

from kd_engine.data.checks import check_counts
from kd_engine.data.dataset import PDEDataset
from kd_engine.data.units import factor, scaled
from kd_engine.files import traits
from kd_engine.files.interpreting import clocks, inference, naming
from kd_engine.files.interpreting.keeping import kept_points, without_missing
from kd_engine.files.interpreting.layout import arrange, laid_out, unstacked
from kd_engine.files.interpreting.roles import Roles
from kd_engine.files.interpreting.rounding import unrounded
from kd_engine.files.keywords import Keywords
from kd_engine.files.questions import ask
from kd_engine.files.variables import ROWS, Contents, Variable, listed


def assemble(contents: Contents, words: Keywords, name: str) -> PDEDataset:
    roles = Roles(replace(contents, variables=[*unstacked(contents.variables, words.dims)]), words)
    inference.fill(roles)
    _check(roles)
    coords, fields, notes = _filled_down(roles.coords, roles.notes), roles.fields, roles.notes
    like = max(fields, key=lambda v: v.data.ndim)
    way = arrange(coords, like, words.dims)
    if bare := roles.bare():
        raise ValueError(
            f"No axis runs along the dimension {bare[0][0] or bare[0][1]!r} of {like}. "
            f"Add one to coords, or name it in experiment=. {contents}"
        )
    coords = naming.undoubled([clocks.unwrapped(v, coords, roles) for v in coords], fields)
    units, factors = naming.with_units(coords + fields, words, notes)
    kept = kept_points(roles, coords, like, units)
    values = {
        v.name: scaled(without_missing(v.name, laid_out(v, like), words), factors[v.name])
        for v in fields
    }
    coords = unrounded(dict(zip(coords, way, strict=True)), values[fields[0].name], kept, roles)
    coords = [replace(v, data=scaled(clocks.joined(v, notes), factors[v.name])) for v in coords]
    axes = {v.name: laid_out(v, like, place) for v, place in zip(coords, way, strict=True)}
    errors = {
        field: scaled(
            laid_out(bars, like),
            factor(bars.unit, units.get(field, "")) or factors.get(field, Fraction(1)),
        )
        for key, bars in roles.errors.items()
        for field in (values if key is None else [key])
    }
    lhs = [naming.respelled(text, axes, values) for text in np.ravel(words.lhs or []).tolist()]

    def build(title: str, rows: np.ndarray | None) -> PDEDataset:
        positions, arrays, bars = groups = axes, values, errors
        if rows is not None:
            positions, arrays, bars = ({k: a[rows] for k, a in g.items()} for g in groups)
        points, field = positions, arrays[fields[0].name]
        if rows is None and sorted(way) == [(index,) for index in range(like.data.ndim)]:
            positions, order = {v.name: v.data for v in coords}, [place[0] for place in way]
            arrays, bars = ({k: a.transpose(order) for k, a in g.items()} for g in groups[1:])
        dataset = PDEDataset.from_arrays(positions, arrays, lhs, title, bars or None, units)
        if may_restart and (dataset.grid is None or not roles.is_table):
            for time in traits.times(coords):
                clocks.refuse_restart(time, points, field)
        return dataset

    may_restart = words.experiment is not False
    if roles.label:
        dataset = PDEDataset.combine(_experiments(roles.label, like, kept, build), name)
    else:
        dataset = build(name, kept if roles.where else None)
    return _with_time(replace(dataset, notes=(*notes, *dataset.notes)), coords, words)


def _check(roles: Roles) -> None:
    check_counts(len(roles.coords), len(roles.fields))
    for variable in (*roles.coords, *roles.fields, *roles.errors.values()):
        if variable.fault:
            raise variable.fault
    names = [v.name for v in roles.coords + roles.fields]
    if len(set(names)) < len(names):
        raise ValueError(
            f"A name is used twice among {names}. Give each variable one role, or rename it, as "
            "in fields={'u': 'the name in the file'}."
        )


def _filled_down(coords: list[Variable], notes: list[str]) -> list[Variable]:
    """Merged cells give an axis only where it changes. A full grid proves that reading."""
    sparse = [v for v in coords if v.dims == ROWS and pd.isna(v.data).mean() > 0.5]
    if not sparse:
        return coords
    filled = {v: replace(v, data=pd.Series(v.data).ffill().to_numpy()) for v in sparse}
    coords = [filled.get(v, v) for v in coords]
    keys = listed([v.key for v in sparse])
    if not traits.fills_grid(coords):
        raise ValueError(f"Most rows have no {keys}. Fill it in on every row, or delete them.")
    notes.append(f"Empty cells of {keys} were given the value above them.")
    return coords


def _experiments(
    label: Variable, like: Variable, kept: np.ndarray, build: Callable[..., PDEDataset]
) -> list[PDEDataset]:
    numbers = np.full(kept.shape, -1)
    numbers[kept], kinds = pd.factorize(laid_out(label, like)[kept])
    check_counts(experiments=len(kinds))
    if (numbers[kept] < 0).any() or "" in list(kinds):
        raise ValueError(f"Some rows have no {label.key!r}. Fill it in on every row.")
    parts = []
    for number, kind in enumerate(kinds):
        title = f"{label.name} {str(kind).removesuffix('.0')}"
        try:
            parts.append(build(title, numbers == number))
        except ValueError as error:
            raise ValueError(f"In {title}: {error}") from None
    return parts


def _with_time(dataset: PDEDataset, coords: list[Variable], words: Keywords) -> PDEDataset:
    if words.time:
        dataset = replace(dataset, _time=naming.called(words.time, coords))
    if dataset.time_axis is None:
        likeliest = sorted(coords, key=lambda v: not traits.spaces([v]))[::-1]
        cause = f"The names of the axes {list(dataset.axes)} do not say which is time."
        raise ask(cause, "time", "Which axis is time?", {v.name: v.name for v in likeliest})
    return dataset
