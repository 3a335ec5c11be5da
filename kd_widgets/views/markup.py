"""HTML in which the user's names stay text."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import kd_engine as kd


def text(content: object, css_class: str = "") -> str:
    """Even MathJax leaves it alone."""
    return f'<span class="tex2jax_ignore mathjax_ignore {css_class}">{escape(str(content))}</span>'


def labelled(words: str) -> dict[str, Any]:
    """Keywords for a control. A plain description would be typeset between dollar signs."""
    return {"description": text(words), "description_allow_html": True}


def formula(equation: kd.Equation) -> str:
    return rf"\({escape(equation.latex(), quote=False)}\)"


def verdict(finding: kd.Finding, *, named: bool = False) -> str:
    badge = text(finding.verdict.replace("_", " "), f"kd-verdict kd-{finding.verdict}")
    side = text(finding.equation.lhs, "kd-title") * named
    return f"<div>{side} {badge} {text(finding.reason)}</div>"


class _Row(dict[str, str | kd.Equation]):
    def cells(self) -> dict[str, str | kd.Equation]:
        return self


def table(rows: Iterable[Mapping[str, str | kd.Equation]]) -> str:
    """For `HTMLMath`. The keys of the first row head the columns."""
    return kd.Table(map(_Row, rows))._repr_html_()


def download(name: str, content: bytes) -> str:
    address = f"data:application/octet-stream;base64,{b64encode(content).decode()}"
    kilobytes = len(content) // 1000 + 1
    size = f"{kilobytes / 1000:.1f} MB" if kilobytes > 1000 else f"{kilobytes} kB"
    return f'<a download="{escape(name)}" href="{address}">Download {escape(name)}</a> ({size})'
