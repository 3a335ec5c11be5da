import re
import shutil
import subprocess
import sys
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZipFile

import bqplot as bq
import ipywidgets as w
import numpy as np
import pytest
from scipy.io import savemat

import kd_engine as kd
from kd_widgets.notebook import TOO_LARGE

from .looking import control, parts, shown

QUICK = {"surrogate_max_epochs": 200, "pop_size": 20, "generations": 4, "pace": None}


def download(page, label):
    control(page, label).click()
    row = next(
        part for part in parts(page) if control(page, label) in getattr(part, "children", ())
    )
    return b64decode(re.search(r'base64,([^"]*)', shown(row))[1])


def test_an_example_brings_its_settings_and_takes_them_away(make):
    widget = make()
    assert control(widget, "Run").disabled
    with pytest.raises(ValueError, match="no data yet"):
        widget.run()
    control(widget, "Example").value = "sine-Gordon"
    assert "sin(u)" in widget.search.library
    assert not control(widget, "Run").disabled
    control(widget, "Points").value = 1000
    control(widget, "Add noise").value = 0.2
    assert (len(widget.dataset), widget.dataset.name) == (1000, "sine-Gordon with 20% noise")
    assert "sin(u)" in widget.search.library
    control(widget, "Example").value = "wave"
    assert (widget.config.library, len(widget.dataset)) == (None, 256 * 201)
    control(widget, "Left-hand side").value = "u_t"
    assert widget.dataset.lhs == "u_t"


def test_an_ambiguous_file_is_asked_about(make, heat, tmp_path):
    x, t, u = heat
    savemat(tmp_path / "square.mat", {"x": x[:40], "t": t, "u": u[:40]})
    widget = make(tmp_path / "square.mat")
    assert widget.dataset is None
    page = widget.tabs.page("Data")
    (menu,) = (part for part in parts(page.questions) if isinstance(part, w.Dropdown))
    pictures = []
    for index in (1, 2):
        menu.index = index
        pictures.append(widget.dataset.raster().values)
    assert not np.array_equal(*pictures)
    page.path.value = str(tmp_path / "missing.csv")
    control(page, "Open").click()
    assert "missing.csv" in shown(page.notice)
    assert widget.dataset.name == "square"


def test_the_preview_follows_the_time_slider_and_slices_space(make, heat):
    x, t, u = heat
    page = make(kd.PDEDataset.from_arrays({"x": x, "t": t}, {"u": u})).tabs.page("Data")
    control(page, "t").value = t[20]
    assert page.plots.children[1].figure.marks[0].y == pytest.approx(u[:, 20])
    page.choose(kd.load_plume_3d())
    control(page, "t").index = 15
    assert "t = 1.5" in shown(page.plots)
    control(page, "Across").value = "z", "t"
    assert list(page.slicer.sliders) == ["x", "y"]


def test_new_data_never_replace_an_unsaved_run_unasked(finished):
    page = finished.tabs.page("Data")
    page.example.value = "wave"
    assert (finished.dataset.name, finished.status) == ("Burgers", "finished")
    control(page, "Discard it and use these data").click()
    assert (finished.dataset.name, finished.status, finished.equation) == ("wave", "ready", None)


def test_new_data_ask_before_they_take_the_undoing_of_a_reset_away(finished):
    result = finished.result
    control(finished, "Reset").click()
    page = finished.tabs.page("Data")
    page.noise.value = 0.1
    assert "not saved" in shown(page.notice)
    control(finished, "Undo reset").click()
    assert finished.wait() == result


def test_the_library_is_checked_as_it_is_typed(make, burgers):
    widget = make(burgers)
    page = widget.tabs.page("Search")
    library = control(page, "library")
    library.value = "u, u_t"
    assert "would fit itself" in shown(page)
    library.value = "u, diff2_x(u), "
    assert "In use: u, u_xx<" in shown(page)
    assert library.value == "u, diff2_x(u), "


def test_the_slider_goes_back_through_the_leaders(finished):
    page = finished.tabs.page("Search")
    page.slider.value = 1
    finished.run()
    first = finished.wait().record.generations[0]
    assert all(leader.equation.latex() in page.leaders.value for leader in first.leaders)
    page.follow.value = True
    assert "in generation 8" in page.leaders.value


def test_a_move_of_the_slider_counts_while_the_worker_redraws(finished):
    page = finished.tabs.page("Search")
    with page._edits, ThreadPoolExecutor(1) as user:
        user.submit(setattr, page.slider, "value", 2).result()
    assert "in generation 2" in page.leaders.value


def test_pick_type_adopt_ban_and_undo(finished):
    page, answer = finished.tabs.page("Choose"), finished.equation
    page.listed.index = 0
    assert page.selected.equation.same_terms(finished.result.front[0].equation)
    page.typed.value = "u_t = q"
    control(page, "Judge").click()
    assert "Cannot read" in shown(page.notice)
    page.typed.value = "u_t = u_x + u_xx"
    control(page, "Judge").click()
    assert "kd-poor_fit" in page.verdict.value
    assert finished.equation == answer

    control(page, "Make this the answer").click()
    assert list(finished.wait().equation.terms) == ["u_x", "u_xx"]
    control(page, "Require").click()
    assert {"u_x", "u*u_x"} <= finished.wait().equation.terms.keys()
    control(page, "Ban").click()
    assert "u_x" not in finished.wait().equation.terms
    assert (finished.config.required_terms, finished.config.banned_terms) == ([], ["u_x"])
    control(page, "banned: u_x").click()
    assert finished.wait().config.banned_terms == []


def test_check_shows_the_forward_solution_or_why_there_is_none(finished):
    page = finished.tabs.page("Check")
    page.drawing.result()
    assert "differs from the measurements by" in shown(page)
    assert sum(isinstance(part, bq.Figure) for part in parts(page)) == 4
    for check, title in (("Both sides", "Prediction − surrogate"), ("Surrogate", "Surrogate −")):
        page.check.label = check
        page.drawing.result()
        assert title in shown(page)
    page.check.label = "Forward solution"
    finished.update(answer="u_t = u_tt")
    finished.wait()
    page.drawing.result()
    assert "cannot be marched forward" in shown(page)


def test_a_paused_run_can_be_judged_as_it_stands(make, trained):
    widget = make(trained.restart(), pace=None)
    widget.observe(lambda change: change.new == 2 and widget.pause(), "generation")
    page = widget.tabs.page("Keep")
    widget.run()
    widget.wait()
    control(page, "Judge it as it stands").click()
    assert widget.wait().equation.latex() in shown(page)
    assert (widget.status, widget.generation) == ("paused", 2)


def test_downloads_and_a_notebook_that_passes_nbmake(finished, tmp_path):
    finished.update(pop_size=30, banned_terms=["u"])
    finished.wait()
    finished.run()
    result, page = finished.wait(), finished.tabs.page("Keep")
    assert b"After generation 4: pop_size = 30" in download(page, "Report")
    assert "forward.pdf" in ZipFile(BytesIO(download(page, "Figures"))).namelist()
    assert kd.DLGA.load(BytesIO(download(page, "Saved run"))).result() == result
    (path := tmp_path / "run.ipynb").write_bytes(download(page, "Notebook"))
    command = [sys.executable, "-m", "pytest", "--nbmake", "--overwrite", path]
    subprocess.run(command, check=True, cwd=tmp_path, capture_output=True)
    assert "The same to every digit: True" in path.read_text(encoding="utf-8")


def test_save_asks_before_replacing_and_reopen_goes_on(finished, make, tmp_path):
    page, path = finished.tabs.page("Keep"), tmp_path / "run.kd"
    path.write_text("mine")
    page.path.value = str(path)
    control(page, "Save").click()
    assert path.read_text() == "mine"
    control(page, "Replace it").click()
    saved = finished.result

    reopened = make(path, generations=4, pace=None)
    assert (reopened.wait(), reopened.status) == (saved, "finished")
    for widget in (finished, reopened):
        widget.run()
    assert finished.wait() == reopened.wait()
    control(page, "Reopen").click()
    assert finished.generation == 8
    control(page, "Discard it and reopen run.kd").click()
    assert finished.wait() == saved


def test_a_checkpoint_and_a_time_limit(make, burgers, tmp_path):
    widget = make(burgers, **QUICK, checkpoint=tmp_path / "run.kd", time_limit=1e-3)
    widget.run()
    assert (widget.wait(), widget.status) == (None, "paused")
    widget = make(burgers, **QUICK, checkpoint=tmp_path / "run.kd")
    widget.run()
    result = widget.wait()
    assert kd.DLGA.load(tmp_path / "run.kd").result() == result


def test_a_checkpoint_that_fails_at_a_pause_says_so(make, trained, tmp_path):
    (folder := tmp_path / "runs").mkdir()
    widget = make(trained.restart(), checkpoint=folder / "run.kd")
    widget.observe(lambda _: (shutil.rmtree(folder), widget.pause()), "generation")
    widget.run()
    with pytest.raises(ValueError, match="Cannot save"):
        widget.wait()
    assert (widget.status, widget.generation) == ("failed", 1)


def test_a_system_steers_one_equation_and_plots_its_curves(make, heat):
    x, t, u = heat
    fields = {"u": u, "v": np.sin(2 * (x[:, None] - t - t**2 / 2))}
    dataset = kd.PDEDataset.from_arrays({"x": x, "t": t}, fields, ["u_t", "v_t"])
    widget = make(dataset, **QUICK, answer="v_t = c(t)*v_x", max_module_length=1)
    widget.run()
    widget.wait()
    assert "Coefficient of v_x in v_t" in shown(widget)
    assert "95% band" in shown(widget)
    page = widget.tabs.page("Choose")
    page.side.value = "v"
    control(page, "Require").click()
    assert widget.wait().config.required_terms == ["v_t: v_x"]


@pytest.mark.parametrize(
    ("name", "kind", "reason"),
    [
        ("big.csv", TOO_LARGE, "Too large to upload"),
        ("no.csv", "", "no table"),
        ("no.kd", "", "no.kd"),
    ],
)
def test_a_bad_upload_says_why_and_leaves_the_data(make, burgers, name, kind, reason):
    page = make(burgers).tabs.page("Data")
    file = {"name": name, "type": kind, "size": 0, "content": memoryview(b""), "last_modified": 0}
    page.upload.set_state({"value": [file]})
    assert reason in shown(page.notice)
    assert (page.runner.dataset, page.upload.value) == (burgers, ())


def test_reset_can_be_undone_until_the_next_run(finished):
    result = finished.result
    control(finished, "Reset").click()
    finished.update(seed=3)
    control(finished, "Undo reset").click()
    assert (finished.wait(), finished.status, finished.runner.unsaved) == (result, "finished", True)
