"""VizEngine: all figures of a result as files, and the report."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from kd_engine.report.plots import Figures
from kd_engine.results.result import Result

_FORMATS = ("svg", "pdf", "png")


class Rendered(NamedTuple):
    report: Path
    figures: list[Path]


class VizEngine:
    """It replaces its own earlier files in `output_dir`, and others only with `overwrite`."""

    def __init__(
        self,
        output_dir: str | PathLike[str] = "report",
        formats: str | Sequence[str] = "svg",
        *,
        overwrite: bool = False,
    ) -> None:
        self.output_dir, self.overwrite = Path(output_dir).expanduser(), overwrite
        self.formats = (formats,) if isinstance(formats, str) else tuple(formats)
        if not set(self.formats) <= set(_FORMATS):
            raise ValueError(f"formats={formats!r}: choose among {', '.join(_FORMATS)}.")

    def files(self, result: Result) -> dict[str, bytes]:
        """What `render_all` would write, by file name."""
        # Matplotlib and Jinja are slow to import.
        from kd_engine.report.drawing import encode, figure_of
        from kd_engine.report.page import SHOWN_EXPERIMENTS, page

        files, embedded = dict[str, bytes](), []
        for name, plot in Figures(result).every(SHOWN_EXPERIMENTS):
            figure = figure_of(plot)
            drawn = {suffix: encode(figure, suffix) for suffix in {"svg", *self.formats}}
            files |= {f"{name}.{suffix}": drawn[suffix] for suffix in self.formats}
            embedded.append((name, plot, drawn["svg"]))
        return files | {"report.html": page(result, embedded).encode()}

    def render_all(
        self, result: Result, algorithm: object = None, dataset: object = None
    ) -> Rendered:
        """Write every figure and `report.html`.

        A result carries its record and its data, so KD's other two arguments are not needed.
        """
        from kd_engine.report.drawing import CREATOR

        files = {self.output_dir / name: content for name, content in self.files(result).items()}
        try:
            for path in filter(Path.exists, files):
                if not self.overwrite and CREATOR.encode() not in path.read_bytes():
                    raise ValueError(
                        f"{path} exists, and is not from an earlier report. Choose another "
                        "output_dir, or pass overwrite=True."
                    )
            self.output_dir.mkdir(parents=True, exist_ok=True)
            for path, content in files.items():
                path.write_bytes(content)
        except OSError as error:
            raise ValueError(
                f"Cannot write the report: {error}. Choose another output_dir."
            ) from error
        *figures, report = files
        return Rendered(report, figures)
