"""KDWidget: the views around one runner, and the methods and traits that programs use."""

import asyncio
from os import PathLike
from pathlib import Path
from typing import Any

import ipywidgets as w
import traitlets as t
from IPython.display import display

import kd_engine as kd
from kd_widgets.notebook import close_on_rerun, looks_and_scripts
from kd_widgets.pages.page import is_saved_run
from kd_widgets.pages.tabs import Tabs
from kd_widgets.runner import Runner
from kd_widgets.views.answer import AnswerView
from kd_widgets.views.parts import close_parts
from kd_widgets.views.settings import SettingsPanel
from kd_widgets.views.still import Still
from kd_widgets.views.toolbar import Toolbar

_MIRRORED = ("dataset", "config", "record", "error", "status")


class KDWidget(w.VBox):
    """Finds a dataset's equation, live. It takes what `kd_engine.Model` takes, and a `pace`.

    `dataset` is anything that `kd_engine.load` reads, a run or its `.kd` file, or nothing.
    The run goes on in the background: `run`, `resume` and `step` return at once, and `wait` blocks.
    """

    dataset = t.Instance(kd.PDEDataset, allow_none=True, read_only=True, help="The data in use")
    status = t.Unicode(read_only=True, help="ready, running, paused, finished, failed or closed")
    phase = t.Unicode(None, allow_none=True, read_only=True, help="The phase of the last step")
    progress = t.Float(read_only=True, help="The share of the phase that is done")
    generation = t.Int(read_only=True, help="Generations run so far")
    equation = t.Instance(kd.Equation, allow_none=True, read_only=True, help="Recommended so far")
    fittest = t.Instance(kd.Equation, allow_none=True, read_only=True, help="Of lowest fitness")
    verdict = t.Unicode(None, allow_none=True, read_only=True, help="Once the samples have judged")
    config = t.Instance(kd.DLGAConfig, read_only=True, help="The settings; see `update`")
    record = t.Instance(kd.Record, read_only=True, help="The history, renewed at 5 Hz")
    error = t.Instance(Exception, allow_none=True, read_only=True, help="What stopped the run")
    generations = t.Any(help="The length of a run, and of each continuation")
    pace = t.Any(help="Most generations a second, or None for full speed")

    def __init__(
        self, dataset: Any = None, *args: Any, pace: float | None = 10, **kwargs: Any
    ) -> None:
        model = kd.Model(*args, **kwargs)
        self.runner = runner = Runner(model, pace)
        try:
            if dataset is not None:
                runner.open(_run_of(dataset, model, kwargs))
        except kd.AmbiguousData as error:
            if not error.questions:
                raise
        with runner.lock:
            settings = SettingsPanel(runner)
            self.tabs = Tabs(runner, settings)
            if runner.dataset is None and dataset is not None:
                self.tabs.page("Data").choose(dataset)
            self._still = Still(runner, self)
            parts = Toolbar(runner), AnswerView(runner), self.tabs, settings, self._still.behind
            super().__init__([looks_and_scripts(), *parts])
            self.add_class("kd-widget")
            for name in ("generations", "pace"):
                t.link((runner, name), (self, name))
            runner.observe(self._mirror, ["snapshot", "judged", *_MIRRORED])
            self._mirror()
        close_on_rerun(self)

    @property
    def search(self) -> kd.DLGA:
        """The run itself. Pause before you use it."""
        return self.runner.search

    @property
    def result(self) -> kd.Result | None:
        """The result so far. None while running, and before the first generation."""
        return self.runner.result()

    def run(self, generations: int | None = None) -> None:
        """Start, resume, or take a finished run further. `generations` sets the trait first."""
        if generations is not None:
            self.generations = generations
        self.runner.run()

    def resume(self) -> None:
        """Carry on from a pause."""
        self.runner.run()

    def pause(self) -> None:
        """Stop after the current short step, in any phase, and return once stopped."""
        self.runner.pause()

    def step(self) -> None:
        """Advance exactly one generation, training first if need be."""
        self.runner.step()

    def reset(self) -> None:
        """Unlock the settings for a new run, which keeps the surrogate unless its own change."""
        self.runner.reset()

    def update(self, **changes: Any) -> None:
        """Change settings as the panel does: any before a run starts, then the resume-safe ones."""
        self.runner.update(**changes)

    def save(self, path: str | PathLike[str], **options: Any) -> None:
        """Write the run as `DLGA.save` does, at any moment. `KDWidget(path)` reopens it."""
        self.runner.save(path, **options)

    def wait(self, timeout: float | None = None) -> kd.Result | None:
        """Block until the run stops, and return its result or raise its error.

        Clicks queue while a cell blocks: `await wait_async()` keeps the buttons alive.
        """
        try:
            stopped = self.runner.join(timeout)
        except KeyboardInterrupt:  # It never reaches the worker.
            self.pause()
            raise
        if not stopped:
            raise TimeoutError(f"The run is still going after {timeout} s. Wait again, or pause().")
        if self.error is not None:
            raise self.error
        return self.result

    async def wait_async(self) -> kd.Result | None:
        """As `wait`, but the notebook stays responsive."""
        try:
            while self.status == "running":
                await asyncio.sleep(0.05)
        except (asyncio.CancelledError, KeyboardInterrupt):
            self.pause()
            raise
        return self.wait()

    def close(self) -> None:
        """Stop the worker and remove the widget. `result` can still be read."""
        if self.comm is not None:  # Python calls this too, even if `__init__` raised.
            self.runner.close()
            with self.runner.lock:
                close_parts(self)

    def _ipython_display_(self) -> None:
        if self.comm is not None:
            display(self._repr_mimebundle_(), raw=True)
        self._still.display()

    def __repr__(self) -> str:
        return f"KDWidget({self.status}, generation {self.generation}: {self.equation})"

    def _mirror(self, change: object = None) -> None:
        runner, snapshot = self.runner, self.runner.snapshot
        self.set_trait("phase", snapshot and snapshot.phase)
        self.set_trait("progress", snapshot.done / snapshot.total if snapshot else 0.0)
        self.set_trait("equation", next(iter(runner.equations), None))
        self.set_trait("verdict", runner.judged and runner.judged.verdict)
        if snapshot is None or isinstance(snapshot, kd.Generation):
            self.set_trait("fittest", snapshot and snapshot.fittest)
            self.set_trait("generation", snapshot.index if snapshot else 0)
        for name in _MIRRORED:
            self.set_trait(name, getattr(runner, name))


def _run_of(source: Any, model: kd.Model, given: dict[str, Any]) -> kd.DLGA:
    """A run keeps its own settings, except those that are `given`."""
    if is_saved_run(source):
        source = kd.DLGA.load(source)
    if not isinstance(source, kd.DLGA):
        resumes = model.checkpoint is not None and Path(model.checkpoint).expanduser().exists()
        return model.start(source) if resumes else kd.DLGA(source, model.config)
    config = model.config
    names = [name for name in config.settings() if name in given or "config" in given]
    source.update(**{name: getattr(config, name) for name in names})
    return source
