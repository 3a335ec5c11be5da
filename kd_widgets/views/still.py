"""A plain output under the widget, for a notebook that is reopened with no kernel.

The widget's style sheet hides it for as long as the widget is alive.
"""

import time
from base64 import b64encode

import ipywidgets as w
from IPython.display import DisplayHandle

import kd_engine as kd
from kd_widgets.notebook import BACKGROUND, variable_of
from kd_widgets.runner import Runner
from kd_widgets.views.markup import formula, text

_HEAD_START = 1.5  # Seconds.


class Still:
    """A reloaded page forgets which output is ours, and only a new display can tell it again.

    `behind` asks for one. It is seen only while the page lacks the latest copy.
    """

    def __init__(self, runner: Runner, widget: object) -> None:
        self._widget, self._copies = widget, 0
        self.behind = w.HTML().add_class("kd-notice").add_class("kd-behind")
        self.runner, self._handle, self._png = runner, DisplayHandle(), ""
        self._shown, self._drawn = False, object()
        runner.observe(self._refresh, ["status", "dataset"])

    def display(self) -> None:
        with self.runner.lock:
            self._handle.display(self._bundle(), raw=True)
            self._shown = True
            self._refresh()

    def _refresh(self, change: object = None) -> None:
        if self._shown and self.runner.status not in ("running", "closed"):
            self._copies += 1
            self._handle.update(self._bundle(), raw=True)
            self.behind.value = self._request()
            # Drawn at once, the figure of new data would hold the widget's own picture back.
            delay = _HEAD_START if self.runner.status == "ready" else 0
            BACKGROUND.submit(self._draw, time.monotonic() + delay)

    def _request(self) -> str:
        name = variable_of(self._widget)
        words = (
            "Since the page was reloaded, the copy of this result that is saved with the notebook "
            f"has fallen behind. To renew it, run display({name or '…'}) in a new cell."
        )
        lacking = f".jp-Notebook:has(.kd-still):not(:has(.{self._mark}))"
        rule = f"{lacking} .kd-behind:has(.for-{self._mark}) {{ display: flex; }}"
        return f"<style>{rule}</style>{text(words, f'for-{self._mark}')}"

    @property
    def _mark(self) -> str:
        return f"kd-copy-{self._handle.display_id}-{self._copies}"

    def _draw(self, not_before: float) -> None:
        time.sleep(max(0, not_before - time.monotonic()))
        dataset, record = self.runner.dataset, self.runner.record
        if dataset is None or self._drawn == (dataset, record):
            return
        figure = kd.plots.measurements(kd.plots.Slice(dataset))
        if record.generations:
            figure = kd.plots.Plot(
                dataset.name, "", figure.panels + kd.plots.convergence(record).panels
            )
        self._drawn, self._png = (dataset, record), b64encode(kd.plots.png(figure)).decode()
        with self.runner.lock:
            self._handle.update(self._bundle(), raw=True)

    def _bundle(self) -> dict[str, str]:
        result, equations = self.runner.judged, self.runner.equations
        if result:
            html, plain = result._repr_html_(), repr(result)
        else:
            plain = "The equation so far, not yet judged:" if equations else "No equation yet."
            html = "".join(f"<p>{part}</p>" for part in (text(plain), *map(formula, equations)))
            plain = "\n".join([plain, *map(str, equations)])
        if self._png:
            html += (
                f'<p><img src="data:image/png;base64,{self._png}" alt="The data and the run"></p>'
            )
        when = f"As of generation {len(self.runner.record.generations):,}."
        html += f"<p><small>{when} Run the cell again for the live widget.</small></p>"
        return {
            "text/html": f'<div class="kd-still {self._mark}">{html}</div>',
            "text/plain": plain,
        }
