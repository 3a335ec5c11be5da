"""Dates and times of day as tables have them, in one column or spread over several."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from kd_engine.files.questions import ask
from kd_engine.files.traits import is_whole, times
from kd_engine.files.variables import Variable, unreadable

_CLOCK = r"\d+:\d\d:\d\d(?:[.,]\d+)?"
_MINUTES = r"(\d+):(\d\d[.,]\d+)"  # Only seconds have a fraction.
_HALF_DAY = r"(\d\d?)(:\d\d)(:\d\d(?:[.,]\d+)?)? ?([AaPp])[Mm]"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
DATE = re.compile(
    rf"(?i)(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d\d?[-. ]+{_MONTH}[- ]\d+|{_MONTH} \d\d?,? \d+)"
    r"(?:(?:,? |T)\d\d?:\d\d[\d:.]*(?:,\d+)? ?(?:[AP]M|Z|UTC|[-+]\d\d:?\d\d)?)?"
    rf"|(?:\d+ days? )?{_CLOCK}|\d\d?:\d\d|\d{{4}}-\d\d|{_MINUTES}|{_HALF_DAY}"
)
_CALENDAR = ("year", "month", "day", "hour", "minute", "second")


def read_dates(blank: Variable, texts: pd.Series, dayfirst: bool | None) -> Variable:
    texts = texts.str.replace(r"(?<=:\d\d),", ".", regex=True)
    first = texts[texts != ""].iloc[0]
    if re.fullmatch(_MINUTES, first):
        texts = texts.str.replace(f"^{_MINUTES}$", _from_minutes, regex=True)
    elif re.fullmatch(_HALF_DAY, first):
        texts = texts.str.replace(f"^{_HALF_DAY}$", _from_half_day, regex=True)
    short = texts.str.fullmatch(r"\d\d?:\d\d")
    dates = replace(blank, data=_dates(blank.key, texts.mask(short, texts + ":00"), dayfirst))
    if not short.any():
        return dates
    fault = ValueError(
        f"Times such as {texts[short].iloc[0]!r} under {blank.key!r} may be hours or minutes. "
        "Write them as hours:minutes:seconds, or add a column of dates."
    )
    return replace(dates, fault=fault)


def _from_minutes(match: re.Match[str]) -> str:
    hours, minutes = divmod(int(match[1]), 60)
    return f"{hours}:{minutes:02}:{match[2]}"


def _from_half_day(match: re.Match[str]) -> str:
    return f"{int(match[1]) % 12 + 12 * (match[4] in 'Pp')}{match[2]}{match[3] or ':00'}"


def _dates(key: str, texts: pd.Series, dayfirst: bool | None) -> np.ndarray:
    filled = texts[texts != ""]
    first = filled.iloc[0]
    if re.search(rf"^{_CLOCK}|day", first):
        readings = [pd.to_timedelta(texts, errors="coerce")]
    elif re.match(r"\d{4}", first):
        readings = [_parsed(texts, "mixed", False)]
    else:
        known = _day_is_first(filled) if dayfirst is None else dayfirst
        with warnings.catch_warnings(action="ignore"):
            readings = [
                _parsed(texts, guess_datetime_format(first, dayfirst=order) or "mixed", order)
                for order in ((True, False) if known is None else (known,))
            ]
    whole = [dates for dates in readings if dates.count() == len(filled)]
    if not whole:
        best = max(readings, key=pd.Series.count)
        line, text = next(iter(filled[best[texts != ""].isna()].items()))
        raise unreadable(key, line, text, f"a date in the form of {first!r}")
    if not whole[0].equals(whole[-1]):
        cause = f"The dates under {key!r}, such as {first!r}, can be read in two ways."
        raise ask(cause, "dayfirst", "Which comes first?", {"the day": True, "the month": False})
    return whole[0].to_numpy()


def _day_is_first(dates: pd.Series) -> bool | None:
    """What a number above 12 proves. Nobody writes the month first with dots."""
    ends = dates.str.extract(r"^(\d\d)[-/.]\d\d[-/.](\d\d)\b").nunique()
    if ends[1] > ends[0]:
        raise ValueError(
            f"Dates such as {dates.iloc[0]!r} may begin with the year. Write it in four digits, "
            "or if it does come last, give dayfirst=True or dayfirst=False."
        )
    first, second = (dates.str.extract(r"^(\d+)[-/](\d+)").astype(float).max() > 12).tolist()
    return True if first or re.match(r"\d+\.\d", dates.iloc[0]) else False if second else None


def _parsed(texts: pd.Series, form: str, dayfirst: bool) -> pd.Series:
    dates = pd.to_datetime(texts, format=form, dayfirst=dayfirst, errors="coerce", utc=True)
    return dates.dt.tz_convert(None)


def with_moments(columns: list[Variable]) -> list[Variable]:
    """The columns, with those that together give a date and a time made into one."""
    return _with_clock(_with_calendar(list(map(_from_digits, columns))))


def _from_digits(column: Variable) -> Variable:
    """As numbers, 20240131 and 20240201 would be seventy days apart."""
    if not (times([column]) and is_whole(column) and 18e6 < np.fmin.reduce(column.data) < 22e6):
        return column
    digits = pd.Series(column.data).astype("Int64").astype(str)
    dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce").to_numpy()
    return replace(column, data=dates) if (pd.isna(dates) == pd.isna(column.data)).all() else column


def _with_calendar(columns: list[Variable]) -> list[Variable]:
    parts = {v.name.lower(): v for v in columns if v.name.lower() in _CALENDAR and is_whole(v)}
    if not parts.keys() >= set(_CALENDAR[:3]):
        return columns
    frame = pd.DataFrame({name: v.data for name, v in parts.items()})
    dates = pd.to_datetime(frame, errors="coerce").to_numpy()
    moments = replace(parts["day"], key="date", name="date", unit="", data=dates)
    return [v for v in columns if v not in parts.values() and v.name != "date"] + [moments]


def _with_clock(columns: list[Variable]) -> list[Variable]:
    dates, clocks = ([v for v in columns if v.data.dtype.kind == kind] for kind in "Mm")
    if len(dates) != 1 or len(clocks) != 1:
        return columns
    days = dates[0].data.astype("datetime64[D]")
    if (days < dates[0].data).any() or (clocks[0].data >= np.timedelta64(1, "D")).any():
        return columns
    moments = replace(clocks[0], data=days + clocks[0].data, fault=dates[0].fault)
    return [moments if v is clocks[0] else v for v in columns if v is not dates[0]]
