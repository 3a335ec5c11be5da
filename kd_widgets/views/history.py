"""Live plots of the record: the surrogate's losses, and the search's convergence."""

import math
from collections.abc import Sequence
from typing import TypeVar

import bqplot as bq
import ipywidgets as w
import numpy as np
from matplotlib import ticker

from kd_widgets.runner import Runner
from kd_widgets.views.figure import BLUE, GREEN, ORANGE, axes, framed, key_entry

_MOST_POINTS = 1000  # On a line. With more, the browser falls behind.
_NAMED_CHANGES = 4

Item = TypeVar("Item")


class _LogPlot:
    """A count along the bottom, and a logarithmic score up the side."""

    def __init__(self, x_label: str, y_label: str) -> None:
        self.scales = {"x": bq.LinearScale(), "y": bq.LogScale()}
        self.axes = axes(self.scales["x"], x_label, self.scales["y"], y_label)
        self.axes[0].tick_format, self.axes[1].tick_format = ",d", ".0e"
        self.key = w.HTML()

    def line(self, colour: str, **style: object) -> bq.Lines:
        return bq.Lines(scales=self.scales, colors=[colour], **style)

    def dots(self, colour: str, **style: object) -> bq.Scatter:
        return bq.Scatter(scales=self.scales, colors=[colour], **style)

    def frame(self, last: int, scores: Sequence[float]) -> None:
        """Fit the axes to the data, in whole decades so that they seldom move."""
        decades = [math.log10(score) for score in scores if 0 < score < math.inf] or [-3, -0.5]
        low, high = math.floor(min(decades) - 0.05), math.ceil(max(decades) + 0.05)
        ticks = np.asarray(ticker.MaxNLocator(4, integer=True).tick_values(0, last))
        x_ticks = ticks[ticks <= last]
        y_ticks = 10.0 ** np.arange(high, low - 1, -math.ceil((high - low) / 6))
        limits = (0, last), (10.0**low, 10.0**high)
        for axis, (start, stop), values in zip(self.axes, limits, (x_ticks, y_ticks), strict=True):
            with axis.scale.hold_sync():
                axis.scale.min, axis.scale.max = start, stop
            axis.tick_values = values


class LossPlot(_LogPlot):
    def __init__(self, runner: Runner) -> None:
        super().__init__("update", "mean squared error / variance")
        self.runner = runner
        self.training, self.validation = self.line(BLUE), self.line(ORANGE)
        self.kept = self.dots(GREEN, marker="diamond", default_size=90)
        marks = [self.training, self.validation, self.kept]
        self.view = framed("Surrogate training", marks, self.axes, self.key)
        self._drawn: object = None
        runner.observe(self._refresh, "record")
        self._refresh()

    def _refresh(self, change: object = None) -> None:
        record = self.runner.record
        if record.losses == self._drawn:
            return
        self._drawn, losses = record.losses, _thinned(record.losses)
        updates, training, validation = zip(*losses, strict=True) if losses else ((), (), ())
        kept = [loss for loss in record.losses if loss.update == record.kept_update]
        self.frame(max(updates, default=400), training + validation)
        _draw(self.training, updates, training)
        _draw(self.validation, updates, validation)
        heights = [k.training if math.isnan(k.validation) else k.validation for k in kept]
        _draw(self.kept, [loss.update for loss in kept], heights)
        self.key.value = (
            key_entry("━", BLUE, "training")
            + key_entry("━", ORANGE, "validation")
            + key_entry("◆", GREEN, f"kept: update {record.kept_update:,}" if kept else "kept")
        )


class ConvergencePlot(_LogPlot):
    def __init__(self, runner: Runner) -> None:
        super().__init__("generation", "fitness (lower is better)")
        self.runner = runner
        self.best, self.median = self.line(BLUE), self.line(GREEN, stroke_width=1)
        self.latest = self.dots(BLUE, default_size=30)  # A line of one point is invisible.
        self.changes = self.line(ORANGE, line_style="dashed", stroke_width=1.5)
        marks = [self.changes, self.median, self.best, self.latest]
        self.view = framed("Convergence", marks, self.axes, self.key)
        self._drawn: object = None
        runner.observe(self._refresh, ["record", "status", "generations"])
        self._refresh()

    def _refresh(self, change: object = None) -> None:
        record, last = self.runner.record, self.runner.planned or self.runner.generations
        if (state := (len(record.generations), record.changes, last)) == self._drawn:
            return
        self._drawn, generations = state, _thinned(record.generations)
        index = [generation.index for generation in generations]
        best = [generation.best_fitness for generation in generations]
        median = [generation.fitness_quartiles[1] for generation in generations]
        self.frame(last, best + median)
        _draw(self.best, index, best)
        _draw(self.median, index, median)
        _draw(self.latest, index[-1:], best[-1:])
        changed = sorted({change.generation for change in record.changes})
        rule = [self.scales["y"].min, self.scales["y"].max, math.nan]
        _draw(self.changes, np.repeat(changed, 3).tolist(), rule * len(changed))
        entries = [key_entry("━", BLUE, "best"), key_entry("━", GREEN, "median")]
        for generation, name, value in record.changes[-_NAMED_CHANGES:]:
            entries.append(key_entry("╏", ORANGE, f"after {generation}: {name} = {value}"))
        self.key.value = "".join(entries)


def _thinned(items: Sequence[Item]) -> Sequence[Item]:
    return items[:: -math.ceil(len(items) / _MOST_POINTS) or -1][::-1]


def _draw(mark: bq.Mark, x: Sequence[float], y: Sequence[float]) -> None:
    heights = np.array(y, dtype=float)
    with mark.hold_sync():
        mark.x = np.array(x, dtype=float)
        # One value at or below zero would blank a logarithmic plot.
        mark.y = np.where((heights > 0) & np.isfinite(heights), heights, np.nan)
