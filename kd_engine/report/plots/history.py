"""The figures of a run's record. `planned` leaves room for the generations still to come."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from kd_engine.report.plots.panels import BLUE, GREEN, ORANGE, Chart, Plot, Series, series
from kd_engine.results.record import Record

_MOST_POINTS = 500  # On a line. With many more, a browser falls behind a live plot.
_NAMED_CHANGES = 4

Item = TypeVar("Item")


def training(record: Record) -> Plot:
    losses = _thinned(record.losses)
    updates = [loss.update for loss in losses]
    kept = [loss for loss in record.losses if loss.update == record.kept_update]
    heights = [k.training if math.isnan(k.validation) else k.validation for k in kept]
    label = f"kept: update {record.kept_update:,}" if kept else "kept"
    lines = (
        series("training", "line", BLUE, updates, [loss.training for loss in losses]),
        series("validation", "line", ORANGE, updates, [loss.validation for loss in losses]),
        series(label, "mark", GREEN, [loss.update for loss in kept], heights),
    )
    reach = 0, max(updates, default=400)
    chart = Chart(
        "Surrogate training", "update", "squared error / variance", lines, True, True, reach
    )
    caption = (
        "The surrogate's mean squared error on the samples that it learns from and on those held "
        "out, with the update whose weights were kept. Validation uses an average of recent "
        "weights, so it is often the lower of the two."
    )
    return Plot(chart.title, caption, (chart,))


def convergence(record: Record, planned: int = 0) -> Plot:
    index, best = _by_generation(record, "best_fitness")
    lines = [series("best", "line", BLUE, index, best)]
    caption = (
        "The lowest fitness by generation: NMSE plus epsilon for each token. It belongs to the "
        "fittest equation, which need not be the recommended one. Dashes mark changed settings."
    )
    return _plot("Convergence", "best fitness (lower is better)", caption, lines, record, planned)


def spread(record: Record, planned: int = 0) -> Plot:
    index, quartiles = _by_generation(record, "fitness_quartiles")
    low, median, high = zip(*quartiles, strict=True) if quartiles else ((), (), ())
    lines = [
        series("middle half", "band", GREEN, index, [low, high]),
        series("median", "line", GREEN, index, median),
        series("best", "line", BLUE, *_by_generation(record, "best_fitness")),
    ]
    caption = (
        "Fitness across the population. Half of it is renewed at random in every generation, so "
        "the median stays far above the best."
    )
    return _plot("Fitness spread", "fitness (lower is better)", caption, lines, record, planned)


def diversity(record: Record, planned: int = 0) -> Plot:
    lines = [series("", "line", BLUE, *_by_generation(record, "diversity"))]
    caption = "The share of the population that is distinct. Near 0, the search has stalled."
    return _plot("Diversity", "share of distinct genomes", caption, lines, record, planned, (0, 1))


def complexity(record: Record, planned: int = 0) -> Plot:
    lines = [series("", "line", BLUE, *_by_generation(record, "complexity"))]
    caption = "The mean number of tokens in the population's equations."
    return _plot("Complexity", "mean tokens", caption, lines, record, planned, (0,))


def _plot(
    title: str,
    y_label: str,
    caption: str,
    lines: list[Series],
    record: Record,
    planned: int,
    linear: tuple[float, ...] = (),
) -> Plot:
    """A chart by generation. It is logarithmic unless `linear` gives values to reach."""
    last = lines[-1]
    lines.append(series("", "dots", last.colour, last.x[-1:], last.y[-1:]))  # One point is no line.
    older, named = record.changes[:-_NAMED_CHANGES], record.changes[-_NAMED_CHANGES:]
    if older:
        lines.append(series("", "rule", ORANGE, sorted({change.generation for change in older})))
    for change in named:
        label = f"after {change.generation}: {change.name} = {change.value!s:.40}"
        lines.append(series(label * (title == "Convergence"), "rule", ORANGE, [change.generation]))
    reach = 0, max(planned, len(record.generations), 1)
    chart = Chart(title, "generation", y_label, tuple(lines), not linear, True, reach, linear)
    return Plot(title, caption, (chart,))


def _by_generation(record: Record, name: str) -> tuple[list[int], list[Any]]:
    generations = _thinned(record.generations)
    return [g.index for g in generations], [getattr(g, name) for g in generations]


def _thinned(items: Sequence[Item]) -> Sequence[Item]:
    """Evenly spaced items, with the first and the last."""
    return [*items[: -1 : math.ceil(len(items) / _MOST_POINTS) or 1], *items[-1:]]
