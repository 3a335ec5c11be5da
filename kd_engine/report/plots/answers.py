"""The figures of the equations that a run found."""

import numpy as np

from kd_engine.data.dataset import PDEDataset
from kd_engine.notation.curves import Curve
from kd_engine.notation.equation import Equation
from kd_engine.report.plots.panels import BLUE, GREEN, ORANGE, PINK, Chart, Plot, Statement, series
from kd_engine.results.result import Finding, Result


def equation(result: Result) -> Plot:
    lines = []
    for finding in result.findings:
        lines.append(("yours" if result.config.answer else "recommended", finding.equation))
        if not finding.fittest.same_terms(finding.equation):
            lines.append(("fittest", finding.fittest))
        if reference := _reference(result.dataset, finding.equation):
            lines.append(("reference", reference))
    caption = "The answer, in the units of the data" + "".join(
        words
        for label, words in {
            "fittest": ", with the equation of lowest fitness where that has other terms",
            "reference": ", beside the equation that the data are known to obey",
        }.items()
        if label in dict(lines)
    )
    return Plot("Equation", caption + ".", (Statement(tuple(lines)),))


def front(finding: Finding, selected: Finding | None = None) -> Plot:
    """The first series of dots has a point for each row of `finding.front`."""
    rows = finding.front
    tokens, errors = np.transpose([(row.tokens, row.nmse) for row in rows])
    answer, fittest = np.transpose([(r.recommended, r.fittest and not r.recommended) for r in rows])
    lines = [
        series("", "line", BLUE, tokens, np.minimum.accumulate(errors)),
        series("answer", "mark", GREEN, tokens[answer], errors[answer]),
        series("fittest" * int(fittest.any()), "mark", PINK, tokens[fittest], errors[fittest]),
    ]
    if selected:
        (row,) = (row for row in selected.front if row.recommended)
        on_front = [r for r in rows if r.equation.same_terms(row.equation)]
        row = on_front[0] if on_front else row
        lines.append(series("selected", "ring", ORANGE, [row.tokens], [row.nmse]))
    lines.append(series("best of its size", "dots", BLUE, tokens, errors))
    title = f"Front of {finding.equation.lhs}"
    reach = 0.5, tokens.max() + 0.5
    chart = Chart(title, "tokens", "NMSE (lower is better)", tuple(lines), True, True, reach)
    caption = (
        "Error against complexity, for each equation that fits better than all shorter ones. "
        "Look for the last steep drop: tokens beyond it buy little."
    )
    return Plot(title, caption, (chart,))


def curves(found: Equation, dataset: PDEDataset) -> Plot:
    """A panel for each coefficient that varies. There may be none."""
    reference, charts = _reference(dataset, found), []
    for term, curve in found.curves.items():
        x = np.linspace(*curve.domain, 200)
        lines = [
            series("95% band", "band", BLUE, x, curve.band(x)),
            series("closed form" if curve.form else "estimate", "line", BLUE, x, curve(x)),
        ]
        true = reference.terms.get(term) if reference else None
        if isinstance(true, Curve) and true.axis == curve.axis:
            lines.append(series("reference", "dashed", ORANGE, x, true(x)))
        title, unit = f"Coefficient of {term} in {found.lhs}", dataset.units.get(curve.axis)
        axis = f"{curve.axis} ({unit})" if unit else curve.axis
        charts.append(Chart(title, axis, "coefficient", tuple(lines)))
    caption = (
        "Each coefficient that varies, with its 95% band, given that the terms are the true ones. "
        "A band can be too narrow to see."
    )
    return Plot(f"Varying coefficients of {found.lhs}", caption, tuple(charts))


def _reference(dataset: PDEDataset, found: Equation) -> Equation | None:
    return next((e for e in dataset.references if e.left.field == found.left.field), None)
