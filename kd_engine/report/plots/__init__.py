"""Every figure by name, as a description that either plotting library can draw."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

from kd_engine.report.plots.answers import curves, equation, front
from kd_engine.report.plots.fields import forward, measurements, profile, residual, surrogate
from kd_engine.report.plots.history import complexity, convergence, diversity, spread, training
from kd_engine.report.plots.panels import Chart, HeatMap, Plot
from kd_engine.report.plots.slices import Slice
from kd_engine.results.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "FIGURES",
    "Chart",
    "Figures",
    "HeatMap",
    "Plot",
    "Slice",
    "complexity",
    "convergence",
    "curves",
    "diversity",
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
    from kd_engine.report.drawing import figure_of  # Matplotlib is slow to import.

    if name not in FIGURES:
        raise ValueError(f"There is no figure {name!r}. Choose one of {', '.join(FIGURES)}.")
    if not (described := Figures(result).describe(name, **where)).panels:
        raise ValueError("No coefficient of this equation varies. Fit with mode='auto' to try it.")
    return figure_of(described)


def png(described: Plot) -> bytes:
    """A picture for the screen."""
    from kd_engine.report.drawing import encode, figure_of

    return encode(figure_of(described), "png", dpi=100)


class Figures:
    """The figures of one result. Each experiment is solved forward once, when first needed."""

    def __init__(self, result: Result) -> None:
        if not isinstance(result, Result):
            raise ValueError(f"Expected a Result, not {result!r:.80}. Give model.result_.")
        self.result = result
        self._solved = cache(lambda experiment: result.simulate(experiment=experiment))

    def fields(self, name: str) -> tuple[str, ...]:
        """The fields that each have a figure of this name."""
        if name in ("measurements", "surrogate"):
            return self.result.dataset.fields
        return self.result.solved_fields[: 1 if name in ("equation", *_OF_THE_RECORD) else None]

    def of_slice(self, name: str, view: Slice) -> Plot:
        if name == "measurements":
            return measurements(view)
        if name == "forward":
            self.result.finding(view.field)  # It refuses a measured input.
            return forward(view, self._solved(view.experiment))
        return (residual if name == "residual" else surrogate)(self.result, view)

    def describe(self, name: str, field: str = "", experiment: int = 0, **where: Any) -> Plot:
        result, dataset = self.result, self.result.dataset
        field = field or result.solved_fields[0]
        if name in _OF_THE_RECORD:
            return _OF_THE_RECORD[name](result.record)
        if name == "equation":
            return equation(result)
        if name == "front":
            return front(result.finding(field))
        if name == "curves":
            return curves(result.finding(field).equation, dataset)
        if name == "forward" and not where and len(dataset.axes) > 2:  # The end is the hardest.
            time = dataset.time_axis or ""
            where = {"at": {time: dataset.bounds[1][dataset.axes.index(time)]}}
        return self.of_slice(name, Slice(dataset, field, experiment, **where))

    def every(self, experiments: int) -> Iterator[tuple[str, Plot]]:
        """Those of the first few experiments, each after a file name free of the user's names."""
        dataset = self.result.dataset
        for name in FIGURES:
            fields = self.fields(name)
            shown = dataset.experiments[: experiments if name in _OF_A_FIELD else 1]
            for experiment, field in product(range(len(shown)), fields):
                stem = name + f"_field{dataset.fields.index(field) + 1}" * (len(fields) > 1)
                stem += f"_experiment{experiment + 1}" * (len(shown) > 1)
                if (described := self.describe(name, field, experiment)).panels:
                    yield stem, described
