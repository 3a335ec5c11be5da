"""The recommended equation, with the fittest beside it where the two differ."""

from collections.abc import Sequence
from html import escape

import ipywidgets as w

import kd_engine as kd
from kd_widgets.runner import Runner
from kd_widgets.views.layout import box, show, text


class EquationCard(w.VBox):
    def __init__(self, css_class: str) -> None:
        self.title, self.note = w.HTML(), w.HTML()
        self.math = w.HTMLMath().add_class("kd-math")
        super().__init__([self.title, self.math, self.note])
        self.add_class("kd-card").add_class(css_class)

    def present(self, title: str, equations: Sequence[kd.Equation], note: str) -> None:
        self.title.value = text(title, "kd-title")
        self.math.value = "<br>".join(rf"\({escape(e.latex(), quote=False)}\)" for e in equations)
        self.note.value = text(note, "kd-help")


class AnswerView(w.VBox):
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.recommended, self.fittest = EquationCard("kd-recommended"), EquationCard("kd-fittest")
        super().__init__([box("kd-cards", self.recommended, self.fittest)])
        runner.observe(self._refresh, ["record", "status"])
        self._refresh()

    def _refresh(self, change: object = None) -> None:
        snapshot, generations = self.runner.snapshot, self.runner.record.generations
        show(self.fittest, generations and _differ(generations[-1]))
        if generations:
            latest = generations[-1]
            note = f"NMSE {kd.format_number(latest.nmse, 2)}. {kd.NMSE_CAVEAT}"
            self.recommended.present("Recommended equation", latest.equations, note)
            self.fittest.present(
                f"Fittest at epsilon = {latest.epsilon:g}",
                latest.fittest_equations,
                f"Fitness {kd.format_number(latest.best_fitness, 3)}: NMSE plus epsilon a token.",
            )
        elif snapshot and snapshot.equations:
            note = "A first look, while the surrogate is still learning. It may change."
            self.recommended.present("Provisional equation", snapshot.equations, note)
        else:
            self.recommended.present("Recommended equation", [], "It appears here during the run.")


def _differ(generation: kd.Generation) -> bool:
    return not all(map(kd.Equation.same_terms, generation.equations, generation.fittest_equations))
