"""A heat map of the measurements. It is a PNG, since bqplot's HeatMap blocks the browser."""

from io import BytesIO

import bqplot as bq
import ipywidgets as w
import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.colors import to_hex
from matplotlib.image import imsave

import kd_engine as kd
from kd_widgets.views.figure import axes, framed
from kd_widgets.views.layout import text


def field_view(dataset: kd.PDEDataset) -> w.Box:
    raster = dataset.raster()
    low, high = raster.colour_range
    colours = colormaps["RdBu_r" if raster.signed else "viridis"]
    png = BytesIO()
    imsave(png, raster.values.T, low, high, colours, format="png", origin="lower")

    x, y = (bq.LinearScale(min=a, max=b, allow_padding=False) for a, b in raster.ranges)
    image = bq.Image(
        image=w.Image(value=png.getvalue()),
        x=raster.ranges[0],
        y=raster.ranges[1],
        scales={"x": x, "y": y},
    )
    frame = axes(x, raster.axes[0], y, raster.axes[1])
    for axis, (start, stop) in zip(frame, raster.ranges, strict=True):
        ticks = np.asarray(ticker.MaxNLocator(5).tick_values(start, stop))
        axis.tick_values = ticks[(start <= ticks) & (ticks <= stop)]
        axis.tick_format, axis.grid_lines = "~g", "none"
    frame[1].visible = bool(raster.axes[1])

    stops = ",".join(to_hex(colour) for colour in colours(np.linspace(0, 1, 9)))
    bar = f'<span class="kd-colours" style="background:linear-gradient(90deg,{stops})"></span>'
    key = f"{text(raster.field)}: {kd.format_number(low, 3)} {bar} {kd.format_number(high, 3)}"
    where = "".join(f", {axis} = {value:.3g}" for axis, value in raster.fixed.items())
    return framed(f"{dataset.name}: {len(dataset):,} points{where}", [image], frame, w.HTML(key))
