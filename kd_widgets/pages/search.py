"""The Search tab: the library, the population over time, and its leaders in any generation."""

import ipywidgets as w

import kd_engine as kd
from kd_widgets.pages.page import Page
from kd_widgets.views.figure import Plots
from kd_widgets.views.markup import table, text
from kd_widgets.views.parts import Edits, box, heading, show


class SearchPage(Page):
    def build(self) -> list[w.Widget]:
        self.tokens, self.plots = w.HTML(), Plots()
        self.slider = w.IntSlider(1, min=1, max=1, description="Generation").add_class("kd-slider")
        self.slider.continuous_update = False  # Or the browser echoes old values as it grows.
        self.follow = w.Checkbox(True, description="Follow the run", indent=False)
        self.leaders = w.HTMLMath().add_class("kd-table")
        self._edits = Edits()
        self._edits.watch(self.slider, self._go_back)
        self.follow.observe(lambda _: self.refresh(), "value")
        title = heading("Leaders", "The fittest distinct members of the population.")
        self.past = w.VBox([title, box("kd-row", self.slider, self.follow), self.leaders])
        return [self.settings.rows["library"], self.tokens, self.plots, self.past]

    def refresh(self) -> None:
        runner, record = self.runner, self.runner.record
        if runner.dataset is not None:
            self.tokens.value = text(f"In use: {', '.join(runner.search.library)}", "kd-help")
        figures = kd.plots.spread, kd.plots.diversity, kd.plots.complexity
        self.plots.present(*(plot(record, runner.horizon) for plot in figures))
        show(self.past, record.generations)
        with self._edits, self.slider.hold_sync():
            self.slider.max = max(1, len(record.generations))
            if self.follow.value:
                self.slider.value = self.slider.max
        self._show_leaders()

    def _go_back(self) -> None:
        with self.runner.lock:
            self.follow.value = self.slider.value == self.slider.max
            self._show_leaders()

    def _show_leaders(self) -> None:
        for generation in self.runner.record.generations[self.slider.value - 1 :][:1]:
            rows = [("recommended", equation) for equation in generation.equations]
            rows += [(kd.format_number(fitness, 3), e) for e, fitness in generation.leaders]
            head = f"in generation {generation.index:,}"
            self.leaders.value = table([{"fitness": left, head: e} for left, e in rows])
