"""The questions to ask where the roles of a source's variables are in doubt."""

from typing import Any

import numpy as np
import pandas as pd

from kd_engine.files import traits
from kd_engine.files.interpreting.layout import STACKS, fits, orders
from kd_engine.files.interpreting.roles import Roles
from kd_engine.files.questions import AmbiguousData, Question, ask
from kd_engine.files.traits import FRACTION, REPLICATE, lack_an_axis, spaces, times
from kd_engine.files.variables import Variable


def ask_about_masks(roles: Roles) -> None:
    for mask in roles.free:
        named = traits.MASK.fullmatch(mask.name)
        if named and fits(mask, roles.like) and mask.distinct == 2:
            marks = np.unique(mask.data[pd.notna(mask.data)])[::-1].tolist()
            choices = {f"where {mask.key} is {m:g}": {mask.key: m} for m in marks}
            cause = f"{mask.key!r} looks like a mask."
            raise ask(cause, "where", "Which points count?", choices | {"all": {}})


def ask_about_labels(roles: Roles) -> None:
    """Ask about a column that parts the table into whole datasets."""
    for column in roles.unused:
        count = 0 if REPLICATE.match(column.name) else traits.whole_datasets(roles.coords, column)
        if count:
            cause = f"parts the rows into {count} sets. (If it is an axis, add it to coords.)"
            raise _experiments(column, f"{cause} {roles.contents}", "no, pool the rows")


def ask_about_dimensions(roles: Roles) -> None:
    """Beside named axes of space, one with no unit may count members or sweep a parameter."""
    for axis in roles.coords if spaces(roles.coords) and roles.time else []:
        if axis.is_coordinate and not (axis.unit or spaces([axis]) or axis in roles.time):
            cause = "is a dimension that is named as neither space nor time."
            raise _experiments(axis, cause, "no, it is an axis")


def _experiments(label: Variable, cause: str, otherwise: str) -> AmbiguousData:
    choices = {f"yes, by {label.key}": label.key, otherwise: False}
    return ask(f"{label.key!r} {cause}", "experiment", "Are these separate experiments?", choices)


def unsettled(roles: Roles, cause: str, axes_too: bool) -> AmbiguousData:
    """Which are the fields, and the axes too? A likely answer is the example."""
    numbers = [v for v in roles.contents.variables if v.data.size > 1 and not v.is_text]
    axes = _likely_axes(roles) if axes_too else list(roles.coords)
    rest = [v for v in roles.candidates() if v not in axes]
    if not (rest or roles.fields) and roles.coords:
        rest = [axes.pop(-2 if len(axes) > 2 else -1)]
    bare = roles.bare(axes) if axes_too else []
    questions = []
    example: dict[str, Any] = {}
    if not roles.fields:
        # Beside all the axes, u_0.1 and u_0.5 are settings of some parameter, and no replicates.
        sets = traits.families(
            [v for v in rest if lack_an_axis(axes) or not FRACTION.search(v.key)]
        )
        choices = {f"{s} (replicates {f[0].key} to {f[-1].key})": s for s, f in sets.items()}
        choices |= {str(v): v.key for v in (numbers if axes_too else rest)}
        questions.append(Question("fields", "Which are the fields?", choices, several=True))
        measured = {s: f[0] for s, f in sets.items()} | {v.key: v for v in rest}
        field = example["fields"] = _likely_field(measured, axes) or roles.like.key
        if field in sets:
            snapshots = [v for v in times(roles.free) if v.data.shape == (len(sets[field]),)]
            axes += snapshots
            cause += f" {field!r} stands for its numbered {'times' if snapshots else 'replicates'}."
            if axes_too and lack_an_axis(axes):
                known = "".join(f"{v.name!r}: {v.key!r}, " for v in axes) or "'t': [0, ...], "
                coords = f"{{{known}{'t' if spaces(axes) else 'x'!r}: [0, ...]}}"
                return AmbiguousData(
                    f"{cause} {roles.contents} If they are sensors or times, give a position for "
                    f"each: coords={coords}, fields={{'u': {field!r}}}."
                )
    if axes_too:
        prompt = "Which are the axes (space and time)?"
        questions.insert(0, Question("coords", prompt, {str(v): v.key for v in numbers}, True))
        example = {"coords": [v.key for v in axes]} | example
    if bare:
        return _no_coordinates(roles, axes, bare[0][1], questions if len(numbers) > 2 else [])
    return AmbiguousData(f"{cause} {roles.contents}", questions, [example])


def _likely_field(options: dict[str, Variable], axes: list[Variable]) -> str | None:
    """Counts and settings are less likely to be the field than other numbers."""
    ranks = {key: (not traits.is_finer(v, axes), traits.is_whole(v)) for key, v in options.items()}
    return min(ranks, key=ranks.__getitem__, default=None)


def _no_coordinates(
    roles: Roles, axes: list[Variable], length: int, questions: list[Question]
) -> AmbiguousData:
    cause = (
        f"It has no coordinates for {roles.like} along its dimension of length {length}. "
        f"{roles.contents} Give the positions along each axis, as in coords={{'x': x, 't': t}}, "
        "or name the arrays that hold them."
    )
    ways = [names for names in orders(axes, roles.like) if names.count(None) == 1]
    if len(axes) > 1 and ways and not roles.like.dims:
        stacked = [tuple(name or kind for name in names) for names in ways for kind in STACKS]
        prompt = "If that dimension is no axis, what does it count?"
        return ask(cause, "dims", prompt, {" × ".join(dims): dims for dims in stacked})
    if not axes and roles.like.data.ndim == 2:
        cause += " If its first row and column hold them, give dims=('x', 't') or ('t', 'x')."
    return AmbiguousData(cause, questions)


def _likely_axes(roles: Roles) -> list[Variable]:
    """The axes so far, and the coarsest of the variables that could be the missing ones."""
    axes = list(roles.coords)
    fitting = [v for v in roles.free if fits(v, roles.like) and not traits.is_bookkeeping(v)]
    series = {v for group in traits.families(fitting).values() if len(group) > 4 for v in group}
    spare = [v for v in fitting if v not in series and traits.varies(v)]
    spare.sort(key=lambda v: (v.data.ndim, v.distinct))
    for variable in spare if roles.fields or series else spare[:-1]:
        if len(axes) < 2 or len(roles.bare([*axes, variable])) < len(roles.bare(axes)):
            axes.append(variable)
    order = [v.key for v in roles.contents.variables]
    return sorted(axes, key=lambda v: (v in times(axes), order.index(v.key)))
