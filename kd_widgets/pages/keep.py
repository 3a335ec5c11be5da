"""The Keep tab: copy the equation, download what was made of it, save and reopen the run."""

import re
from collections.abc import Callable
from functools import partial
from html import escape
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import ipywidgets as w

import kd_engine as kd
from kd_widgets.pages.page import Page, WhenJudged
from kd_widgets.views.markup import download, text
from kd_widgets.views.parts import Notice, box, button, entry, heading

# The newer clipboard interface is missing wherever Jupyter is served without HTTPS.
_COPY = (
    "this.previousElementSibling.select(); "
    "this.textContent = document.execCommand('copy') ? 'Copied' : 'Press Ctrl+C'"
)


def _report(search: kd.DLGA, file: BinaryIO) -> None:
    file.write(kd.VizEngine(formats=()).files(search.result())["report.html"])


def _figures(search: kd.DLGA, file: BinaryIO) -> None:
    files = kd.VizEngine(formats=("pdf", "svg", "png")).files(search.result())
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


_Writer = Callable[[kd.DLGA, BinaryIO], None]
_FILES: dict[str, tuple[str, str, _Writer]] = {
    "Report": (".html", "One page with every figure. It works offline.", _report),
    "Figures": ("_figures.zip", "Each as PDF, SVG and PNG.", _figures),
    "Notebook": (".ipynb", "It holds the data, and repeats this run.", kd.export_notebook),
    "Saved run": (".kd", "To reopen and take further.", kd.DLGA.save),
}


class KeepPage(Page):
    def build(self) -> list[w.Widget]:
        self.copies, self.notice = w.HTML(), Notice()
        self.links: dict[str, w.HTML] = {}
        rows = []
        for label, (ending, purpose, write) in _FILES.items():
            link = self.links[purpose] = w.HTML()
            action = partial(self._prepare, link, ending, write)
            maker = button(label, "file-o", "Make the file", action).add_class("kd-maker")
            rows.append(box("kd-row", maker, link))
        title = heading("Download", "A button makes the file, and its link appears beside it.")
        self.judged = WhenJudged(self.runner, self.copies, title, *rows)
        self.path = entry("File", "run.kd", self._save)
        save = button("Save", "save", "Write the run to this file", self._save)
        reopen = button("Reopen", "folder-open", "Take up the run in this file", self._reopen)
        where = heading("Save or reopen the run", "In a file beside the notebook, at any moment.")
        return [self.judged, where, box("kd-row", self.path, save, reopen), self.notice]

    def refresh(self) -> None:
        self.path.placeholder = f"{self._stem}.kd"
        if result := self.judged.renew():
            equations = result.equations.values()
            latex = " \\\\\n".join(equation.latex() for equation in equations)
            self.copies.value = _copy("LaTeX", latex) + _copy("SymPy", kd.sympy_code(*equations))
            for purpose, link in self.links.items():
                link.value = text(purpose, "kd-help")

    @property
    def _stem(self) -> str:
        name = "" if self.runner.dataset is None else self.runner.dataset.name
        return re.sub(r"[^\w-]+", "_", name).strip("_")[:60] or "run"

    @property
    def _file(self) -> Path:
        path = Path(self.path.value.strip() or self.path.placeholder).expanduser()
        return path if path.suffix == ".kd" else Path(f"{path}.kd")

    def _prepare(self, link: w.HTML, ending: str, write: _Writer) -> None:
        before, link.value = link.value, text("Making it…")
        with self.notice.during(""), self.runner.lock:
            if not self.runner.judged:
                raise ValueError("The run has moved on. Let it finish, or press Step.")
            write(self.runner.search, file := BytesIO())
            before = download(self._stem + ending, file.getvalue())
        link.value = before

    def _save(self) -> None:
        path = self._file

        def write() -> None:
            self.runner.save(path)
            self.notice.say(f"Saved to {path}.")

        with self.notice.during("Saving…"):
            if path.exists():
                self.notice.ask(f"{path} exists already.", "Replace it", write)
            else:
                write()

    def _reopen(self) -> None:
        self.reopen(self._file)


def _copy(label: str, content: str) -> str:
    lines = min(7, content.count("\n") + 1 + len(content) // 150)
    return (
        f'<div class="kd-copy">{text(label, "kd-title")}<textarea readonly rows="{lines}" '
        f'aria-label="{label}">{escape(content)}</textarea>'
        f'<button class="jupyter-button" onclick="{_COPY}">Copy</button></div>'
    )
