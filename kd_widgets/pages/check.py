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

_FORWARD, _SIDES, _SURROGATE = _CHECKS = "Forward solution", "Both sides", "Surrogate"
_Job = tuple[kd.Result, str, kd.plots.Slice]


class CheckPage(Page):
    def build(self) -> list[w.Widget]:
        self.check = w.ToggleButtons(options=_CHECKS)
        self.check.observe(lambda _: self._request(), "value")
        self.slicer = Slicer(self._request, preview=False)
        self.notice, self.plots, self.caption = Notice(), Plots(), w.HTML()
        self.drawing: Future[None] | None = None
        self._wanted: _Job | None = None
        self._simulations: dict[int, kd.Simulation] = {}
        controls = box("kd-row", self.check, self.slicer)
        self.judged = WhenJudged(self.runner, controls, self.caption, self.plots, self.notice)
        return [self.judged]

    def refresh(self) -> None:
        if self.judged.renew():
            self._simulations = {}
            self._request()

    def _request(self) -> None:
        if not (result := self.judged.result):
            return
        check = self.check.value
        fields = result.dataset.fields if check == _SURROGATE else result.solved_fields
        self.slicer.offer(result.dataset, fields)
        if self.drawing:
            self.drawing.cancel()
        self.plots.add_class("kd-stale")
        self.caption.value = text("Solving forward…" if check == _FORWARD else "Drawing…")
        self._wanted = job = result, check, self.slicer.view
        self.drawing = BACKGROUND.submit(self._draw, job, self._simulations)

    def _draw(self, job: _Job, solved: dict[int, kd.Simulation]) -> None:
        (result, check, view), plot = job, kd.plots.Plot("It cannot be drawn", "", ())
        with self.notice.during(""):
            if check != _FORWARD:
                plot = (kd.plots.residual if check == _SIDES else kd.plots.surrogate)(result, view)
            else:
                if view.experiment not in solved:
                    solved[view.experiment] = result.simulate(experiment=view.experiment)
                plot = kd.plots.forward(view, solved[view.experiment])
        with self.runner.lock:
            # A picture that took long may be of an answer that has been replaced since.
            if job is self._wanted and self.runner.status != "closed":
                self.plots.present(plot)
                self.plots.remove_class("kd-stale")
                self.caption.value = f"{text(plot.title + '.', 'kd-title')} {text(plot.caption)}"
