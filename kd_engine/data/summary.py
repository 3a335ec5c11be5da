"""What was understood of the data, as a line of text and as a picture with a table."""

import base64
from html import escape
from io import BytesIO
from typing import TYPE_CHECKING

from kd_engine.data.cloud import Cloud
from kd_engine.data.raster import Raster

if TYPE_CHECKING:
    from kd_engine.data.dataset import PDEDataset


def text(dataset: "PDEDataset") -> str:
    count = len(dataset.clouds)
    several = f"{len(dataset):,} points of {count} experiments"
    size = several if count > 1 else _extent(dataset.clouds[0])
    ranges = ", ".join(_range(dataset, axis) for axis in dataset.axes)
    what = f"{', '.join(dataset.fields)} at {size}, {ranges}, lhs={dataset.lhs!r}"
    return "\n  ".join([f"PDEDataset({dataset.name!r}: {what})", *dataset.notes])


def page(dataset: "PDEDataset") -> str:
    raster, clouds = dataset.raster(), dataset.clouds
    facts = [
        *(("time" if a == dataset.time_axis else "axis", _range(dataset, a)) for a in dataset.axes),
        *(("field", _range(dataset, field)) for field in dataset.fields),
        *((cloud.name if len(clouds) > 1 else "points", _extent(cloud)) for cloud in clouds),
        ("left-hand side", ", ".join(map(dataset.names.spell, dataset.declared)) or "not declared"),
        *(("note", note) for note in dataset.notes),
    ]
    cell = 'style="text-align:left;vertical-align:top;max-width:36em"'
    rows = "".join(
        f"<tr><th {cell}>{escape(key)}</th><td {cell}>{escape(fact)}</td></tr>"
        for key, fact in facts
    )
    return (
        f"<div><b>{escape(dataset.name)}</b>"
        '<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:flex-start">'
        f'<img alt="A heat map of {escape(raster.field)}" width="420" '
        f'src="data:image/png;base64,{base64.b64encode(_png(raster)).decode()}">'
        f"<table>{rows}</table></div></div>"
    )


def _extent(cloud: Cloud) -> str:
    size = " × ".join(map(str, cloud.shape)) if cloud.gridded else f"{len(cloud):,} scattered"
    gaps = f" ({cloud.dropped:,} with NaN left out)" if cloud.dropped else ""
    return f"{size} points{gaps}"


def _range(dataset: "PDEDataset", name: str) -> str:
    if name in dataset.axes:
        low, high = (end[dataset.axes.index(name)] for end in dataset.bounds)
    else:
        columns = [cloud.values[:, dataset.fields.index(name)] for cloud in dataset.clouds]
        low, high = min(c.min() for c in columns), max(c.max() for c in columns)
    form = ".4g" if f"{low:.4g}" != f"{high:.4g}" else ".12g"  # Such as serial dates.
    return f"{name} in [{low:{form}}, {high:{form}}] {dataset.units.get(name, '')}".strip()


def _png(raster: Raster) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "axes.formatter.use_mathtext": False}):
        figure = Figure(figsize=(4.4, 2.9), dpi=140, layout="constrained")
        axes = figure.add_subplot(xlabel=raster.label(raster.axes[0]))
        axes.set_ylabel(raster.label(raster.axes[1]))
        axes.yaxis.set_visible(bool(raster.axes[1]))
        axes.set_title(", ".join(f"{axis} = {value:.3g}" for axis, value in raster.fixed.items()))
        image = axes.imshow(
            raster.values.T,
            "RdBu_r" if raster.signed else "viridis",
            clim=raster.colour_range,
            extent=(*raster.ranges[0], *raster.ranges[1]),
            origin="lower",
            aspect="auto",
        )
        axes.set_facecolor("0.75")  # Gaps, which white would confuse with zero.
        figure.colorbar(image, label=raster.label(raster.field))
        png = BytesIO()
        figure.savefig(png, format="png")
    return png.getvalue()
