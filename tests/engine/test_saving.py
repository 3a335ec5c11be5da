import copy
import errno
import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kd_engine as kd

QUICK = kd.DLGAConfig(surrogate_max_epochs=100, surrogate_hidden_sizes=[16, 16], pop_size=20)


@pytest.fixture(scope="module")
def small(heat):
    x, t, u = heat
    return kd.PDEDataset.from_arrays({"x": x, "t": t}, {"u": u}, "u_t").with_noise(0.02)


@pytest.fixture(scope="module")
def finished(small):
    return kd.Model(generations=3, config=QUICK, verbose=False).fit(small).algorithm_


def saved(search):
    search.save(stream := io.BytesIO())
    return stream.getvalue()


def reloaded(search):
    return kd.DLGA.load(io.BytesIO(saved(search)))


def outcome(search):
    history = [(g.best_fitness, g.equations, g.leaders) for g in search.record.generations]
    return search.result().findings, search.record.losses, history


@pytest.mark.parametrize(
    "settings", [{}, {"mode": "adaptive", "surrogate_optimizer": "adam", "surrogate_max_epochs": 9}]
)
def test_a_run_saved_at_every_yield_equals_one_never_saved(small, settings):
    two = kd.PDEDataset.combine([small, small.subsample(900)])
    whole, search = (
        kd.DLGA(two if not settings else small, QUICK.replace(**settings)) for _ in "ab"
    )
    list(whole.steps(3))
    phases = []
    while not search.refined:
        search = reloaded(search)
        phases.append(next(search.steps(3 - search.generation)).phase)
    assert phases == sorted(phases, key=phases.index)
    assert set(phases) == {"screening", "training", "sampling", "search", "refinement"}
    assert outcome(search) == outcome(reloaded(search)) == outcome(whole)


def test_a_loaded_run_takes_resume_safe_changes_only(finished):
    one, other = reloaded(finished), finished.restart()
    list(other.generations(3))
    for search in (one, other):
        search.update(epsilon=0.1, banned_terms=["u_xx"])
        list(search.generations(2))
    assert outcome(one) == outcome(other)
    assert "u_xx" not in one.result().equation.terms
    assert reloaded(one).record.changes == other.record.changes
    with pytest.raises(ValueError, match="cannot change seed"):
        one.update(seed=3)


def test_a_loaded_run_yields_the_refinement_that_a_change_calls_for(finished):
    search = reloaded(finished)
    search.update(banned_terms=["u_xx"])
    assert {step.phase for step in search.steps(0)} == {"refinement"}


def test_format_1_opens_whole_and_goes_on():
    search = kd.DLGA.load(Path(__file__).parents[1] / "fixtures" / "format-1.kd")
    result = search.result()
    assert [len(one) for one in search.dataset.experiments] == [48 * 31, 1200]
    assert search.dataset.units == {"x": "m", "t": "s"}
    assert search.library == ["u", "u_x", "u_xx", "sin(u)"]
    assert (search.generation, search.record.changes) == (6, ((3, "epsilon", 0.01, 0.001, 1),))
    assert result.equation.pattern == "u_t = c(x)*u_x + u_xx"
    assert result.equation.terms["u_x"].form.family == "sinusoid"
    assert result.equation.terms["u_xx"] == pytest.approx(0.05, rel=0.05)
    assert len(result.front) > 1
    list(search.generations(1))
    assert search.result().equation.same_terms(search.dataset.reference)


def test_a_fitted_model_can_be_pickled_and_copied(small):
    model = kd.Model(generations=2, config=QUICK, verbose=False).fit(small)
    twins = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model), model]
    assert all(twin.result_ == model.result_ for twin in twins)
    first, *others = [list(twin.algorithm_.generations(2)) for twin in twins]
    assert others == [first, first]


def test_a_model_saves_its_run(small):
    model = kd.Model(generations=1, config=QUICK, verbose=False).fit(small)
    model.save(stream := io.BytesIO())
    assert kd.DLGA.load(stream).result() == model.result_


def test_saving_replaces_a_run_but_not_measurements(finished, tmp_path):
    np.savez(data := tmp_path / "data.npz", u=[1])
    (table := tmp_path / "data.csv").write_text("x,t,u")
    for path in (data, table):
        before = path.read_bytes()
        with pytest.raises(ValueError, match=r"would overwrite it.*'data\.kd'"):
            finished.save(path)
        assert path.read_bytes() == before
    finished.restart().save(run := tmp_path / "run.zip")
    finished.save(run)
    assert kd.DLGA.load(run).generation == finished.generation


def test_a_full_disk_leaves_the_previous_file(finished, tmp_path, monkeypatch):
    def full(*arguments, **keywords):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    finished.save(path := tmp_path / "run.kd")
    before = path.read_bytes()
    for name in ("numpy.save", "os.fsync"):
        with monkeypatch.context() as patch:
            patch.setattr(name, full)
            with pytest.raises(OSError, match="earlier file are unchanged"):
                finished.restart().save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_kill_in_mid_save_leaves_the_previous_file(finished, tmp_path):
    finished.save(path := tmp_path / "run.kd")
    program = (
        "import os, sys, numpy, kd_engine as kd; search = kd.DLGA.load(sys.argv[1]).restart()\n"
        "numpy.save = lambda *a, **k: os._exit(9); search.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path], timeout=120).returncode == 9
    assert outcome(kd.DLGA.load(path)) == outcome(finished)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_damaged_file_is_refused_or_whole(finished, share, cut):
    data = bytearray(saved(finished))
    at = int(share * len(data))
    data[at] ^= 0x55
    try:
        search = kd.DLGA.load(io.BytesIO(data[:at] if cut else data))
    except ValueError as error:
        assert "cut short or damaged" in str(error)  # noqa: PT017
    else:
        assert outcome(search) == outcome(finished)


def rewritten(search, members):
    with zipfile.ZipFile(io.BytesIO(saved(search))) as old:
        contents = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        for name, content in (contents | members(contents)).items():
            new.writestr(name, content)
    return stream


def test_foreign_newer_and_pickled_files_are_refused(finished, tmp_path):
    class Planted:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(pickled := io.BytesIO(), np.array([Planted()]), allow_pickle=True)
    np.savez(tmp_path / "data.npz", u=[1])
    newer = rewritten(
        finished, lambda old: {"run.json": json.dumps(json.loads(old["run.json"]) | {"format": 99})}
    )
    for file, message in [
        (rewritten(finished, lambda _: {"arrays/0.npy": pickled.getvalue()}), "damaged"),
        (tmp_path / "data.npz", "not a saved run.*kd.load"),
        (tmp_path / "absent.kd", "no file"),
        (newer, "format 99.*upgrade"),
    ]:
        with pytest.raises(ValueError, match=message):
            kd.DLGA.load(file)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="It is about machines with no GPU.")
def test_a_run_from_a_gpu_opens_without_one(small, finished):
    def on_gpu(old):
        tree = json.loads(old["run.json"])
        tree["settings"]["device"] = "cuda"
        return {"run.json": json.dumps(tree)}

    search = kd.DLGA.load(rewritten(finished, on_gpu))
    assert (search.config.device, next(search.generations(1)).index) == ("cpu", 4)
    with pytest.raises(ValueError, match="finds no GPU"):
        kd.DLGA(small, QUICK.replace(device="cuda"))


def test_a_restart_in_mid_training_trains_on_alike(small, finished):
    search = kd.DLGA(small, QUICK)
    next(step for step in search.steps() if step.phase == "training")
    list((search := search.restart()).steps(3))
    assert outcome(search) == outcome(finished)


def test_fits_under_a_time_limit_add_up_through_a_checkpoint(small, finished, tmp_path):
    model = kd.Model(generations=3, config=QUICK, verbose=False, checkpoint=tmp_path / "run.kd")
    for _ in range(4):
        with pytest.warns(UserWarning, match="time limit"):
            model.set_params(time_limit=1e-9).fit(small)
    assert model.result_.equation.terms
    assert 0 < kd.DLGA.load(model.checkpoint).record.losses[-1].update < 100
    model.set_params(time_limit=None).fit(small)
    assert outcome(kd.DLGA.load(model.checkpoint)) == outcome(finished)


def test_a_checkpoint_is_written_while_running(small, tmp_path):
    search = kd.DLGA(small, QUICK)
    search.checkpoint(path := tmp_path / "run.kd", seconds=1e-9)
    for generation in search.generations(2):
        assert kd.DLGA.load(path).generation == generation.index


def test_a_checkpoint_never_overwrites_other_work(small, finished, tmp_path):
    finished.save(path := tmp_path / "run.kd")
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="more of this one"):
        finished.restart().checkpoint(path)
    with pytest.raises(ValueError, match="other data"):
        kd.Model(config=QUICK, checkpoint=path).fit(small.with_noise(0.1))
    with pytest.raises(ValueError, match="other seed"):
        kd.Model(config=QUICK, seed=5, checkpoint=path).fit(small)
    with pytest.raises(ValueError, match="not a saved run"):
        finished.checkpoint(notes)
    assert notes.read_text() == "mine"
    assert outcome(kd.DLGA.load(path)) == outcome(finished)


def test_a_checkpoint_spares_a_shorter_run_with_another_history(finished, tmp_path):
    other = finished.restart(epsilon=0.5)
    list(other.generations(2))
    other.save(path := tmp_path / "run.kd")
    with pytest.raises(ValueError, match="holds another run"):
        reloaded(finished).checkpoint(path)
    assert kd.DLGA.load(path).record == other.record


def test_a_checkpoint_spares_a_run_that_was_saved_in_its_file_since(finished, tmp_path):
    search = finished.restart(epsilon=0.5)
    search.checkpoint(path := tmp_path / "run.kd")
    finished.save(path)
    with pytest.raises(ValueError, match="holds another run"):
        list(search.generations(4))
    assert outcome(kd.DLGA.load(path)) == outcome(finished)
