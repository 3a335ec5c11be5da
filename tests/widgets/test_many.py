import multiprocessing
import re
import threading
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import kd_engine as kd
from kd_engine.batch.jobs import Job

from .looking import control, shown


@pytest.fixture
def widget(make, heat, tiny):
    x, t, u = heat
    data = kd.PDEDataset.from_arrays({"x": x, "t": t}, {"u": u}, "u_t", "=<rod>")
    return make(data, generations=2, pace=None, library=["u", "u_x", "u_xx"], **tiny)


@pytest.fixture
def on_a_thread(monkeypatch):
    """Processes take seconds to start."""
    with ThreadPoolExecutor(1) as executor:
        monkeypatch.setattr(kd, "Sweep", partial(kd.Sweep, executor=executor))
        yield


def start(page, label="Start"):
    with page.runner.lock:
        control(page, label).click()
        return page.driver


def words(page):
    return " ".join(re.sub("<[^>]*>", " ", shown(page)).split())


def test_the_answer_is_counted_for_each_value_of_a_setting(widget, on_a_thread):
    widget.update(answer="u_t = u_xx")
    widget.run()
    widget.wait()
    page = widget.tabs.page("Many runs")
    page.seeds.value, page.varied.value, page.values.value = 2, "library", "u, u_x; u_x, u_xx"
    counts = []
    page.bar.observe(lambda change: counts.append(change.new), "value")
    start(page).join()
    assert counts == [1, 2, 3, 4]
    assert "Done · 4 of 4 runs of =&lt;rod&gt;" in words(page)
    assert all(len(run.result.dataset) == 1200 for run in page.sweep.runs)
    same = sum(list(run.result.equation.terms) == ["u_xx"] for run in page.sweep.runs)
    assert re.findall(r"\] (\d) of 2", words(page)) == ["0", str(same)]
    assert all(row.equation.latex() in shown(page) for row in page.sweep.equations)
    _, *rows = b64decode(re.search(r'base64,([^"]*)', page.link.value)[1]).decode().splitlines()
    assert [row.split(",")[0] for row in rows] == ["'=<rod>"] * 4


def test_cancel_keeps_the_finished_runs_and_start_does_the_rest(widget, on_a_thread, monkeypatch):
    def fit(job, save, real=Job.fit):
        """Left alone, all four might finish before the page has shown the first."""
        assert job.config.seed == 0 or cancelled.wait(120)
        return real(job, save)

    cancelled = threading.Event()
    monkeypatch.setattr(Job, "fit", fit)
    page = widget.tabs.page("Many runs")
    page.seeds.value = 4
    page.bar.observe(lambda change: change.new == 1 and page.cancel.click(), "value")
    start(page).join()
    cancelled.set()
    assert "Cancelled" in words(page)
    first = page.sweep.runs[0]
    start(page).join()
    assert "Done · 4 of 4" in words(page)
    assert page.sweep.runs[0] is first


def test_other_runs_never_replace_finished_ones_unasked(widget, on_a_thread):
    page = widget.tabs.page("Many runs")
    page.seeds.value = 1
    start(page).join()
    page.seeds.value = 2
    assert start(page) is None
    assert "Done · 1 of 1" in words(page)
    start(page, "Discard them and start").join()
    assert "Done · 2 of 2" in words(page)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("epsilon", "0.1, lots", "epsilon=&#x27;lots&#x27;"),
        ("epsilon", " ; ", "Give the values of epsilon"),
        ("target_lhs_order", "1; 2", "order"),
    ],
)
def test_bad_values_are_refused_before_any_run(widget, name, values, reason):
    page = widget.tabs.page("Many runs")
    page.varied.value, page.values.value = name, values
    assert start(page) is None
    assert reason in shown(page.notice)


def test_closing_the_widget_ends_the_processes(widget):
    page, before = widget.tabs.page("Many runs"), set(multiprocessing.active_children())
    page.seeds.value = 500
    driver = start(page)
    while not set(multiprocessing.active_children()) - before and driver.is_alive():
        driver.join(0.05)
    widget.close()
    driver.join()
    assert len(page.sweep.runs) < 500
    assert set(multiprocessing.active_children()) <= before
