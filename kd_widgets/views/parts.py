"""Boxes, buttons and notices that take their looks from `style.css`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as w

from kd_widgets.views.markup import text


def box(css_class: str, *children: w.Widget) -> w.Box:
    return w.Box(children).add_class(css_class)


def refill(parent: w.Box, *children: w.Widget) -> None:
    """Give a box other children, and close those that it no longer has."""
    dropped = [child for child in parent.children if child not in children]
    parent.children = children
    close_parts(dropped)


def close_parts(value: Any) -> None:
    """Close every widget that `value` holds. ipywidgets keeps each alive until it is closed."""
    if isinstance(value, w.Widget) and value.comm is not None:
        parts = [getattr(value, key) for key in value.keys]
        w.Widget.close(value)
        close_parts(parts)
    elif isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            close_parts(part)


def show(widget: w.DOMWidget, visible: object) -> None:
    widget.layout.display = None if visible else "none"


def heading(title: str, help: str = "") -> w.HTML:
    return w.HTML(f"{text(title, 'kd-title')} {text(help, 'kd-help')}").add_class("kd-heading")


def button(label: str, icon: str, tooltip: str, action: Callable[[], object]) -> w.Button:
    made = w.Button(description=label, icon=icon, tooltip=tooltip)
    made.on_click(lambda _: action())
    return made


def entry(label: str, hint: str, action: Callable[[], object]) -> w.Text:
    """A line of text that acts on Enter. Its `value` alone would also act on leaving it."""
    made = w.Text(description=label, placeholder=hint).add_class("kd-wide")
    made.on_msg(lambda _, content, buffers: content.get("event") == "submit" and action())
    return made


def cause(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError | OSError) else repr(error)


class Edits(threading.local):
    """Tells the user's edits from the page's own, which a thread makes inside `with edits:`."""

    depth = 0

    def watch(self, control: w.Widget, action: Callable[[], None]) -> None:
        control.observe(lambda _: None if self.depth else action(), "value")

    def __enter__(self) -> None:
        self.depth += 1

    def __exit__(self, *error: object) -> None:
        self.depth -= 1


class Notice(w.HBox):
    """A line for news, errors, and questions that need a yes."""

    def __init__(self) -> None:
        self.message, self._action = w.HTML(), lambda: None
        self.yes = button("Yes", "", "", self._agree)
        self.yes.button_style = "warning"
        super().__init__([self.message, self.yes])
        self.add_class("kd-notice")
        self.say("")

    def say(self, words: str, *, error: bool = False) -> None:
        self.message.value = f'<div role="status">{text(words)}</div>'
        (self.add_class if error else self.remove_class)("kd-error")
        show(self.yes, False)
        show(self, words)

    def ask(self, words: str, label: str, action: Callable[[], None]) -> None:
        self.say(words)
        self.yes.description, self._action = label, action
        show(self.yes, True)

    @contextmanager
    def during(self, words: str) -> Iterator[None]:
        """Say what is going on, and then any error, which a callback would leave unseen."""
        self.say(words)
        shown = self.message.value
        try:
            yield
        except Exception as error:
            self.say(cause(error), error=True)
        if self.message.value == shown:
            self.say("")

    def _agree(self) -> None:
        with self.during("Working…"):
            self._action()
