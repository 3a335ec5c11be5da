"""Finds the axes, the fields and the experiments that the keywords leave open, or else asks."""

from kd_engine.data.checks import MIN_POSITIONS
from kd_engine.files import traits
from kd_engine.files.interpreting import doubts
from kd_engine.files.interpreting.dependence import dependent_axis
from kd_engine.files.interpreting.layout import fits
from kd_engine.files.interpreting.roles import Roles
from kd_engine.files.questions import ask
from kd_engine.files.traits import spaces, times
from kd_engine.files.variables import Variable, listed


def fill(roles: Roles) -> None:
    words = roles.words
    labels = [v for v in roles.unused if traits.names_experiments(v) and fits(v, roles.like)]
    if words.experiment is None and len(labels) == 1:
        roles.label = roles.find(labels[0].key)
    if not roles.coords:
        _find_axes(roles)
    if not roles.fields:
        _find_fields(roles)
    if words.where is None:
        doubts.ask_about_masks(roles)
    if words.experiment is None and not roles.label:
        doubts.ask_about_labels(roles)
    if unused := [v.key for v in roles.unused if v.data.size > 1]:
        roles.notes.append(f"Not used: {listed(unused, 12)}.")


def _find_axes(roles: Roles) -> None:
    if roles.words.time is not None:
        roles.coords = [roles.find(roles.words.time)]
    complete = _table_axes(roles) if roles.is_table else _array_axes(roles)
    if not roles.time:
        _refuse_unusable_time(roles)
    if not complete or (len(roles.coords) > 2 and not (roles.fields or roles.candidates())):
        unknown = "the axes" if roles.time else "time and the other axes"
        raise doubts.unsettled(roles, f"Its names do not say which are {unknown}.", axes_too=True)
    time = roles.time
    roles.coords.sort(key=lambda v: v in time)
    if axis := dependent_axis(roles.coords, time, roles.like):
        every = {"coords": [v.key for v in roles.coords]}
        roles.coords.remove(axis)
        cause = f"{axis.key!r} follows from the other axes. If it is one too, add it to coords."
        doubt = doubts.unsettled(roles, cause, axes_too=True)
        doubt.examples += tuple({**example, **every} for example in doubt.examples)
        raise doubt


def _table_axes(roles: Roles) -> bool:
    """Take the columns that are axes, and say whether they are all."""
    columns = [v for v in roles.free if v.data.ndim == 1 and fits(v, roles.like)]
    _take_time(roles, columns)
    others = [v for v in columns if v in roles.free and not traits.is_bookkeeping(v)]
    # Of two columns beside time, the one on a grid is the axis, even if the other is named y.
    pair = others if len(others) == 2 and roles.time and not roles.fields else []
    gridded = [v for v in pair if traits.fills_grid([*roles.time, v])]
    roles.take(gridded if len(gridded) == 1 else _named_space(roles, columns))
    for column in others:
        wanted = column in roles.free and (len(roles.coords) == 1 or spaces([column]))
        if wanted and traits.fills_grid([*roles.coords, column]):
            roles.take([column])
    timed = roles.time or roles.words.lhs
    return bool(timed and roles.coords and (len(roles.coords) > 1 or len(others) <= 1))


def _array_axes(roles: Roles) -> bool:
    """Take the arrays that are axes, from the surest kind down, and say whether they are all."""
    fitting = [v for v in roles.free if fits(v, roles.like)]
    vectors = [v for v in fitting if v.data.ndim == 1]
    _take_time(roles, vectors)
    roles.take(_named_space(roles, vectors))
    roles.take(_own_coordinates(roles, [v for v in vectors if v.data.dtype.kind in "fM"]))
    if roles.bare():
        meshes = [v for v in fitting if v.data.ndim > 1]
        _take_time(roles, meshes)
        roles.take(_named_space(roles, meshes))
    roles.take(_own_coordinates(roles, vectors) or _of_the_right_length(roles, vectors))
    bare = dict(roles.bare())
    for variable in roles.contents.variables:
        if variable.key in bare and variable.fault:
            raise variable.fault
    if roles.words.experiment is None and roles.label is None:
        doubts.ask_about_dimensions(roles)
    return not bare


def _take_time(roles: Roles, variables: list[Variable]) -> None:
    found = [] if roles.time else times(variables)
    found = [v for v in found if not traits.may_be_temperature(v, variables)]
    if len(found) > 1:
        cause = f"Several of its variables could be time. {roles.contents}"
        raise ask(cause, "time", "Which is the time axis?", {v.key: v.key for v in found})
    roles.take(_unless_the_field(roles, found))


def _named_space(roles: Roles, variables: list[Variable]) -> list[Variable]:
    taken = {v.name.lower() for v in roles.coords}
    placed = [v for v in variables if not (v.is_coordinate and v.fault)]
    found = [v for v in spaces(placed) if v.name.lower() not in taken]
    # A constant z says that the data are a slice. A constant x alone is refused later.
    return _unless_the_field(roles, [v for v in found if traits.varies(v)] or found)


def _unless_the_field(roles: Roles, found: list[Variable]) -> list[Variable]:
    """An array named `T` or `z` is no axis if nothing else could be the field."""
    rest = [v for v in roles.free if v not in found and v.data.size == roles.like.data.size]
    return found if rest or roles.fields or roles.is_table else []


def _own_coordinates(roles: Roles, vectors: list[Variable]) -> list[Variable]:
    return [v for dim, _ in roles.bare() for v in vectors if v.key == dim]


def _of_the_right_length(roles: Roles, vectors: list[Variable]) -> list[Variable]:
    found = []
    for length in dict.fromkeys(length for _, length in roles.bare()):
        fitting = [v for v in vectors if v in roles.free and v.data.size == length]
        found += fitting if len(fitting) <= roles.like.data.shape.count(length) else []
    return found


def _refuse_unusable_time(roles: Roles) -> None:
    # In a workspace, a lone t or T may be left from a loop over another array of times.
    for variable in times(roles.contents.variables):
        if variable.data.size == 1 and traits.lack_an_axis(roles.coords):
            raise ValueError(
                f"It has one time only ({variable.key}), and at least {MIN_POSITIONS} are "
                "needed. Stack the snapshots along a time axis."
            )
        if variable.fault:
            raise variable.fault


def _find_fields(roles: Roles) -> None:
    found = roles.candidates()
    if not found:
        raise roles.no_field()
    open_axes = roles.is_table and roles.words.coords is None
    if len(found) > 1 and not traits.are_separate_fields(found, roles.coords):
        raise doubts.unsettled(roles, "Several of its variables could be fields.", open_axes)
    if open_axes and spaces(found) and not traits.is_finer(found[0], roles.coords):
        raise doubts.unsettled(roles, "Its names do not say which are the axes.", axes_too=True)
    roles.fields = found
    roles.used.update(found)
