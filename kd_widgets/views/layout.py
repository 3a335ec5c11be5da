"""Boxes and text that take their looks from `style.css`."""

from html import escape

import ipywidgets as w


def box(css_class: str, *children: w.Widget) -> w.Box:
    return w.Box(children).add_class(css_class)


def text(content: object, css_class: str = "") -> str:
    """HTML in which anything, the user's names included, stays text, even to MathJax."""
    return f'<span class="tex2jax_ignore mathjax_ignore {css_class}">{escape(str(content))}</span>'


def show(widget: w.DOMWidget, visible: object) -> None:
    widget.layout.display = None if visible else "none"
