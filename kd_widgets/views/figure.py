"""The engine's descriptions of figures, drawn with bqplot. Marks are kept and updated."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import bqplot as bq
import ipywidgets as w
import numpy as np
from matplotlib import ticker
from matplotlib.colors import to_hex
from matplotlib.image import imsave

import kd_engine as kd
from kd_widgets.views.markup import text
from kd_widgets.views.parts import close_parts, refill, show

_CLEAR = {"translate": "-4px"}  # Of the ticks at the ends, which would strike the numbers through.
_MARKS: dict[str, tuple[str, type, dict[str, Any]]] = {  # A symbol for the key, and the mark.
    "line": ("━", bq.Lines, {}),
    "dashed": ("╍", bq.Lines, {"line_style": "dashed"}),
    "rule": ("╏", bq.Lines, {"line_style": "dashed", "stroke_width": 1.5}),
    "band": ("▒", bq.Lines, {"fill": "inside", "fill_opacities": [0.3], "stroke_width": 0}),
    "dots": ("●", bq.Scatter, {"default_size": 22}),
    "mark": ("◆", bq.Scatter, {"marker": "diamond", "default_size": 170}),
    "ring": ("○", bq.Scatter, {"fill": False, "default_size": 400, "stroke_width": 2.5}),
}


class Panel(w.Box):
    """A title, a figure and a key."""

    def __init__(self, log: bool) -> None:
        self.logarithmic, self.title, self.key = log, w.HTML(), w.HTML().add_class("kd-key")
        y = bq.LogScale if log else bq.LinearScale
        self.scales = {"x": bq.LinearScale(allow_padding=False), "y": y(allow_padding=False)}
        self.axes = (
            bq.Axis(scale=self.scales["x"], label_offset="34px", grid_lines="none"),
            bq.Axis(scale=self.scales["y"], label_offset="52px", side="left", tick_style=_CLEAR),
        )
        self.figure = bq.Figure(
            axes=list(self.axes),
            fig_margin={"top": 10, "right": 18, "bottom": 42, "left": 68},
            padding_y=0,
            min_aspect_ratio=0.1,
            display_toolbar=False,
            layout={"width": "auto", "height": "240px"},
        )
        super().__init__([self.title, self.figure, self.key])
        self.add_class("kd-figure")

    def frame(
        self, side: int, label: str, limits: tuple[float, float], counts: bool = False
    ) -> float:
        """Set an axis up. One far from zero counts from an origin, which is returned."""
        axis, (low, high), origin = self.axes[side], map(float, limits), 0.0
        locator = ticker.MaxNLocator(5, integer=counts, steps=[1, 2, 5, 10])
        if max(-low, high) > 1000 * (high - low):
            origin = float(locator.tick_values(low, high)[0])
            low, high = low - origin, high - origin
            label += f" {'−' if origin > 0 else '+'} {abs(origin):.15g}"
        with axis.scale.hold_sync():
            axis.scale.min, axis.scale.max = low, high
        axis.label = label
        if not (side and self.logarithmic):
            ticks = np.asarray(locator.tick_values(low, high))
            axis.tick_format = ",d" if counts else "~g" if 1e-3 < max(-low, high) < 1e5 else ".4~e"
            axis.tick_values = ticks[(low <= ticks) & (ticks <= high)]
        return origin


class ChartPanel(Panel):
    """`pick` is called with the index of a clicked point of the last series."""

    def __init__(self, log: bool, pick: Callable[[int], None] | None) -> None:
        super().__init__(log)
        self._pick, self._styles = pick, list[Any]()

    def present(self, chart: kd.plots.Chart) -> None:
        self.title.value = text(chart.title, "kd-title")
        x_origin = self.frame(0, chart.x_label, chart.x_limits, chart.counts)
        y_origin = self.frame(1, chart.y_label, chart.y_limits)
        if chart.log:
            self.axes[1].tick_format, self.axes[1].tick_values = ".0e", chart.decades
        styles, old = [(line.style, line.colour) for line in chart.series], self.figure.marks
        marks = [
            old[i] if self._styles[i : i + 1] == [style] else self._mark(*style)
            for i, style in enumerate(styles)
        ]
        for mark, line in zip(marks, chart.series, strict=True):
            x, y = line.x, chart.heights(line)
            if line.style == "rule":
                x, y = x.repeat(3), np.tile([*chart.y_limits, np.nan], len(x))
            elif line.style == "band":  # As its outline.
                x, y = np.append(x, x[::-1]), np.append(y[0], y[1, ::-1])
            if line.style in ("band", "dots", "mark", "ring"):
                x, y = x[~np.isnan(y)], y[~np.isnan(y)]
            with mark.hold_sync():
                mark.x, mark.y = x - x_origin, y - y_origin
        self.figure.marks, self._styles = marks, styles
        for mark in set(old) - set(marks):
            mark.close()
        self.key.value = "".join(
            f'<span class="kd-entry"><b style="color:{line.colour}">{_MARKS[line.style][0]}</b> '
            f"{text(line.label)}</span>"
            for line in chart.series
            if line.label
        )

    def _mark(self, style: str, colour: str) -> bq.Mark:
        _, kind, looks = _MARKS[style]
        mark = kind(scales=self.scales, colors=[colour], **looks)
        if style == "band":
            mark.fill_colors = [colour]
        if style == "dots" and (pick := self._pick):
            mark.default_size = 60
            mark.on_element_click(lambda _, event: pick(event["data"]["index"]))
        return mark


class HeatMapPanel(Panel):
    """The picture is a PNG, since bqplot's HeatMap blocks the browser."""

    def __init__(self) -> None:
        super().__init__(log=False)
        self.axes[1].grid_lines = "none"

    def present(self, panel: kd.plots.HeatMap) -> None:
        raster, (low, high), png = panel.raster, panel.limits, BytesIO()
        colours = panel.colours
        imsave(png, raster.values.T, low, high, colours, format="png", origin="lower")
        self.title.value = text(panel.title, "kd-title")
        ranges = [
            np.subtract(limits, self.frame(side, raster.label(axis), limits))
            for side, (axis, limits) in enumerate(zip(raster.axes, raster.ranges, strict=True))
        ]
        self.axes[1].visible = bool(raster.axes[1])
        picture = w.Image(value=png.getvalue())  # bqplot would not notice a new value in the old.
        if not self.figure.marks:
            self.figure.marks = [bq.Image(image=picture, scales=self.scales)]
        (mark,) = self.figure.marks
        with mark.hold_sync():
            old, mark.image, (mark.x, mark.y) = mark.image, picture, ranges
        close_parts(old if old is not picture else None)

        stops = ",".join(to_hex(colour) for colour in colours(np.linspace(0, 1, 9)))
        bar = f'<span class="kd-colours" style="background:linear-gradient(90deg,{stops})"></span>'
        key = f" {bar} ".join(panel.ends) + " (clipped)" * panel.clipped
        self.key.value = f"{text(panel.label)}: {key}"


class Plots(w.Box):
    """The panels of some plots, side by side."""

    def __init__(self, pick: Callable[[int], None] | None = None) -> None:
        super().__init__()
        self.add_class("kd-figures")
        self._pick, self._kinds, self._drawn = pick, list[object](), list[object]()

    def present(self, *plots: kd.plots.Plot) -> None:
        panels: list[Any] = [panel for plot in plots for panel in plot.panels]
        kinds: list[object] = [getattr(panel, "log", None) for panel in panels]
        views = []
        for i, (panel, kind) in enumerate(zip(panels, kinds, strict=True)):
            if self._kinds[i : i + 1] == [kind]:
                views.append(self.children[i])
            else:
                views.append(HeatMapPanel() if kind is None else ChartPanel(panel.log, self._pick))
            if self._drawn[i : i + 1] != [panel]:
                views[-1].present(panel)
        self._kinds, self._drawn = kinds, panels
        refill(self, *views)
        self.layout.max_width = f"{640 * len(views)}px"
        show(self, views)
