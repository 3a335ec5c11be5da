"""How arrays lie against the field's dimensions: by their names, or else by their lengths."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from string import ascii_lowercase

import numpy as np

from kd_engine.data.checks import check_counts
from kd_engine.files.questions import ask
from kd_engine.files.traits import REPLICATE
from kd_engine.files.variables import Variable, folded, listed

STACKS = ("field", "experiment", "replicate")
"""What a dimension may count, if it is no axis."""
Order = tuple[str | None, ...]
"""For each dimension of the field, the axis whose vector runs along it."""
Place = tuple[int, ...]
"""For each dimension of an array, the dimension of the field that it runs along."""


def places(variable: Variable, field: Variable) -> list[Place]:
    """Every way in which a variable can lie in a field."""
    shape, own = field.data.shape, variable.data.shape
    dims = field.dims or ("",) * len(shape)
    names = variable.dims or ((variable.name,) if own[1:] == () and variable.name in dims else None)
    if names and all(names) and all(dims):
        options = [tuple(map(dims.index, names))] if set(names) <= set(dims) else []
    elif len(own) != 1 and own == shape[: len(own)]:
        options = [tuple(range(len(own)))]
    else:
        options = list(product(range(len(shape)), repeat=len(own))) if len(own) < 5 else []
    return [p for p in options if len(set(p)) == len(p) and tuple(shape[i] for i in p) == own]


def fits(variable: Variable, field: Variable) -> bool:
    return bool(places(variable, field))


def orders(coords: Sequence[Variable], field: Variable) -> dict[Order, tuple[Place, ...]]:
    """The ways to place all the coordinates that leave the fewest dimensions without a vector.

    Stations have x and y along one dimension, so ways in which time, the last, is alone go first.
    """
    ranked: dict[tuple[int, bool], dict[Order, tuple[Place, ...]]] = defaultdict(dict)
    for way in product(*(places(v, field) for v in coords[:8])):
        along = {place: v.name for v, place in zip(coords, way, strict=False)}
        order = tuple(along.get((index,)) for index in range(field.data.ndim))
        ranked[order.count(None), any(place == way[-1] for place in way[:-1])][order] = way
    return ranked[min(ranked)] if ranked else {}


def bare_dimensions(coords: Sequence[Variable], field: Variable) -> list[tuple[str, int]]:
    """The name and length of each dimension that needs an axis. Replicates need none."""
    way = next(iter(orders(coords, field).values()), ())
    dims = enumerate(zip(field.dims or ("",) * field.data.ndim, field.data.shape, strict=True))
    bare = {i: dim for i, dim in dims if (i,) not in way and not REPLICATE.match(dim[0])}
    for mesh in (place for place in way if len(place) > 1):
        bare.pop(next((index for index in mesh if index in bare), -1), None)
    return list(bare.values())


def arrange(
    coords: Sequence[Variable], field: Variable, dims: Sequence[str | None] | None
) -> tuple[Place, ...]:
    """The place of each coordinate. `dims` names the axis along each dimension of the field."""
    if not (ways := orders(coords, field)):
        raise _misfit(next(v for v in coords if not fits(v, field)), field)
    if dims is not None:
        for order, way in ways.items():
            if [folded(str(name)) for name in order] == [folded(str(name)) for name in dims]:
                return way
        if not all(field.dims or [""]):
            raise ValueError(f"dims={dims!r} does not fit {field}. Give one of {list(ways)}.")
    if len(ways) > 1:
        choices = {" × ".join(name or "other" for name in order): order for order in ways}
        cause = (
            f"{field} has dimensions of equal length and no names for them, so the axes "
            f"{listed(coords)} fit it in more than one way."
        )
        raise ask(cause, "dims", "In which order are its dimensions, rows first?", choices)
    return next(iter(ways.values()))


def laid_out(variable: Variable, field: Variable, place: Place | None = None) -> np.ndarray:
    """A view of the variable with the field's shape. With no `place`, only one may be possible."""
    options = places(variable, field) if place is None else [place]
    if len(options) != 1:
        raise _misfit(variable, field)
    missing = [index for index in range(field.data.ndim) if index not in options[0]]
    turned = variable.data.transpose(np.argsort(options[0]))
    return np.broadcast_to(np.expand_dims(turned, missing), field.data.shape)


def _misfit(variable: Variable, field: Variable) -> ValueError:
    return ValueError(f"{variable} does not line up with {field}. Choose arrays on its points.")


def unstacked(variables: list[Variable], dims: Sequence[str | None] | None) -> Iterator[Variable]:
    """The variables, with `dims` as the names of their dimensions if it has one of `STACKS`."""
    names = tuple(map(str, dims or ()))
    stacks = [v for v in variables if not v.dims and v.data.ndim == len(names)]
    stacks = stacks if set(names) & set(STACKS) else []
    for stack in variables:
        if stack not in stacks:
            yield stack
        elif "field" not in names:
            yield replace(stack, dims=names)
        else:
            layers = np.moveaxis(stack.data, names.index("field"), 0)
            check_counts(fields=len(layers))
            rest = tuple(name for name in names if name != "field")
            # Letters, since numbered names stand for replicates.
            for letter, data in zip(ascii_lowercase, layers, strict=False):
                key, name = f"{stack.key}_{letter}", f"{stack.name}_{letter}"
                yield replace(stack, key=key, name=name, data=data, dims=rest)
    if stacks and "experiment" in names:
        numbers = 1 + np.arange(stacks[0].data.shape[names.index("experiment")])
        yield Variable("experiment", "experiment", numbers, "", ("experiment",), True)
