import random
import signal

import numpy as np
import pytest
import torch

import kd_engine as kd
from kd_engine.surrogate.optimisers import Soap


def history(search):
    return [(g.best_fitness, g.equation, g.diversity) for g in search.record.generations]


def test_ten_generations_plus_ten_equal_twenty(trained):
    whole, parts = trained.restart(), trained.restart()
    assert [generation.index for generation in whole.generations(20)] == list(range(1, 21))
    list(parts.generations(10))
    parts.result()
    list(parts.generations(10))
    assert history(parts) == history(whole)
    assert parts.result().findings == whole.result().findings
    fitness = [entry[0] for entry in history(whole)]
    assert fitness == sorted(fitness, reverse=True)


def test_a_generator_can_be_dropped_at_any_yield(trained):
    dropped, whole = kd.DLGA(trained.dataset, trained.config), trained.restart()
    phases = []
    while dropped.generation < 3:
        phases.append(next(dropped.steps(1)).phase)
    list(whole.generations(3))
    assert list(dict.fromkeys(phases)) == ["screening", "training", "sampling", "search"]
    assert history(dropped) == history(whole)
    assert dropped.record.losses == whole.record.losses


def test_ctrl_c_in_mid_update_loses_nothing(trained, monkeypatch, interruptible):
    direction = Soap.direction

    def interrupted(self, gradient):
        if self.count == 60:
            signal.raise_signal(signal.SIGINT)
        return direction(self, gradient)

    monkeypatch.setattr(Soap, "direction", interrupted)
    model = kd.Model(config=trained.config)
    with pytest.raises(KeyboardInterrupt):
        model.fit(trained.dataset)
    list(model.algorithm_.generations(3))
    assert model.result_.record.losses == trained.record.losses
    assert model.result_.equation.same_terms(trained.dataset.reference)


def test_a_new_epsilon_changes_the_fittest_but_not_the_answer(trained):
    search = trained.restart()
    *_, before = search.generations(10)
    search.update(epsilon=1.0, pop_size=7)
    (after,) = search.generations(1)
    assert (len(before.fittest.terms), len(after.fittest.terms)) == (2, 1)
    assert after.equation == before.equation
    assert (after.diversity * 7) == pytest.approx(round(after.diversity * 7))
    assert search.record.changes == ((10, "pop_size", 7, 40, 1), (10, "epsilon", 1.0, 0.001, 1))
    assert "Fittest: " in repr(search.result())
    search.update(pick="fittest")
    assert search.result().equation.same_terms(after.fittest)


def test_a_refused_update_changes_nothing(trained):
    search = trained.restart()
    with pytest.raises(ValueError, match="cannot change solver"):
        search.update(epsilon=0.5, solver="ols")
    assert search.config == trained.config


def test_restart_keeps_the_surrogate_unless_its_settings_change(trained):
    assert trained.restart(library=["u", "u_x"]).record.losses == trained.record.losses
    assert not trained.restart(seed=1).record.losses
    assert not trained.restart(surrogate_lr=0.002).record.losses


def test_the_callers_torch_modes_change_nothing(burgers):
    def losses():
        search = kd.DLGA(burgers.subsample(500), kd.DLGAConfig(surrogate_max_epochs=60))
        return list(search.generations(1)), search.record.losses

    with torch.autocast("cpu"), torch.device("meta"):
        within = losses()
    assert within == losses()


def test_global_state_is_left_as_found(burgers):
    def state():
        legacy = np.random.get_state()[1].tolist()  # noqa: NPY002
        return random.getstate(), legacy, torch.get_rng_state().tolist(), torch.get_num_threads()

    before = state()
    for _ in kd.DLGA(burgers, kd.DLGAConfig(surrogate_max_epochs=30)).steps(2):
        assert torch.is_grad_enabled()
        assert state() == before


@pytest.mark.parametrize(("activation", "rate"), [("relu", 1), ("tanh", 1), ("sin", 0.03)])
def test_divergence_names_the_remedy(burgers, activation, rate):
    settings = {"surrogate_activation": activation, "library": ["u", "u_x"], "surrogate_lr": rate}
    with pytest.raises(ValueError, match="Lower surrogate_lr"):
        kd.Model(**settings).fit(burgers)


def test_the_result_carries_the_caveat(trained):
    search = trained.restart()
    with pytest.raises(ValueError, match="no result"):
        search.result()
    list(search.generations(1))
    assert kd.NMSE_CAVEAT in repr(search.result())
    assert kd.NMSE_CAVEAT in search.result()._repr_html_()


def test_the_wrong_object_is_refused_with_the_right_one(burgers):
    for call, remedy in [
        (lambda: kd.Model(burgers), r"fit\(dataset\)"),
        (lambda: kd.Model().save("run.kd"), "not fitted"),
        (lambda: kd.plot(kd.Model(), "front"), "result_"),
        (lambda: kd.sympy_code("u_t = u"), "result.equation"),
    ]:
        with pytest.raises(ValueError, match=remedy):
            call()
