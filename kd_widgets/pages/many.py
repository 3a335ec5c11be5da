"""The Many runs tab: the same fit over seeds, resamples and the values of one setting."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import ipywidgets as w

import kd_engine as kd
from kd_widgets.pages.page import Page
from kd_widgets.runner import Worker
from kd_widgets.views.markup import download, table, text
from kd_widgets.views.parts import Notice, box, button, entry, show

_MOST_ROWS = 30
_NEVER_VARIED = ("seed", "answer", "device")
_HELP = (
    "Each run fits the data afresh, with the present settings. Seeds alone show whether the method "
    "settles on one answer. Random halves vary the noise too, so their spread checks the intervals."
)


class ManyRunsPage(Page):
    def build(self) -> list[w.Widget]:
        self.seeds = w.BoundedIntText(5, min=1, max=1000, description="Seeds")
        shares = [("a random half of the points", 0.5), ("all the points", 0)]
        self.resample = w.Dropdown(options=shares, description="Each on")
        names = sorted(kd.DLGAConfig.settings().keys() - _NEVER_VARIED)
        self.varied = w.Dropdown(options=["nothing", *names], description="Also vary")
        self.values = entry("Over", "", self._start)
        self.start = button("Start", "play", "Do the runs, a process on each core", self._start)
        self.cancel = button("Cancel", "stop", "Stop, and keep the finished runs", self._cancel)
        self.bar, self.line = w.IntProgress().add_class("kd-progress"), w.HTML()
        self.notice, self.link = Notice(), w.HTML()
        self.tables = w.HTMLMath().add_class("kd-table").add_class("kd-tally")

        self.sweep: kd.Sweep | None = None
        self.driver: Worker | None = None  # Set while runs are going.
        self._asked: dict[str, Any] = {}  # The arguments of the sweep.
        self._drawn: object = None
        self.varied.observe(self._suggest_values, "value")
        self.runner.observe(self._cancel_if_closed, "status")
        show(self.values, False)
        menus = (menu.add_class("kd-short") for menu in (self.seeds, self.resample, self.varied))
        return [
            w.HTML(text(_HELP, "kd-help")),
            box("kd-row", *menus, self.values),
            box("kd-row", self.start, self.cancel, self.bar, self.line, self.link),
            self.notice,
            self.tables,
        ]

    def refresh(self) -> None:
        runner, sweep = self.runner, self.sweep
        self.start.disabled = bool(self.driver) or runner.dataset is None
        self.cancel.disabled = not self.driver
        show(self.bar, sweep)
        if sweep is None:
            return
        runs, same_data = sweep.runs, self._asked["data"] is runner.dataset
        self.bar.max, self.bar.value = sweep.total, len(runs)
        state = "Running" if self.driver else "Done" if len(runs) == sweep.total else "Cancelled"
        count = f"{len(runs):,} of {sweep.total:,} runs of {self._asked['data'].name}"
        self.line.value = f"<b>{state}</b> · {text(count)}"
        answer = runner.judged if same_data else None
        if self._drawn != (drawn := (sweep, len(runs), answer)):
            self._drawn, self.tables.value = drawn, _tables(sweep, answer)

    def _suggest_values(self, change: Any) -> None:
        row = self.settings.rows.get(change.new)
        show(self.values, row)
        if row:
            self.values.value = row.suggestions()
            self.values.placeholder = "values, with ; between them"

    def _start(self, agreed: bool = False) -> None:
        with self.notice.during(""), self.runner.lock:
            runner, row = self.runner, self.settings.rows.get(self.varied.value)
            asked = {
                "data": runner.search.dataset,
                "config": runner.config.replace(answer=None),  # Or every run would agree with it.
                "generations": runner.horizon,
                "seeds": self.seeds.value,
                "resample": self.resample.value or None,
                "vary": {row.setting.name: row.several(self.values.value)} if row else {},
            }
            if self.driver:
                return
            if self.sweep is None or asked != self._asked:  # The same one goes on where it stopped.
                sweep = kd.Sweep(**asked)
                if self.sweep and any(run.result for run in self.sweep.runs) and not agreed:
                    words, label = "This would replace the runs below.", "Discard them and start"
                    self.notice.ask(words, label, partial(self._start, agreed=True))
                    return
                self.sweep, self._asked = sweep, asked
            elif sum(bool(run.result) for run in self.sweep.runs) == self.sweep.total:
                self.notice.say("These runs are done. Ask for more seeds, or vary a setting.")
                return
            drive = partial(self._drive, self.sweep, self.sweep.steps())
            self.driver = Worker("kd-many-runs", drive, self.sweep.cancel)
            self.driver.start()
            self.link.value = ""
            self.refresh()

    def _cancel(self) -> None:
        if self.sweep:
            self.sweep.cancel()

    def _cancel_if_closed(self, change: Any) -> None:
        if change.new == "closed":
            self._cancel()

    def _drive(self, sweep: kd.Sweep, steps: Generator[kd.Run, None, None]) -> None:
        with self.notice.during(""), closing(steps):
            for _ in steps:
                with self.runner.lock:
                    self.refresh()
            if sweep.runs:
                # A spreadsheet would take a name that starts so for a formula.
                rows = sweep.to_pandas().replace(r"^(?=[-+=@\t\r])", "'", regex=True)
                self.link.value = download("runs.csv", rows.to_csv(index=False).encode())
        with self.runner.lock:
            self.driver = None
            self.refresh()


def _tables(sweep: kd.Sweep, answer: kd.Result | None) -> str:
    sections = {
        "Your answer": list(_agreement(sweep.runs, answer)) if answer else [],
        "Equations": [row.cells() for row in sweep.equations[:_MOST_ROWS]],
        "Terms": [row.cells() for row in sweep.terms[:_MOST_ROWS]],
        "Runs": [row.cells() for row in sweep.runs[-_MOST_ROWS:]],
    }
    return "".join(
        f'<div class="kd-heading">{text(title, "kd-title")} '
        + text(f"At most {_MOST_ROWS} are shown." * (len(rows) == _MOST_ROWS), "kd-help")
        + f"</div>{table([{k: v for k, v in row.items() if k != 'dataset'} for row in rows])}"
        for title, rows in sections.items()
        if rows
    )


def _agreement(runs: Sequence[kd.Run], answer: kd.Result) -> Iterator[dict[str, Any]]:
    """How often each equation of the answer came up, for each value of the varied setting."""
    groups: dict[tuple[tuple[str, str], ...], list[kd.Run]] = {}
    for run in (run for run in runs if run.result):
        groups.setdefault(tuple((k, str(v)) for k, v in run.settings.items()), []).append(run)
    for equation in answer.equations.values():
        for setting, group in groups.items():
            same = sum(f.equation.pattern == equation.pattern for r in group for f in r.findings)
            yield {**dict(setting), "came up in": f"{same} of {len(group)}", "equation": equation}
