import json
import re
import subprocess
import sys
from dataclasses import replace
from html import unescape
from io import BytesIO

import matplotlib
import nbformat
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import kd_engine as kd
from kd_engine.notation.curves import ClosedForm
from kd_engine.notation.tokens import Names
from kd_engine.report.drawing import encode, typeset

QUICK = {"generations": 3, "pop_size": 20, "surrogate_max_epochs": 200, "verbose": False}
NAME = st.text(st.sampled_from("ab1 _$%&{}\\^~<>'\"#-=.温é"), min_size=1, max_size=5).map(
    "q{}z".format
)


@pytest.fixture(scope="module")
def result(trained):
    search = trained.restart()
    list(search.generations(3))
    return search.result()


def test_importing_the_engine_loads_no_plotting():
    code = "import sys, kd_engine; print({'matplotlib', 'jinja2', 'nbformat'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_render_all_writes_every_figure_and_a_page_that_needs_nothing_else(result, tmp_path):
    rendered = kd.VizEngine(tmp_path / "a" / "b", ("svg", "pdf")).render_all(
        result, algorithm=None, dataset=None
    )
    names = set(kd.plots.FIGURES) - {"curves"}
    assert {p.name for p in rendered.figures} == {f"{n}.{s}" for n in names for s in ("svg", "pdf")}
    page = rendered.report.read_text(encoding="utf-8")
    assert page.count("<figcaption>") == len(names)
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "<script" not in page
    for words in (kd.NMSE_CAVEAT, "are clipped", "known to obey", "numpy " + np.__version__):
        assert words in page
    raw = json.loads(unescape(re.search(r'id="raw">(.*?)</pre>', page, re.S)[1]))
    assert raw["findings"][0]["equation"]["terms"] == result.equation.terms
    assert kd.DLGAConfig(**raw["config"]) == result.config


def test_it_replaces_only_its_own_files(result, tmp_path):
    engine, own = kd.VizEngine(tmp_path), tmp_path / "front.svg"
    own.write_text("my kd-widgets fit")
    with pytest.raises(ValueError, match="overwrite=True"):
        engine.render_all(result)
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(own, "my kd-widgets fit")]
    own.unlink()
    assert engine.render_all(result) == engine.render_all(result)


def test_each_figure_is_one_call(result):
    for name in set(kd.plots.FIGURES) - {"curves"}:
        assert isinstance(kd.plot(result, name), Figure)
    assert "lower is better" in kd.plot(result, "convergence").axes[0].get_ylabel()
    for name, words in (("curves", "mode='auto'"), ("loss", "Choose one of")):
        with pytest.raises(ValueError, match=words):
            kd.plot(result, name)


def test_both_sides_share_a_scale_and_their_difference_has_its_own(result):
    left, right, difference = kd.plots.residual(result, kd.plots.Slice(result.dataset)).panels
    assert left.limits == right.limits != difference.limits
    assert np.array_equal(difference.raster.values, right.raster.values - left.raster.values)


@pytest.mark.parametrize("kind", ["grid", "descending, with gaps", "scattered"])
def test_a_slice_compares_each_sample_at_its_own_position(kind):
    def field(points):
        return np.sin(9 * points[..., 0]) + points[..., 1] * points[..., 2]

    axes = {"x": np.linspace(0, 1, 14), "y": np.linspace(2, 3, 15), "t": np.linspace(5, 6, 16)}
    axes["x"] = axes["x"][:: 1 if kind == "grid" else -1]
    values = field(np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1))
    values[:4, :4] = values[:4, :4] if kind == "grid" else np.nan
    data = kd.PDEDataset.from_arrays(axes, {"u": values}, units={"t": "s"})
    view = kd.plots.Slice(data.subsample(2500) if kind == "scattered" else data, at={"t": 6})
    assert (view.across, view.where) == (["x", "y"], " at t = 6 s")
    assert np.nanmax(np.abs(view.misfit(field).values)) < 1e-12
    assert np.nanmean(np.abs(view.picture(field).values - view.raster.values)) < 0.2


def test_a_curve_is_drawn_with_its_band_and_the_truth():
    dataset = kd.load_varying_speed()
    true = dataset.reference.terms["u_x"]
    nodes = np.linspace(*true.domain, 9)
    curve = replace(true, limits=(tuple(true(nodes) - 0.1), tuple(true(nodes) + 0.2)))
    plot = kd.plots.curves(kd.Equation.from_terms(dataset.names, "u_t", {"u_x": curve}), dataset)
    band, line, reference = plot.panels[0].series
    assert band.y - line.y == pytest.approx(np.array([[-0.1], [0.2]]) + 0 * line.y)
    assert reference.y == pytest.approx(-1 - 0.5 * np.sin(reference.x))
    assert kd.plots.png(plot).startswith(b"\x89PNG")


def test_systems_experiments_and_odd_names(heat, tmp_path):
    x, t, u = heat
    names = {"<b>$u$": u, "温度": np.roll(u, 5, axis=1) ** 2}
    parts = [
        kd.PDEDataset.from_arrays(
            {"x_%": x + i, "t": t}, names, name="<script>", units={"t": "$\\q$"}
        )
        for i in range(2)
    ]
    result = kd.Model(**QUICK, max_modules=1, max_module_length=1).fit(parts).result_
    files = kd.VizEngine(formats="svg").files(result)
    assert {"front_field2.svg", "forward_field2_experiment2.svg"} <= files.keys()
    page = files["report.html"].decode()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>$u" not in page


@given(st.lists(NAME, min_size=3, max_size=3, unique=True))
def test_any_name_can_be_typeset_and_stays_text_in_code(names):
    *axes, field = names
    names = Names(tuple(axes), (field,))
    u = names.field(0)
    equation = kd.Equation(names, u.derivative(1), (((u, u.derivative(0, 2)), -1 / 3),))
    assert b"<svg" in encode(typeset(("", equation), size=12), "svg")
    exec(kd.sympy_code(equation), scope := {})
    assert scope["equation"] == equation.sympy()


def test_sympy_code_of_formulas_and_curves():
    names = Names(("x", "lambda"), ("sp", "E"))
    shifted = kd.Curve("x", (1, 3), form=ClosedForm("sinusoid", (1, 2), 3, 0.5, origin=2))
    terms = {"sqrt(E)": shifted, "exp(-pi*x/2)": 2, "1/x*E_x": kd.Curve("x", (1, 3), (1, 2, 3))}
    equations = [kd.Equation.from_terms(names, lhs, terms) for lhs in ("sp_lambda", "E_lambda")]
    exec(kd.sympy_code(*equations), scope := {})
    at = {sympy.Symbol("x"): 1.7}
    for built, equation in zip(scope["equations"], equations, strict=True):
        field = {scope["E"]: sympy.Symbol("x") ** 2}
        values = (e.rhs.subs(field).doit().subs(at).doit() for e in (built, equation.sympy()))
        assert float(next(values)) == pytest.approx(float(next(values)))


def steered(trained, **start):
    search = trained.restart(**start)
    for count, changes in [
        (2, {"epsilon": 0.01, "mutation_rate": 0.9}),
        (0, {"required_terms": ["u"]}),
        (0, {"banned_terms": ["u_x"]}),
        (2, {"required_terms": ["u_x"], "banned_terms": []}),
        (1, {}),
    ]:
        list(search.generations(count))
        search.update(**changes)
    return search


def test_an_exported_notebook_repeats_every_change(trained, tmp_path, capsys):
    search, path = steered(trained, epsilon=0.1), tmp_path / "run.ipynb"
    kd.export_notebook(search, path)
    notebook, scope = nbformat.read(path, 4), {}
    nbformat.validate(notebook)
    for cell in notebook.cells:
        exec(cell.source * (cell.cell_type == "code"), scope)
    assert "The same to every digit: True" in capsys.readouterr().out
    assert scope["result"].findings == search.result().findings
    assert scope["search"].record.changes == search.record.changes
    with pytest.raises(ValueError, match="Choose another name"):
        kd.export_notebook(search, path)


def test_an_export_begins_with_the_first_settings(trained):
    kd.export_notebook(steered(trained, mutation_rate=0.1), file := BytesIO())
    assert b"mutation_rate=0.1," in file.getvalue()


def test_a_png_keeps_the_settings_that_another_thread_makes_meanwhile(result):
    figure = kd.plot(result, "convergence")
    change = {"lines.linewidth": 7}
    figure.canvas.mpl_connect("draw_event", lambda _: matplotlib.rcParams.update(change))
    with matplotlib.rc_context():
        encode(figure, "png", dpi=30)
        assert matplotlib.rcParams["lines.linewidth"] == 7
