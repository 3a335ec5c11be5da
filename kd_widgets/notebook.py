"""How a widget lives in a notebook."""

from concurrent.futures import ThreadPoolExecutor
from html import escape
from importlib.resources import files
from weakref import WeakSet

from IPython.core.getipython import get_ipython
from ipywidgets import HTML, Widget

BACKGROUND = ThreadPoolExecutor(1, "kd-figures")
"""Draws what is slow to draw, so that neither the run nor the notebook waits for it."""

_made_by_cell: dict[str, tuple[str, WeakSet[Widget]]] = {}

UPLOAD_LIMIT = 10_000_000  # Bytes. Jupyter's server drops the connection at a message of 10 MiB.
TOO_LARGE = "application/x-too-large"
"""The type of the empty files that the browser sends in place of an upload past the limit."""


def looks_and_scripts() -> HTML:
    """An unseen part that carries the style sheet, and what only the browser can do."""
    style, script = (
        files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("style.css", "browser.js")
    )
    given = f'data-limit="{UPLOAD_LIMIT}" data-too-large="{TOO_LARGE}" onload="{escape(script)}"'
    return HTML(f"<style {given}>{style}</style>", layout={"display": "none"})


def variable_of(value: object) -> str | None:
    """A name by which a cell can reach a value. IPython's `_3` holds what cell 3 gave."""
    variables = getattr(get_ipython(), "user_ns", {}).copy()
    return next((name for name, v in variables.items() if v is value and name.strip("_")), None)


def close_on_rerun(widget: Widget) -> None:
    """Close the widgets that this cell made on its last run, and this one on its next."""
    kernel = getattr(get_ipython(), "kernel", None)
    request = kernel.get_parent() if kernel else {}
    cell = request.get("metadata", {}).get("cellId")
    if cell is None:
        return
    execution = request["header"]["msg_id"]
    earlier, widgets = _made_by_cell.get(cell, (execution, WeakSet()))
    while earlier != execution and widgets:
        widgets.pop().close()
    widgets.add(widget)
    _made_by_cell[cell] = execution, widgets
