"""What a figure shows, whichever library draws it."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from kd_engine.data.raster import Raster
from kd_engine.notation.equation import Equation
from kd_engine.notation.typeset import format_number, shared_digits

if TYPE_CHECKING:
    from matplotlib.colors import Colormap

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"

Style = Literal["line", "dashed", "dots", "mark", "ring", "band", "rule"]


class Series(NamedTuple):
    """A `band` has two rows of `y`. A `rule` is a vertical line at each `x`, and has no `y`."""

    label: str
    style: Style
    colour: str
    x: np.ndarray
    y: np.ndarray


def series(label: str, style: Style, colour: str, x: object, y: object = ()) -> Series:
    return Series(label, style, colour, np.array(x, dtype=float), np.array(y, dtype=float))


@dataclass(frozen=True, eq=False)
class Chart:
    """`counts` says that `x` is a whole number. The axes reach `x_reach` and `y_reach` at least."""

    title: str
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    log: bool = False
    counts: bool = False
    x_reach: tuple[float, ...] = ()
    y_reach: tuple[float, ...] = ()

    def heights(self, series: Series) -> np.ndarray:
        """`y`, with NaN for what the axis cannot show. One zero would blank a logarithmic plot."""
        shown = np.isfinite(series.y) & (series.y > 0 if self.log else True)
        return np.where(shown, series.y, np.nan)

    @property
    def x_limits(self) -> tuple[float, float]:
        return _span(np.concatenate([self.x_reach, *(s.x for s in self.series)]), 0.04)

    @property
    def y_limits(self) -> tuple[float, float]:
        """On a logarithmic axis these are whole decades, so that a live plot seldom moves."""
        values = np.concatenate([self.y_reach, *(self.heights(s).ravel() for s in self.series)])
        if not self.log:
            return _span(values, 0.05)
        decades = np.log10(values[values > 0]).tolist() or [-3, -0.5]
        return 10.0 ** math.floor(min(decades) - 0.1), 10.0 ** math.ceil(max(decades) + 0.1)

    @property
    def decades(self) -> np.ndarray:
        """The ticks of a logarithmic axis."""
        low, high = np.log10(self.y_limits).round()
        return 10.0 ** np.arange(high, low - 1, -math.ceil((high - low) / 6))


@dataclass(frozen=True, eq=False)
class HeatMap:
    """`label` names the quantity. Colours run between `limits`, and diverge if it is `signed`."""

    title: str
    label: str
    raster: Raster
    limits: tuple[float, float]
    signed: bool

    @property
    def colours(self) -> "Colormap":
        """Both maps suit colour-blind readers. Gaps are grey."""
        from matplotlib import colormaps  # Slow to import.

        return colormaps["RdBu_r" if self.signed else "viridis"].with_extremes(bad="#b0b0b0")

    @property
    def ends(self) -> list[str]:
        """The limits, as text."""
        return [format_number(end, 3 + shared_digits(*self.limits)) for end in self.limits]

    @property
    def clipped(self) -> bool:
        values = self.raster.values
        return bool(((values < self.limits[0]) | (values > self.limits[1])).any())


class Statement(NamedTuple):
    """Equations, each after a word on where it comes from."""

    lines: tuple[tuple[str, Equation], ...]


class Plot(NamedTuple):
    """One figure: its panels, and the caption that says how to read them."""

    title: str
    caption: str
    panels: tuple[Chart | HeatMap | Statement, ...]


def _span(values: np.ndarray, margin: float) -> tuple[float, float]:
    finite = values[np.isfinite(values)].tolist() or [0, 1]
    low, high = min(finite), max(finite)
    pad = margin * (high - low) or 0.1 * abs(high) or 1
    return low - pad, high + pad
