"""What a file leaves open, asked with menus."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w
import traitlets as t

import kd_engine as kd
from kd_widgets.views.markup import labelled, text
from kd_widgets.views.parts import box, refill, show


class Questions(w.VBox):
    """Questions come in rounds. Changing an answer withdraws the rounds that followed from it."""

    def __init__(self, answered: Callable[[], None]) -> None:
        super().__init__()
        self.add_class("kd-questions")
        self._answered = answered
        self._rounds: list[list[tuple[kd.Question, w.DOMWidget]]] = []
        self.clear()

    @property
    def answers(self) -> dict[str, Any]:
        """Keywords for `kd.load`."""
        return {
            question.keyword: [question.choices[label] for label in menu.value]
            if question.several
            else question.choices[menu.value]
            for asked in self._rounds
            for question, menu in asked
            if menu.value
        }

    def clear(self, kept: int = 0) -> None:
        del self._rounds[kept:]
        refill(self, *self.children[:kept])
        show(self, kept)

    def ask(self, doubt: kd.AmbiguousData) -> bool:
        """Add a round, and tell whether it has any question that was not asked before."""
        before = [question for asked in self._rounds for question, _ in asked]
        asked = [(q, _menu(q)) for q in doubt.questions if q not in before]
        if asked:
            self._rounds.append(asked)
            kept = len(self._rounds)
            for _, menu in asked:
                menu.observe(lambda _: self._changed(kept), "value")
            rows = [
                box("kd-row", w.HTML(text(question.prompt, "kd-title")), menu)
                for question, menu in asked
            ]
            cause = str(doubt).partition(doubt.questions[0].prompt)[0].splitlines()[:1]
            self.children += (
                w.VBox([w.HTML(text("".join(cause).removesuffix("For example:"))), *rows]),
            )
            show(self, True)
        return bool(asked)

    def _changed(self, kept: int) -> None:
        self.clear(kept)
        if all(menu.value for _, menu in self._rounds[-1]):
            self._answered()


class _Ticks(w.Box):
    """A choice of several. A list to click with Ctrl held down is too easily missed."""

    value = t.Tuple()

    def __init__(self, labels: list[str]) -> None:
        self._ticks = {label: w.Checkbox(indent=False, **labelled(label)) for label in labels}
        super().__init__(list(self._ticks.values()))
        self.add_class("kd-row")
        for tick in self.children:
            tick.observe(self._read, "value")

    def _read(self, change: object) -> None:
        self.value = tuple(label for label, tick in self._ticks.items() if tick.value)


def _menu(question: kd.Question) -> w.DOMWidget:
    labels = list(question.choices)
    if question.several:
        return _Ticks(labels)
    options = [("choose…", ""), *zip(labels, labels, strict=True)]
    return w.Dropdown(options=options, tooltip=question.prompt)
