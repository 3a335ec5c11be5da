"""The figures of a field: the measurements, and beside them what the run makes of them."""

from dataclasses import replace
from functools import partial

import numpy as np

from kd_engine.data.raster import Raster
from kd_engine.forward.simulation import Simulation
from kd_engine.notation.tokens import Token
from kd_engine.report.plots.panels import BLUE, COLOURS, Chart, HeatMap, Plot, series
from kd_engine.report.plots.slices import Function, Slice
from kd_engine.results.result import NMSE_CAVEAT, Result
from kd_engine.runtime import atomic_step

_UNCLIPPED = 0.995  # Of a difference. A few pixels at the edges would wash out all others.


def measurements(view: Slice, title: str = "") -> Plot:
    title = title or f"Measured {view.field}{view.where}"
    caption = f"Each pixel shows the nearest of the {len(view.data):,} samples. Gaps are grey."
    return Plot(title, caption, _on_one_scale(view.label, {title: view.raster}))


def profile(view: Slice, position: float = 0) -> Plot:
    """The samples along the slice's horizontal axis, at a position on its vertical one."""
    points, values = view.profile(position)
    title = view.field + "".join(f" at {view.position(a, position)}" for a in view.across[1:])
    dots = series("", "dots", BLUE, points[:, view.data.axes.index(view.across[0])], values)
    reach = float(np.nanmin(view.raster.values)), float(np.nanmax(view.raster.values))
    axis = view.raster.label(view.across[0])
    chart = Chart(title, axis, view.label, (dots,), x_reach=view.raster.ranges[0], y_reach=reach)
    return Plot(title, f"The samples of {title}.", (chart,))


def surrogate(result: Result, view: Slice) -> Plot:
    def fitted(points: np.ndarray) -> np.ndarray:
        return _read(result, view, points, [view.data.names.token(view.field)])[0]

    caption = (
        "The measurements and the surrogate on one colour scale, and their difference on its own. "
        "A pattern there, unless tiny beside the field, is something that the surrogate missed."
    )
    title = f"Surrogate of {view.field}{view.where}"
    return Plot(title, caption, _beside_the_data(view, "Surrogate", fitted))


def residual(result: Result, view: Slice) -> Plot:
    equation = result.finding(view.field).equation

    def predicted(points: np.ndarray) -> np.ndarray:
        values = _read(result, view, points, equation.tokens) if equation.tokens else ()
        return equation.evaluate(dict(zip(equation.tokens, values, strict=True)), list(points.T))

    left = view.picture(lambda points: _read(result, view, points, [equation.left])[0])
    right = view.picture(predicted)
    units, power = view.data.units, "²" * (equation.left.order - 1)
    above, below = units.get(view.field), units.get(view.data.time_axis or "")
    label = equation.lhs + (f" ({above} / {below}{power})" if above and below else "")
    pictures = {f"Surrogate's {equation.lhs}": left, "Equation's prediction": right}
    difference = replace(left, values=right.values - left.values)
    caption = (
        "The left-hand side read from the surrogate and the equation's prediction of it, on one "
        f"colour scale, and their difference on its own. {NMSE_CAVEAT}"
    )
    panels = (
        *_on_one_scale(label, pictures),
        _difference("Prediction − surrogate", label, difference),
    )
    return Plot(f"Both sides of the equation for {equation.lhs}{view.where}", caption, panels)


def forward(view: Slice, simulation: Simulation) -> Plot:
    """With a solution that stops early, the pictures are grey from there on."""
    title = f"Forward solution of {view.field}{view.where}"
    caption = (
        f"{simulation.message} It starts from the data's first slice and takes their boundary "
        "values, smoothed by the surrogate. In a chaotic or unstable system, even the true "
        "equation drifts away from the data."
    )
    solved = partial(simulation.at, name=view.field)
    panels = _beside_the_data(view, "Forward solution", solved)
    if np.isnan(panels[1].raster.values).all():
        return Plot(title, simulation.message, panels[:1])
    return Plot(title, caption, (*panels, _profiles(view, solved)))


def _profiles(view: Slice, solved: Function) -> Chart:
    """Cuts through the slice: the samples as dots, and the solution as lines."""
    along, lines = view.data.axes.index(view.across[0]), []
    shares = (0.25, 0.5, 0.75) if view.raster.fixed else (0, 0.5, 1) if view.across[1:] else (0,)
    low, high = view.raster.ranges[1]
    for share, colour in zip(shares, COLOURS, strict=False):
        points, values = view.profile(low + share * (high - low))
        if not len(points):
            continue
        cut = np.tile(np.median(points, axis=0), (300, 1))
        cut[:, along] = np.linspace(*view.raster.ranges[0], len(cut))
        label = "".join(view.position(a, cut[0, view.data.axes.index(a)]) for a in view.across[1:])
        every = max(1, len(points) // 40)
        lines.append(series(label, "line", colour, cut[:, along], solved(cut)))
        lines.append(series("", "dots", colour, points[::every, along], values[::every]))
    axis = view.raster.label(view.across[0])
    return Chart("Solution (lines) and samples (dots)", axis, view.label, tuple(lines))


def _beside_the_data(view: Slice, name: str, model: Function) -> tuple[HeatMap, ...]:
    label, pictures = view.label, {"Measurements": view.raster, name: view.picture(model)}
    difference = _difference(f"{name} − measurements", label, view.misfit(model))
    return *_on_one_scale(label, pictures), difference


def _on_one_scale(label: str, pictures: dict[str, Raster]) -> tuple[HeatMap, ...]:
    """The first picture sets the scale. The others may widen it, but not so far as to drown it."""
    first = next(iter(pictures.values()))
    low, high = first.colour_range
    values, room = np.array([picture.values for picture in pictures.values()]), (high - low) / 4
    lowest, highest = np.nanmin(values), np.nanmax(values)
    low, high = max(low - room, min(low, lowest)), min(high + room, max(high, highest))
    limits = (-max(-low, high), max(-low, high)) if first.signed else (low, high)
    return tuple(HeatMap(title, label, p, limits, first.signed) for title, p in pictures.items())


def _difference(title: str, label: str, picture: Raster) -> HeatMap:
    sizes = np.abs(picture.values[np.isfinite(picture.values)])
    reach = (float(np.quantile(sizes, _UNCLIPPED)) if sizes.size else 0) or 1.0
    return HeatMap(title, label, picture, (-reach, reach), signed=True)


def _read(result: Result, view: Slice, points: np.ndarray, tokens: list[Token]) -> np.ndarray:
    with atomic_step():
        return result.surrogate.evaluate(points, tokens, view.experiment)
