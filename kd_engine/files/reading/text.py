"""Delimited text: finds the separator, and leaves the parsing to pandas."""

import csv
import re
import warnings
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
from charset_normalizer import from_path

from kd_engine.files.keywords import Keywords
from kd_engine.files.reading.cells import decimal_mark, is_word, text_of
from kd_engine.files.reading.headings import HEAD_ROWS, Heading, find_heading, numeric
from kd_engine.files.reading.tables import read_table
from kd_engine.files.variables import Contents

_SEPARATORS = ("\t", ";", "|", ",", " ")
_COMMENT = re.compile(r"^[#%]+(?![,;\t#%]|[A-Z/]+[\d!?/])")  # Not a cell such as #N/A.
_NOT_TEXT = "It is not text, nor a format that can be read. Save it as CSV in UTF-8."


def read_text(path: Path, words: Keywords) -> Contents:
    with path.open(encoding=_encoding(path)) as file:
        head = [_COMMENT.sub("", line.strip("\ufeff\n")) for line in islice(file, HEAD_ROWS)]
        if any("\0" in line for line in head):
            raise ValueError(_NOT_TEXT)
        latest = [line[:2000] for line in head if re.search(r"\d", line)][-20:]
        separator = max(_SEPARATORS, key=lambda separator: _share_of_values(latest, separator))
        rows = [words.unmarked(_cells(line, separator)) for line in head]
        header, skipped = _heading(rows, separator)
        sample = numeric(rows[skipped:])
        mark = words.decimal or decimal_mark(cell for row in sample for cell in row[:50])
        decimal = mark if mark and mark != separator else "."
        # Where points may group thousands, pandas must not take them for decimals.
        doubtful = decimal == "." and (separator == ";" or mark == ",")
        columns = zip_longest(*sample, fillvalue="") if doubtful else ()
        body = _body(
            file,
            skipped,
            sep=r"\s+" if separator == " " else separator,
            names=range(max(map(len, [header, *rows[skipped:]]))),
            decimal=decimal,
            dtype={i: str for i, cells in enumerate(columns) if decimal_mark(cells) != "."},
        )
    return read_table(header, body, words, mark)


def _encoding(path: Path) -> str:
    best = from_path(path, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise ValueError(_NOT_TEXT)
    return best.encoding


def _body(file: TextIO, skipped: int, **dialect: Any) -> pd.DataFrame:
    """The rows after the heading, but for comments, indexed by their lines."""
    file.seek(0)
    comments = [n for n, line in enumerate(islice(file, skipped, None)) if line[:2] in ("# ", "% ")]
    file.seek(0)
    for _ in range(skipped):
        file.readline()
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body = pd.read_csv(
                file, skiprows=comments, skipinitialspace=True, skip_blank_lines=False, **dialect
            )
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda n: str(int(n[0]) + skipped), str(error).strip())
        raise ValueError(
            f"A row has too many cells or an open quote ({cause.split(': ')[-1]}). Correct it."
        ) from None
    lines = pd.RangeIndex(len(body) + len(comments))
    return body.set_axis((lines.delete(comments) if comments else lines) + skipped + 1)


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        # A unit in brackets belongs to the name before it, as does COMSOL's "@ t=0".
        cells = re.findall(r'"[^"]*"|[([].*?[])]|\S+(?: [([].*?[])])?(?: @(?: \S+,)* \S+)?', line)
        return [cell.strip('"') for cell in cells]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return list(map(text_of, cells))


def _share_of_values(lines: list[str], separator: str) -> float:
    rows = [row for line in lines if len(row := _cells(line, separator)) > 1]
    return sum(1 - sum(map(is_word, row)) / len(row) for row in rows)


def _heading(rows: list[list[str]], separator: str) -> Heading:
    """The heading, with its cells lined up with the rows under it."""
    header, skipped = find_heading(rows)
    lengths = [len(row) for row in rows[skipped:] if any(row)]
    if not header and lengths and set(lengths[1:]) == {lengths[0] + 1}:
        return ["", *rows[skipped]], skipped + 1  # A matrix with nothing in its corner.
    spaced = _cells(rows[skipped - 1][0], " ") if skipped and len(rows[skipped - 1]) == 1 else []
    if not header and set(lengths) == {len(spaced)} and all(map(is_word, spaced)):
        return spaced, skipped  # savetxt's header need not have the rows' separator.
    if not header or not (sample := numeric(rows[skipped:])):
        return header, skipped
    named, *filled = (
        max((i + 1 for i, cell in enumerate(row) if cell), default=0) for row in [header, *sample]
    )
    numbered = len({row[0] for row in sample}) == len(sample)
    if min(filled) == max(filled) == named + 1 and (numbered or separator == " "):
        return ["", *header], skipped  # R gives its row names no heading.
    if max(filled) > len(header) or (separator == " " and named > max(filled)):
        remedy = {
            ",": "If the numbers have decimal commas, separate the cells with semicolons.",
            " ": "Put names that have spaces in quotes, and times that head blocks in a column.",
        }
        raise ValueError(
            f"The header has {named} cells, but rows have {max(filled)}. Give each column one "
            f"name. {remedy.get(separator, '')}"
        )
    return header, skipped
