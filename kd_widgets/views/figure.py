"""The frame that every figure shares."""

from collections.abc import Sequence

import bqplot as bq
import ipywidgets as w

from kd_widgets.views.layout import box, text

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"


def axes(x: bq.Scale, x_label: str, y: bq.Scale, y_label: str) -> tuple[bq.Axis, bq.Axis]:
    return (
        bq.Axis(scale=x, label=x_label, label_offset="34px", grid_lines="none"),
        bq.Axis(scale=y, label=y_label, label_offset="46px", side="left"),
    )


def framed(title: str, marks: Sequence[bq.Mark], axes: Sequence[bq.Axis], key: w.HTML) -> w.Box:
    figure = bq.Figure(
        marks=list(marks),
        axes=list(axes),
        fig_margin={"top": 10, "right": 18, "bottom": 42, "left": 62},
        padding_y=0,
        min_aspect_ratio=0.1,
        layout={"width": "auto", "height": "240px"},
    )
    return box("kd-figure", w.HTML(text(title, "kd-title")), figure, key.add_class("kd-key"))


def key_entry(symbol: str, colour: str, label: str) -> str:
    return f'<span class="kd-entry"><b style="color:{colour}">{symbol}</b> {text(label)}</span>'
