"""The report: one web page that needs no other file and no network."""

import json
import math
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import jinja2

from kd_engine.config import DLGAConfig
from kd_engine.notation.curves import Curve
from kd_engine.notation.equation import Equation
from kd_engine.report.drawing import CREATOR, encode, typeset
from kd_engine.report.plots.panels import HeatMap, Plot
from kd_engine.results.result import Result
from kd_engine.versions import made_with

SHOWN_EXPERIMENTS = 4


def page(result: Result, figures: Iterable[tuple[str, Plot, bytes]]) -> str:
    """`figures` have a name, a description, and the SVG drawn from it."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    templates.filters |= {
        "typeset": lambda equation, size: _link(encode(typeset(("", equation), size=size), "svg")),
        "link": _link,
    }
    templates.tests |= {
        "equation": lambda cell: isinstance(cell, Equation),
        "clipped": lambda panel: isinstance(panel, HeatMap) and panel.clipped,
    }
    return templates.get_template("page.html").render(
        result=result,
        figures=figures,
        creator=CREATOR,
        shown_experiments=SHOWN_EXPERIMENTS,
        settings=DLGAConfig.settings().values(),
        made_with=made_with(),
        raw=json.dumps(_plain(_raw(result)), indent=1, ensure_ascii=False),
    )


def _link(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def _raw(result: Result) -> dict[str, Any]:
    return {
        "dataset": result.dataset.name,
        "verdict": result.verdict,
        "findings": [{"latex": f.equation.latex()} | vars(f) for f in result.findings],
        "outliers": result.outliers,
        "generations": len(result.record.generations),
        "changes": result.record.changes,
        "config": asdict(result.config),
    }


def _plain(value: Any) -> Any:
    """Whatever a result holds, in the types of strict JSON."""
    match value:
        case Equation():
            return {"text": value.text(), "lhs": value.lhs, "terms": _plain(value.terms)}
        case Curve():
            return _plain(asdict(value))
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case tuple() if hasattr(value, "_asdict"):
            return _plain(value._asdict())
        case tuple() | list():
            return list(map(_plain, value))
        case float() if not math.isfinite(value):
            return str(value)
    return value.item() if hasattr(value, "item") else value
