"""Plots as Matplotlib figures. They are made without pyplot, and so leave no global state."""

import logging
import threading
import warnings
from contextlib import ExitStack
from io import BytesIO
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.mathtext import MathTextParser
from matplotlib.text import Text

from kd_engine.notation.equation import Equation
from kd_engine.notation.typeset import format_number
from kd_engine.report.plots.panels import Chart, HeatMap, Plot, Statement

CREATOR = "VizEngine of kd-widgets"  # Written into every file, to tell them from the user's own.
_PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # The user's names stay text.
_TURN = threading.RLock()  # Matplotlib's settings and its parser of formulas are shared.
# In inches. Fixed margins line the figures up in a paper, and halve the time of drawing.
_PANEL, _LEFT, _BELOW, _ABOVE, _BAR = (2.75, 2.2), 0.8, 0.55, 0.4, 0.95
_LOOKS: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.5},
    "dashed": {"linewidth": 1.5, "linestyle": "--"},
    "dots": {"linestyle": "", "marker": "o", "markersize": 3.5},
    "mark": {"linestyle": "", "marker": "D", "markersize": 7},
    "ring": {"linestyle": "", "marker": "o", "markersize": 13, "fillstyle": "none"},
}

# It would warn, for each PDF, that the font of formulas has an odd date.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """So that a notebook shows it, though pyplot has not been set up."""
        return encode(self, "png", dpi=100)


def figure_of(plot: Plot) -> Figure:
    if isinstance(first := plot.panels[0], Statement):
        return typeset(*first.lines, size=15)
    count, (width, height) = len(plot.panels), _PANEL
    columns = count if count <= 3 else 2 if count == 4 else 3
    rows, heading = -(-count // columns), 0.3 * (count > 1)
    cell = _LEFT + width + _BAR, _BELOW + height + _ABOVE
    size = columns * cell[0], rows * cell[1] + heading
    figure = _Figure(figsize=size)
    if heading:
        figure.suptitle(plot.title, y=1 - 0.08 / size[1], size=11, weight="bold", **_PLAIN)
    for index, panel in enumerate(plot.panels):
        row, column = divmod(index, columns)
        left, bottom = column * cell[0] + _LEFT, (rows - 1 - row) * cell[1] + _BELOW
        if isinstance(panel, HeatMap):
            bar = _axes(figure, left + width + 0.08, bottom, 0.11, height)
            _heat_map(_axes(figure, left, bottom, width, height), bar, panel)
        elif isinstance(panel, Chart):
            _chart(_axes(figure, left, bottom, width + _BAR - 0.2, height), panel)
    return figure


def typeset(*lines: tuple[str, Equation], size: float) -> Figure:
    """Equations, each after its label, on a figure that just holds them."""
    font = FontProperties(size=size, math_fontfamily="cm")
    indent = 1.2 * any(label for label, _ in lines)
    written = [_formula(equation, font) for _, equation in lines]
    step = max(2 * size / 72, *(height + 0.1 for _, _, height in written))
    figure = _Figure(figsize=(indent + max(w for _, w, _ in written) + 0.15, step * len(lines)))
    for row, ((label, _), (text, _, _)) in enumerate(zip(lines, written, strict=True)):
        y = 1 - (row + 0.5) / len(lines)
        figure.text(0.05 / figure.get_figwidth(), y, label, size=9, va="center_baseline")
        text.set(position=((indent + 0.05) / figure.get_figwidth(), y), va="center_baseline")
        figure.add_artist(text)
    return figure


def encode(figure: Figure, suffix: str, dpi: int = 300) -> bytes:
    """The bytes of a file. Fonts are embedded as journals ask, and the bytes carry no date."""
    legible = _has_glyphs("".join(text.get_text() for text in figure.findobj(Text)))
    settings: dict[Any, Any] = {
        "pdf.fonttype": 42,
        "svg.fonttype": "path" if legible else "none",  # A browser has more fonts.
        "svg.hashsalt": CREATOR,
    }
    metadata: dict[str, Any] = {
        "png": {"Software": CREATOR},
        "pdf": {"Creator": CREATOR, "CreationDate": None},
        "svg": {"Creator": CREATOR, "Date": None},
    }
    file = BytesIO()
    with _TURN, ExitStack() as stack:
        # On leaving, each of these undoes what other threads have set meanwhile. The widget draws
        # its PNG while the user's cells run.
        if suffix != "png":
            stack.enter_context(mpl.rc_context(settings))
        if not legible:
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=suffix, dpi=dpi, metadata=metadata[suffix])
    return file.getvalue()


def _formula(equation: Equation, font: FontProperties) -> tuple[Text, float, float]:
    """With its width and height in inches. Names that cannot be typeset make it plain text."""
    latex, plain = f"${equation.latex()}$", equation.text()
    if r"\frac" not in latex:  # Matplotlib shrinks sized brackets around low letters.
        latex = latex.replace(r"\left(", "(").replace(r"\right)", ")")
    try:
        if _has_glyphs(latex):
            with _TURN:
                box = MathTextParser("path").parse(latex, 72, font)
            text = Text(text=latex, fontproperties=font, parse_math=True, usetex=False)
            return text, box.width / 72, box.height / 72
    except ValueError:
        pass
    em = font.get_size() / 72
    return Text(text=plain, fontproperties=font, **_PLAIN), 0.75 * em * len(plain), em


def _has_glyphs(text: str) -> bool:
    font = get_font(findfont(FontProperties()))
    return all(font.get_char_index(ord(letter)) for letter in set(text) - {"\n"})


def _axes(figure: Figure, *inches: float) -> Axes:
    axes = figure.add_axes(tuple(np.divide(inches, np.tile(figure.get_size_inches(), 2))))
    axes.tick_params(labelsize=8.5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.get_offset_text().set_fontsize(8.5)
    return axes


def _name(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    size = float(np.clip(400 / max(1, len(title)), 6, 10))
    axes.set_title(title, y=1, pad=13, size=size, **_PLAIN)
    axes.set_xlabel(x_label, size=9.5, **_PLAIN)
    axes.set_ylabel(y_label, size=9.5, **_PLAIN)
    axes.ticklabel_format(scilimits=(-3, 5))
    axes.locator_params(nbins=5)


def _heat_map(axes: Axes, bar: Axes, panel: HeatMap) -> None:
    raster, (low, high) = panel.raster, panel.limits
    image = axes.imshow(
        raster.values.T,
        panel.colours,
        vmin=low,
        vmax=high,
        origin="lower",
        extent=(*raster.ranges[0], *raster.ranges[1]),
        aspect="auto",
        interpolation="none",
    )
    _name(axes, panel.title, *map(raster.label, raster.axes))
    axes.yaxis.set_visible(bool(raster.axes[1]))
    axes.grid(False)
    key = axes.figure.colorbar(image, bar, extend="both" if panel.clipped else "neither")
    key.set_label(panel.label + ", colours clipped" * panel.clipped, size=9.5, **_PLAIN)
    bar.ticklabel_format(axis="y", scilimits=(-2, 4))
    bar.yaxis.set_offset_position("left")
    bar.locator_params(nbins=5)


def _chart(axes: Axes, chart: Chart) -> None:
    named: dict[str, Any] = {}
    for line in chart.series:
        x, y, colour = line.x, chart.heights(line), line.colour
        if line.style == "band":
            named[line.label] = axes.fill_between(x, y[0], y[1], color=colour, alpha=0.25, lw=0)
        elif line.style == "rule":
            named[line.label] = axes.vlines(x, *chart.y_limits, colour, "dashed", linewidth=1)
        else:
            (named[line.label],) = axes.plot(x, y, color=colour, **_LOOKS[line.style])
    named.pop("", None)
    _name(axes, chart.title, chart.x_label, chart.y_label)
    if chart.log:
        axes.set_yscale("log")
        axes.set_yticks(
            chart.decades, [format_number(y).removeprefix("1 × ") for y in chart.decades]
        )
        axes.minorticks_off()
    if chart.counts:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlim=chart.x_limits, ylim=chart.y_limits)
    axes.grid(axis="y", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if named:
        for text in axes.legend(named.values(), named, fontsize=8, edgecolor="none").get_texts():
            text.set(**_PLAIN)
