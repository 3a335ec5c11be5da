import itertools
import pickle
import signal
import threading
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
import pytest

import kd_engine as kd
from kd_engine.batch.jobs import Job
from kd_engine.batch.sweeps import Sweep, sweep


class ByHand(Executor):
    """It does its first `count` calls at once, and never starts the others."""

    def __init__(self, count):
        self.count, self.futures = count, []

    def submit(self, call, *arguments):
        self.futures.append(future := Future())
        if len(self.futures) <= self.count:
            future.set_result(call(*arguments))
        return future


def test_each_file_is_fitted_with_each_setting_and_seed(tmp_path, heat, quick, thread):
    x, t, u = heat
    for folder, speed in (("slow", 1), ("fast", 2)):
        (tmp_path / folder).mkdir()
        np.savez(tmp_path / folder / "run.npz", x=x, t=t / speed, u=u)
    files = [tmp_path / "slow" / "run.npz", tmp_path / "fast" / "run.npz"]
    vary = {"solver": ["svd_null_space", "ols"]}
    runs = sweep(files, seeds=[3], vary=vary, executor=thread, **quick).runs
    assert [(run.dataset, run.result.config.solver, run.result.config.seed) for run in runs] == [
        (name, solver, 3) for name in ("run", "run (2)") for solver in vary["solver"]
    ]
    assert runs[1].settings == {"solver": "ols"}
    slow, fast = (runs[i].result.equation.terms["u_xx"] for i in (0, 2))
    assert fast == pytest.approx(2 * slow, rel=0.05)


def test_each_seed_draws_its_own_distinct_points(data, quick, thread):
    runs = sweep(data, seeds=2, resample=0.5, executor=thread, **quick).runs
    first, second = ({*map(tuple, run.result.dataset.points()[0])} for run in runs)
    assert len(first) == len(second) == len(runs[0].result.dataset) == len(data) // 2
    assert first != second


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seeds": 0}, "one or more"),
        ({"seeds": [1, 1]}, "twice"),
        ({"seeds": [1, -1]}, "seed=-1"),
        ({"seeds": 10**12}, "at most 10,000"),
        ({"seeds": itertools.count()}, "at most 10,000"),
        ({"seeds": 101, "vary": {"pop_size": range(2, 102)}}, "at most 10,000"),
        ({"seed": 1}, "Give seeds"),
        ({"checkpoint": "run.kd"}, "Give folder"),
        ({"resample": 1}, "between 0 and 1"),
        ({"resample": 0.001}, "heat, with resample=0.001: .* at least 50"),
        ({"vary": ["epsilon"]}, "give a dict"),
        ({"vary": {"solver": "ols"}}, "Give a list"),
        ({"vary": {"epsilom": [0.1]}}, "Did you mean 'epsilon'"),
        ({"vary": {"epsilon": [0.1, -1]}}, "epsilon=-1"),
        ({"vary": {"epsilon": [1, 1.0]}}, "twice"),
        ({"vary": {"epsilon": [0.1]}, "epsilon": 0.2}, "Keep one"),
        ({"vary": {"library": [["u"], ["v_x"]]}}, "heat: .*v_x"),
        ({"pop_siz": 10}, "Did you mean 'pop_size'"),
        ({"workers": 2}, "no executor"),
        ({"executor": "dask"}, "get_executor"),
        ({"folder": __file__}, "a folder to write in"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(data, thread, arguments, message):
    with pytest.raises(ValueError, match=message):
        sweep(data, **{"executor": thread} | arguments)
    assert not thread.submitted


def test_a_bad_file_is_refused_before_any_work(tmp_path, data, thread):
    with pytest.raises(ValueError, match=r"missing\.csv"):
        sweep([data, tmp_path / "missing.csv"], executor=thread)
    with pytest.raises(ValueError, match="one or more"):
        sweep(tmp_path.glob("*.csv"), executor=thread)
    assert not thread.submitted


def test_a_failure_is_a_row_and_is_tried_again(data, quick, serial, thread, monkeypatch):
    def fit(job, save, real=Job.fit):
        return 1 / 0 if job.config.seed == 0 else real(job, save)

    with monkeypatch.context() as patch:
        patch.setattr(Job, "fit", fit)
        with pytest.warns(UserWarning, match="1 of 2 runs finished, and 1 failed.*ZeroDivision"):
            done = sweep(data, seeds=2, executor=thread, **quick)
    assert isinstance(done.runs[0].error, ZeroDivisionError)
    assert done.runs[1].findings == serial[1]
    assert done.equations[0].total == 1
    assert list(done.to_pandas().verdict) == ["failed", serial[1][0].verdict]
    assert [run.findings for run in done.run().runs] == serial[:2]
    assert thread.submitted == 3


def test_an_executor_that_is_shut_down_gives_failed_rows(data, quick):
    (executor := ThreadPoolExecutor()).shutdown()
    (run,) = Sweep(data, seeds=1, executor=executor, **quick).steps()
    assert "shutdown" in run.failure


def test_a_folder_keeps_runs_of_the_same_data_and_settings(tmp_path, data, quick, serial, thread):
    def again(data=data, **arguments):
        return sweep({"../a b": data}, folder=tmp_path, executor=thread, **quick | arguments)

    first, second = (run.path for run in again(seeds=2).runs)
    assert set(tmp_path.iterdir()) == {first, second}
    assert kd.DLGA.load(first).result().findings == serial[0]

    second.write_bytes(second.read_bytes()[:1000])
    assert [run.findings for run in again(seeds=3).runs] == serial[:3]
    assert thread.submitted == 2 + 2

    again(seeds=1, epsilon=0.01)
    again(data.with_noise(0.01), seeds=1)
    assert thread.submitted == 4 + 2

    search = kd.DLGA.load(first)
    list(search.generations(1))
    search.save(first)
    with pytest.warns(UserWarning, match="has been changed"):
        again(seeds=1)
    assert kd.DLGA.load(first).generation == 3


def test_a_run_that_cannot_be_saved_is_not_lost(tmp_path, data, quick, serial, thread):
    planned = Sweep(data, seeds=1, folder=tmp_path / "runs", executor=thread, **quick)
    (tmp_path / "runs").rmdir()
    with pytest.warns(UserWarning, match="in memory only"):
        (run,) = planned.steps()
    assert (run.findings, run.path) == (serial[0], None)


def test_cancelling_from_a_thread_keeps_every_finished_run(data, quick, serial):
    executor = ByHand(2)
    planned = Sweep(data, seeds=4, executor=executor, **quick)
    steps = planned.steps()
    assert next(steps).seed == 0
    (other := threading.Thread(target=planned.cancel)).start()
    other.join()
    assert not list(steps)
    assert [run.findings for run in planned.runs] == serial[:2]
    assert [future.cancelled() for future in executor.futures] == [False, False, True, True]
    assert repr(planned).startswith("2 of 4 runs finished.")


def test_an_executor_holds_only_so_many_copies_of_the_data(data, quick, monkeypatch):
    monkeypatch.setattr("kd_engine.batch.sweeps._QUEUED_BYTES", 2 * len(pickle.dumps(data)))
    executor = ByHand(2)
    steps = Sweep(data, seeds=50, executor=executor, **quick).steps()
    assert [len(executor.futures) for _ in itertools.islice(steps, 2)] == [3, 4]


def test_ctrl_c_returns_the_finished_runs(data, quick, serial, interruptible):
    class Interrupted(ByHand):
        def submit(self, *call):
            if len(self.futures) == 2:
                signal.raise_signal(signal.SIGINT)
            return super().submit(*call)

    with pytest.warns(UserWarning, match="Interrupted: 1 of 3"):
        done = sweep(data, seeds=3, executor=Interrupted(1), **quick)
    assert [run.findings for run in done.runs] == serial[:1]


def test_ctrl_c_leaves_no_future_locked(data, quick, interruptible):
    """The executor's thread would wait for that lock for ever, and the sweep for that thread."""
    locked = []

    class Unlucky(Future):
        def done(self):
            if not self.cancelled():
                locked.append(self)
                signal.raise_signal(signal.SIGINT)
                locked.remove(self)
            return super().done()

    executor = Executor()
    executor.submit = lambda *call: Unlucky()
    with pytest.warns(UserWarning, match="Interrupted: 0 of 1"):
        sweep(data, seeds=1, executor=executor, **quick)
    assert not locked


def test_names_stay_text(data, quick, thread):
    page = sweep({"<b onload=x>": data}, seeds=1, executor=thread, **quick)._repr_html_()
    assert "<b onload" not in page
    assert page.count("&lt;b onload=x&gt;") >= 3
