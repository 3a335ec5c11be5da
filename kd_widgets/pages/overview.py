"""The first view: the data, the two live plots, and any coefficient that varies."""

import ipywidgets as w

import kd_engine as kd
from kd_widgets.pages.page import Page
from kd_widgets.views.figure import Plots


class OverviewPage(Page):
    def build(self) -> list[w.Widget]:
        self.plots, self.curves = Plots(), Plots()
        self._dataset: object = None
        self._losses: object = None
        return [self.plots, self.curves]

    def refresh(self) -> None:
        runner, dataset, record = self.runner, self.runner.dataset, self.runner.record
        if dataset is None:
            return
        if dataset is not self._dataset:
            view = kd.plots.Slice(dataset)
            title = f"{view.data.name}: {len(view.data):,} points{view.where}"
            self._dataset, self._field = dataset, kd.plots.measurements(view, title)
        if (record.losses, record.kept_update) != self._losses:
            self._losses = record.losses, record.kept_update
            self._training = kd.plots.training(record)
        convergence = kd.plots.convergence(record, runner.horizon)
        self.plots.present(self._field, self._training, convergence)
        self.curves.present(*(kd.plots.curves(equation, dataset) for equation in runner.equations))
