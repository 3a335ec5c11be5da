"""Controls that choose a plane through the data."""

from collections.abc import Callable, Sequence
from itertools import combinations

import ipywidgets as w

import kd_engine as kd
from kd_widgets.views.markup import labelled
from kd_widgets.views.parts import refill


class Slicer(w.Box):
    """It offers only what the data leave open: a field, an experiment, two axes, and positions.

    To `preview`, sliders act while dragged, and one runs along time even if that is in the plane.
    """

    def __init__(self, changed: Callable[[], None], *, preview: bool) -> None:
        super().__init__()
        self.add_class("kd-row")
        self._changed, self._preview = changed, preview
        self._choices: dict[str, w.Dropdown] = {}
        self.sliders: dict[str, w.SelectionSlider] = {}
        self._offered: object = None

    def offer(self, dataset: kd.PDEDataset, fields: Sequence[str]) -> None:
        if self._offered == (dataset, fields):
            return
        self._offered, self._dataset = (dataset, fields), dataset
        axes = sorted(dataset.axes, key=lambda axis: axis == dataset.time_axis)
        planes = list(combinations(axes, min(2, len(axes))))
        options = {
            "Field": [(field, field) for field in fields],
            "Experiment": [(f"{i + 1}: {e.name}", i) for i, e in enumerate(dataset.experiments)],
            "Across": [(" and ".join(plane), plane) for plane in planes],
        }
        self._choices = {
            name: w.Dropdown(options=o, description=name) for name, o in options.items()
        }
        for name, choice in self._choices.items():
            choice.layout.display = None if len(choice.options) > 1 else "none"
            choice.add_class("kd-short").observe(lambda _, name=name: self._chosen(name), "value")
        self._make_sliders()

    @property
    def view(self) -> kd.plots.Slice:
        field, experiment, across = (choice.value for choice in self._choices.values())
        at = {axis: slider.value for axis, slider in self.sliders.items() if axis not in across}
        return kd.plots.Slice(self._dataset, field, experiment, across, at)

    def _chosen(self, name: str) -> None:
        if name != "Field":
            self._make_sliders()
        self._changed()

    def _make_sliders(self) -> None:
        self.sliders = {}
        view, time = self.view, self._dataset.time_axis
        for axis in [*view.raster.fixed] or view.across[1:] * self._preview:
            stops = view.stops(axis)
            start = (0 if self._preview else -1) if axis == time else len(stops) // 2
            self.sliders[axis] = w.SelectionSlider(
                options=[(view.number(axis, stop), stop) for stop in stops],
                value=stops[start],
                continuous_update=self._preview,
                **labelled(view.raster.label(axis)),
            ).add_class("kd-slider")
            self.sliders[axis].observe(lambda _: self._changed(), "value")
        refill(self, *self._choices.values(), *self.sliders.values())
