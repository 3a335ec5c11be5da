"""Every figure by name, as a description that either plotting library can draw."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from kd_engine.forward.simulation import Simulation
from kd_engine.report.plots.answers import curves, equation, front
from kd_engine.report.plots.fields import forward, measurements, profile, residual, surrogate
from kd_engine.report.plots.history import complexity, convergence, diversity, spread, training
from kd_engine.report.plots.panels import Chart, HeatMap, Plot, Series
from kd_engine.report.plots.slices import Slice
from kd_engine.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "FIGURES",
    "Chart",
    "HeatMap",
    "Plot",
    "Series",
    "Slice",
    "complexity",
    "convergence",
    "curves",
    "diversity",
    "draw",
    "equation",
    "forward",
    "front",
    "measurements",
    "plot",
    "png",
    "profile",
    "residual",
    "spread",
    "surrogate",
    "training",
]

_OF_THE_RECORD = {f.__name__: f for f in (convergence, diversity, complexity, spread, training)}
_OF_A_FIELD = ("measurements", "forward", "residual", "surrogate")
FIGURES = ("equation", "curves", "front", *_OF_A_FIELD, *_OF_THE_RECORD)


def plot(result: Result, name: str, **where: Any) -> "Figure":
    """One of `FIGURES` as a Matplotlib figure.

    `field`, `experiment`, `across` and `at` choose the slice, as for `dataset.raster`.
    """
    if name not in FIGURES:
        raise ValueError(f"There is no figure {name!r}. Choose one of {', '.join(FIGURES)}.")
    if not (described := _describe(result, name, {}, **where)).panels:
        raise ValueError("No coefficient of this equation varies. Fit with mode='auto' to try it.")
    return draw(described)


def draw(described: Plot) -> "Figure":
    from kd_engine.report.drawing import figure_of  # Matplotlib is slow to import.

    return figure_of(described)


def png(described: Plot) -> bytes:
    """A picture for the screen."""
    from kd_engine.report.drawing import encode

    return encode(draw(described), "png", dpi=100)


def every_plot(result: Result, experiments: int) -> Iterator[tuple[str, Plot]]:
    """All figures of the first few experiments, each after a file name free of the user's names."""
    dataset, simulations = result.dataset, dict[int, Simulation]()
    for name in FIGURES:
        fields = dataset.fields if name in ("measurements", "surrogate") else result.solved_fields
        if name == "equation" or name in _OF_THE_RECORD:
            fields = fields[:1]
        shown = dataset.experiments[: experiments if name in _OF_A_FIELD else 1]
        for experiment in range(len(shown)):
            for field in fields:
                stem = name + f"_field{dataset.fields.index(field) + 1}" * (len(fields) > 1)
                stem += f"_experiment{experiment + 1}" * (len(shown) > 1)
                if (described := _describe(result, name, simulations, field, experiment)).panels:
                    yield stem, described


def _describe(
    result: Result,
    name: str,
    simulations: dict[int, Simulation],
    field: str | None = None,
    experiment: int = 0,
    **where: Any,
) -> Plot:
    dataset, field = result.dataset, field or result.solved_fields[0]
    if name in _OF_THE_RECORD:
        return _OF_THE_RECORD[name](result.record)
    if name == "equation":
        return equation(result)
    if name == "front":
        return front(result.finding(field))
    if name == "curves":
        return curves(result.finding(field).equation, dataset)
    if name == "forward" and not where and len(dataset.axes) > 2:
        end = dataset.bounds[1][dataset.axes.index(dataset.time_axis or "")]  # The hardest test.
        where = {"at": {dataset.time_axis: end}}
    view = Slice(dataset, field, experiment, **where)
    if name == "measurements":
        return measurements(view)
    if name != "forward":
        return (residual if name == "residual" else surrogate)(result, view)
    result.finding(field)
    if experiment not in simulations:
        simulations[experiment] = result.simulate(experiment=experiment)
    return forward(view, simulations[experiment])
