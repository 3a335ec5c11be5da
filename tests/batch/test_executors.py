"""Real processes, and a real Dask cluster on the loopback interface."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor
from unittest.mock import patch

import dask
import psutil
import pytest
from distributed import Client, LocalCluster

import kd_engine as kd
from kd_engine.batch import processes
from kd_engine.batch.processes import LocalProcesses
from kd_engine.batch.sweeps import Sweep

SCRIPT = """
import pickle, signal
from kd_engine.batch.sweeps import Sweep

signal.signal(signal.SIGINT, signal.default_int_handler)
data, quick = pickle.load(open("input", "rb"))
endless = {"generations": [quick.pop("generations"), 10**9]}

class Announcing(Sweep):
    def steps(self):
        for run in super().steps():
            print(run.seed, flush=True)
            yield run

sweep = Announcing(data, seeds=2, vary=endless, workers=1, **quick)
pickle.dump([run.findings for run in sweep.run(verbose=False).runs], open("output", "wb"))
"""


@pytest.mark.skipif(os.name != "posix", reason="It signals a process group, as a terminal does.")
def test_a_script_with_no_main_guard_runs_and_survives_ctrl_c(tmp_path, data, quick, serial):
    (tmp_path / "input").write_bytes(pickle.dumps((data, quick)))
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes) as script:
        try:
            assert [script.stdout.readline() for _ in range(2)] == ["0\n", "1\n"]
            os.killpg(script.pid, signal.SIGINT)
            # The pipes close only once the worker has gone too.
            errors = script.communicate(timeout=120)[1]
        except BaseException:
            os.killpg(script.pid, signal.SIGKILL)
            raise
    assert "Interrupted: 2 of 4 runs finished" in errors
    assert "Traceback" not in errors
    assert pickle.loads((tmp_path / "output").read_bytes()) == serial[:2]


def test_a_local_worker_that_dies_costs_no_other_call(tmp_path):
    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return "done"

    with LocalProcesses(2) as executor:
        fatal, unlucky = executor.submit(os._exit, 1), executor.submit(die_once)
        others = [executor.submit(os.getpid) for _ in range(4)]
        assert isinstance(fatal.exception(), BrokenExecutor)
        assert unlucky.result() == "done"
        workers = {future.result() for future in others}
    assert not any(map(psutil.pid_exists, workers))


@pytest.mark.parametrize("state", ["finished", "still being sent", "fatal"])
def test_no_thread_outlives_the_local_processes(state):
    """One that did would hold the data, or be cut off by Python's exit while it tidies up."""
    before = set(threading.enumerate())
    # This kills the worker as it starts, when most of the call has yet to fit through the pipe.
    early_death = {"initializer": os._exit, "initargs": (1,)} if state == "fatal" else {}
    with patch.dict(processes._DEAF, early_death), LocalProcesses(1) as executor:
        future = executor.submit(len, bytes(10**7))
        while state == "still being sent" and not (executor._pools or future.done()):
            time.sleep(0.001)
        if state != "still being sent":
            assert isinstance(future.exception(), BrokenExecutor) == (state == "fatal")
    assert set(threading.enumerate()) <= before


def test_a_script_that_ends_in_mid_sweep_does_not_wait_for_the_runs(tmp_path, data, quick):
    (tmp_path / "input").write_bytes(pickle.dumps((data, quick)))
    script = SCRIPT.partition("class ")[0]
    script += "steps = Sweep(data, seeds=1, vary=endless, workers=1, **quick).steps(); next(steps)"
    ended = subprocess.run(
        [sys.executable, "-Wignore::FutureWarning", "-c", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_worker_that_starts_while_python_exits_is_ended():
    """It is too late for a hook, and Python would wait for the call."""
    before = set(multiprocessing.active_children())
    with LocalProcesses(1) as executor, patch.object(threading, "_SHUTTING_DOWN", True):
        assert isinstance(executor.submit(time.sleep, 600).exception(), RuntimeError)
        assert set(multiprocessing.active_children()) <= before


def test_a_daemonic_process_does_the_runs_itself(data, quick, serial, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert [run.findings for run in Sweep(data, seeds=2, **quick).steps()] == serial[:2]


@pytest.fixture
def own_environment():
    """Dask would set variables in this process, which every later test's children inherit."""
    with dask.config.set({"distributed.nanny.pre-spawn-environ": {}}), patch.dict(os.environ):
        yield


def loopback_cluster(folder, **workers):
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(
        host="127.0.0.1", scheduler_kwargs=scheduler, local_directory=folder / "dask", **workers
    )


@pytest.fixture
def client(tmp_path, own_environment):
    """Of one worker with two threads, in this process."""
    cluster = loopback_cluster(
        tmp_path, n_workers=1, threads_per_worker=2, processes=False, protocol="tcp://"
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_dask_tries_a_failed_run_again_and_a_closed_client_gives_rows(client, data, quick, serial):
    sweep, late = (Sweep(data, seeds=2, executor=client.get_executor(), **quick) for _ in range(2))
    with patch.object(kd.DLGA, "result", side_effect=MemoryError):
        failed = list(sweep.steps())
    assert [type(run.error) for run in failed] == [MemoryError] * 2
    assert [run.findings for run in sweep.run(verbose=False).runs] == serial[:2]
    client.close()
    assert [run.cells()["verdict"] for run in late.steps()] == ["failed"] * 2


def test_stopping_one_sweep_on_dask_spares_an_equal_one(client, data, quick, serial):
    kept, other = (Sweep(data, seeds=6, executor=client.get_executor(), **quick) for _ in range(2))
    going, stopped = kept.steps(), other.steps()
    next(going), next(stopped)
    stopped.close()
    list(going)
    assert [run.findings for run in kept.runs] == serial


@pytest.mark.usefixtures("own_environment")
def test_a_dask_worker_killed_in_mid_run_loses_nothing(tmp_path, data, quick, serial):
    def arm():
        """The first worker to get far into its second run is killed there."""
        calls, real = [], kd.DLGA.result

        def result(search):
            if calls and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                psutil.Process().kill()
            calls.append(search)
            return real(search)

        kd.DLGA.result = result

    cluster = loopback_cluster(tmp_path, n_workers=2, threads_per_worker=1)
    with cluster, Client(cluster, set_as_default=False) as client:
        client.run(arm)
        sweep = Sweep(data, seeds=6, folder=tmp_path, executor=client.get_executor(), **quick)
        finished = list(sweep.steps())
        deaths = [e for _, e in client.get_events("all") if e.get("action") == "remove-worker"]
    assert any(death["processing-tasks"] for death in deaths)
    assert sorted(run.seed for run in finished) == list(range(6))
    assert [run.findings for run in sweep.runs] == serial
    assert len(list(tmp_path.glob("*.kd"))) == 6
