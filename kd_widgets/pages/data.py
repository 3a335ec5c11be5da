"""The Data tab: an example, an upload or a path, any questions about it, and a preview."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ipywidgets as w

import kd_engine as kd
from kd_widgets.notebook import TOO_LARGE, UPLOAD_LIMIT
from kd_widgets.pages.page import Page, is_saved_run
from kd_widgets.views.figure import Plots
from kd_widgets.views.markup import formula, text
from kd_widgets.views.parts import Edits, Notice, box, button, entry, show
from kd_widgets.views.questions import Questions
from kd_widgets.views.slicer import Slicer

_COUNTS = (20_000, 10_000, 5000, 2000, 1000, 500, 200)
_ABOUT_THE_DATA = ("library", "required_terms", "banned_terms", "answer")
_LIMIT = f"{UPLOAD_LIMIT / 1e6:g} MB"
_PAST_THE_LIMIT = (
    f"A widget can receive {_LIMIT} at once. Drag the data into Jupyter's file browser, which "
    "takes any size, and give the file's name as Path."
)


class DataPage(Page):
    def build(self) -> list[w.Widget]:
        examples = [("choose…", ""), *((title, title) for title in kd.EXAMPLES)]
        self.example = w.Dropdown(options=examples, description="Example")
        self.upload = w.FileUpload(description="Upload", multiple=True)
        self.path = entry("Path", "run.csv, data.mat, run.kd", self._open_path)
        self.questions, self.notice = Questions(self._load), Notice()
        self.lhs = w.Text(description="Left-hand side", placeholder="found from the data")
        self.lhs.tooltip = "Such as u_t, or u_t, v_t. A field with none is a measured input."
        self.noise = w.FloatSlider(max=1, step=0.01, readout_format=".0%", description="Add noise")
        self.count = w.Dropdown(description="Points").add_class("kd-short")
        self.lhs.continuous_update = self.noise.continuous_update = False
        self.summary, self.plots = w.HTMLMath(), Plots()
        self.slicer = Slicer(self._preview, preview=True)

        self._source: Any = None
        self._loaded: kd.PDEDataset | None = None  # Before noise and subsampling.
        self._known: kd.PDEDataset | None = None  # The runner's, when last seen.
        self._needs: dict[str, Any] = {}  # The settings that the source needs.
        self._used: tuple[Any, dict[str, Any]] = None, {}  # Both, of the data in use.
        self._edits = Edits()
        self.example.observe(self._open_example, "value")
        self.upload.observe(self._open_upload, "value")
        for control in (self.lhs, self.noise, self.count):
            self._edits.watch(control, self._alter)

        limit = f"Upload up to {_LIMIT}, or give the path of any file. "
        limit += "Several files are several experiments."
        opener = button("Open", "folder-open", "Read the file at this path", self._open_path)
        alter = box(
            "kd-row", self.lhs.add_class("kd-short"), self.noise.add_class("kd-slider"), self.count
        )
        self.details = w.VBox([self.summary, alter, self.plots, self.slicer]).add_class("kd-page")
        show(self.details, False)
        return [
            box("kd-row", self.example.add_class("kd-short"), self.upload, self.path, opener),
            w.HTML(text(limit, "kd-help")),
            self.questions,
            self.notice,
            self.details,
        ]

    def refresh(self) -> None:
        dataset = self.runner.dataset
        if dataset is not None and dataset is not self._known:  # It came from elsewhere.
            self._start(dataset, {})
            self._known, self._used = dataset, (dataset, {})
            self._take(dataset)
            self._show(dataset)

    def choose(self, source: Any, needs: dict[str, Any] | None = None) -> None:
        """Read anything that `kd.load` takes, and ask about what is ambiguous."""
        if is_saved_run(source):
            self.reopen(Path(source))
        else:
            self._start(source, needs)
            self._load()

    def _open_example(self, change: Any) -> None:
        if example := kd.EXAMPLES.get(change.new):
            with self.notice.during("Solving the example…"):
                self.choose(example.load(), example.settings)

    def _open_path(self) -> None:
        if path := self.path.value.strip().strip("\"'"):
            self.choose(Path(path).expanduser())

    def _open_upload(self, change: Any) -> None:
        if not (files := change.new):
            return
        self.upload.value = ()
        if files[0].type == TOO_LARGE:
            names = ", ".join(file.name for file in files)
            self.notice.say(f"Too large to upload: {names}. {_PAST_THE_LIMIT}", error=True)
            return
        with self.notice.during("Reading…"):
            self._folder = TemporaryDirectory()  # It lasts until the next upload.
            paths = [Path(self._folder.name, Path(file.name).name) for file in files]
            for path, file in zip(paths, files, strict=True):
                path.write_bytes(file.content)
            self.choose(paths if len(paths) > 1 else paths[0])

    def _start(self, source: Any, needs: dict[str, Any] | None) -> None:
        self._source, self._needs = source, needs or {}
        with self._edits:
            self.lhs.value, self.noise.value, self.count.options = "", 0, [("all", 0)]
        self.questions.clear()
        show(self.details, False)
        if getattr(source, "name", None) != self.example.value:
            self.example.value = ""

    def _load(self) -> None:
        with self.notice.during("Reading…"):
            try:
                self._take(kd.load(self._source, **self.questions.answers))
            except kd.AmbiguousData as error:
                if not self.questions.ask(error):
                    raise
            else:
                self._alter()

    def _take(self, dataset: kd.PDEDataset) -> None:
        self._loaded, count = dataset, self.count.value
        fewer = [n for n in _COUNTS if n < len(dataset)]
        with self._edits:
            self.count.options = [(f"all {len(dataset):,}", 0), *((f"{n:,}", n) for n in fewer)]
            self.count.value = count if count in fewer else 0
        declared = (dataset.lhs,) if isinstance(dataset.lhs, str) else dataset.lhs
        self.lhs.placeholder = ", ".join(declared or ["found from the data"])

    def _alter(self) -> None:
        with self.notice.during(""):
            assert self._loaded is not None
            dataset, noise, count = self._loaded, self.noise.value, self.count.value
            if lhs := [side.strip() for side in self.lhs.value.split(",") if side.strip()]:
                declared = kd.PDEDataset.from_state(dataset.state() | {"lhs": lhs, "time": None})
                dataset = declared.with_references(*dataset.references)
            if noise:
                name = f"{dataset.name} with {noise:.0%} noise"
                dataset = replace(dataset.with_noise(noise), name=name)
            dataset = dataset.subsample(count) if count else dataset
            self._show(dataset)
            self.unless_work_is_lost("Discard it and use these data", lambda: self._use(dataset))

    def _use(self, dataset: kd.PDEDataset) -> None:
        config, (source, needs) = self.runner.config, self._used
        if source is not self._source:  # Settings that spoke of other data do not carry over.
            stale = [*needs, *_ABOUT_THE_DATA] if source is not None else []
            defaults = {name: config.settings()[name].default for name in stale}
            config = config.replace(**defaults | self._needs)
        changed = [
            f"{s.name} = {getattr(config, s.name)}" for s in config.differences(self.runner.config)
        ]
        try:
            search = kd.DLGA(dataset, config)
        except ValueError as error:
            self.notice.ask(f"These data are not in use. {error}", "Try again", self._alter)
            return
        self._known, self._used = dataset, (self._source, self._needs)
        self.runner.open(search)
        self.notice.say(f"Set for these data: {'; '.join(changed)}." * bool(changed))

    def _show(self, dataset: kd.PDEDataset) -> None:
        summary = repr(dataset).removeprefix("PDEDataset(").partition(", lhs=")[0]
        summary = " ".join([f"{summary}.", *dataset.notes])
        known = " and ".join(map(formula, dataset.references))
        self.summary.value = text(summary) + f"<br>Computed from {known}" * bool(known)
        self.slicer.offer(dataset, dataset.fields)
        self._preview()
        show(self.details, True)

    def _preview(self) -> None:
        view = self.slicer.view
        plots = [kd.plots.measurements(view)]
        if not view.raster.fixed:
            plots.append(kd.plots.profile(view, *(s.value for s in self.slicer.sliders.values())))
        self.plots.present(*plots)
