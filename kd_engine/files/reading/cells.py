"""Cells as people type them: numbers in either notation, dates, and marks for a missing value."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kd_engine.data.times import holds_dates
from kd_engine.data.units import factor, scaled
from kd_engine.files.keywords import Keywords
from kd_engine.files.questions import ask
from kd_engine.files.reading.dates import DATE, read_dates, with_moments
from kd_engine.files.variables import ROWS, Variable, unreadable

_MISSING = re.compile(r"(?i)|[-–—.?]+|[-+]?nan|nat|<?n[./]?a\.?>?|n\.?d\.?|null|none|missing|#\S+")
_GROUPED = r"[1-9]\d{0,2}(?:[%s]\d{3})+"
_SPACERS = "\u2019' \xa0\u202f"
_DIGITS = rf"(?:{_GROUPED % ('.,' + _SPACERS)}|\d+)(?:[.,]\d*)?|[.,]\d+"
_NUMBER = re.compile(
    rf"(?:[^=,;@]+?\s*=\s*)?'?(?P<number>[-+−]?(?:(?:{_DIGITS})(?:[eEdD][-+−]?\d+)?"
    r"|(?i:inf(?:inity)?)))\s?(?P<unit>(?:[%°]|[^\W\d_])[^\s,;|]{0,11})?"
)
_COMPLEX = re.compile(r"\(?[-+]?[\d.]+(e[-+]?\d+)?[-+]+[\d.]+(e[-+]?\d+)?[ij]\)?")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN = str.maketrans("−dD", "-ee", _SPACERS)


def text_of(cell: Any) -> str:
    return "" if pd.isna(cell) else str(cell).translate(_FULL_WIDTH).strip()


def is_value(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (_NUMBER, DATE, _COMPLEX))


def is_word(cell: str) -> bool:
    return not (is_value(cell) or _MISSING.fullmatch(cell))


def decimal_mark(cells: Iterable[Any]) -> str | None:
    """The mark that some of the numbers prove: `0,5` and `1.000,5` do, and `1,000` does not."""
    proven = set()
    for cell in cells:
        if isinstance(cell, str) and (match := _NUMBER.fullmatch(text_of(cell))):
            number = match["number"].lstrip("-+−")
            if (marks := re.findall("[.,]", number)) and not re.fullmatch(
                _GROUPED % marks[-1], number
            ):
                proven.add(marks[-1])
    return min(proven, default=None)


@dataclass(frozen=True)
class CellReader:
    """Makes variables of a table's cells, which are indexed by line. `mark` is its decimal mark."""

    words: Keywords
    mark: str | None

    def columns(self, keys: list[str], body: pd.DataFrame) -> list[Variable]:
        """A variable for each column, under a name of its own."""
        columns = []
        for number, (key, (_, cells)) in enumerate(zip(keys, body.items(), strict=True), 1):
            name = Variable.headed(key).name
            stand_in = "index" if any(keys) and number == 1 else f"column_{number}"
            column = self.column(key or stand_in, cells)
            if not name or name.isdigit():
                column = replace(column, name=stand_in)
            if key and keys.count(key) > 1:  # Numbered as replicates are.
                name = f"{column.name}_{keys[:number].count(key)}"
                column = replace(column, key=name, name=name)
            columns.append(column)
        return with_moments(columns)

    def block(self, key: str, body: pd.DataFrame) -> Variable:
        """All the columns as one array, under the name in `fields` if the user gives one."""
        columns = [self.column(f"column {n + 1}", cells) for n, cells in body.items()]
        fault = next((v.fault for v in columns if v.fault and any(v.data)), None)
        gaps = np.full(len(body), np.nan)
        data = np.column_stack([gaps if v.is_text else v.data for v in columns])
        blank = Variable.headed(self.words.fields if isinstance(self.words.fields, str) else key)
        return Variable(blank.name, blank.name, data, columns[0].unit or blank.unit, fault=fault)

    def column(self, key: str, cells: pd.Series) -> Variable:
        """Numbers, dates, or else text."""
        blank, cells = Variable.headed(key, ROWS), cells.infer_objects()
        if isinstance(cells.dtype, pd.PeriodDtype):
            cells = cells.dt.start_time
        elif pd.api.types.infer_dtype(cells) == "date":
            cells = pd.to_datetime(cells)
        if cells.isna().all():
            fault = ValueError(f"The column {key!r} is empty. Choose one with numbers.")
            return replace(blank, data=np.full(len(cells), ""), fault=fault)
        if cells.dtype.kind in "biuf":
            return replace(blank, data=cells.to_numpy(float, na_value=np.nan))
        if cells.dtype.kind == "c" or holds_dates(cells.dropna().to_numpy()[:1]):
            stamps = isinstance(cells.dtype, pd.DatetimeTZDtype)
            return replace(blank, data=(cells.dt.tz_convert(None) if stamps else cells).to_numpy())
        return self._parsed(blank, cells)

    def _parsed(self, blank: Variable, cells: pd.Series) -> Variable:
        texts = cells.astype(object).map(text_of)
        texts = texts.where([not _MISSING.fullmatch(t) for t in self.words.unmarked(texts)], "")
        filled = texts[texts != ""]
        some = filled.iloc[:: len(filled) // 200 + 1]
        if 2 * sum(map(is_value, some)) <= len(some):
            fault = ValueError(
                f"The column {blank.key!r} holds text, such as {next(iter(filled), '')!r:.40}, "
                "where numbers or dates are needed."
            )
            return replace(blank, data=texts.to_numpy(object), fault=fault)
        dated = 2 * sum(bool(DATE.fullmatch(text)) for text in some) > len(some)
        try:
            if dated:
                return read_dates(blank, texts, self.words.dayfirst)
            return _numbers(blank, cells, texts, self.words.decimal or _own_mark(cells, self.mark))
        except ValueError as fault:
            # The fault counts only if the column is used. Until then it looks like any of its kind.
            steps = np.arange(len(cells))
            return replace(blank, data=steps.astype("M8[D]") if dated else steps + 0.5, fault=fault)


def _own_mark(cells: pd.Series, mark: str | None) -> str | None:
    """A column's decimal mark, given the table's. `975` beside `1.025` casts doubt on a point."""
    if proven := decimal_mark(cells):
        return proven
    texts = [cell for cell in cells if isinstance(cell, str)]
    doubted = any(map(str.isdigit, texts)) and any("." in text for text in texts)
    return None if doubted and mark == "." else mark


def _numbers(blank: Variable, cells: pd.Series, texts: pd.Series, mark: str | None) -> Variable:
    numbers: list[complex] = []
    unit = None
    for line, cell, text in zip(cells.index, cells, texts, strict=True):
        if not text or isinstance(cell, int | float):
            numbers.append(cell if text else math.nan)
        elif _COMPLEX.fullmatch(text):
            numbers.append(complex(text.replace("i", "j").replace("+-", "-")))
        elif match := _NUMBER.fullmatch(text):
            number, own = _number(blank.key, line, match["number"], mark), match["unit"]
            own = own or blank.unit
            if own != (unit := own if unit is None else unit):
                if (by := factor(own, unit)) is None:
                    raise unreadable(blank.key, line, text, "in the unit of the cells above it")
                number = scaled(number, by)
            numbers.append(number)
        else:
            raise unreadable(blank.key, line, text, "a number")
    return replace(blank, data=np.array(numbers), unit=unit or blank.unit)


def _number(key: str, line: int, text: str, mark: str | None) -> float:
    if mark is None and re.search("[.,]", text):
        cause = f"Row {line} has {text!r} under {key!r}."
        raise ask(cause, "decimal", "Which is the decimal mark?", {"point": ".", "comma": ","})
    thousands = "." if mark == "," else ","
    plain = text.translate(_PLAIN)
    if re.fullmatch(rf"[-+]?{_GROUPED % thousands}({re.escape(mark or '.')}\d*)?", plain):
        plain = plain.replace(thousands, "")
    try:
        return float(plain.replace(",", "."))
    except ValueError:
        raise unreadable(key, line, text, "a number") from None
