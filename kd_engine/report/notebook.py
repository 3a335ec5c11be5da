"""A notebook that holds a run's data and repeats it, with every change made on the way."""

import zlib
from base64 import b64encode
from collections.abc import Iterator
from io import BytesIO
from itertools import groupby
from operator import attrgetter
from os import PathLike
from pathlib import Path
from pprint import pformat
from typing import Any, BinaryIO

from kd_engine.dlga import DLGA
from kd_engine.versions import made_with


def export_notebook(search: DLGA, file: str | PathLike[str] | BinaryIO) -> None:
    """Write to a new path or a binary file."""
    import nbformat
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

    if not isinstance(search, DLGA):
        raise ValueError(f"Expected a run, not {search!r:.80}. Give model.algorithm_.")
    equations = search.result().equations.values()
    start = search.config.replace(**{c.name: c.previous for c in reversed(search.record.changes)})
    DLGA(search.dataset, start).save(data := BytesIO())
    packed = b64encode(zlib.compress(data.getvalue())).decode()
    steps = ["search = kd.DLGA(dataset, config)"]
    for count, changes in _stages(search):
        steps += [f"list(search.generations({count}))"] * bool(count)
        steps += [f"search.update({_keywords(changes, ', ')})"] * bool(changes)
    cells = [
        new_markdown_cell(
            "# A run of kd-widgets\n\nThis notebook holds the data, in its first cell, and repeats "
            f"the run with every change made on the way. It was made with {made_with()}."
        ),
        new_code_cell(
            f'# The measurements\nDATA = "{packed}"', metadata={"jupyter": {"source_hidden": True}}
        ),
        new_code_cell(
            "import base64\nimport io\nimport zlib\n\nimport kd_engine as kd\n\n"
            "dataset = kd.DLGA.load(io.BytesIO(zlib.decompress(base64.b64decode(DATA)))).dataset\n"
            "dataset"
        ),
        new_code_cell(f"config = kd.DLGAConfig(\n    {_keywords(vars(start))},\n)"),
        new_code_cell("\n".join([*steps, "result = search.result()", "result"])),
        new_markdown_cell(
            "The terms must be those of the original run. With the same versions on the same "
            "kind of processor, so is every digit."
        ),
        new_code_cell(
            "found = result.equations.values()\n"
            f"assert [e.pattern for e in found] == {pformat([e.pattern for e in equations])}\n"
            f"original = {pformat([e.text(15) for e in equations], width=1000)}\n"
            'print("The same to every digit:", [e.text(15) for e in found] == original)'
        ),
        new_code_cell('kd.plot(result, "forward")'),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    content = nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})).encode()
    if not isinstance(file, str | PathLike):
        file.write(content)
        return
    try:
        with Path(file).expanduser().open("xb") as stream:
            stream.write(content)
    except OSError as error:
        raise ValueError(f"Cannot write {file}: {error.strerror}. Choose another name.") from None


def _keywords(values: dict[str, Any], separator: str = ",\n    ") -> str:
    return separator.join(f"{name}={value!r}" for name, value in values.items())


def _stages(search: DLGA) -> Iterator[tuple[int, dict[str, Any]]]:
    """Numbers of generations, each with the changes made after them."""
    done = 0
    for (generation, _), changes in groupby(
        search.record.changes, attrgetter("generation", "call")
    ):
        yield generation - done, {change.name: change.value for change in changes}
        done = generation
    yield search.generation - done, {}
