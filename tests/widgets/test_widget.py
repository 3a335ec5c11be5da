import asyncio
import gc
import signal
import subprocess
import sys
import threading
import time
import weakref
from unittest.mock import Mock

import ipywidgets as w
import pytest
from ipywidgets.widgets.widget import _instances

import kd_engine as kd
from kd_widgets import KDWidget
from kd_widgets.runner import Runner

from .looking import control, shown

QUICK = {"surrogate_max_epochs": 200, "pop_size": 20, "generations": 6, "pace": None}


@pytest.fixture
def widget(burgers):
    widget = KDWidget(burgers, **QUICK)
    control(widget, "Settings").value = True
    yield widget
    widget.close()


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "kd-widgets"]


def pause_when(widget, name, value):
    widget.observe(lambda change: change.new == value and widget.pause(), name)


def test_run_gives_what_model_gives(widget, burgers):
    assert (widget.status, widget.result) == ("ready", None)
    statuses = []
    widget.observe(lambda change: statuses.append(change.new), "status")
    control(widget, "Run").click()
    result = widget.wait()
    assert (
        result.findings
        == kd.Model(generations=6, config=widget.config).fit(burgers).result_.findings
    )
    assert statuses == ["running", "finished"]
    assert result.equation.latex() in shown(widget, w.HTMLMath)
    assert "against the surrogate" in shown(widget, w.HTML)


def test_pause_in_training_then_step_resume_and_continue(widget):
    pause_when(widget, "phase", "training")
    widget.run()
    assert widget.wait() is None
    assert (widget.status, widget.record.losses[-1].update) == ("paused", 25)
    for _ in range(3):
        widget.step()
    widget.wait()
    assert (widget.status, widget.generation) == ("paused", 3)
    control(widget, "Resume").click()
    widget.wait()
    assert (widget.status, widget.generation) == ("finished", 6)
    control(widget, "Continue").click()
    assert len(asyncio.run(widget.wait_async()).record.generations) == 12


def test_live_settings_act_from_the_next_generation_and_others_lock(widget):
    widget.observe(lambda change: change.new == 2 and widget.update(epsilon=1), "generation")
    widget.run()
    record = widget.wait().record
    assert [generation.epsilon for generation in record.generations] == [0.001] * 2 + [1] * 4
    assert "after 2: epsilon = 1" in shown(widget)
    assert widget.fittest.latex() in shown(widget, w.HTMLMath)
    assert control(widget, "epsilon").value == "1.0"
    assert not control(widget, "epsilon").disabled
    assert control(widget, "library").disabled
    with pytest.raises(ValueError, match="cannot change seed"):
        widget.update(seed=3)


def test_reset_unlocks_and_keeps_the_surrogate_unless_its_settings_change(widget):
    widget.run()
    losses = widget.wait().record.losses
    widget.reset()
    assert (widget.status, widget.generation, widget.equation) == ("ready", 0, None)
    control(widget, "library").value = "u, u_x, u_xx"
    assert widget.search.library == ["u", "u_x", "u_xx"]
    assert widget.record.losses == losses
    control(widget, "seed").value = "5"
    assert not widget.record.losses
    control(widget, "seed").value = "0"
    assert widget.record.losses == losses


def test_a_bad_entry_stays_with_its_reason_and_blocks_run(widget):
    control(widget, "library").value = "u, <img>"
    assert "Cannot read the token &#x27;&lt;img&gt;" in shown(widget)
    assert control(widget, "library").value == "u, <img>"
    assert control(widget, "Run").disabled
    control(widget, "library").value = ""
    assert "Cannot read" not in shown(widget)
    assert not control(widget, "Run").disabled


def test_the_workers_error_is_shown_and_raised(widget):
    widget.update(surrogate_activation="relu", library=["u"], surrogate_lr=1)
    widget.run()
    with pytest.raises(ValueError, match="diverged"):
        widget.wait()
    assert widget.status == "failed"
    assert "diverged" in shown(widget)
    widget.reset()
    assert "diverged" not in shown(widget)


def test_a_wait_raises_the_error_of_the_last_observer(make, trained, monkeypatch):
    def slow_to_raise(self, advance=Runner._advance):
        try:
            return advance(self)
        except ZeroDivisionError:
            time.sleep(0.3)
            raise

    monkeypatch.setattr(Runner, "_advance", slow_to_raise)
    widget = make(trained.restart())
    widget.observe(lambda change: change.new == "paused" and 1 / 0, "status")
    with widget.runner.lock:
        widget.step()
        with pytest.raises(ZeroDivisionError):
            widget.wait()


def test_a_slow_pace_holds_the_run_but_not_a_pause(widget):
    widget.step()
    widget.wait()
    widget.pace = 0.001
    widget.run()
    with pytest.raises(TimeoutError):
        widget.wait(0.3)
    widget.pause()
    assert (widget.status, widget.generation, widget.pace) == ("paused", 1, 0.001)


def test_an_interrupted_wait_pauses(widget, interruptible):
    widget.pace = 0.001
    widget.observe(lambda _: signal.raise_signal(signal.SIGINT), "generation")
    with widget.runner.lock:  # It holds the worker back until the wait has begun.
        widget.run()
        with pytest.raises(KeyboardInterrupt):
            widget.wait(60)
    assert widget.status == "paused"


def test_close_leaves_no_worker_and_no_parts(burgers):
    before = len(_instances)
    widget = KDWidget(burgers)
    widget.run()
    assert workers()
    widget.close()
    assert not workers()
    assert len(_instances) == before
    with pytest.raises(ValueError, match="closed"):
        widget.run()


def test_close_waits_for_a_worker_that_has_just_stopped(make, trained, monkeypatch):
    stopped, work = threading.Event(), Runner._work
    monkeypatch.setattr(Runner, "_work", lambda self: (work(self), stopped.set(), time.sleep(0.3)))
    widget = make(trained.restart())
    widget.step()
    stopped.wait()
    widget.close()
    assert not workers()


def test_a_closed_widget_shows_its_result(finished, capsys):
    finished.close()
    finished._ipython_display_()
    assert str(finished.result.equation) in capsys.readouterr().out


def test_a_cell_closes_its_earlier_widget_and_keeps_no_closed_one(burgers, monkeypatch):
    def run_cell(execution):
        shell = Mock()
        shell.kernel.get_parent.return_value = {
            "metadata": {"cellId": "cell"},
            "header": {"msg_id": execution},
        }
        monkeypatch.setattr("kd_widgets.notebook.get_ipython", lambda: shell)
        return KDWidget(burgers)

    first, second = run_cell("1"), weakref.ref(run_cell("2"))
    assert (first.status, second().status) == ("closed", "ready")
    second().close()
    gc.collect()
    assert second() is None


def test_an_observer_may_close_the_widget(make, trained):
    widget = make(trained.restart(), pace=None)
    widget.observe(lambda _: (widget.update(epsilon=0.5), widget.close()), "generation")
    widget.run()
    assert len(widget.wait().record.generations) == 1


def test_a_reopened_run_has_the_judged_equation(finished, make, tmp_path):
    finished.update(answer="u_t = u_xx")
    result = finished.wait()
    finished.save(tmp_path / "run.kd")
    reopened = make(tmp_path / "run.kd")
    assert (reopened.status, reopened.result) == ("finished", result)
    assert reopened.equation == result.equation


def test_a_script_may_end_in_mid_run_and_keeps_its_checkpoint(tmp_path):
    script = """
import time, kd_engine as kd, kd_widgets
widget = kd_widgets.KDWidget(kd.load_burgers(), checkpoint="run.kd", surrogate_stop_converged=False)
widget.run()
while not widget.record.losses:
    time.sleep(0.01)
"""
    command = [sys.executable, "-c", script]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert kd.DLGA.load(tmp_path / "run.kd").record.losses


LAST_ACTS = {
    "shows the widget": "widget._ipython_display_()",
    "starts many runs": "widget.tabs.page('Many runs').start.click()",
    "sees the run stop": """
stopped = threading.Event()
widget.observe(lambda c: c.new == "paused" and (stopped.set(), time.sleep(0.5)), "status")
widget.step()
stopped.wait()
""",
}


@pytest.mark.parametrize("act", LAST_ACTS)
def test_python_cuts_no_thread_off_at_the_end_of_a_script_that(act):
    script = """
import atexit, sys, threading, time
atexit.register(lambda: print(*threading.enumerate()[1:], end="", file=sys.stderr))
import kd_engine as kd, kd_widgets
widget = kd_widgets.KDWidget(kd.load_burgers(), surrogate_max_epochs=30, pop_size=10, refine=False)
"""
    command = [sys.executable, "-c", script + LAST_ACTS[act]]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_names_stay_text(heat):
    x, t, u = heat
    dataset = kd.PDEDataset.from_arrays({"<i>": x, "t": t}, {"<b>u": u}, name="<script>")
    widget = KDWidget(dataset, **QUICK)
    widget.run()
    widget.wait()
    page = shown(widget, w.HTML | w.HTMLMath)
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script>", "<i>", "<b>u"))
    widget.close()


def test_verdict_and_intervals_follow_what_the_user_asks(burgers):
    widget = KDWidget(burgers.with_noise(0.1), **QUICK | {"surrogate_max_epochs": 400})
    widget.run()
    widget.wait()
    assert widget.verdict == "supported"
    assert "95% interval" in shown(widget)
    control(widget, "Settings").value = True
    control(widget, "answer").value = "u_t = u*u_x"
    assert list(widget.wait().equation.terms) == ["u*u_x"]
    assert (widget.status, widget.generation, widget.verdict) == ("finished", 6, "poor_fit")
    assert "Your equation" in shown(widget)
    widget.close()


def test_resume_from_a_pause_in_refinement_adds_no_generation(widget):
    pause_when(widget, "phase", "refinement")
    widget.run()
    widget.wait()
    assert (widget.status, widget.generation, widget.verdict) == ("paused", 6, None)
    widget.resume()
    assert widget.wait().verdict == widget.verdict
    assert (widget.status, widget.generation) == ("finished", 6)


def test_an_observer_may_pause_the_run_that_is_being_started(widget):
    pause_when(widget, "status", "running")
    widget.run()
    assert (widget.wait(), widget.status) == (None, "paused")


def test_saving_neither_stops_the_run_nor_misses_a_change(make, trained, tmp_path):
    widget, statuses = make(trained.restart(), pace=0.001), []
    widget.run()
    widget.observe(statuses.append, "status")
    widget.update(epsilon=0.5)
    widget.save(tmp_path / "run.kd")
    assert (statuses, kd.DLGA.load(tmp_path / "run.kd").config.epsilon) == ([], 0.5)
