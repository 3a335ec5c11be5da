"""The recommended equation, with its verdict and intervals, and the fittest where that differs."""

from collections.abc import Sequence

import ipywidgets as w

import kd_engine as kd
from kd_widgets.runner import Runner
from kd_widgets.views.markup import formula, text, verdict
from kd_widgets.views.parts import box, show


class EquationCard(w.VBox):
    def __init__(self, css_class: str) -> None:
        self.title, self.note = w.HTML(), w.HTML().add_class("kd-under")
        self.math = w.HTMLMath().add_class("kd-math")
        super().__init__([self.title, self.math, self.note])
        self.add_class("kd-card").add_class(css_class)

    def present(self, title: str, equations: Sequence[kd.Equation], note: str) -> None:
        self.title.value = text(title, "kd-title")
        self.math.value = "<br>".join(map(formula, equations))
        self.note.value = text(note, "kd-help")


class AnswerView(w.VBox):
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.recommended, self.fittest = EquationCard("kd-recommended"), EquationCard("kd-fittest")
        self.evidence = w.HTML().add_class("kd-card").add_class("kd-evidence")
        super().__init__([box("kd-cards", self.recommended, self.evidence, self.fittest)])
        runner.observe(self._refresh, ["record", "status", "dataset"])
        self._refresh()

    def _refresh(self, change: object = None) -> None:
        equations, result = self.runner.equations, self.runner.judged
        latest = next(reversed(self.runner.record.generations), None)
        if result:
            several = len(equations) > 1
            title = "Your equation" if result.config.answer else "Recommended equation"
            title, note = title + "s" * several, result.findings[0].note
            self.evidence.value = "".join(
                verdict(finding, named=several) + finding.terms._repr_html_()
                for finding in result.findings
            )
        elif latest:
            title = "Recommended so far"
            note = f"NMSE {kd.format_number(latest.nmse, 2)}. {kd.NMSE_CAVEAT}"
        elif equations:
            title, note = "Provisional equation", "A first look, while the surrogate still learns."
        else:
            title, note = "Recommended equation", "It appears here during the run."
        self.recommended.present(title, equations, note)
        show(self.evidence, result)
        show(self, self.runner.dataset is not None)

        fittest = latest.fittest_equations if latest else ()
        show(self.fittest, not all(map(kd.Equation.same_terms, equations, fittest)))
        if latest:
            note = f"Fitness {kd.format_number(latest.best_fitness, 3)}: NMSE plus epsilon a token."
            self.fittest.present(f"Fittest at epsilon = {latest.epsilon:g}", fittest, note)
