"""What the tabs have in common."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import ipywidgets as w

import kd_engine as kd
from kd_widgets.runner import Runner
from kd_widgets.views.parts import Notice, show
from kd_widgets.views.settings import SettingsPanel


def is_saved_run(source: object) -> bool:
    return isinstance(source, str | PathLike) and Path(source).suffix == ".kd"


class Page(w.VBox):
    """A tab. `build` makes its parts once, and `refresh` brings them up to date with the runner."""

    notice: Notice  # Of a page that has one.

    def __init__(self, runner: Runner, settings: SettingsPanel) -> None:
        self.runner, self.settings = runner, settings
        super().__init__(self.build())
        self.add_class("kd-page")

    def build(self) -> list[w.Widget]:
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError

    def reopen(self, path: Path) -> None:
        def take_up() -> None:
            self.runner.open(search)
            self.notice.say(f"Reopened {path.name} at generation {search.generation}.")

        with self.notice.during("Reading…"):
            search = kd.DLGA.load(path)
            self.unless_work_is_lost(f"Discard it and reopen {path.name}", take_up)

    def unless_work_is_lost(self, label: str, act: Callable[[], None]) -> None:
        if self.runner.unsaved:
            words = "Nothing has changed yet: this would replace a run that is not saved."
            self.notice.ask(words, label, act)
        else:
            act()


class WhenJudged(w.VBox):
    """Parts that need a result. While the run goes on, those of the last one stay, dimmed."""

    def __init__(self, runner: Runner, *parts: w.Widget) -> None:
        self.runner, self._notice, self._body = runner, Notice(), w.VBox(parts)
        super().__init__([self._notice, self._body.add_class("kd-page")])
        self.result: kd.Result | None = None

    def renew(self) -> kd.Result | None:
        """The runner's result, if it is not the one on show."""
        runner, latest = self.runner, self.runner.judged
        news = latest if latest is not self.result else None
        self.result = latest or (self.result if runner.record.generations else None)
        show(self._body, self.result)
        (self._body.remove_class if latest else self._body.add_class)("kd-stale")
        if latest or (self.result and runner.status == "running"):
            self._notice.say("")
        elif runner.status == "paused" and runner.record.generations:
            self._notice.ask("The run is paused.", "Judge it as it stands", runner.conclude)
        else:
            self._notice.say("This fills in once the run has finished, or after a Step.")
        return news
