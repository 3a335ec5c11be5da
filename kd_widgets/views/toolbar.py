"""The buttons, the pace, and the line that says what the run is doing."""

import ipywidgets as w
import traitlets as t

from kd_widgets.runner import Runner
from kd_widgets.views.markup import text
from kd_widgets.views.parts import box, button, cause, show

_PACES = (1, 2, 5, 10, 20, None)
_PHASES = {
    "screening": "Looking for outliers: sample {done:,} of {total:,}",
    "training": "Training the surrogate: update {done:,} of {total:,}",
    "sampling": "Reading derivatives: point {done:,} of {total:,}",
    "search": "Generation {done:,} of {total:,}",
    "refinement": "Checking the finalists against the samples",
}


class Toolbar(w.VBox):
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.run = button("Run", "play", "Train the surrogate, then evolve equations", runner.run)
        self.run.button_style = "primary"
        self.pause = button("Pause", "pause", "Stop for now, in any phase", runner.pause)
        self.step = button("Step", "step-forward", "Advance one generation", runner.step)
        self.reset = button("Reset", "undo", "Start over, keeping the surrogate", self._reset)
        self.generations = w.BoundedIntText(
            runner.generations, min=1, max=10**9, description="Generations"
        ).add_class("kd-short")
        t.link((runner, "generations"), (self.generations, "value"))
        self.pace = w.Dropdown(options=list(map(_pace_option, _PACES)), description="Pace")
        self.pace.add_class("kd-short")
        self._show_pace()
        self.pace.observe(self._choose_pace, "value")
        self.bar = w.FloatProgress(max=1).add_class("kd-progress")
        self.line = w.HTML().add_class("kd-status")
        self.problem = w.HTML().add_class("kd-error")
        buttons = self.run, self.pause, self.step, self.reset
        super().__init__(
            [
                box("kd-row", *buttons, self.generations, self.pace),
                box("kd-row", self.bar, self.line),
                self.problem,
            ]
        )
        runner.observe(self._show_pace, "pace")
        runner.observe(self._refresh, ["status", "record", "dataset", "refusal"])
        self._refresh()

    def _reset(self) -> None:
        (self.runner.undo_reset if self.runner.can_undo_reset else self.runner.reset)()

    def _show_pace(self, change: object = None) -> None:
        option = _pace_option(self.runner.pace)
        if option not in self.pace.options:
            self.pace.options = (option, *map(_pace_option, _PACES))
        self.pace.value = option[1]

    def _choose_pace(self, change: object) -> None:
        self.runner.pace = self.pace.value or None

    def _refresh(self, change: object = None) -> None:
        status, snapshot, error = self.runner.status, self.runner.snapshot, self.runner.error
        self.run.description = {"paused": "Resume", "finished": "Continue"}.get(status, "Run")
        self.step.disabled = bool(self.runner.refusal) or self.runner.dataset is None
        self.run.disabled = status == "running" or self.step.disabled
        self.pause.disabled = status != "running"
        undo = self.runner.can_undo_reset
        self.reset.description = "Undo reset" if undo else "Reset"
        self.reset.disabled = status == "ready" and not undo

        activity = "Press Run to find the equation" if status == "ready" else "Starting"
        if self.runner.dataset is None:
            activity = "Choose data below"
        elif self.runner.refusal:
            activity = f"Mend the setting {self.runner.refusal} first"
        elif snapshot is not None:
            phase, done, total = snapshot.phase, snapshot.done, snapshot.total
            if phase == "search" or (phase == "refinement" and done == total):
                phase, done, total = "search", self.runner.search.generation, self.runner.planned
            activity = _PHASES.get(phase, phase.capitalize()).format(done=done, total=total)
            self.bar.value = done / total
        if snapshot is None:
            self.bar.value = 0
        self.bar.bar_style = {"finished": "success", "failed": "danger"}.get(status, "")
        self.line.value = f"<b>{status.capitalize()}</b> · {text(activity)}"
        self.problem.value = text(cause(error)) if error else ""
        show(self.problem, error)


def _pace_option(pace: float | None) -> tuple[str, float]:
    return ("full speed", 0) if pace is None else (f"{pace:g} a second", pace)
