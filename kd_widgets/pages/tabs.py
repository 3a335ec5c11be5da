"""The row of tabs."""

from typing import Any

import ipywidgets as w

from kd_widgets.pages.check import CheckPage
from kd_widgets.pages.choose import ChoosePage
from kd_widgets.pages.data import DataPage
from kd_widgets.pages.keep import KeepPage
from kd_widgets.pages.many import ManyRunsPage
from kd_widgets.pages.overview import OverviewPage
from kd_widgets.pages.page import Page
from kd_widgets.pages.search import SearchPage
from kd_widgets.runner import Runner
from kd_widgets.views.settings import SettingsPanel

PAGES: dict[str, type[Page]] = {
    "Overview": OverviewPage,
    "Data": DataPage,
    "Search": SearchPage,
    "Choose": ChoosePage,
    "Check": CheckPage,
    "Many runs": ManyRunsPage,
    "Keep": KeepPage,
}


class Tabs(w.Tab):
    def __init__(self, runner: Runner, settings: SettingsPanel) -> None:
        super().__init__([w.VBox() for _ in PAGES], titles=tuple(PAGES))
        self.runner, self.settings = runner, settings
        self.observe(self._refresh, "selected_index")
        runner.observe(self._refresh, ["record", "status", "dataset", "config", "generations"])
        runner.observe(self._watch_the_run, "status")
        self.page("Data" if runner.dataset is None else "Overview")

    def page(self, name: str) -> Any:
        """Open a tab, and return it."""
        self.selected_index = list(PAGES).index(name)
        return self._refresh()

    def _watch_the_run(self, change: Any) -> None:
        started = (change.old, change.new) == ("ready", "running")
        if started and self.titles[self.selected_index] == "Data":
            self.page("Overview")

    def _refresh(self, change: object = None) -> Page:
        with self.runner.lock:
            index = self.selected_index or 0
            holder = self.children[index]
            if not holder.children:
                holder.children = [PAGES[self.titles[index]](self.runner, self.settings)]
            if self.runner.status != "closed":  # It might make parts that nothing would close.
                holder.children[0].refresh()
            return holder.children[0]
