"""The manual says what the code does: its examples run, and its generated parts are current."""

import re
import runpy
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import LocalCluster
from ipywidgets import Widget

import kd_engine as kd
from kd_widgets import KDWidget

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
TUTORIALS = sorted((ROOT / "notebooks").glob("*.ipynb"))

# What each page's text promises, as an expression in the names that its examples leave behind.
BURGERS = "result.verdict == 'supported' and set(result.equation.terms) == {'u*u_x', 'u_xx'}"
PROMISES = {
    "README.md": BURGERS,
    "index.md": BURGERS,
    "results.md": BURGERS,
    "coming-from.md": "model.result_.equation.pattern == 'u_t = u_xx'",
    "data.md": "dataset.axes == ('x', 't') and dataset.fields == ('u',)",
    "engine.md": "search.generation > 20 and kd.DLGA.load('long.kd').refined",
    "equations.md": (
        "set(model.result_.equation.terms) == {'sin(u)', 'u_xx'} and speed.expression is not None"
        " and equations['w_t'].same_terms(flow.reference)"
    ),
    "many-runs.md": "[run.failure for run in sweep.runs] == [None]",
    "report.md": "result.simulate().error < 0.01",
    "widget.md": "widget.error is None",
}


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.fixture
def reader(heat, tmp_path, monkeypatch):
    """The arrays that the examples take for granted, and their files in the working folder."""
    monkeypatch.chdir(tmp_path)
    x, t, u = heat
    field = xr.DataArray(u, {"x": x, "t": t}, name="u")
    frame = field.to_dataframe().reset_index()
    Path("data").mkdir()
    for name in ("run.csv", "data/run.csv"):
        frame.to_csv(name, index=False)
    for name in ("low.nc", "high.nc"):
        field.to_netcdf(name)
    replicates = {f"Dens{n}": frame.u + 0.01 * n for n in (1, 2, 3)}
    assay = pd.DataFrame({"Position": frame.x, "Time": frame.t, **replicates})
    assay.to_csv("assay.csv", index=False)
    probes = {f"probe{n}": readings for n, readings in enumerate(u, 1)}
    pd.DataFrame({"time": t, **probes}).to_csv("probes.csv", index=False)
    shutil.copy(ROOT / "tests" / "fixtures" / "format-1.kd", "run.kd")

    dataset = kd.load(field, lhs="u_t")
    names = {"x": x, "t": t, "u": u, "positions": x, "frame": frame, "data": field}
    names |= {"xs": frame.x, "ts": frame.t, "us": frame.u, "sigma": np.full(len(frame), 0.01)}
    names |= {"dataset": dataset, "first": dataset, "second": dataset.with_noise(0.01)}
    yield names | {"widget": KDWidget(dataset)}
    Widget.close_all()


@pytest.fixture
def hurried(monkeypatch):
    """Short training, and sweeps of one brief fit in this process. The tutorials run in full."""
    model, sweep = kd.Model.__init__, kd.Sweep.__init__
    brief = {"seeds": 1, "generations": 2, "surrogate_max_epochs": 100, "refine": False}

    def start_model(self, *arguments, **settings):
        model(self, *arguments, **{"surrogate_max_epochs": 1200, "pop_size": 100} | settings)

    def start_sweep(self, data, **arguments):
        sweep(self, data, **{"executor": thread} | arguments | brief)

    monkeypatch.setattr(kd.Model, "__init__", start_model)
    monkeypatch.setattr(kd.Sweep, "__init__", start_sweep)
    with ThreadPoolExecutor(1) as thread:
        yield


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(1, 1, processes=False, protocol="inproc", dashboard_address=None) as local:
        yield local


@pytest.mark.filterwarnings("error::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(read(p))], ids=lambda p: p.name)
@pytest.mark.usefixtures("hurried")
def test_the_examples_run_and_keep_their_promise(page, reader, request):
    text = read(page)
    if "Client(address)" in text:
        reader["address"] = request.getfixturevalue("cluster")
    for block in BLOCK.finditer(text):
        lines_before = "\n" * text.count("\n", 0, block.start(1))  # For a true line number.
        exec(compile(lines_before + block[1], str(page), "exec"), reader)
    assert eval(PROMISES[page.name], reader)


def test_the_settings_page_is_current(capsys):
    runpy.run_path(str(DOCS / "settings_page.py"))
    assert capsys.readouterr().out == read(DOCS / "settings.md")


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"(?:kd_engine\.|^`)(\w+)", read(DOCS / "api.md"), re.MULTILINE)
    assert set(listed) == set(kd.__all__)


def test_the_readme_leads_to_every_page_and_only_to_files_that_exist():
    links = {ROOT / link for link in re.findall(r"\]\(([^)#:]+)[)#]", read(ROOT / "README.md"))}
    assert links >= set(DOCS.glob("*.md"))
    assert [link for link in links if not link.exists()] == []


def test_the_changelog_and_the_citation_have_the_current_version():
    version = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]["version"]
    assert f"\n## {version} " in read(ROOT / "CHANGELOG.md")
    assert f"\nversion: {version}\n" in read(ROOT / "CITATION.cff")


@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorial_is_stored_small_with_outputs_that_need_no_kernel(path):
    """If this fails, run `python notebooks/refresh.py`."""
    text = read(path)
    code = [cell for cell in nbformat.reads(text, 4).cells if cell.cell_type == "code"]
    assert len(text) < 150_000
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not re.search(r'vnd\.jupyter\.widget|"stderr"|site-packages|/tmp/|/home/', text)
    assert any("assert " in cell.source for cell in code)
