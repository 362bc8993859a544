"""The spellings of an event's time."""

import contextlib
import datetime
import re
from typing import Any

from streamnb._hosting import as_seconds, quote

from ..errors import Rejected

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_LEAP_SECOND = re.compile(r"(?:(?<=\d\d:\d\d:)|(?<=T\d{4}))60")
# From 1900 to 2100, as YYYYMMDD, then with the minute, then with the second.
_DAYS = 19e6, 21e6
_COMPACT_TIMES = (_DAYS, (19e10, 21e10), (19e12, 21e12))


class TimeColumn:
    """Reads one field's times: ISO 8601, or a Unix time, which may be a text too."""

    def __init__(self) -> None:
        # 20250115 is a date, unless the field counts from some start of its own, and passes it on the way.
        self._is_counter: bool | None = None

    def seconds(self, value: Any) -> float:
        try:
            if isinstance(value, str):
                text = value.strip()
                if not _NUMBER.fullmatch(text):
                    return _of_text(text.upper())
                return self._of_number(as_seconds(float(text)))
            seconds = as_seconds(value)
            return self._of_number(seconds) if isinstance(value, int | float) else seconds
        except ValueError:
            raise Rejected("bad_time", f"the time must be ISO 8601 or a Unix time, not {quote(value)}") from None

    def _of_number(self, number: float) -> float:
        """One from 1e11 up is in milli-, micro- or nanoseconds, unless its digits spell a date."""
        if not self._is_counter and (date := _of_digits(number)) is not None:
            self._is_counter = False
            return date
        if self._is_counter is None and 0 < number < 1e9:
            self._is_counter = True
        elif self._is_counter is False and _DAYS[0] <= number < _DAYS[1]:
            raise ValueError("no such day")
        while abs(number) >= 1e11:
            number /= 1000
        return number


def _of_text(text: str) -> float:
    try:
        return as_seconds(datetime.datetime.fromisoformat(text))
    except ValueError:
        # Python has no second 60; Unix time counts it as the one that follows.
        return as_seconds(datetime.datetime.fromisoformat(_LEAP_SECOND.sub("59", text, 1))) + 1


def _of_digits(number: float) -> float | None:
    for low, high in _COMPACT_TIMES:
        if low <= number < high and number % 1 == 0:
            digits = str(int(number))
            with contextlib.suppress(ValueError):
                return _of_text(f"{digits[:8]}T{digits[8:] or '00'}")
    return None
