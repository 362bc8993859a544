"""The spellings of an event's time: a date, or a Unix time, which may be a text too."""

import contextlib
import datetime
import re
from typing import Any

from ..._errors import quote
from ..values import as_seconds
from .dates import Day, WrittenDate, date_in, is_compact_date

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# Python has neither; Unix time counts each as the start of what follows.
_LEAP_SECOND = re.compile(r"(?:(?<=\d\d:\d\d:)|(?<=T\d{4}))60")
_END_OF_DAY = re.compile(r"(?<=[T ])24(?=:00(:00(\.0+)?)?($|[Z+-]))")
# As BigQuery and Java write them. A zone's name after its offset adds nothing.
_ZONE_NAME = re.compile(r" ?(UTC|GMT)$|(?:(?<=Z)|(?<=[+-]\d\d:\d\d))\[[\w/+-]+\]$")
_ONE_DIGIT_HOUR = re.compile(r"(?<=[-+])(?=\d(:?\d\d)?$)")
_DAYS = 19e6, 21e6  # from 1900 to 2100, as YYYYMMDD
_EPOCH = datetime.datetime(1970, 1, 1)


class _Ambiguous(ValueError):
    pass


def read_time(value: Any, is_counter: bool | None) -> tuple[float, bool | None]:
    """Unix seconds, and `is_counter` as this value leaves it. Raises `ValueError`.

    20250115 is a date, unless the field is a counter from some start of its own, and passes it on the way.
    """
    if (type(value) is float or type(value) is int) and 1e9 <= value < 1e11:
        return float(value), is_counter  # Unix seconds, the commonest, need no guess
    try:
        if isinstance(value, str):
            text = value.strip()
            if text[7:8] == "-" == text[4:5] or not _NUMBER.fullmatch(text):
                return _of_written(text), is_counter
            return _of_number(as_seconds(float(text)), is_counter)
        seconds = as_seconds(value)
        return _of_number(seconds, is_counter) if isinstance(value, int | float) else (seconds, is_counter)
    except _Ambiguous:
        raise
    except ValueError:
        raise ValueError(f"the time must be a date or a Unix time, not {quote(value)}") from None


def _of_number(number: float, is_counter: bool | None) -> tuple[float, bool | None]:
    """One from 1e11 up is in milli-, micro- or nanoseconds, unless its digits spell a date."""
    if not is_counter and (date := _of_digits(number)) is not None:
        return date, False
    if is_counter is None and 0 < number < 1e9:
        is_counter = True
    elif is_counter is False and _DAYS[0] <= number < _DAYS[1]:
        raise ValueError("no such day")
    while abs(number) >= 1e11:
        number /= 1000
    return number, is_counter


def _of_text(text: str) -> float:
    try:
        moment = datetime.datetime.fromisoformat(text)
        return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()
    except ValueError:
        text, leaps = _LEAP_SECOND.subn("59", _ZONE_NAME.sub("", text), 1)
        text, days = _END_OF_DAY.subn("00", text, 1)
        return as_seconds(datetime.datetime.fromisoformat(text)) + leaps + days * 86_400


def _of_written(text: str) -> float:
    try:
        return _of_text(text.upper())
    except ValueError:
        date = date_in(text, True)
    if date is not None and len(date.days) > 1:
        raise _Ambiguous(f"the time {quote(text)} is ambiguous: the day or the month may come first")
    return _of_text(iso_text(date, date.days[0]) if date else "")


def iso_text(date: WrittenDate, day: Day) -> str:
    """Empty if it lacks its year, or has only a name for its zone: CST, for one, is in America and in China."""
    if day.year is None or not (date.offset or date.zone in ("", "z", "utc", "gmt")):
        return ""
    try:
        moment = datetime.datetime(day.year, day.month, day.day or 1) + datetime.timedelta(seconds=date.seconds)
    except ValueError:
        return ""
    return moment.isoformat() + _ONE_DIGIT_HOUR.sub("0", date.offset)


def _of_digits(number: float) -> float | None:
    if is_compact_date(number):
        digits = str(int(number))
        with contextlib.suppress(ValueError):
            return _of_text(f"{digits[:8]}T{digits[8:14] or '00'}") + int(digits[14:] or 0) / 1000
    return None
