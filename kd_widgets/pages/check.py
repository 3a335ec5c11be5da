"""The Check tab: the forward solution, both sides of the equation, and the surrogate."""

from concurrent.futures import Future

import ipywidgets as w

import kd_engine as kd
from kd_widgets.notebook import BACKGROUND
from kd_widgets.pages.page import Page, WhenJudged
from kd_widgets.views.figure import Plots
from kd_widgets.views.markup import text
from kd_widgets.views.parts import Notice, box
from kd_widgets.views.slicer import Slicer

_CHECKS = ("Forward solution", "forward"), ("Both sides", "residual"), ("Surrogate", "surrogate")


class CheckPage(Page):
    def build(self) -> list[w.Widget]:
        self.check = w.ToggleButtons(options=_CHECKS)
        self.check.observe(lambda _: self._request(), "value")
        self.slicer = Slicer(self._request, preview=False)
        self.notice, self.plots, self.caption = Notice(), Plots(), w.HTML()
        self.drawing: Future[None] | None = None
        self._wanted: kd.plots.Slice | None = None
        controls = box("kd-row", self.check, self.slicer)
        self.judged = WhenJudged(self.runner, controls, self.caption, self.plots, self.notice)
        return [self.judged]

    def refresh(self) -> None:
        if result := self.judged.renew():
            self._figures = kd.plots.Figures(result)
            self._request()

    def _request(self) -> None:
        if not (result := self.judged.result):
            return
        name = self.check.value
        self.slicer.offer(result.dataset, self._figures.fields(name))
        if self.drawing:
            self.drawing.cancel()
        self.plots.add_class("kd-stale")
        self.caption.value = text("Solving forward…" if name == "forward" else "Drawing…")
        self._wanted = view = self.slicer.view
        self.drawing = BACKGROUND.submit(self._draw, self._figures, name, view)

    def _draw(self, figures: kd.plots.Figures, name: str, view: kd.plots.Slice) -> None:
        plot = kd.plots.Plot("It cannot be drawn", "", ())
        with self.notice.during(""):
            plot = figures.of_slice(name, view)
        with self.runner.lock:
            # A picture that took long may be of an answer that has been replaced since.
            if view is self._wanted and self.runner.status != "closed":
                self.plots.present(plot)
                self.plots.remove_class("kd-stale")
                self.caption.value = f"{text(plot.title + '.', 'kd-title')} {text(plot.caption)}"
