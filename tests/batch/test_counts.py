from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kd_engine as kd
from kd_engine.batch.tables import Run, count_equations, count_terms
from kd_engine.notation.tokens import Names

NAMES = Names(("x", "t"), ("u", "v"))


@pytest.fixture(scope="module")
def run(data, quick):
    """Makes a run that found the given terms for each left-hand side."""
    real = kd.Model(verbose=False, **quick).fit(data).result_

    def make(dataset="a", verdict="supported", **found):
        equations = (kd.Equation.from_terms(NAMES, lhs, terms) for lhs, terms in found.items())
        findings = tuple(replace(real.findings[0], equation=e, verdict=verdict) for e in equations)
        return Run(dataset, 0, {}, replace(real, findings=findings))

    return make


def test_terms_and_equations_are_counted_by_dataset_and_left_hand_side(run):
    runs = [
        run(u_t={"u_xx": 9, "u": 1}),
        run(u_t={"u_xx": 1}),
        run(u_t={"u_xx": 2}, verdict="ambiguous"),
        run(u_tt={"u_xx": 5}),
        Run("a", 0, {}, error=MemoryError()),
        run("b", u_t={"v": 1}, v_t={"u": -1}),
    ]
    terms, equations = count_terms(runs), count_equations(runs)
    assert [row[:5] for row in terms] == [
        ("a", "u_t", "u_xx", 3, 4),
        ("a", "u_t", "u", 1, 4),
        ("a", "u_tt", "u_xx", 1, 4),
        ("b", "u_t", "v", 1, 1),
        ("b", "v_t", "u", 1, 1),
    ]
    assert (terms[0].typical, terms[0].range) == (2, (1, 9))
    assert terms[0].spread == pytest.approx(np.std([9, 1, 2], ddof=1))
    assert equations[0][:6] == ("a", "u_t", "u_t = u_xx", 2, 4, 1)
    assert equations[0].terms[0].coefficients == (1, 2)
    assert equations[1].equation.terms == {"u": 1, "u_xx": 9}
    assert list(pd.DataFrame(equations).runs) == [2, 1, 1, 1, 1]
    assert [row["lhs"] for row in runs[-1].records()] == ["u_t", "v_t"]
    assert runs[-1].cells()["equation"] == "u_t = v; v_t = -u"


def test_equal_coefficients_keep_their_digits_in_the_range(run):
    (row,) = count_terms([run(u_t={"u_xx": 1.001})] * 2)
    assert row.cells()["range"] == "1.001 to 1.001"


def test_a_varying_coefficient_is_counted_apart_and_compared_along_its_axis(run):
    curves = [kd.Curve("x", (0, 1), (level, 1)) for level in (1, 3, 2)]
    runs = [run(u_t={"u_x": c}) for c in [*curves, 2.0]]
    varying, constant = terms = count_terms(runs)
    assert [(row.term, row.runs) for row in terms] == [("c(x)*u_x", 3), ("u_x", 1)]
    assert varying.typical == curves[2]
    assert (varying.spread, *varying.range) == pytest.approx((1, 0, 4))
    assert np.isnan(constant.spread)
    assert [row.pattern for row in count_equations(runs)] == ["u_t = c(x)*u_x", "u_t = u_x"]
    assert "varies with x" in terms._repr_html_()
