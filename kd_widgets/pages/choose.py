"""The Choose tab: pick from the front or type an equation, see it judged, and steer the search."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w

import kd_engine as kd
from kd_widgets.pages.page import Page, WhenJudged
from kd_widgets.views.figure import Plots
from kd_widgets.views.markup import formula, text, verdict
from kd_widgets.views.parts import Edits, Notice, box, button, entry, heading, refill, show

_LISTS = {"required_terms": "required", "banned_terms": "banned"}


class ChoosePage(Page):
    def build(self) -> list[w.Widget]:
        self.side = w.Dropdown(description="Equation for").add_class("kd-short")
        self.front, self.curves = Plots(pick=self._pick), Plots()
        self.listed = w.Dropdown(description="On the front").add_class("kd-wide")
        self.typed = entry("Or your own", "", self._judge_typed)
        judge = button("Judge", "balance-scale", "Fit and judge this equation", self._judge_typed)
        self.math = w.HTMLMath().add_class("kd-math").add_class("kd-under")
        self.verdict = w.HTML().add_class("kd-under")
        self.terms, self.rules, self.notice = box("kd-terms"), box("kd-row"), Notice()
        self.adopt = button(
            "Make this the answer", "check", "Check and Keep then use it", self._adopt
        )
        self.rivals = w.HTMLMath().add_class("kd-table")
        self._findings: dict[str, kd.Finding] = {}
        self._edits = Edits()
        self._edits.watch(self.side, lambda: self._select(self._answer))
        self._edits.watch(self.listed, lambda: self._pick(self.listed.index))
        card = w.VBox([self.math, self.verdict, self.terms, box("kd-row", self.adopt)])
        self.judged = WhenJudged(
            self.runner,
            self.side,
            box("kd-row", self.listed, self.typed, judge),
            box("kd-choice", self.front, card.add_class("kd-card").add_class("kd-selected")),
            self.curves,
            heading("Beside the rest", "Above 0, the samples prefer the selected equation."),
            self.rivals,
        )
        return [self.notice, self.rules, self.judged]

    def refresh(self) -> None:
        if result := self.judged.renew():
            self._findings = {finding.equation.pattern: finding for finding in result.findings}
            self._fill(self.side, result.solved_fields, self.side.index or 0)
            show(self.side, len(result.findings) > 1)
            self.notice.say("")
            self._select(self._answer)
        self._show_rules()

    @property
    def _answer(self) -> kd.Finding:
        assert self.judged.result
        return self.judged.result.finding(self.side.value)

    def _pick(self, row: int | None) -> None:
        if row is not None:
            self._judge(self._answer.front[row].equation.pattern)

    def _judge_typed(self) -> None:
        self._judge(self.typed.value)

    def _judge(self, equation: str) -> None:
        with self.notice.during("Asking the samples…"):
            if equation not in self._findings:
                self._findings[equation] = self.runner.judge(equation)
            self._select(self._findings[equation])

    def _select(self, finding: kd.Finding) -> None:
        self.selected, equation, dataset = finding, finding.equation, self.runner.search.dataset
        fields = self.side.options
        self._fill(self.side, fields, fields.index(dataset.fields[equation.left.field]))
        rows = self._answer.front
        place = next((i for i, row in enumerate(rows) if row.equation.same_terms(equation)), None)
        self._fill(self.listed, [f"{row.tokens}: {row.equation.text(3)}" for row in rows], place)
        self.typed.placeholder = self._answer.equation.pattern
        self.front.present(kd.plots.front(self._answer, finding))
        self.curves.present(kd.plots.curves(equation, dataset))
        self.math.value, self.verdict.value = formula(equation), verdict(finding)
        self.rivals.value = finding.rivals._repr_html_()
        self.adopt.disabled = equation.same_terms(self._answer.equation)

        names = "term", "coefficient", "95% interval", "share"
        cells = [w.HTML(text(name, "kd-help")) for name in (*names, "", "")]
        for row in finding.terms:
            bar = f'<meter value="{row.share:.3f}"></meter> '
            cells += [w.HTML(bar * (n == "share") + text(row.cells()[n])) for n in names]
            term = f"{equation.lhs}: " * (len(fields) > 1) + row.term
            for label, name in zip(("Require", "Ban"), _LISTS, strict=True):
                cells.append(button(label, "", f"{label} {term}", partial(self._rule, term, name)))
        refill(self.terms, *cells)

    def _rule(self, term: str, into: str | None) -> None:
        """Move a term into one of the two lists, or out of both."""
        lists = {
            name: [other for other in getattr(self.runner.config, name) if other != term]
            + [term] * (name == into)
            for name in _LISTS
        }
        self._update(**lists, **({"answer": None} if into else {}))

    def _adopt(self) -> None:
        self._update(answer=self.selected.equation.pattern)

    def _update(self, **changes: Any) -> None:
        with self.notice.during(""):
            self.runner.update(**changes)

    def _show_rules(self) -> None:
        config = self.runner.config
        undo: dict[str, Callable[[], None]] = {
            f"{word}: {term}": partial(self._rule, term, None)
            for name, word in _LISTS.items()
            for term in getattr(config, name)
        }
        if config.answer:
            undo[f"answer: {config.answer}"] = partial(self._update, answer=None)
        if list(undo) != [chip.description for chip in self.rules.children]:
            chips = [button(label, "times", "Undo this", action) for label, action in undo.items()]
            refill(self.rules, *chips)

    def _fill(self, menu: w.Dropdown, options: Any, index: int | None) -> None:
        with self._edits:
            menu.options = options
            menu.index = index if index is None else min(index, len(options) - 1)
